import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { _electron, type Page } from '@playwright/test';
import { Keypair, PublicKey } from '@solana/web3.js';
import { onSolana } from '../src/main/local/facilitator/chains.ts';
import { startFacilitator } from '../src/main/local/facilitator/facilitator.ts';
import {
  closeUsdcAccount,
  fundedWallet,
  SOL,
  startTestChain,
  usdcBalance,
} from '../test/support/local-chain.ts';
import { officialBuyer, startEndpoint } from '../test/support/own-endpoint.ts';
import { faults, startFaultyRpc } from '../test/support/faulty-rpc.ts';
import { newCoinbaseKey, startCoinbaseFacilitator } from '../test/support/coinbase-facilitator.ts';
import { fundedBaseWallet, newBaseAccount, startTestBase } from '../test/support/local-base.ts';
import { officialBaseBuyer, startOfficialBaseFacilitator } from '../test/support/official-base.ts';
import { startPublicBase } from '../test/support/public-base.ts';
import { onTestFinished } from '../test/support/teardown.ts';
import { expectUsable } from './support/accessibility.ts';
import { appArguments, card, evaluateInTurn, expect, figure, must, press, test } from './support/desktop.ts';
import { PASSPHRASE } from './support/devnet.ts';

const goTo = (page: Page, title: string) =>
  page.getByRole('navigation').getByRole('link', { name: title }).press('Enter');

/** Types the passphrase into the open dialog, and submits it from the keyboard. */
async function confirm(page: Page) {
  await page.getByRole('dialog').getByLabel("Vendor's passphrase").fill(PASSPHRASE);
  await page.keyboard.press('Enter');
}

async function startServers(scratch: string) {
  const chain = await startTestChain({ now: Date.now });
  const node = await startFaultyRpc(chain.url);
  const solana = onSolana(join(scratch, 'facilitator'), chain.url);
  const facilitator = await startFacilitator({ port: { port: 0 }, chains: [solana] });
  onTestFinished(() => facilitator.close());
  chain.fund(solana.signer, { lamports: SOL });
  return { chain, node, facilitator, endpoint: await startEndpoint() };
}

async function launchVendor(scratch: string) {
  const app = await _electron.launch({
    args: [...appArguments(scratch), '--vendor'],
    cwd: scratch,
    colorScheme: null,
  });
  onTestFinished(() => app.close());
  evaluateInTurn(app);
  const page = await app.firstWindow();
  await app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0]!.setSize(900, 760));
  return { app, page, dialog: page.getByRole('dialog') };
}

