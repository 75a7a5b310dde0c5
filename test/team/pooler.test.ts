// Behind a real PgBouncer.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { postgresProgram } from '../../scripts/setup/postgres.ts';
import { createLocks } from '../../src/main/platform/storage/postgres/locks.ts';
import { createConnector, createPool, SCHEMA } from '../../src/main/platform/storage/postgres/server.ts';
import { migrate } from '../../src/main/features/team/migrate.ts';
import { behindPgBouncer } from '../support/pgbouncer.ts';
import { psql, setDatabaseClock } from '../support/postgres.ts';
import { expectWhole, RELEASES } from '../support/stored.ts';
import { newTeamDatabase, openInstance, PATIENTLY } from '../support/team.ts';

const IGNORING = { ignore_startup_parameters: 'extra_float_digits,options,statement_timeout' };
const ledgersIn = (url) =>
  psql(
    url,
    "SELECT string_agg(schemaname, ' ' ORDER BY 1) FROM pg_tables WHERE tablename = 'governor_format'",
  );

async function buyOnce(url, options = {}) {
  const governor = await openInstance(url, options);
  expect((await (await (await governor.addAgent()).session()).buy('summary')).code).toBe('SETTLED');
  await governor.close();
  return governor.dataDir;
}

/** What a pooler that dropped the search path led to: the tables in `public`, and `governor` left empty. */
function misplace(url) {
  psql(url, 'DROP SCHEMA public; ALTER SCHEMA governor RENAME TO public; CREATE SCHEMA governor');
}

test.each([
  ['its default settings', {}],
  ['ignore_startup_parameters', IGNORING],
  ['no reset between clients', { server_reset_query: '' }],
])('in session mode with %s, it shares one ledger with a direct instance', async (_name, settings) => {
  const direct = newTeamDatabase();
  const pooled = await behindPgBouncer(direct, settings);
  await buyOnce(pooled);

  const [one, other] = [await openInstance(pooled), await openInstance(direct)];
  const sessions = [await one.as('buyer').session(), await other.as('buyer').session()];
  const replies = await Promise.all([0, 1, 2, 3].map((n) => sessions[n % 2].buy('summary', `Text ${n}.`)));
  expect(replies.map(({ code }) => code)).toEqual(Array(4).fill('SETTLED'));
  await one.as('buyer').ask('logic_remember', { statement: 'likes(tea).' });
  expect(JSON.stringify(await other.as('buyer').ask('logic_query', { query: 'likes(X)' }))).toContain('tea');
  expect((await one.must('list_sessions')).sessions).toHaveLength(3);
  expect(await one.must('verify_audit')).toEqual(await other.must('verify_audit'));
  expect(ledgersIn(direct)).toBe('governor');
});

test('its settings reach the server, and a lock is held until its instance goes', async () => {
  const direct = newTeamDatabase();
  psql(direct, `ALTER DATABASE ${direct.split('/').at(-1)} SET synchronous_commit = off`);
  const address = { url: await behindPgBouncer(direct, IGNORING), schema: SCHEMA };
  const [connector, pool] = [createConnector(address, []), createPool(address, 1)];
  const text = `SELECT current_setting(name) FROM unnest('{search_path,synchronous_commit,statement_timeout}'::text[]) name`;
  expect((await (await connector.open()).query(text)).flat()).toEqual(['governor', 'on', '12s']);
  expect((await pool.query({ text, rowMode: 'array' })).rows.flat()).toEqual(['governor', 'on', '12s']);
  await Promise.all([connector.close(), pool.end()]);

  const [first, second] = [createLocks(address), createLocks(address)];
  expect(await first.tryLock('leader')).not.toBeNull();
  expect(await second.tryLock('leader')).toBeNull();
  await first.close();
  await expect.poll(() => second.tryLock('leader'), PATIENTLY).not.toBeNull();
  await second.close();
});

