import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fullForecast } from '../src/main/features/runway/full-forecast.ts';
import { recordVerdict } from '../src/main/core/gate/verdict.ts';
import { PROJECTIONS } from '../src/main/features/projections/projections.ts';
import { creditExcerpt, taskListEntries } from '../src/main/features/runway/tasks.ts';
import { viewRunway } from '../src/main/features/runway/views.ts';
import { createLedger } from '../src/main/core/ledger/ledger.ts';
import { dropTasks, routeLocal } from '../src/main/features/runway/directions.ts';
import { forecast, samplesOf } from '../src/main/features/runway/forecast.ts';
import { percentile, storedTally, tallyFrom, withCost } from '../src/main/features/runway/tally.ts';
import { openScratchStore } from '../src/main/core/ledger/sqlite/sqlite-store.ts';

const paid = (costs, type = 'a') =>
  costs.map((cost, index) => ({ id: `${type}-paid-${index}`, type, spent: `${cost}` }));
const pending = (count, type = 'a') =>
  Array.from({ length: count }, (_, index) => ({ id: `${type}${index}`, type }));

function forecastOf(remaining, tasks, listed = true) {
  const observed = { remaining: BigInt(remaining), samples: samplesOf(tasks), tasks: listed ? tasks : null };
  return fullForecast(observed, forecast(observed));
}

describe('vectors', () => {
  test('one dear sample sets p90', () => {
    expect(forecastOf(39_000, [...paid([3200, 3200, 3200, 9800]), ...pending(6)])).toMatchObject({
      state: 'SHORTFALL',
      burnRate: { p50: '3200', p90: '9800' },
      projected: { p50: '19200', p90: '58800' },
      shortfall: '19800',
      runwayTasks: 3,
      options: [
        { id: 'route-local', taskIds: [], savings: '0', qualityDelta: null, requiresApproval: true },
        { id: 'compare-quotes' },
        { id: 'prioritized-subset', taskIds: ['a0', 'a1', 'a2'], requiresApproval: true },
        { id: 'reduce-scope', taskIds: ['a3', 'a4', 'a5'], dropCount: 3, savings: '29400' },
        { id: 'raise-cap', needed: '19800' },
      ],
    });
  });

  test.each([
    [700, 'HEALTHY', 0],
    [701, 'TIGHT', 2],
    [1000, 'TIGHT', 2],
    [1001, 'SHORTFALL', 5],
  ])('one task at %i, with 1000 left, is %s', (cost, state, optionCount) => {
    const result = forecastOf(1000, [...paid([cost, cost, cost]), ...pending(1)]);
    expect([result.state, result.options.length]).toEqual([state, optionCount]);
  });

  test('variance is an exact fraction', () => {
    expect(forecastOf(0, paid([1000, 2000, 3000])).byTaskType.a).toMatchObject({
      meanCeil: '2000',
      variance: { numerator: '6000000', denominator: '9' },
    });
  });

  test.each([
    ['two samples', paid([1, 1]), true, { reason: 'INSUFFICIENT_SAMPLES', burnRate: null, byTaskType: {} }],
    [
      'a new type',
      [...paid([1, 1, 1]), ...pending(1, 'b')],
      true,
      { reason: 'INSUFFICIENT_TYPE_SAMPLES', unknownTaskTypes: ['b'] },
    ],
    [
      'no list',
      [...paid([5, 7]), ...paid([30], 'b')],
      false,
      { reason: 'TASKS_REMAINING_UNKNOWN', burnRate: { p50: '5', p90: '30' }, runwayTasks: 3 },
    ],
    ['nothing spent', paid([0, 0, 0]), false, { reason: 'NO_OBSERVED_SPEND', runwayTasks: null }],
  ])('%s leaves the state unknown', (_name, tasks, listed, expected) => {
    expect(forecastOf(100, tasks, listed)).toMatchObject({ state: 'UNKNOWN', ...expected });
  });

  test('the subset stops at the first task that does not fit', () => {
    const tasks = [
      ...paid([1, 1, 1]),
      ...paid([50, 50, 50], 'b'),
      ...pending(1),
      ...pending(1, 'b'),
      { id: 'last', type: 'a' },
    ];
    expect(forecastOf(10, tasks).options[2].taskIds).toEqual(['a0']);
  });
});

