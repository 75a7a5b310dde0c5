import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { appArguments, expect, figure, must, test } from './support/desktop.ts';

/** Without Playwright, which expects a window. */
function spawnApp(scratch: string, ...flags: string[]) {
  const child = spawn(createRequire(import.meta.url)('electron'), [...appArguments(scratch), ...flags], {
    timeout: 100_000,
    killSignal: 'SIGKILL',
  });
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  return { child, log: () => log };
}

test('quitting closes the core, and a restart finds the same books and chain', async ({
  launch,
  scratch,
}) => {
  const first = await launch();
  await must(first.room, 'run_demo', { scenario: 'vendor-demo' });
  const { balances } = await must(first.room, 'get_wallet');
  const mark = join(scratch, 'data/owner.json');
  expect(existsSync(mark)).toBe(true);
  const exit = once(first.app.process(), 'exit');
  await first.app.evaluate(({ app }) => void setImmediate(() => app.quit()));
  expect(await exit).toEqual([0, null]);
  expect(existsSync(mark)).toBe(false);

  const { room } = await launch();
  await expect(figure(room, 'Spent')).toHaveText('0.010 USDC');
  expect((await must(room, 'get_wallet')).balances).toEqual(balances);
});

test('a signal, even a repeated one, closes the core before the app ends, and none opens a debugger', async ({
  scratch,
}) => {
  const { child, log } = spawnApp(scratch);
  await expect.poll(log).toContain('serves agents');
  child.kill('SIGUSR1');
  child.kill('SIGINT');
  child.kill('SIGTERM');
  expect(await once(child, 'close')).toEqual([0, null]);
  expect(log()).not.toContain('Debugger listening');
  expect(existsSync(join(scratch, 'data/owner.json'))).toBe(false);
});

test('a second start on the same data reopens the control room of the first', async ({
  desktop,
  scratch,
}) => {
  const { app, room } = desktop;
  const vendor = app.waitForEvent('window');
  await app.evaluate(({ Menu }) => Menu.getApplicationMenu()!.getMenuItemById('vendor-console')!.click());
  await expect(await vendor).toHaveTitle('Vendor console');
  await room.close();

  const reopened = app.waitForEvent('window');
  const second = spawnApp(scratch, '--open', 'agents');
  expect(await once(second.child, 'close')).toEqual([0, null]);
  expect(second.log()).toContain('already open');
  await expect(await reopened).toHaveTitle('Governor');
  await expect((await reopened).getByRole('heading', { level: 1 })).toHaveText('Agents');
});

test('a page whose process dies comes back where it was', async ({ scratch, desktop }) => {
  await desktop.goTo('Agents');
  const heading = await desktop.app.evaluate(async ({ BrowserWindow }) => {
    const { webContents } = BrowserWindow.getAllWindows()[0]!;
    process.kill(webContents.getOSProcessId(), 'SIGKILL');
    await new Promise<void>((resolve) => webContents.once('did-finish-load', () => resolve()));
    return webContents.executeJavaScript(`new Promise(function look(resolve) {
      const heading = document.querySelector('h1');
      heading ? resolve(heading.textContent) : setTimeout(look, 20, resolve);
    })`);
  });
  expect(heading).toBe('Agents and budgets');
  expect(readFileSync(join(scratch, 'data/logs/governor.log'), 'utf8')).toContain('It is reloaded');
});

test('a corrupt ledger is named and left untouched', async ({ scratch }) => {
  const ledger = join(scratch, 'data/ledger.sqlite3');
  const damaged = 'This is not a database. '.repeat(400);
  mkdirSync(join(scratch, 'data'));
  writeFileSync(ledger, damaged);

  const { child, log } = spawnApp(scratch);
  await expect.poll(log).toContain(ledger);
  // It is waiting in a native dialog, which no test can press.
  child.kill('SIGTERM');
  expect(await once(child, 'exit')).toEqual([2, null]);
  expect(readFileSync(ledger, 'utf8')).toBe(damaged);
});

test('when the local chain cannot start, the pages say why and the sandbox still works', async ({
  launch,
  scratch,
}) => {
  mkdirSync(join(scratch, 'data/local-chain'), { recursive: true });
  writeFileSync(join(scratch, 'data/local-chain/chain.sqlite3'), 'This is not a database. '.repeat(400));
  const desktop = await launch();
  const { room } = desktop;

  await room.getByRole('button', { name: 'See bad sellers refused' }).click();
  await expect(figure(room, 'Spent')).toHaveText('0.008 USDC');
  await desktop.goTo('Wallet');
  await expect(room.getByRole('status').filter({ hasText: 'The balances are unknown' })).toContainText(
    'chain.sqlite',
  );
  await expect(room.getByRole('figure')).toHaveCount(0);
  await desktop.goTo('Services');
  await expect(room.getByRole('radio', { name: 'Sandbox' })).toBeChecked();
  await room.getByRole('radio', { name: 'Local', exact: true }).check();
  await expect(room.getByText('Nothing can be bought on this network now')).toBeVisible();
  await expect((await desktop.openVendorConsole()).getByRole('alert')).toContainText('chain.sqlite');
});
