import type { Page } from '@playwright/test';
import { PAGES } from '../src/renderer/control-room/places.ts';
import { expectUsable } from './support/accessibility.ts';
import { expect, must, press, test } from './support/desktop.ts';

const expectBackground = (page: Page, colour: string) =>
  expect(page.locator('body')).toHaveCSS('background-color', colour);
const [LIGHT, DARK] = ['rgb(245, 244, 239)', 'rgb(20, 20, 20)'];

test('the theme follows the system until one is chosen, and is remembered; unsaved work is asked about', async ({
  launch,
}) => {
  const first = await launch();
  await expect(first.room.getByRole('radio', { name: 'Auto' })).toBeChecked();
  expect(await first.app.evaluate(({ nativeTheme }) => nativeTheme.themeSource)).toBe('system');
  const vendor = await first.openVendorConsole();
  await first.room.getByRole('radio', { name: 'Light' }).check();
  await expectBackground(first.room, LIGHT);
  await first.room.getByRole('radio', { name: 'Dark' }).check();
  await expectBackground(first.room, DARK);
  await expectBackground(vendor, DARK);

  await test.step('typed work is not lost with no question', async () => {
    const { app, room, goTo, answerMessageBox } = first;
    const question = room.getByRole('dialog', { name: 'Discard your changes?' });
    await goTo('Policy');
    await room.getByLabel('Time zone').fill('Europe/Oslo');
    for (const leave of [
      room.getByRole('link', { name: 'Wallets' }),
      room.getByText('Sandbox', { exact: true }),
    ]) {
      await leave.click();
      await press(question, 'Keep editing');
      await expect(room).toHaveURL(/#policy$/);
    }
    await answerMessageBox('Keep Editing');
    await (await app.browserWindow(room)).evaluate((window) => window.close());
    await app.evaluate((electron) => electron.app.quit());
    await expect(room.getByLabel('Time zone')).toHaveValue('Europe/Oslo');

    await room.getByRole('link', { name: 'Agents and budgets' }).click();
    await press(question, 'Discard');
    await press(room, 'Add an agent');
    await room.getByLabel('Name').fill('half-typed');
    for (const answer of ['Keep editing', 'Keep editing', 'Discard']) {
      await expect(room.getByLabel('Name')).toHaveValue('half-typed');
      await room.keyboard.press('Escape');
      await press(question, answer);
    }
    await expect(room.getByRole('dialog')).toHaveCount(0);

    await goTo('Policy');
    await room.getByLabel('Time zone').fill('Europe/Oslo');
    await answerMessageBox('Discard');
    const closed = app.waitForEvent('close');
    await room.getByLabel('Time zone').blur();
    await app.evaluate((electron) => void setImmediate(() => electron.app.quit()));
    await closed;
  });

  const { room } = await launch();
  await expect(room.getByRole('radio', { name: 'Dark' })).toBeChecked();
  await expectBackground(room, DARK);
});

test('every page passes axe in both themes, and fits the narrowest window', async ({ desktop }) => {
  test.slow();
  const { room, app } = desktop;
  const vendor = await desktop.openVendorConsole();
  await app.evaluate(({ BrowserWindow }) =>
    BrowserWindow.getAllWindows().forEach((one) => one.setSize(900, 700)),
  );
  await expectUsable(room);

  await must(room, 'run_demo', { scenario: 'vendor-demo' });
  await must(room, 'add_agent', { name: 'a'.repeat(64) });
  await must(room, 'start_session', { session_id: 's'.repeat(64), task: 't'.repeat(2000) });
  await must(room, 'run_demo', { session_id: 'demo-1' });
  await must(room, 'freeze');

  for (const { path, title } of PAGES) {
    await desktop.goTo(title);
    await expect(room.getByRole('heading', { level: 1 })).toBeVisible();
    await expect(room).toHaveURL(new RegExp(`#${path}$`));
    await expectUsable(room, `narrow-${path}`);
  }

  await desktop.goTo('Sessions');
  await room.getByRole('link', { name: 'demo-1', exact: true }).click();
  await room.getByRole('button', { name: 'Details' }).last().click();
  await expectUsable(room);

  await desktop.goTo('Agents');
  await room.getByRole('button', { name: 'Add an agent' }).click();
  await room.getByRole('button', { name: 'Add agent' }).click();
  await expect(room.getByLabel('Name')).toHaveAccessibleDescription(/must be 1 to 64/);
  await expectUsable(room);

  await vendor.getByRole('button', { name: 'Details' }).first().click();
  await expectUsable(vendor);
});