const rank = (costs, percent) =>
  costs.toSorted((a, b) => a - b)[Math.ceil((costs.length * percent) / 100) - 1];
const sum = (numbers) => numbers.reduce((total, one) => total + one, 0);

test.each([
  ['64 prices', 64, (index) => 1000 + index * 37, 1],
  ['prices within a factor of two', 5000, (index) => 1_000_000 + ((index * 7919) % 1_000_000), 1.04],
  ['prices within a factor of a thousand', 5000, (index) => Math.round(1000 * 1000 ** (index / 5000)), 1.25],
])('a tally of %s stays small, and never understates', (_name, count, priceAt, mostOver) => {
  const costs = Array.from({ length: count }, (_, index) => priceAt(index));
  const stored = costs.reduce(
    (before, cost) => storedTally(withCost(before && tallyFrom(before), BigInt(cost))),
    undefined,
  );
  const text = JSON.stringify(stored);
  const tally = tallyFrom(JSON.parse(text));

  expect(text.length).toBeLessThan(1000);
  expect([tally.count, tally.sum]).toEqual([count, BigInt(sum(costs))]);
  for (const percent of [50, 90]) {
    const over = Number(percentile(tally, percent)) / rank(costs, percent);
    expect(over).toBeGreaterThanOrEqual(1);
    expect(over).toBeLessThanOrEqual(mostOver);
  }
});

/** The forecast from every purchase, with nothing kept and no code shared with the product. */
function recomputed(cap, purchases, tasks) {
  const settled = purchases.filter(({ status }) => status === 'SETTLED');
  const held = purchases.filter(({ status }) => status === 'AUTHORIZING');
  const remaining = cap - sum([...settled, ...held].map(({ amount }) => Number(amount)));
  const on = (some, task) => some.filter(({ input_preview }) => input_preview === task.text);
  const samples = tasks
    ? tasks
        .filter((task) => on(settled, task).length > 0 && on(held, task).length === 0)
        .map((task) => [task.type, sum(on(settled, task).map(({ amount }) => Number(amount)))])
    : settled.map(({ service_id, amount }) => [service_id, Number(amount)]);
  const todo = tasks?.filter((task) => on(settled, task).length === 0 && !task.excerpted && !task.dropped);
  const costsOf = (type) => samples.filter(([other]) => other === type).map(([, cost]) => cost);
  const known = {
    remaining: `${remaining}`,
    sampleCount: samples.length,
    pendingTaskIds: todo?.map(({ id }) => id) ?? [],
  };
  const unknown = (reason) => ({ ...known, state: 'UNKNOWN', reason, projected: null });

  if (samples.length < 3) return unknown('INSUFFICIENT_SAMPLES');
  if (!todo) {
    const p50 = Math.min(...samples.map(([type]) => rank(costsOf(type), 50)));
    const p90 = Math.max(...samples.map(([type]) => rank(costsOf(type), 90)));
    return {
      ...unknown('TASKS_REMAINING_UNKNOWN'),
      burnRate: { p50: `${p50}`, p90: `${p90}` },
      runwayTasks: Math.floor(remaining / p90),
    };
  }
  const toPay = todo.filter((task) => on(held, task).length === 0 && !task.routed);
  if (toPay.some(({ type }) => costsOf(type).length < 3)) return unknown('INSUFFICIENT_TYPE_SAMPLES');
  const [p50, p90] = [50, 90].map((percent) => sum(toPay.map(({ type }) => rank(costsOf(type), percent))));
  return {
    ...known,
    state: 10 * p90 <= 7 * remaining ? 'HEALTHY' : p90 <= remaining ? 'TIGHT' : 'SHORTFALL',
    reason: todo.length > 0 ? 'P90_PROJECTION' : 'PLAN_COMPLETE',
    projected: { p50: `${p50}`, p90: `${p90}` },
    shortfall: `${Math.max(0, p90 - remaining)}`,
    runwayTasks: toPay.length > 0 ? Math.floor(remaining / Math.ceil(p90 / toPay.length)) : null,
  };
}