test('the last free session of a pool can be used', async () => {
  const url = await behindPgBouncer(newTeamDatabase(), { default_pool_size: 1 });
  const connector = createConnector({ url, schema: SCHEMA }, []);
  expect(await (await connector.open()).query('SELECT 1')).toEqual([[1]]);
  await connector.close();
});

test.each([
  { pool_mode: 'transaction' },
  { pool_mode: 'transaction', server_round_robin: 1, min_pool_size: 5, ...IGNORING },
  { pool_mode: 'transaction', default_pool_size: 1 },
  { pool_mode: 'statement' },
])('%j is refused, by instances that start together too, and nothing is made', async (settings) => {
  const direct = newTeamDatabase();
  const pooled = await behindPgBouncer(direct, settings);
  const refusal = { code: 'INVALID_SETTINGS', message: expect.stringContaining('Use session mode') };
  await Promise.all([1, 2, 3].map(() => expect(openInstance(pooled)).rejects.toMatchObject(refusal)));
  expect(ledgersIn(direct)).toBe('');
});

test('a data directory migrates through it', async () => {
  const direct = newTeamDatabase();
  const { head } = await migrate(await buyOnce(''), await behindPgBouncer(direct, IGNORING));
  expect(await (await openInstance(direct)).must('verify_audit')).toMatchObject({ head });
  expect(ledgersIn(direct)).toBe('governor');
});

/** The only version that could be misplaced. */
function loadVersion1(url: string): void {
  const dump = join(RELEASES[0].folder, 'postgres.sql');
  execFileSync(postgresProgram('psql'), ['-Xq', '-v', 'ON_ERROR_STOP=1', '-f', dump, url]);
  setDatabaseClock(url, RELEASES[0].now - Date.now());
}

/** A ledger of version 1 that has paid for nothing. */
const unpaid = (hasVault: boolean) => (url: string) => {
  loadVersion1(url);
  psql(url, `DELETE FROM purchases; DELETE FROM shared_rows WHERE key NOT LIKE '%vault%' OR ${!hasVault}`);
};

test('a ledger that was made in the wrong schema is moved whole, and its neighbours stay', async () => {
  const [release, url] = [RELEASES[0], newTeamDatabase()];
  loadVersion1(url);
  misplace(url);
  psql(url, 'CREATE TABLE public.invoices (id int)');

  await expect(migrate(await buyOnce(''), url)).rejects.toMatchObject({ code: 'LEDGER_EXISTS' });
  const buyers = release.answers.filter(({ name }) => !name.startsWith('vendor_'));
  await expectWhole(await openInstance(await behindPgBouncer(url, IGNORING)), release, buyers);
  expect(psql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")).toBe('invoices');
});

/** Leaves a ledger in `public` that `make` made, beside one in `governor` with a purchase. */
async function withTwoLedgers(make) {
  const url = newTeamDatabase();
  await buyOnce(url);
  psql(url, 'ALTER SCHEMA governor RENAME TO governor_first');
  await make(url);
  misplace(url);
  psql(url, 'DROP SCHEMA governor; ALTER SCHEMA governor_first RENAME TO governor');
  return url;
}

test('a second ledger that is empty is passed over', async () => {
  const url = await withTwoLedgers(unpaid(false));
  expect((await (await openInstance(url)).must('list_sessions')).sessions).toHaveLength(1);
});

test.each([
  ['a payment', loadVersion1, 'ALTER SCHEMA governor RENAME TO governor_unused', 't'],
  ['a vault', unpaid(true), 'ALTER TABLE public.governor_format RENAME TO governor_format_unused', 'f'],
])('a second ledger with %s is refused until one is set aside', async (_name, make, cure, isSecondKept) => {
  const url = await withTwoLedgers(make);
  await expect(openInstance(url)).rejects.toThrow(/two ledgers, in the schemas governor and public/);
  psql(url, cure);
  await (await openInstance(url)).must('verify_audit');
  expect(psql(url, "SELECT EXISTS (SELECT FROM governor.sessions WHERE id = 'real')")).toBe(isSecondKept);
});
