import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { conduct } from '../test/support/scripted-seller.ts';
import { expectUsable } from './support/accessibility.ts';
import { type Desktop, expect, must, press, test } from './support/desktop.ts';
import { setUpDevnet } from './support/devnet.ts';
import { startNotificationServer } from './support/notifications.ts';

const preload = resolve('e2e/support/watch-tray.cjs');
const isLinux = process.platform === 'linux';

const trayLabels = ({ app }: Desktop) =>
  app.evaluate(() =>
    (globalThis as any).tray.setContextMenu?.items.map((item) => item.label).filter(Boolean),
  );
const chooseInTray = ({ app }: Desktop, label: string) =>
  app.evaluate(
    (_electron, label) =>
      void (globalThis as any).tray.setContextMenu.items.find((item) => item.label === label).click(),
    label,
  );
const closeWindows = ({ app }: Desktop) =>
  app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows().forEach((window) => window.close()));

async function addBuyer(desktop: Desktop, network: string) {
  const agent = await desktop.addAgent('buyer', { networks: [network] });
  const { session_id } = (await agent('start_session', { task: 'A test', network })).data;
  const buy = (service_id: string, text = 'Some text.') =>
    agent('purchase_service', { session_id, service_id, text });
  return { agent, buy };
}

test('notifications cross D-Bus once, as text, and a click opens their page', async ({ launch, scratch }) => {
  test.skip(!isLinux, 'D-Bus is how Linux notifies');
  const server = await startNotificationServer(scratch);
  const titles = () => server.seen().map(({ title }) => title);
  const first = await launch({ env: server.env });
  await must(first.room, 'run_demo');
  await must(first.room, 'set_policy', { network: 'sandbox', approval_above: '1000' });
  const { agent, buy } = await addBuyer(first, 'sandbox');

  await buy('summary');
  await expect.poll(server.seen).toEqual([
    {
      app: 'Governor',
      title: 'A purchase needs your approval',
      body: 'buyer: summary for 0.002 USDC in the sandbox.',
    },
  ]);
  await first.room.evaluate(() => Object.assign(window, { wasNotReloaded: true }));
  await server.click();
  await expect(first.room.getByRole('heading', { level: 1 })).toHaveText('Needs you');
  expect(await first.room.evaluate(() => 'wasNotReloaded' in window)).toBe(true);

  await must(first.room, 'declare_schema', { content: 'name: shop\ntypes: { vendor: {} }' });
  await agent('logic_remember', {
    facts: [{ type: 'entity', name: 'acme', attributes: { type: '<b>R&D</b>' } }],
  });
  await must(first.room, 'run_drift_check');
  await expect.poll(() => server.seen()[1]?.body).toMatch(/declared: &lt;b&gt;R&amp;D&lt;\/b&gt;$/i);

  await closeWindows(first);
  await expect.poll(() => titles()[2]).toBe('Governor is still running');
  await first.app.close();

  const second = await launch({ env: server.env });
  await must(second.room, 'start_session', { session_id: 'mine', task: 'A sale', network: 'local' });
  await must(second.room, 'purchase_service', {
    session_id: 'mine',
    service_id: 'vendor-summary',
    text: 'Hello.',
  });
  await closeWindows(second);
  await expect.poll(() => titles().slice(3)).toEqual(['You made a sale']);
  const opening = second.app.waitForEvent('window');
  await server.click();
  await expect(await opening).toHaveURL(/vendor-console.*#orders\/[0-9a-f]{32}\?network=local$/);
});

test('with no window open, the tray shows the state, freezes, and leads back', async ({ launch }) => {
  const desktop = await launch({ preload });
  await must(desktop.room, 'set_policy', { network: 'sandbox', approval_above: '1000' });
  const { buy } = await addBuyer(desktop, 'sandbox');
  await expect.poll(() => trayLabels(desktop)).toContain('All is well');
  await closeWindows(desktop);

  expect((await buy('summary')).code).toBe('APPROVAL_PENDING');
  await expect
    .poll(() => trayLabels(desktop))
    .toEqual([
      '1 thing needs you',
      'In the last 24 hours',
      '4.998 left of 5.000 USDC in the sandbox',
      'Waiting for approval',
      'buyer: summary, 0.002 USDC in the sandbox…',
      'Freeze',
      'Control Room',
      'Vendor Console',
      'Quit Governor',
    ]);

  await chooseInTray(desktop, 'Freeze');
  await expect.poll(() => trayLabels(desktop)).toContain('Spending is frozen');
  expect((await buy('summary', 'Other text.')).code).toBe('FROZEN');
  const opening = desktop.app.waitForEvent('window');
  await chooseInTray(desktop, 'Unfreeze…');
  await expect((await opening).getByRole('heading', { level: 1 })).toHaveText('Needs you');
});

test('quitting waits for a payment under way, and the agent gets its goods', async ({ launch }) => {
  const desktop = await launch({ preload });
  const { seller } = await setUpDevnet(desktop);
  const { buy } = await addBuyer(desktop, 'devnet');
  const arrival = Promise.withResolvers<any>();
  seller.onPayment = arrival.resolve;
  const reply = buy('goods');
  const sale = await arrival.promise;

  const exit = once(desktop.app.process(), 'exit');
  await chooseInTray(desktop, 'Quit Governor');
  await expect.poll(() => trayLabels(desktop)).toEqual(['Finishing payments under way…']);
  // Longer than the server waits for an open connection once it closes.
  await new Promise((resume) => setTimeout(resume, 2200));
  await conduct.honest(sale);
  expect(await reply).toMatchObject({ code: 'SETTLED', data: { delivered: true } });
  expect(await exit).toEqual([0, null]);
});

test('settings and the window’s place outlast a restart', async ({ launch, scratch }) => {
  const options = { env: { XDG_CONFIG_HOME: join(scratch, 'config') } };
  const first = await launch(options);
  await first.app.evaluate(({ Menu }) => Menu.getApplicationMenu()!.getMenuItemById('settings')!.click());
  const thresholds = first.room.getByLabel('Tell me when a cap reaches');
  await thresholds.fill('50, 120');
  await press(first.room, 'Save thresholds');
  await expect(thresholds).toHaveAccessibleDescription(/whole numbers from 1 to 100/);
  await thresholds.fill('90%; 25 90');
  await press(first.room, 'Save thresholds');
  await expect(first.room.getByText('In use: 25%, 90%')).toBeVisible();
  await first.room.getByLabel('Facts drift').uncheck();

  if (isLinux) {
    const autostart = join(scratch, 'config/autostart');
    const entries = () => readdirSync(autostart).map((name) => readFileSync(join(autostart, name), 'utf8'));
    await first.room.getByLabel('when I log in').check();
    await expect(() =>
      expect(entries().join()).toContain(`"--hidden" "--data-dir" "${scratch}/data"`),
    ).toPass();
    await first.room.getByLabel('when I log in').uncheck();
    await expect.poll(entries).toEqual([]);
  }
  await expectUsable(first.room, 'settings');

  const bounds = { x: 40, y: 60, width: 960, height: 600 };
  await first.app.evaluate(
    ({ BrowserWindow }, bounds) => BrowserWindow.getAllWindows()[0]!.setBounds(bounds),
    bounds,
  );
  await expect.poll(() => first.room.evaluate(() => window.outerWidth)).toBe(960);
  await first.app.close();
  writeFileSync(join(scratch, 'data/desktop/told.json'), 'Damaged');

  const { app, room, goTo } = await launch(options);
  expect(await app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0]!.getBounds())).toEqual(
    bounds,
  );
  await goTo('Settings');
  await expect(room.getByLabel('Tell me when a cap reaches')).toHaveValue('25, 90');
  await expect(room.getByLabel('Facts drift')).not.toBeChecked();
  expect(readFileSync(join(scratch, 'data/logs/governor.log'), 'utf8')).toContain('told.json cannot be read');
});
