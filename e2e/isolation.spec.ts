import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { call, expect, must, test } from './support/desktop.ts';

test('each window has only its own role and its own bridge', async ({ desktop, scratch }) => {
  const { room } = desktop;
  const vendor = await desktop.openVendorConsole();

  expect(await call(vendor, 'add_agent', { name: 'from-vendor' })).toMatchObject({ code: 'FORBIDDEN' });
  expect(await call(vendor, 'list_sessions', { caller: { role: 'operator' } })).toMatchObject({
    code: 'FORBIDDEN',
  });
  expect(await call(room, 'vendor_orders')).toMatchObject({ code: 'FORBIDDEN' });
  expect(await vendor.evaluate(() => Object.keys((window as any).governor).sort())).toEqual([
    'call',
    'copyText',
    'onChange',
    'openLink',
    'saveAs',
    'setUnsaved',
  ]);

  const path = join(scratch, 'unasked.csv');
  expect(await call(room, 'export_expenses', { path })).toMatchObject({ code: 'FORBIDDEN' });
  expect(existsSync(path)).toBe(false);

  const opened = await desktop.recordLinks();
  await expect(
    room.evaluate(() => (window as any).governor.openLink('https://other.example/')),
  ).rejects.toThrow('may open only');
  expect(await opened()).toEqual([]);
});

test('a page has no Node, and cannot reach or become anything else', async ({ desktop }) => {
  let requests = 0;
  const server = createServer((_request, response) => response.end(String(++requests)));
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve).unref());
  const elsewhere = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;

  for (const page of [desktop.room, await desktop.openVendorConsole()]) {
    const seen = await page.evaluate(async (url) => {
      const outcome = (attempt: () => unknown) =>
        Promise.try(attempt).then(
          () => 'allowed',
          () => 'refused',
        );
      return {
        node: ['process', 'require', 'Buffer', 'module', 'ipcRenderer'].filter((name) => name in window),
        fetch: await outcome(() => fetch(url, { mode: 'no-cors' })),
        markup: await outcome(() => (document.createElement('div').innerHTML = '<b></b>')),
        newWindow: window.open(url),
        notifications: await Notification.requestPermission(),
      };
    }, elsewhere);
    expect(seen).toEqual({
      node: [],
      fetch: 'refused',
      markup: 'refused',
      newWindow: null,
      notifications: 'denied',
    });
  }

  const navigation = desktop.app.evaluate(({ BrowserWindow }, url) => {
    const { webContents } = BrowserWindow.getAllWindows()[0]!;
    return new Promise((resolve) => {
      webContents.once('will-frame-navigate', (event) =>
        resolve(event.defaultPrevented ? 'refused' : 'allowed'),
      );
      void webContents.executeJavaScript(`location.href = ${JSON.stringify(url)}`);
    });
  }, elsewhere);
  expect(await navigation).toBe('refused');
  expect(desktop.app.windows()).toHaveLength(2);

  const outsideOurSessions = desktop.app.evaluate(
    ({ BrowserWindow }, url) => new BrowserWindow({ show: false }).loadURL(url),
    elsewhere,
  );
  await expect(outsideOurSessions).rejects.toThrow('ERR_BLOCKED_BY_CLIENT');
  expect(requests).toBe(0);
  server.close();
});

test('Chromium makes no request of its own', async ({ launch, scratch }) => {
  const log = join(scratch, 'net-log.json');
  const desktop = await launch({ args: [`--log-net-log=${log}`] });
  await desktop.openVendorConsole();
  await desktop.goTo('Services');
  await desktop.room.getByLabel('Text to send').fill('Sum mispelt wurds.');
  await must(desktop.room, 'run_demo', { scenario: 'vendor-demo' });
  await desktop.app.close();

  const text = readFileSync(log, 'utf8');
  expect(text).toContain('"events"');
  expect(text.match(/"url":"(http|ws)[^"]*"/g)).toBeNull();
});
