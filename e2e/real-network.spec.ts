import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Keypair } from '@solana/web3.js';
import { declareDiscoveryExtension } from '@x402/extensions/bazaar';
import { SOL, usdcBalance } from '../test/support/local-chain.ts';
import { startOfficialFacilitator } from '../test/support/official-facilitator.ts';
import { onTestFinished } from '../test/support/teardown.ts';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, figure, must, press, test } from './support/desktop.ts';
import { PASSPHRASE, startStandIns, unlock } from './support/devnet.ts';

test('from no passphrase to a withdrawal, all in the window', async ({ launch, scratch }) => {
  test.slow();
  const { chain, node, seller } = await startStandIns();
  const facilitator = await startOfficialFacilitator(chain.url);
  onTestFinished(() => facilitator.close());
  seller.extensions = declareDiscoveryExtension({
    bodyType: 'json',
    input: { text: 'Lisbon' },
    inputSchema: { properties: { text: { type: 'string', maxLength: 40 } }, required: ['text'] },
  });
  let desktop = await launch();
  let { room } = desktop;
  const dialog = () => room.getByRole('dialog');
  const devnet = () => card(room, 'Solana Devnet');
  let address = '';
  let token = '';
  let started: unknown;

  async function buy(text: string) {
    const agent = await desktop.asAgent(token);
    started ??= await agent('start_session', {
      session_id: 'research',
      network: 'devnet',
      task: 'Price the weather',
    });
    return agent('purchase_service', { session_id: 'research', service_id: 'weather', text });
  }

  await test.step('turning Devnet on leads through setting a passphrase', async () => {
    await desktop.goTo('Wallet');
    await press(room, 'Turn Solana Devnet on');
    await room.getByLabel('New passphrase').fill(PASSPHRASE);
    await room.getByLabel('Type it again').fill('plum tractor viola');
    await press(room, 'Set passphrase');
    await expect(room.getByText('The two are not the same.')).toBeVisible();
    await expectUsable(room, 'set-passphrase');
    await room.getByLabel('Type it again').fill(PASSPHRASE);
    await press(room, 'Set passphrase');

    await room.getByLabel('RPC URL').fill(`${node.url}/?api-key=node-secret`);
    await room.getByLabel('Facilitator URL').fill(facilitator.url);
    await press(room, 'Check and turn on');
    await expect(devnet()).toContainText(`Node ${node.url} · facilitator ${facilitator.url}`);
    await expect(room.getByText('node-secret')).toHaveCount(0);
  });

  await test.step('a new wallet asks for a backup, and shows its funds', async () => {
    await press(room, 'Create a wallet');
    await expectUsable(room);
    await dialog().getByLabel('Passphrase').fill(PASSPHRASE);
    await press(room, 'Create wallet');
    await expect(room.getByRole('alert')).toContainText('Back this wallet up');
    address = await devnet().locator('code').innerText();
    await expect(devnet().getByRole('img', { name: 'QR code' })).toBeVisible();
    await expectUsable(room, 'wallet-new');
    await room.reload();
    await desktop.answerSaveDialog(join(scratch, 'backup'));
    await press(room, 'Back up now');
    await expect(room.getByRole('alert')).toHaveCount(0);
    expect(readFileSync(join(scratch, 'backup/vault.json'), 'utf8')).not.toBe('');

    chain.fund(address, { usdc: 1_000_000n, lamports: SOL });
    await press(devnet(), 'Check again');
    await expect(figure(devnet(), 'For purchases')).toHaveText('1.000 USDC');
    const opened = await desktop.recordLinks();
    await devnet().getByRole('button', { name: 'USDC faucet' }).click();
    await devnet().getByRole('button', { name: 'Explorer' }).click();
    await expect
      .poll(opened)
      .toEqual([
        'https://faucet.circle.com/',
        `https://explorer.solana.com/address/${address}?cluster=devnet`,
      ]);
  });

  await test.step("a seller's URL is pasted, and its quote confirmed", async () => {
    await room.getByRole('link', { name: 'approve a seller' }).click();
    await press(room, 'Add a seller');
    await room.getByLabel("Seller's URL").fill(node.url.replace('http', 'ftp'));
    await press(room, 'Get its quote');
    await expect(dialog().getByRole('alert')).toBeVisible();
    await expectUsable(room, 'add-seller');
    await room.getByLabel("Seller's URL").fill(seller.url);
    await room.getByRole('radio', { name: 'POST' }).check();
    await press(room, 'Get its quote');
    await expect(dialog()).toContainText(new RegExp(`0.002 USDC a call.*${seller.payTo}.*Test money.*POST`));
    // An Enter left over from the first step must not approve it unread.
    await room.keyboard.press('Enter');
    await room.getByLabel('Name').fill('weather');
    await room.getByLabel('Price ceiling').fill('0.003');
    await room.getByText("Checked against the seller's schema").click();
    await expect(dialog().locator('pre')).toContainText('"maxLength": 40');
    await room.getByLabel('What agents are told').fill("Tomorrow's weather for a city.");
    await expectUsable(room, 'approve-seller');
    await press(room, 'Approve seller');
    await expect(card(room, 'weather')).toContainText('Up to 0.003 USDC');
    expect(seller.sales).toHaveLength(0);
  });

  await test.step('an agent that is granted Devnet buys, and the balances move', async () => {
    await desktop.goTo('Agents');
    await press(room, 'Add an agent');
    await room.getByLabel('Name').fill('research-bot');
    await room.getByRole('checkbox', { name: 'Test money' }).check();
    await press(room, 'Add agent');
    token = await dialog().locator('code').first().innerText();
    await expectUsable(room);
    await press(room, 'Done');

    await desktop.goTo('Wallet');
    expect(await buy('Lisbon')).toMatchObject({ code: 'SETTLED' });
    await expect(figure(devnet(), 'For purchases')).toHaveText('0.998 USDC');
    expect(await usdcBalance(chain.connection, seller.payTo)).toBe(2000n);
  });

  await test.step('above the threshold, one purchase is approved and one denied', async () => {
    await desktop.goTo('Policy');
    await expect(room.getByRole('radio', { name: 'Test money' })).toBeChecked();
    await room.getByLabel('Ask me above').fill('0.001');
    await press(room, 'Review changes');
    await press(room, 'Save policy');
    await expect(dialog()).toHaveCount(0);
    for (const city of ['Porto', 'Faro']) expect(await buy(city)).toMatchObject({ code: 'APPROVAL_PENDING' });

    await desktop.goTo('Overview');
    await expect(room.getByRole('link', { name: 'Needs you 2' })).toBeVisible();
    await expect(room.getByText('The wallet holds 0.998 USDC')).toBeVisible();
    await expectUsable(room, 'overview');
    await room.getByRole('link', { name: 'waits for approval' }).first().click();
    const waiting = (city: string) => room.getByRole('listitem').filter({ hasText: city });
    await expect(waiting('Porto')).toContainText(new RegExp(`in \\d+ min.*${seller.payTo}`));
    await press(waiting('Porto'), 'Show in full');
    await expect(waiting('Porto').locator('pre')).toHaveText('{"text":"Porto"}');
    await expectUsable(room, 'approvals');
    await waiting('Porto').getByRole('button', { name: 'Approve and pay 0.002 USDC' }).dblclick();
    await expect(room.getByText('The payment is confirmed on the chain.')).toBeVisible();

    await press(waiting('Faro'), 'Deny');
    await room.getByLabel('Note').fill('Too far south');
    await expectUsable(room);
    await press(room, 'Deny purchase');
    await expect(room.getByText('Nothing needs you')).toBeVisible();
    await expect(room.getByText('denied this purchase: Too far south')).toBeVisible();
    expect(await buy('Porto')).toMatchObject({ code: 'ALREADY_SETTLED' });
    expect(seller.sales).toHaveLength(2);
  });

  await test.step('after a restart the wallet is locked, refuses and says so', async () => {
    await desktop.app.close();
    ({ room } = desktop = await launch());
    await expect(room.getByText('Controls and wallet locked')).toBeVisible();
    expect(await buy('Braga')).toMatchObject({ code: 'WALLET_LOCKED' });
    await room.getByRole('link', { name: 'The Test money wallet is locked' }).click();
    await press(room.getByRole('main'), 'Unlock');
    await dialog().getByLabel('Passphrase').fill('not the passphrase');
    await room.keyboard.press('Enter');
    await expect(dialog().getByRole('alert')).toContainText(/passphrase/);
    await expectUsable(room, 'unlock');
    await unlock(room);
    await expect(room.getByText('Nothing needs you')).toBeVisible();
  });

  await test.step('a withdrawal is reviewed, sent once and listed', async () => {
    const recipient = Keypair.generate().publicKey.toBase58();
    await desktop.goTo('Wallet');
    await press(room, 'Withdraw');
    await room.getByLabel('To', { exact: true }).fill(recipient);
    await room.getByLabel('Amount').fill('5');
    await expect(dialog()).toContainText('The wallet holds 0.996 USDC');
    await press(room, 'Review');
    await expect(dialog()).toContainText('That is too much.');
    await expectUsable(room, 'withdraw');
    await room.getByLabel('Amount').fill('0.25');
    await press(room, 'Review');
    await expect(dialog()).toContainText(recipient);
    await dialog().getByLabel('Passphrase').fill(PASSPHRASE);
    await expectUsable(room, 'withdraw-review');
    await room.getByRole('button', { name: 'Send 0.250 USDC' }).dblclick();
    await press(room.getByRole('dialog', { name: 'Sent' }), 'Done');
    expect(await usdcBalance(chain.connection, recipient)).toBe(250_000n);
    await expect(figure(devnet(), 'For purchases')).toHaveText('0.746 USDC');
    await expect(card(room, 'Your transfers').locator('tbody tr')).toHaveText([/0\.250 USDC to .*Sent/]);
    await expectUsable(room, 'wallet');

    await press(room, 'Withdraw');
    await room.getByLabel('To', { exact: true }).fill(recipient);
    await room.getByLabel('Amount').fill('0.25');
    await press(room, 'Review');
    await expect(dialog()).toContainText('You have already sent this');
    await expectUsable(room, 'withdraw-again');
    await dialog().getByLabel('Passphrase').fill(PASSPHRASE);
    await press(room, 'Send 0.250 USDC again');
    await press(room.getByRole('dialog', { name: 'Sent' }), 'Done');
    expect(await usdcBalance(chain.connection, recipient)).toBe(500_000n);
  });

  await test.step('the key is exported to a file', async () => {
    const path = join(scratch, 'key.json');
    await desktop.answerSaveDialog(path);
    await press(room, 'Export key');
    await dialog().getByLabel('Passphrase').fill(PASSPHRASE);
    await expectUsable(room);
    await press(room, 'Choose where to save');
    await expect(dialog()).toContainText(path);
    const key = Keypair.fromSecretKey(Uint8Array.from(JSON.parse(readFileSync(path, 'utf8'))));
    expect(key.publicKey.toBase58()).toBe(address);
  });
});

