import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { startDevnet } from './support/devnet.ts';
import { PASSPHRASE, ROOMY } from './support/governor.ts';
import { BUY, eventually, HOUR_MS, openScheduling } from './support/scheduler.ts';

describe('firing', () => {
  test('a schedule buys until its session cap stops it, is paused, and goes on once the cap is raised', async () => {
    const { governor, create, jump, firings, taskOf, attempts } = await openScheduling();
    const { id, session_id, next_times } = await create();
    expect(next_times).toHaveLength(3);
    for (let count = 1; count <= 8; count++) {
      jump(HOUR_MS);
      await firings(id, count);
    }

    const codes = [...Array(5).fill('SETTLED'), ...Array(3).fill('SESSION_CAP_EXCEEDED')];
    expect(await attempts()).toMatchObject(codes.map((code) => ({ code, agent_id: 'buyer', session_id })));
    expect(await taskOf(id)).toMatchObject({
      status: 'paused',
      paused_by: 'failures',
      reason: expect.stringContaining('SESSION_CAP_EXCEEDED'),
      next_fire_at: null,
    });

    await governor.must('set_session_cap', { session_id, session_cap: '12000' });
    await governor.must('scheduler_resume', { id });
    jump(HOUR_MS);
    expect((await firings(id, 9)).at(-1)).toMatchObject({ status: 'succeeded', code: 'SETTLED' });
  });

  test('fires by itself, up to max_fires, and then ends its session', async () => {
    const { governor, create, taskOf } = await openScheduling();
    const { id, session_id, next_times } = await create({ schedule: 'every second', max_fires: 2 });
    expect(next_times).toHaveLength(2);
    await eventually(async () =>
      expect(await taskOf(id)).toMatchObject({ status: 'completed', fire_count: 2 }),
    );
    await eventually(async () =>
      expect(await governor.must('get_session', { session_id })).toMatchObject({
        status: 'COMPLETED',
        budget: { settled: '4000' },
      }),
    );
    expect(await governor.must('governor_status', { agent_id: 'buyer' })).toMatchObject({
      session: { active: true },
      scheduled_tasks: { total: 1, by_status: { completed: 1 }, active_tasks: [] },
    });
  });

  test("a plan passes a step's output on as data, and stops at a step that fails", async () => {
    const { agent, create } = await openScheduling();
    const text = '{"$ref": "steps.step1.amount"}';
    const { id } = await create({
      plan: [
        { tool: 'purchase-service', args: { service_id: 'summary', text } },
        { id: 'again', tool: 'summarize_local', args: { text: { $ref: 'steps.step1.output' } } },
        { tool: 'summarize_local', args: { text: { $ref: 'steps.again.constructor' } } },
        BUY,
      ],
    });
    expect(await agent.ask('scheduler_run_now', { id })).toMatchObject({
      code: 'UNRESOLVED_REFERENCE',
      data: { status: 'failed', steps: [{ code: 'SETTLED' }, { data: { summary: text } }, { ok: false }] },
    });
  });

  test('a firing waits for an approval, is not overlapped meanwhile, and then goes on', async () => {
    const { governor, agent, create, jump, firings, historyOf, attempts } = await openScheduling();
    await governor.must('set_policy', { network: 'sandbox', approval_above: '1000' });
    const { id } = await create({ schedule: 'every minute', plan: [BUY, { tool: 'get_budget' }] });
    expect(await agent.ask('scheduler_run_now', { id })).toMatchObject({
      code: 'APPROVAL_PENDING',
      data: { status: 'waiting' },
    });
    expect(await agent.ask('scheduler_run_now', { id })).toMatchObject({ code: 'TASK_BUSY' });
    jump(60_000);
    expect(await firings(id, 1)).toMatchObject([{ status: 'skipped', code: 'OVERLAP' }]);

    const [{ attempt_id }] = await attempts();
    await governor.must('decide_approval', { attempt_id, decision: 'approve' });
    const [first] = await firings(id, 2);
    expect(first).toMatchObject({
      status: 'succeeded',
      steps: [{ attempt_id }, { data: { settled: '2000' } }],
    });
    expect((await historyOf(id)).task.fire_count).toBe(1);
  });

  test.each([{ schedule: 'in 1 hour' }, { schedule: 'every hour', max_fires: 1 }])(
    'a task with one firing that is run now does not fire again when due: %j',
    async (request) => {
      const { agent, create, jump, firings, taskOf, attempts } = await openScheduling();
      const [{ id }, later] = [
        await create(request),
        await create({ schedule: 'in 90 minutes', tool: 'get_budget', args: {} }),
      ];
      expect(await agent.ask('scheduler_run_now', { id })).toMatchObject({ ok: true });
      expect(await taskOf(id)).toMatchObject({ status: 'completed', next_fire_at: null });
      jump(2 * HOUR_MS);
      await firings(later.id, 1);
      expect((await agent.ask('scheduler_run_now', { id })).code).toBe('TASK_ENDED');
      expect(await attempts()).toHaveLength(1);
    },
  );

  test('keeps the last 100 firings', async () => {
    const { agent, create, historyOf } = await openScheduling({ isDaemon: false });
    const { id } = await create({ tool: 'get_budget', args: {} });
    for (let count = 0; count < 103; count++) await agent.ask('scheduler_run_now', { id });
    const { data } = await agent.ask('scheduler_history', { id, limit: 1000 });
    expect([data.firings.length, (await historyOf(id)).task.fire_count]).toEqual([100, 103]);
  });
});

