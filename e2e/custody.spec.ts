import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Keypair, SystemProgram } from '@solana/web3.js';
import { chainOn } from '../src/shared/networks.ts';
import { faults } from '../test/support/faulty-rpc.ts';
import { fundedWallet, signedTransaction, SOL } from '../test/support/local-chain.ts';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, figure, must, press, test } from './support/desktop.ts';
import { PASSPHRASE, startStandIns, unlock } from './support/devnet.ts';

test('locked controls ask for the passphrase, and the action then goes through', async ({ desktop }) => {
  const { room, app } = desktop;
  await must(room, 'set_passphrase', { new_passphrase: PASSPHRASE });
  for (const event of ['lock-screen', 'suspend']) {
    await must(room, 'unlock', { passphrase: PASSPHRASE });
    await expect(room.getByText('Controls unlocked')).toBeVisible();
    await app.evaluate(({ powerMonitor }, event) => powerMonitor.emit(event), event);
    await expect(room.getByText('Controls locked')).toBeVisible();
    await expect(room.getByText('Wallet unlocked')).toBeVisible();
  }

  await desktop.goTo('Agents');
  await press(room, 'Add an agent');
  await room.getByLabel('Name').fill('late-bot');
  await press(room, 'Add agent');
  await expect(room.getByLabel('Passphrase')).toBeFocused();
  await room.keyboard.press('Escape');
  await expect(room.getByRole('alert')).toContainText('nothing was done');
  await press(room, 'Add agent');
  await unlock(room);
  await press(room.getByRole('dialog', { name: 'late-bot is ready' }), 'Done');

  await desktop.goTo('Wallet');
  await press(room, 'Change passphrase');
  await expectUsable(room);
  await room.getByLabel('Current passphrase').fill(PASSPHRASE);
  for (const label of ['New passphrase', 'Type it again'])
    await room.getByLabel(label).fill('pear digger cello');
  await press(room, 'Change it');
  await press(room.getByRole('dialog', { name: 'The passphrase is changed' }), 'Done');
  await press(room, 'Lock the wallet');
  await expect(room.getByText('Controls and wallet locked')).toBeVisible();
  await press(room, 'Unlock');
  await unlock(room, 'pear digger cello');
});

test('the keychain is opened only after opting in, and unlocks signing alone', async ({
  launch,
  scratch,
}) => {
  const preload = join(scratch, 'keychain.cjs');
  writeFileSync(
    preload,
    `const opened = (result) => ((globalThis.keychainOpened = true), result);
    Object.assign(require('electron').safeStorage, {
      getSelectedStorageBackend: () => process.env.BACKEND,
      isEncryptionAvailable: () => opened(true),
      encryptString: (text) => opened(Buffer.from(text).reverse()),
      decryptString: (bytes) => opened(Buffer.from(bytes).reverse().toString()),
    });`,
  );
  const first = await launch({ preload, env: { BACKEND: 'basic_text' } });
  await must(first.room, 'set_passphrase', { new_passphrase: PASSPHRASE });
  if (process.platform === 'linux')
    expect((await must(first.room, 'get_custody')).keychain).toBe('unavailable');
  await first.app.evaluate(() => (process.env.BACKEND = 'gnome_libsecret'));
  await first.goTo('Wallet');
  await must(first.room, 'lock');
  await press(first.room, 'Use the keychain');
  await expectUsable(first.room);
  expect(await first.app.evaluate(() => 'keychainOpened' in globalThis)).toBe(false);
  const dialog = first.room.getByRole('dialog');
  await dialog.getByLabel('Passphrase').fill(PASSPHRASE);
  await press(dialog, 'Use the keychain');
  await expect(first.room.getByRole('button', { name: 'Stop using it' })).toBeVisible();
  await first.app.close();

  const { room, goTo } = await launch({ preload, env: { BACKEND: 'gnome_libsecret' } });
  await expect(room.getByText('Wallet unlocked')).toBeVisible();
  await expect(room.getByText('Controls locked')).toBeVisible();
  await goTo('Wallet');
  await press(room, 'Stop using it');
  await expect(room.getByRole('button', { name: 'Use the keychain' })).toBeVisible();
});

