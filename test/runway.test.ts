import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { createLedger } from '../src/main/core/ledger/ledger.ts';
import { ledgerPath, openSqliteStore } from '../src/main/core/ledger/sqlite/sqlite-store.ts';
import { PROJECTIONS } from '../src/main/features/projections/projections.ts';
import { openTestGovernor, PASSPHRASE, ROOMY } from './support/governor.ts';

const listOf = (count, more = {}) =>
  Array.from({ length: count }, (_, index) => ({
    id: `t${index}`,
    type: 'summary',
    text: `Text ${index}.`,
    ...more,
  }));

/** A session with the default 10000, of which each task costs 2000. */
async function started(task_list, paidCount = 0) {
  const governor = await openTestGovernor();
  const agent = await governor.addAgent();
  const session = await agent.session({ task_list });
  for (let index = 0; index < paidCount; index++) await session.buy('summary', `Text ${index}.`);
  const operate = (name, input = {}, call = {}) =>
    governor.ask(name, { session_id: session.id, ...input }, call);
  return { governor, agent, session, operate };
}

test('a shortfall blocks nothing, and every reply carries the short forecast', async () => {
  const { session } = await started(listOf(10), 3);
  const reply = await session.buy('summary', '  Text 3.\n');
  expect(reply).toMatchObject({
    code: 'SETTLED',
    runway: { state: 'SHORTFALL', tasksCompleted: 4, nextTask: { id: 't4', route: 'paid' } },
  });
  expect(JSON.stringify(reply.runway).length).toBeLessThan(300);
  for (const name of ['get_budget', 'list_services', 'get_session', 'get_runway', 'finish_session']) {
    expect((await session.ask(name)).runway).toMatchObject(reply.runway);
  }
});

test('a hold counts as gone, and its task gives no sample', async () => {
  const { session } = await started(listOf(5), 3);
  await session.buy('timeout', 'Text 3.');
  expect((await session.buy('timeout', 'Text 0.')).runway).toMatchObject({
    state: 'UNKNOWN',
    remaining: '0',
    sampleCount: 2,
    tasksRemaining: 2,
  });
  expect((await session.ask('get_runway')).data.task_list[3].status).toBe('HELD');
});

test('a held task is not projected as well', async () => {
  const { session, operate } = await started(listOf(5), 3);
  expect((await session.buy('timeout', 'Text 3.')).runway).toMatchObject({
    state: 'TIGHT',
    remaining: '2000',
    projected: { p90: '2000' },
    tasksRemaining: 2,
    tasksToPay: 1,
  });
  expect((await operate('get_runway_chart')).data.burn_down.projection).toEqual([
    { task_id: 't4', p50: '0', p90: '0' },
  ]);
});

test("another session's purchase completes a task once it has settled, and is no sample", async () => {
  const { agent, session } = await started(listOf(2));
  const other = await agent.session({ task_list: listOf(2) });
  for (const one of [session, other, other]) {
    await one.buy('summary', 'Text 0.', { idempotency_key: 'shared' });
    await one.buy('timeout', 'Text 1.');
  }
  expect(await other.ask('get_runway')).toMatchObject({
    data: { task_list: [{ status: 'PAID_ELSEWHERE', spent: '0' }, { status: 'PENDING' }] },
    runway: { tasksCompleted: 1, sampleCount: 0, remaining: '10000' },
  });
});

test('going local allows the free route, and the agent is told to take it', async () => {
  const { governor, session, operate } = await started(listOf(6), 3);
  const excerpt = () => session.ask('summarize_local', { text: 'Text 3.' });
  expect((await excerpt()).data.completed_task_ids).toEqual([]);

  await operate('route_tasks_local');
  expect((await session.ask('get_budget')).runway).toMatchObject({
    state: 'HEALTHY',
    shortfall: '0',
    tasksDirectedLocal: 3,
    nextTask: { id: 't3', route: 'local' },
  });
  expect((await session.ask('get_runway')).data.task_list.map(({ route }) => route)).toEqual([
    'paid',
    'paid',
    'paid',
    'local',
    'local',
    'local',
  ]);
  const done = {
    data: { completed_task_ids: ['t3'] },
    runway: { state: 'HEALTHY', sampleCount: 3, tasksCompleted: 4 },
  };
  expect([await excerpt(), await excerpt()]).toMatchObject([done, done]);
  await governor.must('verify_audit');
});

test('dropping tasks and raising the cap each end the shortfall, in the journal too', async () => {
  const { governor, session, operate } = await started(listOf(10), 3);
  const { options } = (await operate('get_runway')).data.forecast;
  await operate('drop_tasks', { task_ids: options.find(({ id }) => id === 'reduce-scope').taskIds });
  expect((await session.ask('get_budget')).runway).toMatchObject({
    state: 'TIGHT',
    tasksRemaining: 2,
    tasksDropped: 5,
  });
  await operate('set_session_cap', { session_cap: '20000' });

  const { state_changes, burn_down } = (await operate('get_runway_chart')).data;
  expect(state_changes.map(({ data }) => [data.trigger, data.previous, data.state])).toEqual([
    ['SESSION_CAP_SET', 'TIGHT', 'HEALTHY'],
    ['TASKS_DROPPED', 'SHORTFALL', 'TIGHT'],
    ['SETTLED', 'UNKNOWN', 'SHORTFALL'],
  ]);
  expect(burn_down.steps.map(({ cause, remaining }) => `${cause} ${remaining}`)).toEqual([
    'start 10000',
    'paid 8000',
    'paid 6000',
    'paid 4000',
    'cap 14000',
  ]);
  expect(burn_down).toMatchObject({
    truncated: false,
    projection_basis: 'forecast',
    projection: [
      { task_id: 't3', p90: '12000' },
      { task_id: 't4', p90: '10000' },
    ],
  });
  await governor.must('verify_audit');
});