describe('creating', () => {
  test('refuses what could not run, and leaves nothing behind', async () => {
    const { governor, agent } = await openScheduling({ isDaemon: false });
    const others = await (await governor.addAgent('other')).session();
    const withArgs = (args) => ({ ...BUY, args: { ...BUY.args, ...args } });
    const cases = [
      [{}, 'exactly one of tool and plan'],
      [{ ...BUY, plan: [BUY] }, 'exactly one of tool and plan'],
      [{ tool: 'nothing' }, 'no tool "nothing"'],
      [{ tool: 'set_policy' }, 'not for agents'],
      [{ tool: 'scheduler.create' }, 'without end'],
      [{ tool: 'data-grout@1/governor.enable@1' }, 'without end'],
      [{ tool: 'start_session' }, 'without end'],
      [{ tool: 'logic_constrain', args: { rule: 'a :- b.', trigger: BUY } }, 'without end'],
      [
        { plan: [BUY, { tool: 'logic_query', args: { query: { $ref: 'steps.step1.output' } } }] },
        'cannot be a $ref',
      ],
      [{ tool: 'purchase_service', args: { text: 'x' } }, 'service_id'],
      [withArgs({ idempotency_key: 'mine' }), 'leave out idempotency_key'],
      [withArgs({ session_id: others.id }), 'no session'],
      [withArgs({ text: { $ref: 'steps.step1.output' } }), 'must start with'],
      [{ plan: [BUY, withArgs({ session_id: { $ref: 'steps.step1.output' } })] }, 'cannot be a $ref'],
      [{ ...withArgs({ text: { $ref: 'match.valeu' } }), schedule: 'when lead/1 changes' }, 'names no value'],
      [withArgs({ text: 'x'.repeat(100_000) }), 'at most 100000'],
      [{ ...BUY, network: 'mainnet' }, 'may not use mainnet'],
      [{ ...BUY, agent_id: 'other' }, 'only its own'],
      [{ ...BUY, schedule: 'at 9' }, 'ambiguous'],
    ];
    for (const [request, cause] of cases) {
      const reply = await agent.ask('scheduler_create', { schedule: 'every hour', ...request });
      expect(reply, cause).toMatchObject({ ok: false, message: expect.stringContaining(cause) });
    }
    expect((await governor.must('scheduler_list')).tasks).toEqual([]);
    expect((await governor.must('list_sessions')).sessions).toHaveLength(1);
  });

  test('an agent has at most 100 live tasks', async () => {
    const { agent } = await openScheduling({ isDaemon: false });
    const create = () => agent.ask('scheduler_create', { schedule: 'hourly', tool: 'governor_status' });
    const replies = await Promise.all(Array.from({ length: 102 }, create));
    expect(replies.filter(({ code }) => code === 'TOO_MANY_TASKS')).toHaveLength(2);
    await agent.ask('scheduler_cancel', { id: replies.find(({ ok }) => ok).data.id });
    expect(await create()).toMatchObject({ ok: true });
  });

  test('one command says that nothing fires until Governor runs, and can still run the task', async () => {
    const { governor } = await openScheduling({ isDaemon: false });
    const { data, message } = await governor.ask('scheduler_create', { schedule: 'in 10 minutes', ...BUY });
    expect(message).toContain('only while the app or `governor serve` runs');
    expect(await governor.must('scheduler_run_now', { id: data.id })).toMatchObject({ code: 'SETTLED' });
  });
});