test('a new vendor, with no buyer beside them, goes from the demo to a sale, a refund and a withdrawal on Devnet', async ({
  scratch,
}) => {
  test.slow();
  const { chain, node, facilitator, endpoint } = await startServers(scratch);
  const { app, page, dialog } = await launchVendor(scratch);
  const saveTo = (filePath: string) =>
    app.evaluate(
      ({ dialog }, filePath) => void (dialog.showSaveDialog = async () => ({ canceled: false, filePath })),
      filePath,
    );
  await expect(page.getByText('No orders yet')).toBeVisible();
  await expectUsable(page, 'vendor-first-run');

  await page.getByRole('radio', { name: 'Local', exact: true }).press('ArrowRight');
  await press(page, 'Set a passphrase');
  await dialog.getByLabel('New passphrase').fill(PASSPHRASE);
  await dialog.getByLabel('Type it again').fill(PASSPHRASE);
  await page.keyboard.press('Enter');
  await expect(dialog).toHaveCount(0);
  await expectUsable(page, 'vendor-new-shop');
  await press(page, 'Choose them');
  await dialog.getByLabel('RPC node').fill(node.url);
  await dialog.getByLabel('Facilitator').fill(facilitator.url);
  await dialog.getByLabel('Port').fill('0');
  await confirm(page);

  const checklist = card(page, 'Before buyers can pay');
  await expect(checklist).toContainText('Send this wallet any amount of USDC');
  await expect(checklist).toContainText('refunds and withdrawals do. Send it 0.002 SOL');
  await expectUsable(page, 'vendor-not-ready');
  const { address } = await must(page, 'vendor_status');
  await chain.connection.requestAirdrop(new PublicKey(address), Number(SOL));
  await press(checklist, 'Check again');
  await press(checklist, 'Open the account');
  await confirm(page);
  await press(dialog, 'Done');

  await goTo(page, 'Products');
  await press(page, 'Add a product');
  const product = {
    Name: 'forecast',
    Price: '0.25',
    Description: "Tomorrow's weather in a city",
    'Endpoint URL': endpoint.url,
  };
  const more = {
    'Input schema': '{"required": ["city"]}',
    'Example input': '{"city": "Oslo"}',
    'Secret header': 'X-Key',
    'Secret value': 'only-the-shop-knows',
  };
  for (const [label, value] of Object.entries({ ...product, ...more }))
    await dialog.getByLabel(label, { exact: true }).fill(value);
  await page.keyboard.press('Escape');
  await press(page, 'Keep editing');
  await expectUsable(page, 'vendor-add-product');
  await confirm(page);
  await press(card(page, 'forecast'), 'Try it');
  await confirm(page);
  await expect(dialog).toContainText('Sunny');
  const sunny = endpoint.answer;
  const image = await page.screenshot();
  endpoint.answer = (response) => response.writeHead(200, { 'content-type': 'image/png' }).end(image);
  await confirm(page);
  await expect(dialog.locator('canvas')).toBeVisible();
  await expectUsable(page, 'vendor-try-image');
  endpoint.answer = sunny;
  await page.keyboard.press('Escape');
  await expect(page.getByText('Open for orders')).toBeVisible();
  await expectUsable(page, 'vendor-products');

  const buyer = fundedWallet(chain, { usdc: 1_000_000n });
  const buy = await officialBuyer(buyer, chain.url);
  const url = await card(page, 'forecast').locator('code').innerText();
  for (const city of ['Oslo', 'Lima']) expect(await (await buy(url, { city })).text()).toBe('Sunny');
  endpoint.answer = (response) => response.writeHead(500).end();
  await buy(url, { city: 'Pune' });
  await goTo(page, 'Overview');
  await expect(figure(page, 'Revenue')).toHaveText('0.500 USDC');
  await expect(page.getByRole('alert')).toContainText('You owe 0.250 USDC');
  await expect(page.getByRole('slider')).toHaveAttribute('aria-valuetext', /0\.500 USDC/);
  await expectUsable(page, 'vendor-overview');

  const savings = Keypair.generate().publicKey.toBase58();
  async function reviewWithdrawal(amount: string) {
    await goTo(page, 'Wallet');
    await press(page, 'Withdraw');
    await dialog.getByLabel('To', { exact: true }).fill(savings);
    await dialog.getByLabel('Amount').fill(amount);
    await page.keyboard.press('Enter');
  }
  await reviewWithdrawal('0.6');
  await expect(dialog).toContainText('too little for the 0.250 USDC that you owe');
  await confirm(page);
  await expect(dialog.getByRole('alert')).toContainText('Withdraw at most 0.500 USDC');
  await expectUsable(page, 'vendor-withdraw-owed');
  await press(dialog, 'Cancel');

  await closeUsdcAccount(chain, buyer);
  await goTo(page, 'Overview');
  await page.getByRole('link', { name: '1 order' }).click();
  await expect(page.locator('tbody tr')).toHaveText([/Refund due/]);
  await press(page, 'Details');
  await expectUsable(page, 'vendor-orders');
  await press(page, 'Refund');
  await confirm(page);
  await dialog.getByLabel("Also pay to open the buyer's USDC account").check();
  await expectUsable(page, 'vendor-refund');
  await confirm(page);
  await expect(dialog).toContainText('Refund of 0.250 USDC');
  await press(dialog, 'Done');
  expect(await usdcBalance(chain.connection, buyer.publicKey)).toBe(250_000n);
  await page.getByLabel('Status').selectOption('ALL');
  await page.getByLabel('Search').fill('nobody');
  await expect(page.getByText('No order matches')).toBeVisible();
  await page.getByLabel('Search').fill(buyer.publicKey.toBase58().slice(0, 8));
  await expect(page.locator('tbody tr')).toHaveText([/Refunded/, /Paid/, /Paid/]);
  await saveTo(join(scratch, 'orders.csv'));
  await press(page, 'Export matching orders');
  await expect(page.getByText('Only the orders that match the search')).toBeVisible();
  expect(readFileSync(join(scratch, 'orders.csv'), 'utf8').trim().split('\n')).toHaveLength(4);

  for (const title of ['Send this?', 'Send this again?']) {
    await reviewWithdrawal('0.2');
    await expect(dialog.getByRole('heading')).toHaveText(title);
    await confirm(page);
    await press(dialog, 'Done');
  }
  expect(await usdcBalance(chain.connection, savings)).toBe(400_000n);
  await expect(figure(page, 'Balance')).toHaveText('0.100 USDC');
  await expectUsable(page, 'vendor-wallet');

  await press(page, 'Pause on Test money');
  await expect(page.getByText('Paused', { exact: true })).toBeVisible();
  expect((await buy(url, { city: 'Oslo' })).status).toBe(503);

  await goTo(page, 'Set-up');
  await saveTo(join(scratch, 'key.json'));
  await press(page, 'Back up the key');
  await confirm(page);
  await press(dialog, 'Done');
  await press(page, 'Change the public URL');
  await dialog.getByRole('radio', { name: 'Behind a proxy' }).check();
  await dialog.getByLabel('Public URL').fill('https://shop.example');
  await expectUsable(page, 'vendor-public-url');
  await confirm(page);
  await expect(card(page, 'Readiness')).toContainText('Buyers use https://shop.example');
  node.fault = faults.down;
  await press(page, 'Check again');
  await expect(card(page, 'Readiness')).toContainText('It cannot be read until the node answers');
  await expectUsable(page, 'vendor-setup');

  expect(existsSync(join(scratch, 'data', 'ledger.sqlite3'))).toBe(false);
});