test('the guide leads from nothing to an agent that pays, and a network that is off leaves the overview', async ({
  desktop,
  scratch,
}) => {
  const { room } = desktop;
  const { chain, node, seller } = await startStandIns();
  const step = room.locator('[aria-current=step]');
  await desktop.goTo('Wallets');
  await room.getByRole('link', { name: 'Go to real money' }).click();
  await room.getByRole('radio', { name: 'Solana Devnet' }).check();
  await expectUsable(room, 'guide-start');
  await press(step, 'Set a passphrase');
  for (const label of ['New passphrase', 'Type it again']) await room.getByLabel(label).fill(PASSPHRASE);
  await press(room, 'Set passphrase');
  await press(step, 'Turn Solana Devnet on');
  await room.getByLabel('RPC URL').fill(node.url);
  await press(room, 'Check and turn on');
  await press(step, 'Create a wallet');
  await room.getByLabel('Passphrase').fill(PASSPHRASE);
  await press(room, 'Create wallet');

  // It goes on where it was left, and gives no address to fund until there is a backup.
  await expect(step).toContainText('Back it up');
  await room.reload();
  await expect(step).toContainText('Back it up');
  await expect(room.locator('code')).toHaveCount(0);
  await desktop.answerSaveDialog(join(scratch, 'backup'));
  await press(step, 'Back up now');
  const address = await step.locator('code').innerText();
  await expectUsable(room, 'guide-fund');
  chain.fund(address, { usdc: 1_000_000n, lamports: SOL });

  await press(room, 'Add a permit');
  await room.getByLabel('URLs that agents may buy').fill(new URL(seller.url).origin);
  await room.getByLabel('Price ceiling').fill('0.002');
  await press(room, 'Add permit');
  await press(room, 'Add an agent');
  await room.getByLabel('Budget', { exact: true }).fill('0.05');
  await press(room, 'Next: connect it');
  await room.getByRole('radio', { name: 'HTTP' }).check();
  const shown = await room.getByText(/^curl/).innerText();
  const [, authorization = '', payUrl] = /Authorization: (.+)".*"(http.+\/pay\/)/s.exec(shown) ?? [];
  await expectUsable(room, 'guide-connect');
  await press(room, 'Done');
  await expect(room.getByText('devnet-buyer can now pay on Solana Devnet')).toBeVisible();
  await expectUsable(room, 'guide-done');
  const paid = await fetch(payUrl + seller.url, { headers: { authorization } });
  expect(paid.status, await paid.text()).toBe(200);

  await desktop.goTo('Overview');
  await expect(figure(room, 'Spent')).toHaveText('0.002 USDC');
  await must(room, 'disable_network', { network: 'devnet' });
  await expect(room.getByRole('radio', { name: 'Local' })).toBeChecked();
  await expect(figure(room, 'Spent')).toHaveText('0.000 USDC');
});
