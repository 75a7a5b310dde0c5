import Sqlite from 'better-sqlite3';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { ledgerPath } from '../src/main/core/ledger/sqlite/sqlite-store.ts';
import { startAlertPoller } from '../src/main/features/monitoring/alerts/alert-poller.ts';
import { alertPreferencesSchema } from '../src/shared/preferences.ts';
import { refused } from '../src/shared/reply.ts';
import { startDevnet } from './support/devnet.ts';
import { openGoverned } from './support/governance.ts';
import { openTestGovernor, ROOMY, skippingClock } from './support/governor.ts';

const DAY_MS = 24 * 3_600_000;

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] }));
afterEach(() => void vi.useRealTimers());

/** A desktop on this core. Giving `disk` again is a restart. */
function watch(
  governor,
  { disk = { history: [] }, preferences = {}, dispatch = governor.dispatch }: any = {},
) {
  const shown: any[] = [];
  const seen: any = { disk, status: undefined, calls: 0, logged: [] };
  const alertPoller = startAlertPoller({
    dispatch: (...call) => (seen.calls++, dispatch(...call)),
    preferences: () => alertPreferencesSchema.parse(preferences),
    history: { read: () => disk.history, write: (history) => void (disk.history = history) },
    show: (message) => shown.push(message),
    onStatus: (status) => void (seen.status = status),
    log: (message) => seen.logged.push(message),
  });
  const stop = governor.onChange(alertPoller.poll);
  onTestFinished(() => (stop(), alertPoller.close()));

  /** Lets time pass, and gives what has been shown since it was last asked. */
  async function news(ms = 20_000) {
    await vi.advanceTimersByTimeAsync(ms);
    return shown.splice(0);
  }
  return Object.assign(seen, {
    ...alertPoller,
    news,
    titles: async (ms?) => (await news(ms)).map(({ title }) => title),
  });
}

async function withBuyer(policy = {}, options = {}) {
  const governor = await openTestGovernor(options);
  await governor.must('set_policy', { network: 'sandbox', ...ROOMY, ...policy });
  const agent = await governor.addAgent();
  const session = await agent.session();
  let bought = 0;
  const buy = (times = 1, service = 'summary') =>
    Promise.all(Array.from({ length: times }, () => session.buy(service, `Text ${bought++}.`)));
  return { governor, agent, session, buy };
}

test.each([
  ['wallet_daily_cap', "The wallet's daily cap", 'tight'],
  ['agent_daily_cap', 'The daily cap of buyer', 'tight'],
  ['payee_daily_cap', 'The daily cap for payee', 'tight'],
  ['session_cap', 'The cap of session', 'fine'],
])('each threshold of %s fires once, across a restart', async (cap, whose, state) => {
  const { governor, buy } = await withBuyer({ [cap]: '20000' });
  const first = watch(governor);
  await buy(4);
  expect(await first.titles()).toEqual([]);
  await buy();
  expect(await first.titles()).toEqual([expect.stringMatching(`^${whose}.* is 50% used`)]);
  first.close();

  const second = watch(governor, { disk: first.disk });
  await buy();
  expect(await second.titles()).toEqual([]);
  await buy(2);
  expect(await second.news()).toMatchObject([{ body: '0.004 is left of 0.020 USDC in the sandbox.' }]);
  expect(second.status.state).toBe(state);
  await buy(2);
  expect(await second.titles()).toEqual([expect.stringContaining('is 100% used')]);
  await buy();
  expect(await second.titles()).toEqual([]);
});

test('a budget is told at 50, 80 and 100%, the last with its cure, and again after a top-up', async () => {
  const governor = await openTestGovernor();
  const session = await (await governor.addAgent('night', { budget: '9000' })).session();
  const desktop = watch(governor);
  let bought = 0;
  async function after(purchases: number) {
    for (let one = 0; one < purchases; one++) await session.buy('summary', `Text ${bought++}.`);
    return desktop.news(70_000);
  }
  expect(await after(3)).toMatchObject([{ title: 'The budget of night is 66% used', threshold: 50 }]);
  expect(await after(1)).toMatchObject([{ threshold: 80 }]);
  expect(await after(3)).toMatchObject([
    { threshold: 100, command: 'governor agent set night --budget "0.018 USDC"' },
  ]);
  expect([await after(1), desktop.status.state]).toEqual([[], 'needs-you']);
  await governor.must('set_agent', { name: 'night', top_up: '9000' });
  expect(await after(1)).toMatchObject([{ threshold: 50 }]);
});

test('a small budget is not lost behind many that have spent more', async () => {
  const { governor } = await withBuyer();
  const spend = async (name: string, budget: string, texts: string[]) => {
    const session = await (await governor.addAgent(name, { budget })).session();
    await Promise.all(texts.map((text) => session.buy('summary', text)));
  };
  await Promise.all(Array.from({ length: 200 }, (_, index) => spend(`old${index}`, '1000000', ['A.', 'B.'])));
  await spend('small', '4000', ['A.']);
  expect(await watch(governor).titles()).toEqual(['The budget of small is 50% used']);
});

