import { expectUsable } from './support/accessibility.ts';
import { card, expect, must, press, test } from './support/desktop.ts';

test('an agent that fills its share of disk is shown and given more, and the retention is changed', async ({
  desktop,
}) => {
  const { room } = desktop;
  const dialog = room.getByRole('dialog');
  await must(room, 'set_storage', { daily_records_mb: 1 });
  const loud = await desktop.addAgent('loud');
  const start = () => loud('start_session', { task: 'x'.repeat(15_000) });
  while ((await start()).ok);

  await desktop.goTo('Needs you');
  await expect(room.getByText('loud has used up its share of disk')).toBeVisible();
  await expectUsable(room, 'disk-notice');
  await press(room, 'Raise the share');
  await dialog.getByLabel('Records').fill('5');
  await press(dialog, 'Save');
  await expect(room.getByText('loud has used up its share of disk')).toHaveCount(0);
  expect((await start()).ok).toBe(true);

  await desktop.goTo('Settings');
  await press(room, 'Change how long');
  await dialog.getByLabel('Days').fill('90');
  await press(dialog, 'Save');
  await expect(card(room, 'Disk')).toContainText('kept for 90 days');
  await card(room, 'Disk').scrollIntoViewIfNeeded();
  await expectUsable(room, 'disk-settings');
});