test('the console keeps a debt on show through a retry and a refused refund, and unlocks a vendor whose key file is lost', async ({
  scratch,
}) => {
  test.slow();
  const { chain, node, facilitator, endpoint } = await startServers(scratch);
  const { app, page, dialog } = await launchVendor(scratch);
  const passphrase = PASSPHRASE;
  await expect(page.getByText('No orders yet')).toBeVisible();
  await must(page, 'vendor_set_passphrase', { new_passphrase: passphrase });
  const servers = { rpc_url: node.url, facilitator_url: facilitator.url, port: 0 };
  await must(page, 'vendor_set_network', { network: 'devnet', ...servers, passphrase });
  const product = { description: 'Weather', price: '250000', networks: ['devnet'], url: endpoint.url };
  await must(page, 'vendor_set_product', { product_id: 'forecast', ...product, passphrase });
  const { address, url } = await must(page, 'vendor_status');
  chain.fund(address, { usdc: 0n, lamports: SOL });
  await page.getByRole('radio', { name: 'Local', exact: true }).press('ArrowRight');

  const buy = await officialBuyer(fundedWallet(chain, { usdc: 1_000_000n }), chain.url);
  const works = endpoint.answer;
  endpoint.answer = (response) => response.writeHead(500).end();
  await buy(`${url}/api/forecast`, {});
  endpoint.answer = works;
  await press(page, 'Details');
  await press(page, 'Try the job again');
  await expect(page.locator('tbody')).toContainText('owed until the buyer collects the goods');
  await expect(page.getByRole('alert')).toContainText('You owe 0.250 USDC');
  await expectUsable(page, 'vendor-retried');

  node.fault = faults.only('sendTransaction', () => ({
    error: { code: -32601, message: 'Not on this plan' },
  }));
  await press(page, 'Refund all');
  await confirm(page);
  await expect(dialog.getByRole('heading')).toHaveText('Nothing was refunded yet');
  await expect(dialog).toContainText('Not on this plan');
  await expectUsable(page, 'vendor-refund-refused');
  await press(dialog, 'Done');
  await expect(page.getByRole('alert')).toContainText('The chain does not show 1 refund yet');
  await goTo(page, 'Wallet');
  await expect(figure(page, 'Owed')).toHaveText('0.250 USDC');
  node.fault = faults.none;
  await expect(figure(page, 'Refunded')).toHaveText('0.250 USDC', { timeout: 60_000 });

  const keyFile = join(scratch, 'shop.key');
  await goTo(page, 'Set-up');
  await press(page, 'Move the key file');
  await dialog.getByLabel('Key file').fill(keyFile);
  await confirm(page);
  await expect(card(page, 'Stored secrets')).toContainText(keyFile);
  await card(page, 'Stored secrets').scrollIntoViewIfNeeded();
  await expectUsable(page, 'vendor-secrets');

  // Quitting cuts off a buyer whose job is still running.
  const asked = Promise.withResolvers<void>();
  endpoint.answer = () => asked.resolve();
  const buying = buy(`${url}/api/forecast`, {}).catch(() => null);
  await asked.promise;
  await goTo(page, 'Orders');
  await expect(page.locator('tbody tr').first()).toContainText('Paid, job running');
  await press(page.locator('tbody tr').first(), 'Details');
  await expectUsable(page, 'vendor-job-running');
  await app.close();
  await buying;
  endpoint.answer = works;
  rmSync(keyFile);

  const reopened = (await launchVendor(scratch)).page;
  await expect(reopened.getByRole('alert')).toContainText('The vendor is locked');
  await expectUsable(reopened, 'vendor-locked');
  await press(reopened, 'Unlock');
  await confirm(reopened);
  await expect(reopened.getByText('Some goods have not reached their buyer')).toBeVisible();
  await expectUsable(reopened, 'vendor-uncollected');
  await reopened.getByRole('link', { name: '1 paid order' }).click();
  await expect(reopened.locator('tbody tr')).toHaveText([/Not collected/]);
});

