import { globSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { _electron } from '@playwright/test';
import { restoreBackup } from '../src/main/features/backup/restore/restore.ts';
import { keyFromSeed } from '../src/main/core/custody/key.ts';
import { parseKeypair } from '../src/main/payments/solana/keys.ts';
import { onTestFinished } from '../test/support/teardown.ts';
import { expectUsable } from './support/accessibility.ts';
import { appArguments, card, type Desktop, expect, must, press, test } from './support/desktop.ts';
import { PASSPHRASE, setUpDevnet, startStandIns, unlock } from './support/devnet.ts';

const DAMAGE = 'This is not a database. '.repeat(400);
const OTHER = 'walnut ferry compass';

const addressIn = (path: string) => keyFromSeed(parseKeypair(readFileSync(path, 'utf8'), path)).address;

/** Backs up a Devnet wallet and the demo's purchases, and quits. Gives the wallet's address. */
async function backUpAndQuit(desktop: Desktop, folder: string): Promise<string> {
  const { room } = desktop;
  await must(room, 'run_demo');
  await setUpDevnet(desktop);
  await desktop.answerSaveDialog(folder);
  await desktop.goTo('Evidence');
  await press(room, 'Back up');
  await expect(room.getByText('It is encrypted')).toBeVisible();
  const { address } = await must(room, 'get_wallet', { network: 'devnet' });
  await desktop.app.close();
  return address;
}

test("another machine's backup asks for both passphrases, and this one's key becomes a spare", async ({
  launch,
  scratch,
}) => {
  const folder = join(scratch, 'backup');
  const theirs = await backUpAndQuit(await launch(), folder);
  const desktop = await launch({ args: ['--data-dir', join(scratch, 'other')] });
  const { room } = desktop;
  await must(room, 'set_passphrase', { new_passphrase: OTHER });
  await must(room, 'enable_network', { network: 'devnet', rpc_url: (await startStandIns()).node.url });
  const { address: ours } = await must(room, 'create_wallet', { network: 'devnet', passphrase: OTHER });

  await desktop.goTo('Evidence');
  await desktop.answerOpenDialog(folder);
  await press(room, 'Restore');
  const dialog = room.getByRole('dialog');
  async function give(label: string, passphrase: string) {
    await dialog.getByLabel(label, { exact: true }).fill(passphrase);
    await press(dialog, 'Check the backup');
  }
  await give('Passphrase', 'not the passphrase');
  await expect(dialog.getByRole('alert')).toContainText('opens no vault');
  await give('Passphrase', PASSPHRASE);
  await expect(dialog.getByRole('checkbox')).toBeVisible();
  await expectUsable(room, 'restore-passphrase');
  await give('The present passphrase', OTHER);
  await expect(dialog).toContainText(new RegExp(`${theirs} will be the wallet.*${ours} is kept as a spare`));
  await expectUsable(room, 'restore-preview');
  await press(dialog, 'Restore');
  await expect(room.getByText(/Restored \d+ journal entries/)).toBeVisible();

  await desktop.goTo('Wallet');
  await expect(card(room, 'Spare keys')).toContainText(ours);
  await card(room, 'Spare keys').scrollIntoViewIfNeeded();
  await expectUsable(room, 'spare-keys');
  const path = join(scratch, 'key.json');
  await desktop.answerSaveDialog(path);
  await press(room, `Export ${ours}`);
  await dialog.getByLabel('Passphrase').fill(PASSPHRASE);
  await press(dialog, 'Choose where to save');
  await expect(dialog).toContainText('Saved to');
  expect(addressIn(path)).toBe(ours);
});

test('with a corrupt ledger, the key can be exported and a backup restored', async ({ launch, scratch }) => {
  const [folder, path, preload] = ['backup', 'key.json', 'answers.cjs'].map((name) => join(scratch, name));
  const address = await backUpAndQuit(await launch(), folder);
  writeFileSync(join(scratch, 'data/ledger.sqlite3'), DAMAGE);
  writeFileSync(
    preload,
    `Object.assign(require('electron').dialog, {
      showMessageBox: async ({ buttons }) => ({ response: buttons.findIndex((name) => name.startsWith('Restore')) }),
      showOpenDialog: async () => ({ filePaths: [${JSON.stringify(folder)}] }),
      showSaveDialog: async () => ({ filePath: ${JSON.stringify(path)} }),
    });`,
  );
  // The fixture would wait for the Overview.
  const app = await _electron.launch({
    args: ['-r', preload, ...appArguments(scratch)],
    cwd: scratch,
    colorScheme: null,
  });
  onTestFinished(() => app.close());
  const room = await app.firstWindow();
  await room.getByRole('heading', { name: 'The ledger cannot be opened' }).waitFor();
  await expectUsable(room, 'recovery');

  const dialog = room.getByRole('dialog');
  await press(room, 'Export the Solana Devnet key');
  await dialog.getByLabel('Passphrase').fill(PASSPHRASE);
  await press(dialog, 'Choose where to save');
  await press(dialog, 'Done');
  expect(addressIn(path)).toBe(address);

  await press(room, 'Restore');
  await dialog.getByLabel('Passphrase').fill(PASSPHRASE);
  await press(dialog, 'Check the backup');
  await expect(dialog).toContainText('look for later payments on the chain');
  await press(dialog, 'Restore');
  await expect(room.getByRole('alert').first()).toContainText('restored from a backup');
  await expect(room.getByRole('heading', { name: 'Overview' })).toBeVisible();
  expect((await must(room, 'get_overview')).settled).toBe('8000');
  const replaced = globSync(join(scratch, 'data/replaced-*/ledger.sqlite3'));
  expect(replaced.map((file) => readFileSync(file, 'utf8'))).toEqual([DAMAGE]);
});

test('after a restore with the ledger gone, each agent waits to be confirmed by name', async ({
  launch,
  scratch,
}) => {
  const folder = join(scratch, 'backup');
  const first = await launch();
  const { token } = await must(first.room, 'add_agent', { name: 'scout', daily_cap: '50000' });
  await backUpAndQuit(first, folder);
  const dataDir = join(scratch, 'other');
  await restoreBackup(dataDir, folder, { passphrases: [PASSPHRASE] });

  const desktop = await launch({ args: ['--data-dir', dataDir] });
  const { room } = desktop;
  const ask = await desktop.asAgent(token);
  const start = async () => (await ask('start_session', { task: 'A test' })).code;
  expect(await start()).toBe('UNAUTHENTICATED');
  await desktop.goTo('Needs you');
  await expectUsable(room, 'suspended');
  await room.getByRole('link', { name: 'Review agents' }).click();
  await press(room, 'Confirm scout');
  await expect(room.getByRole('dialog')).toContainText('0.050 USDC a day');
  await expectUsable(room, 'confirm-agent');
  await press(room.getByRole('dialog'), 'Confirm agent');
  await unlock(room);
  await expect(room.getByRole('row', { name: /scout/ })).toContainText('Active');
  expect(await start()).toBe('OK');
});