test('a cap that refuses is full, and can fill again the next day', async () => {
  const clock = skippingClock();
  const { governor, buy } = await withBuyer({ wallet_daily_cap: '5000' }, { now: clock.now });
  const desktop = watch(governor, { preferences: { thresholds: [100] } });
  for (let day = 0; day < 2; day++) {
    await buy(2);
    expect(await desktop.titles()).toEqual([]);
    await buy(3);
    expect(await desktop.titles()).toEqual(["The wallet's daily cap is refusing purchases"]);
    clock.skip(DAY_MS + 1);
    expect(await desktop.titles(70_000)).toEqual([]);
    expect(desktop.status.state).toBe('fine');
  }
});

test('a rolling cap that hovers at a threshold fires once', async () => {
  const clock = skippingClock();
  const { governor, buy } = await withBuyer({ wallet_daily_cap: '100000' }, { now: clock.now });
  const desktop = watch(governor);
  await buy();
  clock.skip(DAY_MS / 2);
  await buy(24);
  expect(await desktop.titles()).toHaveLength(1);
  clock.skip(DAY_MS / 2 + 1);
  await desktop.news(70_000);
  await buy();
  expect(await desktop.titles()).toEqual([]);
});

test.each([
  [4, 0],
  [5, 1],
])('a cap that falls by %i fiftieths from its threshold fires %i more times', async (fall, times) => {
  const clock = skippingClock();
  const { governor, buy } = await withBuyer({ wallet_daily_cap: '100000' }, { now: clock.now });
  const desktop = watch(governor);
  await buy(fall);
  clock.skip(DAY_MS / 2);
  await buy(25 - fall);
  expect(await desktop.titles()).toHaveLength(1);
  clock.skip(DAY_MS / 2 + 16 * 60_000);
  await desktop.news(70_000);
  await buy(fall);
  expect(await desktop.titles()).toHaveLength(times);
});

test.each([
  ['10000', 'tight'],
  ['10001', 'fine'],
])('8000 of a daily cap of %s is %s', async (wallet_daily_cap, state) => {
  const { governor, buy } = await withBuyer({ wallet_daily_cap });
  const desktop = watch(governor);
  await buy(4);
  await desktop.news();
  expect(desktop.status.state).toBe(state);
});

test('a quiet session is not lost behind a busy one', async () => {
  const { governor, agent, buy } = await withBuyer();
  const desktop = watch(governor);
  await desktop.news();
  const quiet = await agent.session({ session_id: 'quiet', limits: { session_cap: '4000' } });
  // Between two readings.
  desktop.poll();
  await vi.advanceTimersByTimeAsync(1);
  await quiet.buy('summary');
  await buy(60);
  expect(await desktop.news()).toMatchObject([{ place: { route: 'sessions/quiet' } }]);
});

test('a storm is one notification, and one that goes on is told ever more seldom', async () => {
  const { governor, buy } = await withBuyer({ approval_above: '1000' });
  const desktop = watch(governor);
  await buy();
  await vi.advanceTimersByTimeAsync(300);
  await buy(39);
  expect(await desktop.news()).toMatchObject([
    { title: '40 purchases need your approval', place: { route: 'inbox' } },
  ]);
  expect(desktop.status).toMatchObject({
    state: 'needs-you',
    approvals: { length: 6, 5: { label: '35 more…' } },
  });

  const sale = { product_id: 'summary', amount: '2000', network: 'local', status: 'SETTLED' };
  const titles: string[] = [];
  for (let second = 0; second < 600; second++) {
    desktop.onOrder({ ...sale, order_id: String(second) });
    titles.push(...(await desktop.titles(1000)));
  }
  expect(titles.length).toBeLessThanOrEqual(9);
  expect(titles.at(-1)).toMatch(/^\d{3} orders were paid/);
});

test('an approval decided before it is shown is not shown, and a muted kind leaves no backlog', async () => {
  const { governor, buy } = await withBuyer({ approval_above: '1000' });
  const preferences = { muted: [] as string[] };
  const desktop = watch(governor, { preferences });
  await desktop.news();
  const [{ data }] = await buy();
  await governor.must('decide_approval', { attempt_id: data.attempt_id, decision: 'deny' });
  expect(await desktop.news()).toEqual([]);

  preferences.muted = ['approval'];
  await buy();
  await desktop.news();
  preferences.muted = [];
  expect(await desktop.news(70_000)).toEqual([]);
  expect(desktop.status.state).toBe('needs-you');
});

test('an open hold is told, but not the one that the demo leaves', async () => {
  const governor = await openTestGovernor();
  const desktop = watch(governor);
  await governor.must('run_demo');
  expect(await desktop.news()).toEqual([]);
  expect(desktop.status.state).toBe('fine');

  await (await (await governor.addAgent()).session()).buy('timeout');
  expect(await desktop.news()).toMatchObject([{ body: expect.stringMatching(/^buyer: timeout for 0\.002/) }]);
});

