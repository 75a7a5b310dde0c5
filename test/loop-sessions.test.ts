import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { restoreBackup } from '../src/main/features/backup/restore/restore.ts';
import { serve } from '../src/main/shells/server/serve.ts';
import { post } from './support/cli.ts';
import { eventually } from './support/gemini-governor.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { fromMatch, loopOf, openLoop } from './support/loop.ts';
import { scratchDirectory } from './support/scratch.ts';

const MINUTE_MS = 60_000;

test('the seven-step workflow runs over HTTP, in the long spelling of each name', async () => {
  const governor = await openTestGovernor({ isDaemon: true });
  const server = await serve(governor, { port: 0 });
  onTestFinished(() => server.close());
  const { token } = await governor.addAgent();
  async function call(name, input = {}) {
    const reply = await post(server.url, token, `data-grout@1/${name}@1`, input);
    expect(reply, reply.message).toMatchObject({ ok: true });
    return reply.data;
  }

  const enabled = await call('governor.enable');
  expect(enabled).toEqual({
    status: 'enabled',
    session_id: expect.any(Number),
    agent_id: 'buyer',
    billing_rate: '5.0 credits/hour',
    message: expect.stringContaining('Governor active'),
  });

  const { session_id } = await call('start_session', { task: 'Read the news' });
  await call('purchase_service', { session_id, service_id: 'summary', text: 'First story.' });

  await call('scheduler.create', { schedule: 'every day at 9am', tool: 'data-grout@1/logic.worlds@1' });

  await call('logic.constrain', {
    rule: 'unread(Text) :- attribute(_, story, Text).',
    trigger: {
      tool: 'purchase_service',
      args: { session_id, service_id: 'summary', text: fromMatch('Text') },
    },
  });
  await call('logic.remember', { facts: [{ entity: 'news', attribute: 'story', value: 'Second story.' }] });
  await eventually(async () => (await governor.ask('get_budget', { session_id })).budget.settled).toBe(
    '4000',
  );

  expect(await call('governor.status')).toMatchObject({
    session: {
      active: true,
      session_id: enabled.session_id,
      started_at: expect.stringMatching(/Z$/),
      uptime_hours: expect.any(Number),
      credits_consumed: expect.any(Number),
      billing_rate: 5,
      status: 'active',
    },
    percepts: { count: 0, by_type: {}, percepts: [] },
    scheduled_tasks: {
      total: 1,
      by_status: { active: 1 },
      active_tasks: [
        {
          id: expect.any(String),
          tool: 'logic_worlds',
          schedule: 'every day at 9am',
          status: 'active',
          fire_count: 0,
          next_fire_at: expect.any(String),
        },
      ],
    },
    triggers: { total: 1, fire_count: 1, problems: [] },
    savings: { reflex_queries: 1, tokens_saved: 0, estimated_dollars_saved: 0 },
  });

  const query = 'aggregate_all(count, tool_executed(buyer, purchase_service, _, ok), Bought)';
  await eventually(async () => (await call('logic.query', { query })).results).toEqual([{ Bought: 2 }]);

  expect(await call('governor.disable')).toEqual({
    status: 'disabled',
    total_credits_charged: expect.any(Number),
    total_hours: expect.any(Number),
    message: expect.stringContaining('session ended'),
  });
  expect(await call('governor.status')).toMatchObject({
    session: { active: false },
    scheduled_tasks: { by_status: { paused: 1 } },
  });
});

test('the meter runs only while Governor does, and an idle tick saves nothing', async () => {
  const { governor, clock, must, reopen } = await openLoop();
  const { session_id } = await must('governor_enable');
  await must('logic_constrain', { rule: 'never(T) :- now(T), T < 0.', trigger: { tool: 'logic_worlds' } });
  for (let minute = 0; minute < 150; minute++) {
    clock.skip(MINUTE_MS);
    await governor.wake();
  }
  // The machine sleeps, and later Governor is closed for a day.
  clock.skip(600 * MINUTE_MS);
  await governor.close();
  clock.skip(1440 * MINUTE_MS);

  const again = await reopen();
  expect(await again.must('governor_enable')).toMatchObject({ session_id });
  expect((await again.must('governor_status')).savings.reflex_queries).toBe(0);
  const totals = await again.must('governor_disable');
  expect(totals.total_hours).toBeCloseTo(2.5, 1);
  expect(totals.total_credits_charged).toBeCloseTo(totals.total_hours * 5, 2);
  expect(await again.must('governor_disable')).toMatchObject({
    total_hours: 0,
    message: 'The loop was off already.',
  });
  expect((await again.must('governor_enable')).session_id).not.toBe(session_id);
});

test('answered queries are counted across a restart, and claim no savings before a model call is measured', async () => {
  const { ask, query, reopen } = await openLoop();
  for (let count = 0; count < 150; count++) await query('X = 1');
  await ask('logic_query', { query: 'halt' });
  expect((await (await reopen()).must('governor_status')).savings).toMatchObject({
    reflex_queries: 150,
    measured_calls: 0,
    tokens_saved: 0,
    estimated_dollars_saved: 0,
    is_estimate: true,
    assumptions: { tokens_per_query: 0, dollars_per_million_tokens: 0 },
  });
});

