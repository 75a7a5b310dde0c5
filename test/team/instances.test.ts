// Several instances, each with its own data directory, on one database.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { restoreBackup } from '../../src/main/features/backup/restore/restore.ts';
import { post, startServe } from '../support/cli.ts';
import { offer, unruly } from '../support/gateway.ts';
import { openTestGovernor, PASSPHRASE, ROOMY } from '../support/governor.ts';
import { psql } from '../support/postgres.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { countOf, newTeamDatabase, openInstance, PATIENTLY } from '../support/team.ts';
import { buyEach, fileOf, ref } from '../support/workflows.ts';

test('4 instances with 200 purchases at once authorise exactly what fits', async () => {
  const env = { GOVERNOR_DATABASE_URL: newTeamDatabase() };
  // They also race to create the tables.
  const apps = await Promise.all(
    [1, 2, 3, 4].map(() => startServe(join(scratchDirectory(), 'data'), [], { env })),
  );
  const operator = await openInstance(env.GOVERNOR_DATABASE_URL);
  await operator.must('set_policy', { ...ROOMY, wallet_daily_cap: String(37 * 2000 + 1999) });
  const agents = await Promise.all(['a', 'b', 'c'].map((name) => operator.addAgent(name)));
  const sessions = await Promise.all(agents.map((agent) => agent.session()));

  const buy = (index, text) =>
    post(apps[index % 4].url, agents[index % 3].token, 'purchase_service', {
      session_id: sessions[index % 3].id,
      service_id: 'summary',
      text,
    });
  const same = await Promise.all([0, 3, 6, 9].map((index) => buy(index, 'The same on each.')));
  expect(new Set(same.map(({ data }) => data.attempt_id)).size).toBe(1);

  const replies = await Promise.all(Array.from({ length: 200 }, (_, index) => buy(index, `Text ${index}.`)));
  expect([countOf(replies, 'SETTLED'), countOf(replies, 'WALLET_CAP_EXCEEDED')]).toEqual([36, 164]);
  expect(
    psql(env.GOVERNOR_DATABASE_URL, 'SELECT count(*) FROM purchases WHERE authorized_at IS NOT NULL'),
  ).toBe('37');
  await operator.must('verify_audit');
});

test('a freeze and a revocation bind the others from their commit, and their events arrive', async () => {
  const url = newTeamDatabase();
  const [one, other] = [await openInstance(url), await openInstance(url)];
  const { token } = await one.addAgent();
  const session = await other.as('buyer').session();
  expect((await session.buy('summary', 'First.')).code).toBe('SETTLED');

  await one.must('freeze');
  expect((await session.buy('summary', 'Second.')).code).toBe('FROZEN');
  await one.must('unfreeze');
  expect((await session.buy('summary', 'Second.')).code).toBe('SETTLED');

  let heard = 0;
  const stop = other.journal.subscribe(() => heard++);
  await one.must('revoke_agent', { name: 'buyer' });
  await expect(other.authenticate(token)).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
  expect((await session.buy('summary', 'Third.')).ok).toBe(false);
  await expect.poll(() => heard, PATIENTLY).toBeGreaterThan(0);
  stop();
});

test("an instance whose own clock is a day ahead gets no new day's budget", async () => {
  const url = newTeamDatabase();
  const one = await openInstance(url);
  await one.must('set_policy', { ...ROOMY, wallet_daily_cap: '2000' });
  const { token } = await one.addAgent();
  expect((await (await one.as('buyer').session()).buy('summary')).code).toBe('SETTLED');

  const ahead = encodeURIComponent('const {now}=Date;Date.now=()=>now()+25*3600000');
  const env = { GOVERNOR_DATABASE_URL: url, NODE_OPTIONS: `--import=data:text/javascript,${ahead}` };
  const app = await startServe(join(scratchDirectory(), 'data'), [], { env });
  const { session_id } = (await post(app.url, token, 'start_session', { task: 'Tomorrow' })).data;
  const reply = await post(app.url, token, 'purchase_service', {
    session_id,
    service_id: 'summary',
    text: 'More.',
  });
  expect(reply.code).toBe('WALLET_CAP_EXCEEDED');
});