test('a shortfall is told once, and the state is tight until the session ends', async () => {
  const governor = await openTestGovernor();
  const desktop = watch(governor, { preferences: { muted: ['session_cap'] } });
  const task_list = Array.from({ length: 10 }, (_, index) => ({
    id: `t${index}`,
    type: 'summary',
    text: `Text ${index}.`,
  }));
  const session = await (await governor.addAgent()).session({ session_id: 'long', task_list });
  for (const { text } of task_list.slice(0, 3)) await session.buy('summary', text);
  expect(await desktop.news()).toMatchObject([
    { title: 'Session long will run short', place: { route: 'sessions/long' } },
  ]);
  await session.buy('summary', 'Text 3.');
  expect([await desktop.news(), desktop.status.state]).toEqual([[], 'tight']);
  await session.ask('finish_session');
  expect([await desktop.news(), desktop.status.state]).toEqual([[], 'fine']);
});

test('drift is told for each new name, and again if it returns', async () => {
  const governor = await openGoverned();
  const desktop = watch(governor);
  async function drift(type: string) {
    await governor.buyer.ask('logic_remember', {
      facts: [{ type: 'entity', name: `a_${type}`, attributes: { type } }],
    });
    await governor.must('run_drift_check');
    return desktop.titles();
  }
  expect(await drift('reseller')).toEqual(['Facts have drifted from the schema']);
  expect(await drift('vendor')).toEqual([]);
  expect(await drift('broker')).toHaveLength(1);
  await governor.declare('{ vendor: {}, reseller: {}, broker: {} }');
  expect([await desktop.titles(), desktop.status.state]).toEqual([[], 'fine']);
  await governor.declare('{ vendor: {} }');
  expect(await drift('vendor')).toHaveLength(1);
});

test('a full share of disk is told again when it fills again', async () => {
  const governor = await openTestGovernor();
  const desktop = watch(governor);
  const agent = await governor.addAgent();
  async function fill(daily_records_mb: number) {
    await governor.must('set_storage', { daily_records_mb });
    expect(await desktop.titles()).toEqual([]);
    while ((await agent.ask('start_session', { task: 'x'.repeat(20_000) })).ok);
    return desktop.titles();
  }
  expect(await fill(1)).toEqual(['buyer has used up its share of disk']);
  expect(await fill(2)).toEqual(['buyer has used up its share of disk']);
});

test('a task that Governor paused needs the operator', async () => {
  const governor = await openTestGovernor();
  const desktop = watch(governor);
  const agent = await governor.addAgent();
  const args = { service_id: 'overpriced', text: 'Prices.' };
  const { data } = await agent.ask('scheduler_create', {
    schedule: 'hourly',
    tool: 'purchase_service',
    args,
  });
  for (let run = 0; run < 3; run++) await agent.ask('scheduler_run_now', { id: data.id });
  await governor.must('set_policy', { per_call_cap: '1000000' });
  await desktop.news();
  expect(desktop.status).toMatchObject({ state: 'needs-you', headline: { label: '1 thing needs you' } });
});

test('a locked wallet and a freeze show in the state, and only a freeze of Governor’s own is told', async () => {
  vi.useRealTimers();
  const { governor } = await startDevnet();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const desktop = watch(governor);
  await governor.must('lock');
  await desktop.news();
  expect(desktop.status).toMatchObject({
    state: 'locked',
    budgets: [{ label: '5.000 left of 5.000 USDC in test money' }],
  });
  await governor.must('freeze');
  expect([await desktop.news(), desktop.status.state]).toEqual([[], 'frozen']);

  new Sqlite(ledgerPath(governor.dataDir)).exec('UPDATE policies SET session_cap = 1').close();
  await governor.ask('verify_audit');
  expect(await desktop.titles()).toEqual(['Governor froze all spending']);
});

test('it reads once a second under any load, once a minute at rest, and says when it cannot', async () => {
  const governor = await openTestGovernor();
  let isDown = false;
  const dispatch = (...call: [any, any, any]) =>
    isDown ? Promise.resolve(refused('APP_UNREACHABLE', 'No answer.')) : governor.dispatch(...call);
  const desktop = watch(governor, { dispatch });
  const CALLS_A_READING = 3;
  for (let change = 0; change < 1000; change++) {
    desktop.poll();
    await vi.advanceTimersByTimeAsync(5);
  }
  expect(desktop.calls / CALLS_A_READING).toBeLessThan(20);
  await desktop.news();
  desktop.calls = 0;
  await desktop.news(600_000);
  expect(desktop.calls / CALLS_A_READING).toBeLessThanOrEqual(10);

  isDown = true;
  await desktop.news(120_000);
  expect(desktop.status).toMatchObject({ state: 'needs-you', budgets: [] });
  expect(desktop.logged).toHaveLength(1);
  isDown = false;
  await desktop.news();
  expect(desktop.status.state).toBe('fine');
});
