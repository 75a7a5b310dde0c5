import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts';
import { newBaseAccount, startTestBase } from '../test/support/local-base.ts';
import { startTestChain } from '../test/support/local-chain.ts';
import { startOfficialBaseFacilitator, startOfficialBaseSeller } from '../test/support/official-base.ts';
import { startPublicBase } from '../test/support/public-base.ts';
import { onTestFinished } from '../test/support/teardown.ts';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, figure, must, press, test } from './support/desktop.ts';
import { PASSPHRASE } from './support/devnet.ts';

test('Base is turned on, and buys from the official seller with exact and upto', async ({
  desktop,
  scratch,
}) => {
  const { room } = desktop;
  const chain = await startTestBase();
  const node = await startPublicBase(chain.url);
  const facilitator = await startOfficialBaseFacilitator(chain);
  const payTo = newBaseAccount().address;
  const seller = await startOfficialBaseSeller({ facilitatorUrl: facilitator.url, payTo });
  for (const server of [facilitator, seller]) onTestFinished(() => server.close());
  const [base, dialog] = [card(room, 'Base Sepolia'), room.getByRole('dialog')];
  const key = generatePrivateKey();
  const { address } = privateKeyToAccount(key);
  await must(room, 'set_passphrase', { new_passphrase: PASSPHRASE });

  await test.step('a key from MetaMask becomes its wallet, with Solana still off', async () => {
    await desktop.goTo('Wallet');
    await press(room, 'Turn Base Sepolia on');
    await room.getByLabel('RPC URL').fill(node.url);
    await room.getByLabel('Facilitator URL').fill(facilitator.url);
    await press(room, 'Check and turn on');
    writeFileSync(join(scratch, 'metamask.txt'), `${key.slice(2)}\n`);
    await desktop.answerOpenDialog(join(scratch, 'metamask.txt'));
    await press(base, 'Import a key');
    await dialog.getByLabel('Passphrase').fill(PASSPHRASE);
    await press(room, 'Choose the file');
    await expect(base.locator('code')).toHaveText(address);
    await expect(base.getByRole('img', { name: 'QR code' })).toBeVisible();
    await expect(card(room, 'Solana Devnet')).toContainText('Off');

    await chain.fund(address, { usdc: 1_000_000n });
    await press(base, 'Check again');
    await expect(figure(base, 'For purchases')).toHaveText('1.000 USDC');
    await expect(figure(base, 'For fees')).toHaveText('0.0 ETH');
    const opened = await desktop.recordLinks();
    await base.getByRole('button', { name: 'ETH faucet' }).click();
    await base.getByRole('button', { name: 'Explorer' }).click();
    await expect.poll(opened).toContain(`https://sepolia.basescan.org/address/${address}`);
    await expectUsable(room, 'wallet-base');
  });

  await test.step('it pays a fixed price, and a metered one', async () => {
    await must(room, 'set_policy', { network: 'devnet', per_call_cap: '100000', session_cap: '500000' });
    await must(room, 'approve_service', {
      service_id: 'weather',
      network: 'devnet',
      url: `${seller.url}/weather`,
    });
    await must(room, 'approve_service', {
      service_id: 'metered',
      network: 'devnet',
      url: `${seller.url}/sponsored?take=13000`,
    });
    await desktop.goTo('Services');
    await room.getByRole('radio', { name: 'Test money' }).check();
    for (const [name, price] of [
      ['weather', '0.002'],
      ['metered', '0.100'],
    ] as const) {
      const service = card(room, name);
      await service.getByRole('radio', { name: 'JSON' }).check();
      await press(service, `Pay up to ${price} USDC`);
      await press(dialog, `Pay up to ${price} USDC`);
      await expect(service).toContainText('Receipt');
    }
    expect(await chain.usdcOf(payTo)).toBe(15_000n);
    await expectUsable(room, 'base-paid');

    const { attempts } = await must(room, 'list_purchases', { network: 'devnet' });
    await room.evaluate((id) => (location.hash = `purchases/${id}`), attempts[0].attempt_id);
    await expect(room.getByRole('main')).toContainText('Test money · Base Sepolia');
    await expect(room.getByRole('main')).toContainText('Up to 0.100 USDC, took 0.013.');
    await expectUsable(room, 'base-story');
  });

  await test.step('it is withdrawn from with no ETH, and its key is exported', async () => {
    const recipient = newBaseAccount().address;
    await desktop.goTo('Wallet');
    await press(base, 'Withdraw');
    await room.getByLabel('To', { exact: true }).fill(recipient.toLowerCase());
    await room.getByLabel('Amount').fill('0.25');
    await press(room, 'Review');
    await dialog.getByLabel('Passphrase').fill(PASSPHRASE);
    await expectUsable(room, 'withdraw-base');
    await press(room, 'Send 0.250 USDC');
    await expect(dialog).toContainText(recipient);
    await press(room.getByRole('dialog', { name: 'Sent' }), 'Done');
    expect(await chain.usdcOf(recipient)).toBe(250_000n);
    await expect(card(room, 'Your transfers')).toContainText(/0\.250 USDC to .*Base Sepolia.*Sent/);

    await expect(figure(base, 'Allowance')).toHaveText('0.087 USDC');
    await chain.fund(address, { wei: 10n ** 16n });
    await press(base, 'Revoke it');
    await dialog.getByLabel('Passphrase').fill(PASSPHRASE);
    await expectUsable(room, 'revoke-allowance');
    await press(dialog, 'Revoke');
    await press(room.getByRole('dialog', { name: 'Sent' }), 'Done');
    await expect(base).not.toContainText('Allowance');

    await desktop.answerSaveDialog(join(scratch, 'key.txt'));
    await press(base, 'Export key');
    await dialog.getByLabel('Passphrase').fill(PASSPHRASE);
    await press(room, 'Choose where to save');
    await press(dialog, 'Done');
    expect(readFileSync(join(scratch, 'key.txt'), 'utf8')).toBe(key);
  });

  await test.step('one button turns every chain of the network off', async () => {
    await press(room, 'Turn Solana Devnet on');
    await room.getByLabel('RPC URL').fill((await startTestChain()).url);
    await press(room, 'Check and turn on');
    await press(room, 'Turn all chains off');
    await expectUsable(room, 'turn-all-off');
    await press(dialog, 'Turn it off');
    for (const title of ['Solana Devnet', 'Base Sepolia'])
      await expect(room.getByRole('button', { name: `Turn ${title} on` })).toBeVisible();
  });
});