test('facts, rules and the vault are the same on each, and on one that starts later', async () => {
  const url = newTeamDatabase();
  const [one, other] = [await openInstance(url), await openInstance(url)];
  await one.addAgent();
  const liked = async (instance) =>
    (await instance.as('buyer').ask('logic_query', { query: 'fond(X)' })).data.results
      .map(({ X }) => X)
      .toSorted();
  const state = async (instance, ...clauses) =>
    expect(await instance.as('buyer').ask('logic_remember', { statement: clauses.join('\n') })).toMatchObject(
      { ok: true },
    );

  await state(one, 'fond(X) :- likes(X).');
  await Promise.all(
    Array.from({ length: 10 }, (_, index) => state(index % 2 ? one : other, `likes(${index}).`)),
  );
  const all = Array.from({ length: 10 }, (_, index) => index);
  expect([await liked(one), await liked(other)]).toEqual([all, all]);

  await one.must('set_passphrase', { new_passphrase: PASSPHRASE });
  expect((await other.ask('set_passphrase', { new_passphrase: PASSPHRASE })).code).toBe('PASSPHRASE_EXISTS');
  await other.must('set_policy', { per_call_cap: '9000' }, { passphrase: PASSPHRASE });
  expect(await liked(await openInstance(url))).toEqual(all);

  await other.close();
  await state(one, 'likes(later).');
  expect(await liked(await openInstance(url, { dataDir: other.dataDir }))).toEqual([...all, 'later']);

  const [backup, restored] = [join(scratchDirectory(), 'backup'), scratchDirectory()];
  await one.must('backup', { path: backup });
  await restoreBackup(restored, backup, { passphrases: [PASSPHRASE] });
  const alone = await openTestGovernor({ dataDir: restored, env: { GOVERNOR_DATABASE_URL: '' } });
  expect(await liked(alone)).toEqual([...all, 'later']);
  await alone.must('unfreeze', {}, { passphrase: PASSPHRASE });
});

test('calls that a load balancer spreads find the same settings and results, and a lock says how far it reached', async () => {
  const url = newTeamDatabase();
  const [one, other] = [await openInstance(url), await openInstance(url)];
  await one.must('set_gemini_settings', { max_turns: 3 });
  expect(JSON.stringify(await other.must('get_gemini_settings'))).toContain('"max_turns":3');

  const agent = await one.addAgent();
  const { id: session_id } = await agent.session();
  await agent.ask('governor_enable');
  const { cache_ref, data } = await agent.ask('summarize_local', { session_id, text: 'One.' });
  expect((await other.as('buyer').ask('governor_result', { cache_ref })).data).toMatchObject({
    result: data,
  });
});

test('a schedule fires once among three instances, and goes on when the one that drove it has gone', async () => {
  const url = newTeamDatabase();
  const instances = [];
  for (let count = 0; count < 3; count++) instances.push(await openInstance(url, { isDaemon: true }));
  const [driver, , last] = instances;
  await last.must('set_policy', ROOMY);
  const agent = await last.addAgent();
  const task = {
    schedule: 'every 1 second',
    tool: 'purchase_service',
    args: { service_id: 'summary', text: 'Again.' },
    max_fires: 4,
  };
  expect(await agent.ask('scheduler_create', task)).toMatchObject({ ok: true });

  const paid = () => Number(psql(url, "SELECT count(*) FROM purchases WHERE status = 'SETTLED'"));
  await expect.poll(paid, PATIENTLY).toBeGreaterThan(0);
  await driver.close();
  const statusOn = async (instance) => (await instance.as('buyer').ask('scheduler_list')).data.tasks[0];
  await expect.poll(() => statusOn(last), PATIENTLY).toMatchObject({ status: 'completed', fire_count: 4 });
  expect(await statusOn(instances[1])).toMatchObject({ status: 'completed', fire_count: 4 });
  expect(psql(url, 'SELECT count(*) FROM purchases')).toBe('4');
});

