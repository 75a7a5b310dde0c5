import { expect, test } from 'vitest';
import { openTestGovernor, ROOMY, skippingClock } from './support/governor.ts';

const [MINUTE, DAY] = [60_000, 86_400_000];

async function withPolicy(policy, grant = {}) {
  const clock = skippingClock();
  const governor = await openTestGovernor({ now: clock.now });
  await governor.must('set_policy', { ...ROOMY, ...policy });
  return { governor, clock, agent: await governor.addAgent('buyer', grant) };
}

/** Each in a session of its own, which must not be a new budget. */
async function codesOf(agent, count, service = 'summary') {
  const codes = [];
  for (let index = 0; index < count; index++) {
    codes.push((await (await agent.session()).buy(service, `Text ${crypto.randomUUID()}.`)).code);
  }
  return codes;
}

test('a new data directory has the default policy on every network', async () => {
  const governor = await openTestGovernor();
  for (const network of ['sandbox', 'local', 'devnet', 'mainnet']) {
    expect(await governor.must('get_policy', { network })).toEqual({
      network,
      time_zone: 'UTC',
      wallet_monthly_cap: null,
      per_call_cap: '3000',
      session_cap: '10000',
      minute_cap: '500000',
      agent_daily_cap: '1000000',
      payee_daily_cap: '1000000',
      wallet_daily_cap: '5000000',
      approval_above: null,
    });
  }
});

test.each([
  ['per_call_cap', 'PER_CALL_CAP_EXCEEDED'],
  ['session_cap', 'SESSION_CAP_EXCEEDED'],
  ['agent_daily_cap', 'AGENT_CAP_EXCEEDED'],
  ['payee_daily_cap', 'PAYEE_CAP_EXCEEDED'],
  ['wallet_daily_cap', 'WALLET_CAP_EXCEEDED'],
  ['minute_cap', 'RATE_CAP_EXCEEDED'],
])('%s allows a price equal to it, and refuses one unit more', async (cap, code) => {
  const { governor, agent } = await withPolicy({ [cap]: '1999' });
  const refusal = await (await agent.session()).buy('summary');
  expect(refusal).toMatchObject({
    ok: false,
    code,
    data: { status: 'DENIED' },
    budget: { held: '0', settled: '0' },
  });
  expect(refusal.message).toMatch(/0\.002 USDC.*0\.001999/);

  await governor.must('set_policy', { [cap]: '2000' });
  expect(await codesOf(agent, 1)).toEqual(['SETTLED']);
});

test.each([
  ['agent_daily_cap', 'AGENT_CAP_EXCEEDED', DAY],
  ['payee_daily_cap', 'PAYEE_CAP_EXCEEDED', DAY],
  ['wallet_daily_cap', 'WALLET_CAP_EXCEEDED', DAY],
  ['minute_cap', 'RATE_CAP_EXCEEDED', MINUTE],
])('%s spans sessions, and rolls', async (cap, code, spanMs) => {
  const { agent, clock } = await withPolicy({ [cap]: '4000' });
  expect(await codesOf(agent, 1)).toEqual(['SETTLED']);
  clock.skip(spanMs / 2);
  expect(await codesOf(agent, 2)).toEqual(['SETTLED', code]);
  clock.skip(spanMs / 2 + 1);
  expect(await codesOf(agent, 2)).toEqual(['SETTLED', code]);
});

test("one agent's cap leaves another free, and the wallet's binds both", async () => {
  const { governor, agent } = await withPolicy({ agent_daily_cap: '4000', wallet_daily_cap: '6000' });
  expect(await codesOf(agent, 3)).toEqual(['SETTLED', 'SETTLED', 'AGENT_CAP_EXCEEDED']);
  expect(await codesOf(await governor.addAgent('other'), 2)).toEqual(['SETTLED', 'WALLET_CAP_EXCEEDED']);
});

test('an unresolved hold counts however old it is, until the operator books it as spent', async () => {
  const { governor, agent, clock } = await withPolicy({ agent_daily_cap: '2000' });
  const { data } = await (await agent.session()).buy('timeout');
  clock.skip(30 * DAY);
  await governor.must('reconcile');
  expect(await codesOf(agent, 1)).toEqual(['AGENT_CAP_EXCEEDED']);

  expect(await governor.ask('book_hold_as_spent', { attempt_id: data.attempt_id })).toMatchObject({
    budget: { settled: '2000', held: '0' },
  });
  expect(await codesOf(agent, 1)).toEqual(['AGENT_CAP_EXCEEDED']);
  clock.skip(DAY + 1);
  expect(await codesOf(agent, 1)).toEqual(['SETTLED']);
});

