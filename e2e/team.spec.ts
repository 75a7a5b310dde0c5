import { join } from 'node:path';
import { openGovernor } from '../src/main/governor.ts';
import { readSettings } from '../src/main/platform/settings/settings.ts';
import { startPostgres } from '../test/support/postgres.ts';
import { onTestFinished } from '../test/support/teardown.ts';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, press, test } from './support/desktop.ts';

test("the ledger moves to PostgreSQL from Settings, shows another instance's work, and outlasts an outage", async ({
  desktop,
  scratch,
}) => {
  const { room, goTo } = desktop;
  const server = await startPostgres();
  onTestFinished(() => server.close());
  const ask = await desktop.addAgent('buyer');
  await ask('start_session', { session_id: 'first', task: 'Before the move' });
  const buy = (text) => ask('purchase_service', { session_id: 'first', service_id: 'summary', text });
  await buy('Bought on SQLite.');

  await goTo('Settings');
  await press(room, 'Join a team');
  const dialog = room.getByRole('dialog');
  await dialog.getByLabel('Database URL').fill(server.url);
  await press(dialog, 'Join');
  await expect(dialog).toContainText('There is no ledger at 127.0.0.1');
  await room.keyboard.press('Escape');

  await press(room, 'Move this ledger');
  await dialog.getByLabel('Database URL').fill(server.url);
  await expectUsable(room, 'move-ledger');
  await press(dialog, 'Move');
  await expect(card(room, 'Team database')).toContainText(`127.0.0.1:${server.port}/postgres`, {
    timeout: 60_000,
  });
  expect((await buy('Bought on SQLite.')).code).toBe('ALREADY_SETTLED');
  await press(room, 'Leave');
  await press(dialog, 'Leave');
  await expect(dialog).toContainText('was moved to the database');
  await room.keyboard.press('Escape');

  await goTo('Overview');
  const settings = readSettings(
    { dataDir: join(scratch, 'other'), port: 0 },
    { GOVERNOR_DATABASE_URL: server.url },
  );
  const other = await openGovernor(settings, { lasting: false });
  await other.dispatch('freeze', { reason: 'Said on another laptop.' }, { caller: { role: 'operator' } });
  await expect(room.getByText('Said on another laptop.').first()).toBeVisible();
  await other.dispatch('unfreeze', {}, { caller: { role: 'operator' } });
  await other.close();

  await server.crash();
  expect(await buy('During the outage.')).toMatchObject({ code: 'STORAGE_UNAVAILABLE' });
  await expect(room.getByText(/The database at .* cannot be used/).first()).toBeVisible({ timeout: 20_000 });
  await expectUsable(room, 'database-away');
  await server.start();
  await expect(room.getByText(/cannot be used/)).toHaveCount(0, { timeout: 20_000 });
  expect((await buy('During the outage.')).code).toBe('SETTLED');
});
