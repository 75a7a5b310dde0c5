import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, figure, must, press, test } from './support/desktop.ts';

const DAMAGE = 'This is not a database. '.repeat(400);

test('tampering is named, freezes spending, and is repaired', async ({ desktop, scratch }) => {
  const { room } = desktop;
  await must(room, 'run_demo');
  await desktop.goTo('Evidence');
  await press(room, 'Verify');
  await expect(room.getByText('The ledger is sound')).toBeVisible();
  await expectUsable(room, 'evidence');

  new Sqlite(join(scratch, 'data/ledger.sqlite3'))
    .exec("UPDATE policies SET per_call_cap = 9000000 WHERE network = 'sandbox'")
    .close();
  await press(room, 'Verify');
  const banner = card(room, 'Locks and freeze').getByRole('alert');
  await expect(banner).toContainText(/tampered with.*per-call cap/);
  await expectUsable(room, 'tampering');
  const dialog = room.getByRole('dialog');
  await press(banner, 'Unfreeze');
  await press(dialog, 'Unfreeze');
  await expect(dialog.getByRole('alert')).toContainText('per-call cap');
  await press(dialog, 'Cancel');

  await press(room, 'Repair');
  await expect(card(room, 'Audit')).toContainText(/Repaired 1 row.*The ledger is sound/);
  await press(banner, 'Unfreeze');
  await press(dialog, 'Unfreeze');
  await expect(dialog).toHaveCount(0);
  await room.getByRole('link', { name: 'journal', exact: true }).click();
  await expect(card(room, 'Journal').locator('tbody tr').first()).toContainText('Unfrozen');
  expect((await must(room, 'get_policy')).per_call_cap).toBe('3000');
});

test('a backup is restored under the open window, and a bad one changes nothing', async ({
  desktop,
  scratch,
}) => {
  const { room } = desktop;
  const agent = await desktop.addAgent('buyer');
  await agent('start_session', { session_id: 'work', task: 'Summarise' });
  const buy = async (text: string) =>
    (await agent('purchase_service', { session_id: 'work', service_id: 'summary', text })).code;
  await buy('Before the backup.');

  await desktop.goTo('Evidence');
  const folder = join(scratch, 'backup');
  await desktop.answerSaveDialog(folder);
  await press(room, 'Back up');
  await expect(room.getByText(`Backed up to ${folder}`)).toBeVisible();

  writeFileSync(join(scratch, 'ledger.sqlite3'), DAMAGE);
  await desktop.answerOpenDialog(scratch);
  await press(room, 'Restore');
  const dialog = room.getByRole('dialog');
  await expect(dialog).toContainText(/Nothing was changed.*corrupt/);
  await press(dialog, 'Cancel');
  await agent('logic_constrain', { rule: 'lead(later).', raw: true });
  await agent('scheduler_create', { name: 'nightly', schedule: 'every 3 days', tool: 'logic_worlds' });

  await desktop.answerOpenDialog(folder);
  await press(room, 'Restore');
  await expect(dialog).toContainText(/Lost.*1 fact.*1 schedule: buyer\/nightly/);
  await press(dialog, 'Cancel');
  expect((await must(room, 'get_attention')).freeze).toBeNull();

  // Agents go on while the preview is read, and what they pay meanwhile is kept.
  await press(room, 'Restore');
  await expect(dialog).toContainText('passes its audit');
  expect(await buy('After the backup.')).toBe('SETTLED');
  await press(dialog, 'Restore');
  await expect(room.getByRole('alert')).toContainText('restored from a backup');
  await expectUsable(room, 'restored');
  expect(await buy('After the restore.')).toBe('FROZEN');
  await desktop.goTo('Overview');
  await expect(figure(room, 'Spent')).toHaveText('0.004 USDC');
});

test('the expense CSV keeps to its network and period', async ({ desktop, scratch }) => {
  const { room } = desktop;
  await must(room, 'run_demo');
  await must(room, 'run_demo', { scenario: 'vendor-demo' });
  await desktop.goTo('Evidence');
  async function exportedRows(name: string) {
    const path = join(scratch, name);
    await desktop.answerSaveDialog(path);
    await press(room, 'Export CSV');
    await expect(room.getByText(`Saved to ${path}`)).toBeVisible();
    return readFileSync(path, 'utf8').trim().split('\n').length - 1;
  }

  await room.getByLabel('Last day').fill(new Date().toLocaleDateString('sv'));
  expect(await exportedRows('all.csv')).toBe(9);
  await room.getByRole('radio', { name: 'Local', exact: true }).check();
  expect(await exportedRows('local.csv')).toBe(5);
  await room.getByLabel('Last day').fill('2020-01-01');
  expect(await exportedRows('none.csv')).toBe(0);
});