describe('authority', () => {
  test("an agent cannot see or touch another's task", async () => {
    const { governor, create } = await openScheduling({ isDaemon: false });
    const { id } = await create();
    const other = await governor.addAgent('other');
    expect((await other.ask('scheduler_list')).data.tasks).toEqual([]);
    for (const name of ['history', 'pause', 'resume', 'run_now', 'cancel'])
      expect(await other.ask(`scheduler_${name}`, { id })).toMatchObject({ code: 'UNKNOWN_TASK' });
  });

  test('enabling the loop resumes only what disabling it paused', async () => {
    const { governor, agent, create, jump, firings, attempts } = await openScheduling();
    const [plain, own, operators] = [await create(), await create(), await create()];
    const pausers = async () =>
      (await agent.ask('scheduler_list')).data.tasks.map(({ paused_by }) => paused_by).toReversed();
    await agent.ask('scheduler_pause', { id: own.id });
    await agent.ask('governor_disable');
    await governor.must('scheduler_pause', { id: operators.id });
    await agent.ask('scheduler_pause', { id: operators.id });
    expect(await agent.ask('scheduler_run_now', { id: plain.id })).toMatchObject({ code: 'LOOP_DISABLED' });
    jump(5 * HOUR_MS);
    await create({ schedule: 'in 2 days' });
    expect(await pausers()).toEqual(['loop', 'agent', 'operator', null]);

    await agent.ask('governor_enable');
    expect(await pausers()).toEqual([null, 'agent', 'operator', null]);
    for (const name of ['scheduler_resume', 'scheduler_run_now'])
      expect(await agent.ask(name, { id: operators.id })).toMatchObject({ code: 'PAUSED_BY_OPERATOR' });
    jump(HOUR_MS);
    await firings(plain.id, 1);
    expect(await attempts()).toHaveLength(1);
  });

  test('revoking an agent ends its tasks', async () => {
    const { governor, create, jump, taskOf, attempts } = await openScheduling();
    const { id } = await create();
    await governor.must('revoke_agent', { name: 'buyer' });
    jump(HOUR_MS);
    expect(await taskOf(id)).toMatchObject({ status: 'cancelled', reason: 'Its agent was revoked.' });
    expect(await attempts()).toEqual([]);
  });

  test('a public network takes the passphrase, and an edited task does not reach the gate', async () => {
    const { governor, agent, asOperator, seller, balanceOf } = await startDevnet();
    const args = { service_id: 'seller', text: 'Some text.' };
    const request = { schedule: 'hourly', ...BUY, args, agent_id: 'buyer', network: 'devnet' };
    expect(await governor.ask('scheduler_create', request)).toMatchObject({ code: 'PASSPHRASE_REQUIRED' });
    const { id } = await governor.must('scheduler_create', request, asOperator);
    await governor.must('scheduler_pause', { id });
    for (const name of ['scheduler_resume', 'scheduler_run_now'])
      expect(await governor.ask(name, { id })).toMatchObject({ code: 'PASSPHRASE_REQUIRED' });
    await governor.must('scheduler_resume', { id }, asOperator);
    const { code, data } = await agent.ask('scheduler_run_now', { id });
    expect([code, data.code]).toEqual(['OK', 'SETTLED']);

    const file = new Sqlite(join(governor.dataDir, 'loop.sqlite3'));
    file.exec("UPDATE tasks SET action = replace(action, 'Some text', 'Other text')");
    file.close();
    expect(await agent.ask('scheduler_run_now', { id })).toMatchObject({ code: 'TASK_TAMPERED' });

    expect(await balanceOf(seller.payTo)).toBe(BigInt(data.steps[0].data.amount));
  });
});

