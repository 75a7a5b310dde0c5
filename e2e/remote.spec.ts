import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createClient } from '../src/client/index.ts';
import { openGovernor } from '../src/main/governor.ts';
import { readSettings } from '../src/main/platform/settings/settings.ts';
import { startServe } from '../test/support/cli.ts';
import { loopbackCertificate } from '../test/support/tls.ts';
import { expectUsable } from './support/accessibility.ts';
import { call, card, expect, must, press, test } from './support/desktop.ts';
import { PASSPHRASE } from './support/devnet.ts';

/** Sets a passphrase that is quick to check, and gives an agent's token. */
async function prepareServer(dataDir: string) {
  const governor = await openGovernor(readSettings({ dataDir, port: 0 }, {}), {
    lasting: false,
    scryptCost: 1024,
  });
  const caller = { role: 'operator' } as const;
  await governor.dispatch('set_passphrase', { new_passphrase: PASSPHRASE }, { caller });
  const added: any = await governor.dispatch(
    'add_agent',
    { name: 'far' },
    { caller, passphrase: PASSPHRASE },
  );
  await governor.close();
  return added.data.token;
}

test('the control room operates a server over TLS, through an outage and a sign-out', async ({
  launch,
  scratch,
}) => {
  test.slow();
  const serverData = join(scratch, 'server');
  const tls = await loopbackCertificate(scratch);
  const flags = ['--tls-cert', tls.certFile, '--tls-key', tls.keyFile];
  const token = await prepareServer(serverData);
  const [server, first] = await Promise.all([startServe(serverData, flags), launch()]);

  await first.goTo('Settings');
  await press(first.room, 'Connect to a server');
  const connecting = first.room.getByRole('dialog');
  await connecting.getByLabel('Address').fill(server.url);
  await connecting.getByLabel("The server's passphrase").fill(PASSPHRASE);
  await press(connecting, 'Connect');
  await expect(connecting.getByRole('alert')).toContainText('self-signed');
  await first.answerOpenDialog(tls.certFile);
  await press(connecting, 'Choose a certificate');
  await expect(connecting).toContainText('will be trusted');
  await expectUsable(first.room, 'server-connect');
  await press(connecting, 'Connect');
  await expect(card(first.room, 'Server')).toContainText(server.url);
  await expectUsable(first.room, 'server-settings');
  await first.app.close();

  // Started again, it is still signed in and opens no ledger.
  const ownLedger = join(scratch, 'data', 'ledger.sqlite3');
  for (const ending of ['', '-wal', '-shm']) rmSync(ownLedger + ending, { force: true });
  const { app, room, goTo, answerSaveDialog } = await launch({
    preload: resolve('e2e/support/watch-tray.cjs'),
  });
  const trayTip = () => app.evaluate(() => (globalThis as any).tray.setToolTip);
  await must(room, 'set_policy', { network: 'sandbox', approval_above: '1' });
  expect((await call(room, 'add_agent', { name: 'other' })).code).toBe('PASSPHRASE_REQUIRED');
  const client = createClient({ url: server.url, ca: tls.cert, token });
  const session = await client.startSession({ task: 'From a container' });

  await goTo('Needs you');
  const buying = session.purchase({ service_id: 'summary', text: 'One.' }, { waitMs: 60_000 });
  await expect.poll(trayTip).toContain('1 thing needs you');
  await room.getByRole('button', { name: /^Approve/ }).click();
  await room.getByRole('dialog').getByLabel('Passphrase').fill(PASSPHRASE);
  await press(room.getByRole('dialog'), 'Unlock');
  expect(await buying).toMatchObject({ ok: true });
  await expect(room.getByText('Controls unlocked')).toBeVisible();

  const expenses = join(scratch, 'expenses.csv');
  await answerSaveDialog(expenses);
  await room.evaluate(() => (window as any).governor.saveAs('export_expenses', {}, 'expenses.csv'));
  expect(readFileSync(expenses, 'utf8')).toContain('far');

  // A dialog that is open must not stand over the notice.
  await goTo('Settings');
  await press(card(room, 'Server'), 'Disconnect');
  server.child.kill('SIGTERM');
  expect(await server.exited).toBe(0);
  await expect(room.getByRole('heading', { name: 'The server cannot be reached' })).toBeVisible();
  await expect(room.getByRole('button', { name: 'Freeze spending' })).toBeHidden();
  await press(room, 'Try now');
  await expect.poll(trayTip).toContain('The server cannot be reached');
  await expectUsable(room, 'server-unreachable');
  await startServe(serverData, [...flags, '--port', new URL(server.url).port]);
  await press(room.getByRole('dialog'), 'Cancel');

  await press(room, 'Sign out');
  await expect(room.getByRole('heading', { name: 'Sign in' })).toBeVisible();
  await room.getByLabel('Passphrase').fill('not the passphrase');
  await press(room, 'Sign in');
  await expect(room.getByRole('alert')).toContainText('That is not the passphrase');
  await expectUsable(room, 'server-sign-in');
  await room.getByLabel('Passphrase').fill(PASSPHRASE);
  await press(room, 'Sign in');
  await press(room, 'Freeze spending');
  await expect(room.getByRole('alert')).toContainText('Spending is frozen');
  expect((await session.purchase({ service_id: 'summary', text: 'Two.' })).code).toBe('FROZEN');
  expect(existsSync(ownLedger)).toBe(false);

  await press(card(room, 'Server'), 'Disconnect');
  await press(room.getByRole('dialog'), 'Disconnect');
  await expect(card(room, 'Server')).toContainText('keeps its own ledger');
  await expect(room.getByText('No passphrase: play money only')).toBeVisible();
  await expect(room.getByRole('alert')).toHaveCount(0);
});
