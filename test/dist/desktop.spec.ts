import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { FuseState, FuseV1Options, getCurrentFuseWire } from '@electron/fuses';
import { chromium, expect, test } from '@playwright/test';
import { press } from '../../e2e/support/desktop.ts';
import { onTestFinished, tearDown } from '../support/teardown.ts';
import {
  expectCodexTerminal,
  expectOtherCommands,
  expectSharedLedger,
  expectWorkingCommand,
  newTeamDatabase,
  onLinux,
} from './features.ts';
import { type Installed, INSTALLERS } from './installers.ts';
import { onWindows } from './shell.ts';

/** Node cannot start with this, so whatever starts has ignored it. */
const FATAL_OPTIONS = { NODE_OPTIONS: '--require=./no-such-file.js' };

/** Playwright's own launcher needs Node's inspector, which the package refuses. Chromium's reaches only the pages. */
async function openApp({ shell, app }: Installed, flags: string[] = [], variables = {}) {
  const line = [app, '--port', '0', '--remote-debugging-port=0', '--inspect=127.0.0.1:0', ...flags];
  const running = shell.start(line, { ...FATAL_OPTIONS, ...variables });
  async function quit() {
    running.child.kill();
    return running.ended;
  }
  onTestFinished(async () => {
    await quit();
  });
  const browser = await chromium.connectOverCDP(
    await running.printed('stderr', /DevTools listening on (\S+)/),
  );
  const pages = () => browser.contexts().flatMap((context) => context.pages());
  await expect.poll(() => pages().length).toBe(1);
  const room = pages()[0]!;
  await room.getByRole('navigation').first().waitFor();
  return { browser, room, pages, quit };
}

async function expectFusesOff(app: string) {
  const fuses = await getCurrentFuseWire(app.replace(/\/Contents\/MacOS\/.*/, ''));
  expect(fuses[FuseV1Options.EnableNodeCliInspectArguments]).toBe(FuseState.DISABLE);
  expect(fuses[FuseV1Options.EnableNodeOptionsEnvironmentVariable]).toBe(FuseState.DISABLE);
}

type App = Awaited<ReturnType<typeof openApp>>;

async function expectSandboxedRenderer({ browser }: App) {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send('SystemInfo.getProcessInfo');
  const status = readFileSync(
    `/proc/${processInfo.find(({ type }) => type === 'renderer')!.id}/status`,
    'utf8',
  );
  expect(status).toMatch(/^Seccomp:\t2$/m);
  expect(status, 'a process namespace of its own').toMatch(/^NSpid:(\t\d+){2,}$/m);
}

async function expectNoRemoteContent({ room, pages }: App) {
  const requests: unknown[] = [];
  const server = createServer((request, response) => response.end(String(requests.push(request.url))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const [outside, before] = [`http://127.0.0.1:${(server.address() as any).port}/`, room.url()];

  const answers = await room.evaluate(async (url) => {
    const fetched = await fetch(url, { mode: 'no-cors' }).then(Boolean, () => false);
    const opened = Boolean(window.open(url));
    location.href = url;
    return { fetched, opened, notify: await Notification.requestPermission() };
  }, outside);
  expect(answers).toEqual({ fetched: false, opened: false, notify: 'denied' });
  expect(await room.evaluate(() => location.href)).toBe(before);
  // With no notification service, Governor lists its alerts in a window of its own.
  const others = pages().filter((page) => page !== room && !page.url().includes('/alerts/'));
  expect([requests, others.map((page) => page.url())]).toEqual([[], []]);
}

async function addAgentIn({ room }: App) {
  await room.getByRole('navigation').getByRole('link', { name: 'Agents' }).click();
  await press(room, 'Add an agent');
  await room.getByLabel('Name').fill('shopper');
  await press(room, 'Add agent');
  const dialog = room.getByRole('dialog', { name: 'shopper is ready' });
  await dialog.getByRole('radio', { name: 'Claude Desktop' }).check();
  return JSON.parse(await dialog.locator('code').nth(1).innerText()).mcpServers.governor;
}

test.afterEach(tearDown);

for (const [name, install] of Object.entries(INSTALLERS)) {
  test(`the ${name} installs, opens its window, pays and serves MCP`, async () => {
    const installed: Installed = await install();
    const { shell, governor, desktopEntry } = installed;

    await test.step('the command works alone', () => expectWorkingCommand(shell, governor));

    await test.step('the fuses are off, and the command opens no inspector', async () => {
      await expectFusesOff(installed.app);
      // There the command runs on a Node of its own.
      if (onWindows) return;
      const server = shell.start([governor, 'serve', '--port', '0', '--json'], FATAL_OPTIONS);
      onTestFinished(() => void server.child.kill());
      await server.printed('stdout', /("url")/);
      server.child.kill('SIGUSR1');
      await shell.json(governor, 'status');
      server.child.kill();
      const { code, stderr } = await server.ended;
      expect([code, /inspector|Debugger/.test(stderr)]).toEqual([0, false]);
    });

    if (desktopEntry) {
      const { stdout } = await shell.run(['cat', desktopEntry]);
      expect(/^Exec="?(.*?)"?$/m.exec(stdout)?.[1]).toBe(installed.app);
    }

    const app = await openApp(installed);
    if (desktopEntry) await expectSandboxedRenderer(app);

    const { command, args, env } = await addAgentIn(app);
    await test.step("the window's configuration names the installed command, and pays", async () => {
      expect(command).toBe(installed.mcpCommand);
      expect(await shell.buyOverMcp([command, ...args], env)).toMatchObject({ code: 'SETTLED' });
      await expect(app.room.getByText('Its first call has arrived')).toBeVisible();
      const { SCREENSHOTS } = process.env;
      if (SCREENSHOTS) await app.room.screenshot({ path: join(SCREENSHOTS, `installed-${name}.png`) });
    });

    await test.step("the app's own Prolog child starts", async () => {
      expect(await shell.json(governor, 'logic', 'query', 'X is 6 * 7')).toMatchObject({
        results: [{ X: 42 }],
      });
    });

    await test.step('the other commands work', () => expectOtherCommands(shell, governor, env));
    if (onLinux) await test.step('the Codex terminal buys', () => expectCodexTerminal(command, env));
    await test.step('the window reaches nothing outside', () => expectNoRemoteContent(app));

    const { code, stderr } = await app.quit();
    expect(stderr).not.toMatch(/Debugger listening|DeprecationWarning/);
    // Windows has no signal that asks a program to stop.
    if (!onWindows) expect(code).toBe(0);

    if (name === 'deb') {
      const team = await newTeamDatabase();
      const again = await openApp(installed, ['--disable-namespace-sandbox', '--data-dir', 'first'], team);
      await test.step('the sandbox holds without user namespaces', () => expectSandboxedRenderer(again));
      await test.step('the app and the command share PostgreSQL', () =>
        expectSharedLedger(shell, governor, team));
    }
  });
}