test('the options are the operator’s, and allowing the free route takes the passphrase', async () => {
  const { governor, session, operate } = await started(listOf(3));
  for (const name of [
    'route_tasks_local',
    'drop_tasks',
    'set_session_cap',
    'get_runway_chart',
    'preview_task_list',
  ]) {
    expect((await session.ask(name)).code).toBe('FORBIDDEN');
  }
  const stranger = await governor.addAgent('stranger');
  expect((await stranger.ask('get_runway', { session_id: session.id })).code).toBe('UNKNOWN_SESSION');
  expect((await operate('drop_tasks', { task_ids: ['t0', 'nope'] })).message).toMatch(/no task "nope"/);

  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  expect((await operate('route_tasks_local')).code).toBe('PASSPHRASE_REQUIRED');
  expect((await operate('route_tasks_local', {}, { passphrase: PASSPHRASE })).runway.tasksDirectedLocal).toBe(
    3,
  );
  await governor.must('verify_audit');
});

test('a session is rejoined with its own list, and never with another', async () => {
  const { agent, session } = await started(listOf(4), 1);
  const again = (task_list) =>
    agent.ask('start_session', { task: 'A test', session_id: session.id, task_list });
  expect((await again(listOf(4))).runway.tasksCompleted).toBe(1);
  expect((await again(listOf(4, { allow_local: true }))).code).toBe('SESSION_EXISTS');
});

test('before three samples there is an estimate, from the best source, and the state stays unknown', async () => {
  const task_list = [...listOf(6), { id: 'other', type: 'translation', text: 'Other.' }];
  const { governor, agent, session, operate } = await started(task_list);
  const sourceIn = async (one) => (await one.ask('get_runway')).data.estimate.byTaskType.summary.source;

  const { forecast, estimate, burn_down } = (await operate('get_runway_chart')).data;
  expect(forecast).toMatchObject({ state: 'UNKNOWN', projected: null, options: [] });
  expect(estimate).toMatchObject({
    label: 'ESTIMATE',
    byTaskType: {
      summary: { source: 'advertised_price', p90: '2000' },
      translation: { source: 'advertised_range', p50: '1000', p90: '2000' },
    },
    projected: { p50: '13000', p90: '14000' },
    shortfall: '4000',
  });
  expect([burn_down.projection_basis, burn_down.projection.at(-1)]).toEqual([
    'estimate',
    { task_id: 'other', p50: '-3000', p90: '-4000' },
  ]);

  await session.buy('summary', 'Text 0.');
  expect(await sourceIn(session)).toBe('this_session');
  expect(await sourceIn(await agent.session({ task_list }))).toBe('earlier_sessions');
  expect(await sourceIn(await (await governor.addAgent('stranger')).session({ task_list }))).toBe(
    'advertised_price',
  );
});

test('the burn-down of a long session keeps its latest steps', async () => {
  const governor = await openTestGovernor();
  await governor.must('set_policy', { network: 'sandbox', ...ROOMY });
  const session = await (await governor.addAgent()).session({ limits: { session_cap: '600000' } });
  await Promise.all(listOf(250).map(({ text }) => session.buy('summary', text)));

  const { steps, truncated, projection } = (
    await governor.must('get_runway_chart', { session_id: session.id })
  ).burn_down;
  expect([steps.length, truncated, steps[0].remaining, steps.at(-1).remaining]).toEqual([
    200,
    true,
    '498000',
    '100000',
  ]);
  expect(projection.at(-1)).toEqual({ task_id: null, p50: '60000', p90: '60000' });
});

test.each([
  ['with a list', listOf(5), `UPDATE projections SET state = '[{'`],
  ['with a state of the wrong shape', listOf(5), `UPDATE projections SET state = '{"tasks":5}'`],
  ['with its progress removed', listOf(5), 'DELETE FROM projections'],
  ['without a list', undefined, `UPDATE projections SET state = '{"prices":[["x","y"]]}'`],
])('a forecast that fails %s stops no payment, excerpt or report', async (_name, task_list, damage) => {
  const { governor, session, operate } = await started(task_list, 3);
  new Sqlite(ledgerPath(governor.dataDir)).exec(damage).close();

  const unavailable = { state: 'UNKNOWN', reason: 'FORECAST_UNAVAILABLE' };
  expect(await session.buy('summary', 'Text 3.')).toMatchObject({ code: 'SETTLED', runway: unavailable });
  expect(await session.ask('summarize_local', { text: 'Text 4.' })).toMatchObject({ ok: true });
  expect((await operate('get_runway_chart')).data.forecast).toMatchObject(unavailable);
  expect((await operate('export_session')).ok).toBe(true);

  await governor.must('repair_ledger');
  expect((await operate('get_runway')).runway.sampleCount).toBe(4);
});

test('a state journalled by a release that forecasts differently passes the audit', async () => {
  const { governor, session } = await started(listOf(10), 3);
  const other = createLedger(
    openSqliteStore(ledgerPath(governor.dataDir), Date.now, { create: false, projections: PROJECTIONS }),
  );
  const data = { previous: 'SHORTFALL', state: 'DIRE', trigger: 'SETTLED', runway: { p99: '1' } };
  await other.record({
    entries: [{ kind: 'RUNWAY_STATE_CHANGED', data }],
    subject: { agent_id: 'buyer', session_id: session.id },
  });
  await other.close();

  await governor.must('verify_audit');
  expect((await session.ask('get_runway')).runway.state).toBe('SHORTFALL');
});