test("a vendor sells on Base through Coinbase's facilitator, and refunds and withdraws with no ETH", async ({
  scratch,
}) => {
  const [chain, endpoint, key] = [await startTestBase(), await startEndpoint(), newCoinbaseKey()];
  const official = await startOfficialBaseFacilitator(chain);
  onTestFinished(official.close);
  const [node, coinbase] = [
    await startPublicBase(chain.url),
    await startCoinbaseFacilitator(official.url, [key]),
  ];
  const { page, dialog } = await launchVendor(scratch);
  await goTo(page, 'Wallet');
  await expect(card(page, 'Your wallet on Base')).toContainText('1.0 ETH');
  await expectUsable(page, 'vendor-two-chains');

  await must(page, 'vendor_set_passphrase', { new_passphrase: PASSPHRASE });
  const product = { description: 'Weather', price: '250000', networks: ['devnet'], url: endpoint.url };
  await must(page, 'vendor_set_product', { product_id: 'forecast', ...product, passphrase: PASSPHRASE });
  await page.getByRole('radio', { name: 'Test money' }).check();
  await press(page, 'Choose them');
  await dialog.getByRole('radio', { name: 'Base Sepolia' }).check();
  await dialog.getByLabel('RPC node').fill(node.url);
  await dialog.getByLabel('Facilitator').fill(coinbase.url);
  await dialog.getByLabel('Port').fill('0');
  await confirm(page);
  await expect(dialog.getByRole('alert')).toContainText('needs credentials');
  await dialog.getByLabel('Credentials').selectOption('coinbase');
  await dialog.getByLabel('Key id').fill(key.id);
  await dialog.getByLabel('Secret').fill(key.secret);
  await expectUsable(page, 'vendor-credentials');
  await confirm(page);
  await expect(page.getByText('Open for orders')).toBeVisible();

  const { account } = await fundedBaseWallet(chain, { usdc: 1_000_000n });
  const url = `${(await must(page, 'vendor_status')).url}/api/forecast`;
  expect(await (await officialBaseBuyer(account)(url, {})).text()).toBe('Sunny');
  endpoint.answer = (response) => response.writeHead(500).end();
  await officialBaseBuyer(account)(url, {});
  await goTo(page, 'Overview');
  await expect(page.locator('tbody tr')).toHaveText([/Base Sepolia.*Refund due/, /Base Sepolia.*Paid/]);
  await expectUsable(page, 'vendor-base-overview');
  await press(page, 'Refund all');
  await confirm(page);
  await press(dialog, 'Done');
  expect(await chain.usdcOf(account.address)).toBe(750_000n);

  const savings = newBaseAccount().address;
  await goTo(page, 'Wallet');
  await expect(figure(page, 'Balance')).toHaveText('0.250 USDC');
  await press(page, 'Withdraw');
  await dialog.getByLabel('To', { exact: true }).fill(savings);
  await dialog.getByLabel('Amount').fill('0.2');
  await page.keyboard.press('Enter');
  await confirm(page);
  await press(dialog, 'Done');
  expect(await chain.usdcOf(savings)).toBe(200_000n);
  await goTo(page, 'Set-up');
  await expect(card(page, 'Readiness')).toContainText('can also take payments on Solana Devnet');
  await expectUsable(page, 'vendor-base-setup');

  await page.getByRole('radio', { name: 'Local', exact: true }).check();
  await press(page, 'Pause on Local');
  await expect(page.getByText('The shop on Test money is not paused')).toBeVisible();
  await goTo(page, 'Statement');
  await expectUsable(page, 'vendor-paused');
  await goTo(page, 'Overview');
  await page.getByRole('radio', { name: 'Test money' }).check();
  await expect(figure(page, 'Balance')).toHaveText('0.050 USDC');

  // Neither of these is announced to the window.
  await chain.fund((await must(page, 'vendor_status')).address, { usdc: 2_000_000n });
  await coinbase.close();
  await expect(page.getByText('Buyers cannot pay', { exact: true })).toBeVisible({ timeout: 30_000 });
  await expect(figure(page, 'Balance')).toHaveText(/^2\.0/);
  await expectUsable(page, 'vendor-facilitator-down');
});