test('an imported key opens its USDC account and sends SOL, and a silent node shows no zero', async ({
  desktop,
  scratch,
}) => {
  const { room } = desktop;
  const { chain, node } = await startStandIns();
  const [key, donor] = [Keypair.generate(), fundedWallet(chain, { lamports: 2n * SOL })];
  const gift = SystemProgram.transfer({
    fromPubkey: donor.publicKey,
    toPubkey: key.publicKey,
    lamports: SOL,
  });
  await chain.connection.sendTransaction(
    await signedTransaction(chain.connection, donor.publicKey, [gift], [donor]),
  );
  await must(room, 'set_passphrase', { new_passphrase: PASSPHRASE });
  await must(room, 'enable_network', { network: 'devnet', rpc_url: node.url });

  const [devnet, dialog, path] = [
    card(room, 'Solana Devnet'),
    room.getByRole('dialog'),
    join(scratch, 'id.json'),
  ];
  await desktop.goTo('Wallet');
  await desktop.answerOpenDialog(path);
  await press(room, 'Import a key');
  await expectUsable(room);
  await dialog.getByLabel('Passphrase').fill(PASSPHRASE);
  writeFileSync(path, 'Not a key.');
  await press(room, 'Choose the file');
  await expect(dialog.getByRole('alert')).toContainText(path);
  writeFileSync(path, JSON.stringify([...key.secretKey]));
  await press(room, 'Choose the file');
  await expect(devnet.locator('code')).toHaveText(key.publicKey.toBase58());

  await press(room, 'Open it now');
  await expectUsable(room);
  await dialog.getByLabel('Passphrase').fill(PASSPHRASE);
  await press(room, 'Open account');
  await expect(card(room, 'Your transfers')).toContainText(/Opening the USDC account.*Sent/);
  await expectUsable(room);
  await press(room.getByRole('dialog', { name: 'Sent' }), 'Done');

  const recipient = Keypair.generate().publicKey;
  await press(room, 'Withdraw');
  await room.getByRole('radio', { name: 'SOL', exact: true }).check();
  await room.getByLabel('To', { exact: true }).fill(recipient.toBase58());
  await room.getByLabel('Amount').fill('0.500000001');
  await press(room, 'Review');
  await dialog.getByLabel('Passphrase').fill(PASSPHRASE);
  await press(room, 'Send 0.500000001 SOL');
  await press(room, 'Done');
  expect(await chain.connection.getBalance(recipient)).toBe(500_000_001);

  node.fault = faults.down;
  await press(devnet, 'Check again');
  await expect(devnet).toContainText('The balances are unknown');
  await expect(devnet.getByRole('figure')).toHaveCount(0);
});

test('mainnet takes a typed confirmation and its own chain, and is marked everywhere', async ({
  desktop,
}) => {
  const { room } = desktop;
  const { node, seller } = await startStandIns();
  await must(room, 'set_passphrase', { new_passphrase: PASSPHRASE });
  await desktop.goTo('Wallet');
  await press(room, 'Turn Solana on');
  await room.getByLabel('RPC URL').fill(node.url);
  await press(room, 'Check and turn on');
  await expect(room.getByText('Type those words exactly.')).toBeVisible();
  expect(node.calls).toEqual([]);
  await room.getByLabel('To confirm').fill('spend real money');
  await press(room, 'Check and turn on');
  await expect(room.getByRole('alert')).toContainText('not on mainnet');
  await expectUsable(room, 'mainnet-on');

  node.fault = faults.changing({ getGenesisHash: () => chainOn('mainnet').nodeId });
  await press(room, 'Check and turn on');
  await expect(card(room, 'Locks and freeze')).toContainText('Real money is on');
  await must(room, 'create_wallet', { network: 'mainnet', passphrase: PASSPHRASE });
  await expect(figure(card(room, 'Solana'), 'For purchases')).toHaveText('0.000 USDC');
  await expect(card(room, 'Isolation')).toContainText('an agent with a shell could reach its keys');
  await expectUsable(room, 'mainnet-wallet');

  const service = {
    service_id: 'goods',
    url: seller.url,
    method: 'POST',
    pay_to: seller.payTo,
    max_amount: '2000',
  };
  await must(room, 'approve_service', { network: 'mainnet', ...service });
  for (const title of ['Overview', 'Policy', 'Services']) {
    await desktop.goTo(title);
    await room.getByRole('radio', { name: 'Real money' }).check();
    await expect(room.locator('.page-head')).toContainText('Real money');
  }
  await press(room, 'Pay up to 0.002 USDC');
  await expect(room.getByRole('dialog')).toContainText('Real money');
  await expectUsable(room, 'mainnet-pay');
  await press(room, 'Cancel');
  expect(seller.requests).toEqual([]);

  await desktop.goTo('Wallet');
  await press(room, 'Turn off');
  await expectUsable(room);
  await press(room, 'Turn it off');
  await expect(card(room, 'Solana')).toContainText('The wallet and its funds are kept.');
  await expect(card(room, 'Locks and freeze')).not.toContainText('Real money');
});