test.each([
  [{ per_call_cap: '1000' }, 'PER_CALL_CAP_EXCEEDED'],
  [{ session_cap: '1000' }, 'SESSION_CAP_EXCEEDED'],
  [{ daily_cap: '1000' }, 'AGENT_CAP_EXCEEDED'],
  [{ services: ['overpriced'] }, 'UNKNOWN_SERVICE'],
])("an agent's own grant %j binds under a roomy policy", async (grant, code) => {
  expect(await codesOf((await withPolicy({}, grant)).agent, 1)).toEqual([code]);
});

test("an agent's own caps cannot raise the policy's", async () => {
  const { agent } = await withPolicy({ per_call_cap: '1000' }, { per_call_cap: '5000' });
  expect(await codesOf(agent, 1)).toEqual(['PER_CALL_CAP_EXCEEDED']);
});

test("a session's cap is fixed when it starts, and the other caps apply at once", async () => {
  const { governor, agent } = await withPolicy({ session_cap: '4000' });
  const session = await agent.session({ session_id: 'fixed' });
  await governor.must('set_policy', { session_cap: '9000', per_call_cap: '1500' });
  expect(await session.budget()).toMatchObject({ session_cap: '4000', per_call_cap: '1500' });

  const rejoin = () => agent.ask('start_session', { task: 'A test', session_id: 'fixed' });
  expect(await rejoin()).toMatchObject({
    code: 'POLICY_CHANGED',
    message: expect.stringContaining('accept-policy fixed'),
  });
  await governor.must('export_session', { session_id: 'fixed' });
  await governor.must('accept_policy', { session_id: 'fixed' });
  expect(await rejoin()).toMatchObject({ ok: true, budget: { session_cap: '4000' } });
});

test("only the operator changes a session's cap, and never to less than it has used", async () => {
  const { governor, agent } = await withPolicy({ session_cap: '2000' });
  const session = await agent.session();
  await session.buy('summary', 'One.');
  expect((await session.buy('summary', 'Two.')).code).toBe('SESSION_CAP_EXCEEDED');

  expect((await session.ask('set_session_cap', { session_cap: '4000' })).code).toBe('FORBIDDEN');
  expect(
    (await governor.ask('set_session_cap', { session_id: session.id, session_cap: '1999' })).message,
  ).toMatch(/at least 2000/);
  await governor.must('set_session_cap', { session_id: session.id, session_cap: '4000' });
  expect(await session.buy('summary', 'Two.')).toMatchObject({ code: 'SETTLED', budget: { available: '0' } });
});

test('an agent may ask for lower limits, and not for higher ones', async () => {
  const { agent } = await withPolicy({ session_cap: '10000' });
  const session = await agent.session({ limits: { session_cap: '5000', per_call_cap: '1000' } });
  expect(await session.budget()).toMatchObject({ session_cap: '5000', per_call_cap: '1000' });
  expect(await agent.ask('start_session', { task: 'More', limits: { session_cap: '10001' } })).toMatchObject({
    code: 'LIMIT_ABOVE_POLICY',
    message: expect.stringContaining('at most 10000 (0.010 USDC)'),
  });
});

test('each network has its own books', async () => {
  const { governor, agent } = await withPolicy({ wallet_daily_cap: '2000' });
  await governor.must('set_policy', { network: 'local', wallet_daily_cap: '2000' });
  expect(await codesOf(agent, 2)).toEqual(['SETTLED', 'WALLET_CAP_EXCEEDED']);
  expect((await (await agent.session({ network: 'local' })).buy('vendor-summary')).code).toBe('SETTLED');
});

test('caps in the environment set a first policy, and later can only lower a session', async () => {
  const first = await openTestGovernor({ env: { GOVERNOR_SESSION_CAP: '20000' } });
  expect((await first.must('get_policy')).session_cap).toBe('20000');
  await first.addAgent();

  for (const [asked, given] of [
    ['4000', '4000'],
    ['90000', '20000'],
  ]) {
    const later = await openTestGovernor({ dataDir: first.dataDir, env: { GOVERNOR_SESSION_CAP: asked } });
    expect((await (await later.as('buyer').session()).budget()).session_cap).toBe(given);
    expect((await later.must('get_policy')).session_cap).toBe('20000');
  }
});