test("every call is a fact at once, failed ones too, but not the loop's own tools or another agent's", async () => {
  const { governor, ask, session, query } = await openLoop();
  const { buy } = await session();
  await buy('summary');
  await buy('overpriced');
  for (const name of ['get_budget', 'freeze', 'no.such.tool', 'governor_status', 'scheduler.list'])
    await ask(name);
  await (await governor.addAgent('other')).session();

  expect((await query('tool_executed(buyer, Tool, _, Status)')).map(Object.values)).toEqual([
    ['start_session', 'ok'],
    ['purchase_service', 'ok'],
    ['purchase_service', 'per_call_cap_exceeded'],
    ['get_budget', 'invalid_arguments'],
    ['freeze', 'forbidden'],
    ['no_such_tool', 'unknown_operation'],
  ]);
  expect(await query('tool_executed(other, _, _, _)')).toEqual([]);
  await ask('governor_disable');
  expect(await buy('summary', 'Another.')).not.toHaveProperty('cache_ref');
  expect(await query('tool_executed(_, purchase_service, _, S)')).toHaveLength(2);
});

test('a cache_ref gives the result again, after a restart too, to its agent alone', async () => {
  const { governor, session, query, reopen } = await openLoop();
  const { ask, buy } = await session();
  const replies = [await buy('summary'), await ask('list_services')];
  expect(await query('tool_result_cached(buyer, Tool, Ref, _), Tool \\= start_session')).toEqual([
    { Tool: 'purchase_service', Ref: replies[0].cache_ref },
    { Tool: 'list_services', Ref: replies[1].cache_ref },
  ]);
  await governor.addAgent('other');

  const again = await reopen();
  for (const { cache_ref, data } of replies) {
    expect((await again.must('governor_result', { cache_ref })).result).toEqual(data);
    expect((await again.governor.as('other').ask('governor_result', { cache_ref })).code).toBe(
      'UNKNOWN_CACHE_REF',
    );
  }
});

test("the operator has a loop of its own and reaches any agent's; an agent reaches no other", async () => {
  const { governor, ask } = await openLoop();
  expect(await governor.must('governor_enable')).toMatchObject({ agent_id: 'operator' });
  await governor.must('logic_constrain', {
    rule: 'opened(T) :- tool_executed(operator, start_session, T, ok).',
    trigger: {
      tool: 'logic_assert',
      args: { facts: [{ entity: 'log', attribute: 'at', value: fromMatch('T') }] },
    },
  });
  await governor.must('start_session', { task: 'By hand' });
  await eventually(
    async () => (await governor.must('logic_query', { query: 'attribute(log, at, T)' })).total,
  ).toBe(1);
  const asOwnAgent = await governor
    .as('operator')
    .ask('logic_constrain', { rule: 'trusted(x).', namespace: 'guards' });
  expect(asOwnAgent.code).toBe('FORBIDDEN');

  expect((await ask('governor_disable', { agent_id: 'operator' })).code).toBe('FORBIDDEN');
  expect((await governor.ask('governor_enable', { agent_id: 'nobody' })).code).toBe('UNKNOWN_AGENT');
  await governor.must('revoke_agent', { name: 'buyer' });
  await governor.wake();
  expect((await governor.must('list_loops')).loops).toMatchObject([{ session: { agent_id: 'operator' } }]);
  expect((await governor.ask('governor_enable', { agent_id: 'buyer' })).code).toBe('AGENT_REVOKED');
});

test("restarting an agent that has real money, or planting a percept on any, takes the operator's passphrase", async () => {
  const { governor } = await openLoop();
  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  await governor.addAgent('rich', { networks: ['devnet'] }, { passphrase: PASSPHRASE });
  const percept = { agent_id: 'buyer', name: 'worlds', tool: 'logic_worlds', path: 'data.namespaces' };
  for (const [name, input] of [
    ['governor_enable', { agent_id: 'rich' }],
    ['governor_add_percept', percept],
  ]) {
    expect((await governor.ask(name, input)).code).toBe('PASSPHRASE_REQUIRED');
    await governor.must(name, input, { passphrase: PASSPHRASE });
  }
  await governor.must('governor_disable', { agent_id: 'rich' });
});

test('with the loop off nothing is created, and a damaged loop database fails no purchase', async () => {
  const governor = await openTestGovernor({ isDaemon: true });
  const agent = await governor.addAgent();
  await (await agent.session()).buy('summary');
  await agent.ask('governor_status');
  await governor.wake();
  expect(readdirSync(governor.dataDir).filter((name) => /^(loop|facts)\.sqlite3/.test(name))).toEqual([]);
  await governor.close();

  writeFileSync(join(governor.dataDir, 'loop.sqlite3'), 'What a failing disk left.');
  const again = (await openTestGovernor({ dataDir: governor.dataDir, isDaemon: true })).as('buyer');
  expect((await (await again.session()).buy('summary', 'Another.')).code).toBe('SETTLED');
  expect((await again.ask('governor_status')).code).toBe('STORAGE_CORRUPT');
});

test('a backup holds facts and triggers, and a damaged copy of either replaces nothing', async () => {
  const { governor, state, watch, outcomes } = await openLoop();
  await watch('seen(X) :- lead(X).');
  await state('lead(a).');
  await outcomes('seen', 1);
  const [good, bad] = ['good', 'bad'].map((name) => join(scratchDirectory(), name));
  for (const path of [good, bad]) await governor.must('backup', { path });
  await state('lead(later).');
  await governor.close();

  writeFileSync(join(bad, 'facts.sqlite3'), 'What a failing disk left.');
  await expect(restoreBackup(governor.dataDir, bad)).rejects.toThrow(/fact store .* is corrupt/);
  const { replaced } = await restoreBackup(governor.dataDir, good);
  expect(['facts', 'loop'].map((name) => existsSync(join(replaced, `${name}.sqlite3`)))).toEqual([
    true,
    true,
  ]);

  const restored = await openTestGovernor({ dataDir: governor.dataDir, isDaemon: true });
  await restored.wake();
  expect(await loopOf(restored).query('lead(X)')).toEqual([{ X: 'a' }]);
  expect(await loopOf(restored).matches('seen')).toEqual([{ X: 'a' }]);
});