test("another program's tables, a newer format and a missing ledger are refused, and left as they are", async () => {
  const url = newTeamDatabase();
  await expect(openInstance(url, { create: false })).rejects.toMatchObject({ code: 'STORAGE_MISSING' });
  psql(url, 'CREATE SCHEMA governor; CREATE TABLE governor.theirs (one int)');
  await expect(openInstance(url)).rejects.toMatchObject({ code: 'STORAGE_FOREIGN' });
  psql(url, 'DROP TABLE theirs');
  await (await openInstance(url)).close();
  psql(url, 'UPDATE governor_format SET version = 99');
  await expect(openInstance(url, { isDaemon: true })).rejects.toMatchObject({ code: 'STORAGE_NEWER' });
  expect(psql(url, 'SELECT version FROM governor_format')).toBe('99');

  const wrong = await openInstance(url.replace(/:[^:]+@/, ':not-the-password@')).catch((error) => error);
  expect(wrong.message).toMatch(/127\.0\.0\.1:\d+\/test_.*password authentication failed/);
  expect(wrong.message).not.toContain('not-the-password');
  await expect(openInstance('mysql://me:secret@db/governor')).rejects.toThrow(/must look like postgres:/);
});

test('an edited row is found by the audit, and mended', async () => {
  const url = newTeamDatabase();
  const [one, other] = [await openInstance(url), await openInstance(url)];
  const session = await (await one.addAgent()).session();
  await session.buy('summary');
  psql(url, 'UPDATE totals SET settled = 0');
  expect(await other.ask('verify_audit')).toMatchObject({
    code: 'LEDGER_TAMPERED',
    message: expect.stringMatching(/settled is 0 \(/),
  });
  expect((await session.buy('summary', 'More.')).code).toBe('FROZEN');
  await other.must('repair_ledger');
  expect(await session.budget()).toMatchObject({ settled: '2000' });
  await one.must('verify_audit');
});

test('a trigger, a workflow and an MCP server that were set up on one instance work from another', async () => {
  const url = newTeamDatabase();
  const [driver, other] = [
    await openInstance(url, { isDaemon: true }),
    await openInstance(url, { isDaemon: true }),
  ];
  await other.must('set_policy', ROOMY);
  const agent = await other.addAgent();
  const paid = () => psql(url, "SELECT count(*) FROM purchases WHERE status = 'SETTLED'");

  await agent.ask('governor_enable');
  await agent.ask('logic_constrain', {
    rule: 'unread(Text) :- attribute(_, story, Text).',
    trigger: { tool: 'purchase_service', args: { service_id: 'summary', text: ref('match.Text') } },
  });
  await agent.ask('logic_assert', { facts: [{ entity: 'news', attribute: 'story', value: 'Rates fell.' }] });
  await expect.poll(paid, PATIENTLY).toBe('1');

  const job = { content: fileOf([buyEach()]), run_id: 'shared' };
  const runs = await Promise.all([driver, other].map((one) => one.as('buyer').ask('workflow_run', job)));
  expect(runs.map(({ code }) => code)).toEqual(['COMPLETED', 'COMPLETED']);

  const passphrase = PASSPHRASE;
  await other.must('set_passphrase', { new_passphrase: passphrase });
  await offer(other, unruly(), 'buyer', { passphrase });
  await driver.must('unlock', { passphrase });
  const session = await driver.as('buyer').session();
  const failure = await driver.as('buyer').ask('odd__fail', { session_id: session.id });
  expect(JSON.stringify(failure)).toContain('Bad key [hidden]');
  expect(paid()).toBe('4');

  // The next driver knows which matches have fired.
  for (const [index, value] of ['Rates rose.', 'Rates held.'].entries()) {
    if (index === 1) await driver.close();
    await agent.ask('logic_assert', { facts: [{ entity: 'news', attribute: 'story', value }] });
    await expect.poll(paid, PATIENTLY).toBe(String(5 + index));
  }
  await other.triggersChecked();
  expect((await agent.ask('governor_triggers')).data.triggers).toMatchObject([{ fire_count: 3 }]);
});
