// A desktop that does not show notifications.
import { card, type Desktop, expect, must, press, test } from './support/desktop.ts';

const windowCount = ({ app }: Desktop) =>
  app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows().length);

/** As macOS does for an app that is not signed: some time after it was asked. */
const failEach = ({ app }: Desktop) =>
  app.evaluate(({ Notification }) => {
    Notification.prototype.show = function () {
      setTimeout(() => this.emit('failed', {}, 'Not allowed'), 100);
    };
  });

test('what fails to show comes in a window, as text, and leads to its page', async ({ desktop }, info) => {
  const { app, room } = desktop;
  await failEach(desktop);
  await must(room, 'set_policy', { network: 'sandbox', approval_above: '1000' });
  const agent = await desktop.addAgent('buyer');
  const { session_id } = (await agent('start_session', { task: 'A test' })).data;

  const opening = app.waitForEvent('window');
  await must(room, 'declare_schema', { content: 'name: shop\ntypes: { vendor: {} }' });
  await agent('logic_remember', {
    facts: [{ type: 'entity', name: 'acme', attributes: { type: '<b>R&D</b>' } }],
  });
  await must(room, 'run_drift_check');
  const alerts = await opening;
  await expect(alerts.getByRole('article')).toContainText(/declared: <b>R&D<\/b>/i);

  await room.close();
  await agent('purchase_service', { session_id, service_id: 'summary', text: 'Some text.' });
  await expect(alerts.getByRole('heading')).toHaveText([/needs your approval/, /drifted/]);
  for (const colorScheme of ['light', 'dark'] as const) {
    await alerts.emulateMedia({ colorScheme });
    await alerts.screenshot({ path: info.outputPath(`${colorScheme}.png`) });
  }

  const reopening = app.waitForEvent('window');
  await alerts.getByRole('link', { name: 'Open' }).first().click();
  await expect((await reopening).getByRole('heading', { level: 1 })).toHaveText('Needs you');
  await expect(alerts.getByRole('heading')).toHaveText([/drifted/]);
  await alerts.getByRole('link', { name: 'Dismiss' }).click({ noWaitAfter: true });
  await expect.poll(() => windowCount(desktop)).toBe(1);
});

test('the test in Settings hears of a failure that comes late', async ({ desktop }) => {
  await failEach(desktop);
  await desktop.goTo('Settings');
  await press(desktop.room, 'Send a test');
  await expect(card(desktop.room, 'Notifications')).toContainText('showed no notification');
  expect(await windowCount(desktop)).toBe(2);
});

test('with no notification service, closing the last window still says that it runs', async ({ launch }) => {
  test.skip(process.platform !== 'linux', 'Only Linux can be without one');
  const { app, room } = await launch({ env: { DBUS_SESSION_BUS_ADDRESS: 'disabled:' } });
  const opening = app.waitForEvent('window');
  await room.close();
  await expect((await opening).getByRole('heading')).toHaveText('Governor is still running');
});