test('the kept forecast, and the journalled state, equal a recomputation from all purchases', async () => {
  const stepOf = fc.record({
    action: fc.constantFrom(
      'buy',
      'buy',
      'buy',
      'buy',
      'buy',
      'hold',
      'settle',
      'release',
      'excerpt',
      'route',
      'drop',
    ),
    item: fc.nat(13),
    service: fc.constantFrom('one', 'two'),
    price: fc.integer({ min: 1, max: 3200 }),
  });
  const payment = { id: '', payer: '' };
  const verdicts = {
    settle: { state: 'settled', receipt: 'r' },
    release: { state: 'released', code: 'PAYMENT_EXPIRED', reason: '' },
  };
  const seen = new Set();

  async function check(listed, cap, steps) {
    const ledger = createLedger(openScratchStore(Date.now, PROJECTIONS));
    const task_list = Array.from({ length: 12 }, (_, index) => ({
      id: `t${index}`,
      type: index % 3 ? 'a' : 'b',
      text: `Text ${index}`,
      allow_local: index % 2 === 0,
    }));
    const tasks = listed ? structuredClone(task_list) : undefined;
    const state = () => ledger.sessionState('s');
    await ledger.setPolicy({ network: 'sandbox', session_cap: BigInt(cap) });
    const session = {
      id: 's',
      agent_id: 'agent',
      agentKind: 'demo',
      network: 'sandbox',
      task: '',
      runner: '',
    } as const;
    await ledger.startSession({ ...session, limits: {}, entries: taskListEntries(listed ? task_list : []) });

    for (const [index, { action, item, service, price }] of steps.entries()) {
      const [text, task, attemptId] = [`Text ${item}`, tasks?.[item], `attempt-${index}`];
      const [hold] = await ledger.lists.holds();
      if (action === 'excerpt') await creditExcerpt(ledger, await state(), text);
      if (action === 'buy' || action === 'hold') {
        const intent = {
          attemptId,
          sessionId: 's',
          serviceId: service,
          fingerprint: `${service} ${text}`,
          idempotencyKey: attemptId,
          preview: text,
          taskId: task?.id,
        };
        const offer = {
          amount: BigInt(price),
          payTo: 'p',
          listedAmount: 2800n,
          builtIn: true,
          order: new Uint8Array(),
          payment,
        };
        const { id, status } = (await ledger.reserve({ intent, offer })).purchase;
        if (action === 'buy' && status === 'AUTHORIZING') await recordVerdict(ledger, id, verdicts.settle);
      }
      if (hold && action in verdicts) await recordVerdict(ledger, hold.id, verdicts[action]);
      if (task && action === 'route') await routeLocal(ledger, await state(), [task.id]);
      if (task && action === 'drop') await dropTasks(ledger, await state(), [task.id]);
      if (task && action === 'excerpt') task.excerpted ||= task.allow_local;
      if (task && action === 'route') task.allow_local = task.routed = true;
      if (task && action === 'drop') task.dropped = true;

      const expected = recomputed(cap, await ledger.lists.purchases({}, { after: 0, limit: 100 }), tasks);
      expect((await viewRunway(ledger.lists, await state())).forecast).toMatchObject(expected);
      const [change] = await ledger.lists.entries(
        { kind: 'RUNWAY_STATE_CHANGED' },
        { before: undefined, limit: 1 },
      );
      expect(change ? JSON.parse(change.data).state : 'UNKNOWN').toBe(expected.state);
      seen.add(expected.state).add(expected.reason);
    }
    await ledger.close();
  }

  const steps = fc.array(stepOf, { minLength: 30, maxLength: 60 });
  await fc.assert(fc.asyncProperty(fc.boolean(), fc.integer({ min: 8000, max: 45_000 }), steps, check), {
    seed: 7,
    numRuns: 60,
  });
  expect([...seen]).toEqual(
    expect.arrayContaining([
      'HEALTHY',
      'TIGHT',
      'SHORTFALL',
      'PLAN_COMPLETE',
      'INSUFFICIENT_TYPE_SAMPLES',
      'TASKS_REMAINING_UNKNOWN',
    ]),
  );
});
