import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { ledgerPath } from '../../src/main/core/ledger/sqlite/sqlite-store.ts';
import { migrate } from '../../src/main/features/team/migrate.ts';
import { runCli } from '../support/cli.ts';
import { startWire } from '../support/database-wire.ts';
import { startDevnet } from '../support/devnet.ts';
import { PASSPHRASE } from '../support/governor.ts';
import { psql } from '../support/postgres.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { conduct } from '../support/scripted-seller.ts';
import { newTeamDatabase, openInstance } from '../support/team.ts';

const ON_SQLITE = '';
const schemasIn = (url) =>
  psql(url, "SELECT string_agg(nspname, ' ') FROM pg_namespace WHERE nspname LIKE 'governor%'");

async function usedDirectory() {
  const governor = await openInstance(ON_SQLITE, { dataDir: join(scratchDirectory(), 'data') });
  await (await (await governor.addAgent()).session()).buy('summary');
  await governor.close();
  return governor.dataDir;
}

test('a data directory moves whole, and its own ledger can no longer be spent from', async () => {
  const dataDir = join(scratchDirectory(), 'data');
  const { governor, agent, session, seller, chain } = await startDevnet({
    dataDir,
    env: { GOVERNOR_DATABASE_URL: ON_SQLITE },
  });
  const bought = await session.buy('seller', 'Delivered.');
  seller.onPayment = conduct.neverBroadcasts500;
  expect((await session.buy('seller', 'Open.')).budget).toMatchObject({ settled: '2000', held: '2000' });
  await agent.ask('logic_remember', { statement: 'likes(tea).' });
  await agent.ask('scheduler_create', {
    schedule: 'in 2 days',
    tool: 'logic_query',
    args: { query: 'likes(X)' },
  });

  const env = { GOVERNOR_DATABASE_URL: newTeamDatabase() };
  await expect(migrate(dataDir, env.GOVERNOR_DATABASE_URL)).rejects.toMatchObject({ code: 'LEDGER_BUSY' });
  await governor.close();
  const moved = await runCli(dataDir, ['migrate', '--json'], { env });
  expect(moved.code, moved.stdout).toBe(0);

  const team = await openInstance(env.GOVERNOR_DATABASE_URL);
  expect(await team.must('verify_audit')).toMatchObject({
    entries: moved.json.entries,
    head: moved.json.head,
  });
  expect(await team.authenticate(agent.token)).toMatchObject({ role: 'agent', agentId: 'buyer' });
  const buy = (text) =>
    team.as('buyer').ask('purchase_service', { session_id: session.id, service_id: 'seller', text });
  expect(await buy('Delivered.')).toMatchObject({ code: 'ALREADY_SETTLED', data: bought.data });
  expect((await team.as('buyer').ask('logic_query', { query: 'likes(X)' })).data.results).toEqual([
    { X: 'tea' },
  ]);
  expect((await team.as('buyer').ask('scheduler_list')).data.tasks).toHaveLength(1);

  await team.must('unlock', { passphrase: PASSPHRASE });
  chain.skipBlocks(400);
  await team.must('reconcile');
  seller.onPayment = conduct.honest;
  expect(await buy('Open.')).toMatchObject({ code: 'SETTLED', budget: { settled: '4000', held: '0' } });

  const { findings } = (await runCli(dataDir, ['doctor', '--json'], { env })).json;
  expect(findings.filter(({ check }) => /Ledger|Journal|Vault/.test(check))).toMatchObject([
    { status: 'ok', message: expect.stringMatching(/in PostgreSQL/) },
    { status: 'ok' },
    { status: 'ok', message: expect.stringMatching(/A passphrase is set/) },
  ]);

  const refused = await runCli(dataDir, ['demo', '--json']);
  expect([refused.code, refused.json.code]).toEqual([2, 'STORAGE_MOVED']);
  await expect(migrate(dataDir, newTeamDatabase())).rejects.toMatchObject({ code: 'STORAGE_MOVED' });
  expect(await migrate(dataDir, env.GOVERNOR_DATABASE_URL)).toEqual(moved.json);
});

test('a database that has a ledger, and a journal that was edited, move nothing', async () => {
  const [dataDir, taken, empty] = [await usedDirectory(), newTeamDatabase(), newTeamDatabase()];
  await openInstance(taken);
  await expect(migrate(dataDir, taken)).rejects.toMatchObject({ code: 'LEDGER_EXISTS' });

  new Sqlite(ledgerPath(dataDir)).exec('UPDATE journal SET at = 1 WHERE seq = 2').close();
  await expect(migrate(dataDir, empty)).rejects.toThrow(/Journal entry 2 .* was changed/);
  expect([schemasIn(taken), schemasIn(empty)]).toEqual(['governor', '']);
  await openInstance(ON_SQLITE, { dataDir });
});

test('a migration that is cut off leaves at most one ledger to spend from, and can be run again', async () => {
  const [dataDir, url] = [await usedDirectory(), newTeamDatabase()];
  const wire = await startWire(url);
  await expect(migrate(dataDir, wire.url, (step) => /Copied/.test(step) && wire.goDown())).rejects.toThrow(
    /cannot be used/,
  );
  await (await openInstance(ON_SQLITE, { dataDir })).close();
  await expect(openInstance(url, { create: false })).rejects.toMatchObject({ code: 'STORAGE_MISSING' });

  // The schema's name is as a crash between the mark and the last step leaves it.
  const incoming = schemasIn(url);
  const { head } = await migrate(dataDir, url);
  psql(url, `ALTER SCHEMA governor RENAME TO ${incoming}`);
  await expect(openInstance(ON_SQLITE, { dataDir })).rejects.toMatchObject({ code: 'STORAGE_MOVED' });
  await migrate(dataDir, url);
  expect(await (await openInstance(url)).must('verify_audit')).toMatchObject({ head });
});