test('a firing that finds the wallet locked pays once it is unlocked', async () => {
  const { governor, agent, session } = await startDevnet({ isDaemon: true });
  await governor.must('unlock', { passphrase: PASSPHRASE });
  const args = { session_id: session.id, service_id: 'seller', text: 'Some text.' };
  const { id } = (await agent.ask('scheduler_create', { schedule: 'hourly', ...BUY, args })).data;
  await governor.must('lock');
  expect(await agent.ask('scheduler_run_now', { id })).toMatchObject({
    code: 'WALLET_LOCKED',
    data: { status: 'waiting' },
  });
  await governor.must('unlock', { passphrase: PASSPHRASE });
  await eventually(async () =>
    expect((await governor.must('scheduler_history', { id })).firings).toMatchObject([{ code: 'SETTLED' }]),
  );
});

describe('events', () => {
  test('a sensor and its conditional task fire on growth, and share their state', async () => {
    const { governor, agent, create, firings, taskOf } = await openScheduling();
    await governor.must('set_policy', { network: 'sandbox', ...ROOMY });
    const watched = await agent.session();
    await watched.buy('summary', 'Before.');
    const { id, linked_id } = await create({
      schedule: 'when this amount grows by 4000',
      sensor: {
        tool: 'get_budget',
        args: { session_id: watched.id },
        path: 'budget.settled',
        every_seconds: 1,
      },
      args: { service_id: 'summary', text: { $ref: 'match.change', as: 'text' } },
    });
    await watched.buy('summary', 'One.');
    await eventually(async () =>
      expect(await taskOf(id)).toMatchObject({ value: 4000, baseline: 2000, fire_count: 0 }),
    );
    await watched.buy('summary', 'Two.');
    expect(await firings(id, 1)).toMatchObject([
      { cause: 'event', match: { value: 6000, previous: 2000 }, steps: [{ data: { output: '4000' } }] },
    ]);

    await agent.ask('scheduler_cancel', { id: linked_id });
    expect((await agent.ask('scheduler_list')).data.tasks).toMatchObject([
      { id, kind: 'conditional', linked_id, status: 'cancelled' },
      { id: linked_id, kind: 'sensor', linked_id: id, status: 'cancelled' },
    ]);
  });

  test('a phrase counts facts', async () => {
    const { agent, create, firings } = await openScheduling();
    const { id } = await create({
      schedule: 'when payment/7 grows by 2, checking every second',
      max_fires: 1,
    });
    const session = await agent.session();
    await session.buy('summary', 'One.');
    await session.buy('summary', 'Two.');
    expect(await firings(id, 1)).toMatchObject([{ code: 'SETTLED', match: { value: 2 } }]);
  });

  test("the operator's own task counts the operator's facts", async () => {
    const { governor, firings } = await openScheduling();
    await governor.must('logic_remember', { statement: 'lead(ada, web).' });
    const { id } = await governor.must('scheduler_create', {
      schedule: 'when 2 new leads arrive, checking every second',
      ...BUY,
    });
    await governor.must('logic_remember', { statement: 'lead(bo, web). lead(cy, fair).' });
    expect(await firings(id, 1)).toMatchObject([{ code: 'SETTLED', match: { previous: 1, value: 3 } }]);
  });

  test('a sensor that would spend, or reads no number, is refused', async () => {
    const { agent } = await openScheduling({ isDaemon: false });
    const { id: session_id } = await agent.session();
    for (const sensor of [
      { tool: 'purchase_service', args: { ...BUY.args, session_id }, path: 'data.amount' },
      { tool: 'get_session', args: { session_id }, path: 'data.task' },
    ]) {
      const reply = await agent.ask('scheduler_create', { schedule: 'when it changes', sensor, ...BUY });
      expect(reply).toMatchObject({ code: 'INVALID_ARGUMENTS' });
    }
  });
});
