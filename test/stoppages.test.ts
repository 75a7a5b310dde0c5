import { expect, test, vi } from 'vitest';
import { chainOn } from '../src/shared/networks.ts';
import { startDevnet } from './support/devnet.ts';
import { openTestGovernor, ROOMY, skippingClock } from './support/governor.ts';
import { startPayScene } from './support/pay.ts';

const HOUR_MS = 3_600_000;

async function withBuyer(policy = {}, grant = {}) {
  const clock = skippingClock();
  const governor = await openTestGovernor({ now: clock.now });
  await governor.must('set_policy', { ...ROOMY, ...policy });
  const agent = await governor.addAgent('buyer', grant);
  const session = await agent.session({ session_id: 'work' });
  let bought = 0;
  const buy = async (from = session) => (await from.buy('summary', `Text ${bought++}.`)).code;
  const inbox = () => governor.must('get_attention');
  const cure = ({ cure: { operation, input, raises } }) =>
    governor.must(operation, { ...input, ...(raises && { [raises.field]: raises.suggested }) });
  return { governor, clock, agent, session, buy, inbox, cure };
}

test.each([
  ['per_call_cap', 'policy', 'PER_CALL_CAP_EXCEEDED'],
  ['per_call_cap', 'agent', 'PER_CALL_CAP_EXCEEDED'],
  ['session_cap', 'policy', 'SESSION_CAP_EXCEEDED'],
  ['minute_cap', 'policy', 'RATE_CAP_EXCEEDED'],
  ['agent_daily_cap', 'policy', 'AGENT_CAP_EXCEEDED'],
  ['daily_cap', 'agent', 'AGENT_CAP_EXCEEDED'],
  ['budget', 'agent', 'BUDGET_EXCEEDED'],
  ['monthly_cap', 'agent', 'MONTHLY_CAP_EXCEEDED'],
  ['wallet_monthly_cap', 'policy', 'MONTHLY_CAP_EXCEEDED'],
  ['payee_daily_cap', 'policy', 'PAYEE_CAP_EXCEEDED'],
  ['wallet_daily_cap', 'policy', 'WALLET_CAP_EXCEEDED'],
])('%s of the %s is in the inbox once, and its cure lets the agent go on', async (field, owner, code) => {
  const cap = { [field]: '1500' };
  const { buy, inbox, cure } = await (owner === 'policy'
    ? withBuyer(cap)
    : withBuyer({}, { per_call_cap: '5000', ...cap }));
  expect([await buy(), await buy(), await buy()]).toEqual([code, code, code]);
  const { count, stoppages } = await inbox();
  expect({ count, stoppages }).toMatchObject({ count: 1, stoppages: [{ code, agents: ['buyer'] }] });
  await cure(stoppages[0]);
  expect((await inbox()).count).toBe(0);
  expect(await buy()).toBe('SETTLED');
});

test('one cap is one item for all the agents that it stops, and goes when its day is over', async () => {
  const { governor, clock, buy, inbox } = await withBuyer({ wallet_daily_cap: '3000' });
  const other = await (await governor.addAgent('other')).session();
  await Promise.all([buy(), buy(), buy()]);
  await buy(other);
  expect((await inbox()).stoppages).toMatchObject([{ agents: ['buyer', 'other'] }]);
  await governor.must('revoke_agent', { name: 'other' });
  expect((await inbox()).stoppages).toMatchObject([{ agents: ['buyer'] }]);
  clock.skip(25 * HOUR_MS);
  expect((await inbox()).count).toBe(0);
});

test("children's own budgets are one item, and their parent's is another", async () => {
  const { governor, agent, buy, inbox, cure } = await withBuyer({}, { budget: '5000' });
  const children: any[] = [];
  for (const name of ['one', 'two']) {
    const { data } = await agent.ask('delegate_budget', { name, amount: '1000' });
    children.push(await governor.as(data.name, data.token).session());
  }
  for (const child of children) await buy(child);
  expect((await inbox()).stoppages).toMatchObject([
    { agents: ['one', 'two'], cure: { label: 'Top up two' } },
  ]);
  await cure((await inbox()).stoppages[0]);
  expect([await buy(children[1]), await buy(), await buy()]).toEqual([
    'SETTLED',
    'SETTLED',
    'BUDGET_EXCEEDED',
  ]);
  expect((await inbox()).stoppages).toMatchObject([{ agents: ['one'] }, { agents: ['buyer'] }]);
});

test('an agent that takes another route is not stopped, and a dismissal lasts until it has paid again', async () => {
  const { governor, session, buy, inbox } = await withBuyer({ per_call_cap: '3000' });
  let asked = 0;
  const overspend = () => session.buy('overpriced', `Try ${asked++}.`);
  await overspend();
  await governor.must('dismiss_stoppage', { id: (await inbox()).stoppages[0].id });
  await overspend();
  expect((await inbox()).count).toBe(0);
  await buy();
  await overspend();
  expect((await inbox()).count).toBe(1);
  await buy();
  expect((await inbox()).count).toBe(0);
  expect(await governor.ask('dismiss_stoppage', { id: 'none' })).toMatchObject({ code: 'UNKNOWN_STOPPAGE' });
  await governor.must('verify_audit');
});

test('a changed policy, an expired token and a missing grant are there though nothing was bought', async () => {
  const expires_at = new Date(Date.now() + HOUR_MS).toISOString();
  const { governor, clock, agent, inbox, cure } = await withBuyer({}, { expires_at, networks: ['sandbox'] });
  async function only(code: string) {
    await vi.waitFor(async () => expect((await inbox()).stoppages).toMatchObject([{ code }]));
    return (await inbox()).stoppages[0];
  }
  const rejoin = () => agent.ask('start_session', { session_id: 'work', task: 'A test' });

  await governor.must('set_policy', { per_call_cap: '5000' });
  expect((await rejoin()).code).toBe('POLICY_CHANGED');
  await cure(await only('POLICY_CHANGED'));
  expect((await rejoin()).ok).toBe(true);

  clock.skip(2 * HOUR_MS);
  expect((await inbox()).count).toBe(0);
  await expect(governor.authenticate(agent.token)).rejects.toThrow('expired');
  await cure(await only('AGENT_EXPIRED'));
  await governor.authenticate(agent.token);

  await agent.ask('start_session', { task: 'More', network: 'local' });
  await only('NETWORK_NOT_GRANTED');
  await governor.must('set_agent', { name: 'buyer', networks: ['sandbox', 'local'] });
  expect((await inbox()).count).toBe(0);
});

test("a permit's cap comes with a command that runs, and goes when it is raised", async () => {
  const { governor, asOperator, seller, session } = await startPayScene();
  const permit = { network: 'devnet', permit_id: 'permit-1', match: new URL(seller.url).origin };
  const setCap = (daily_cap: string) =>
    governor.must('add_permit', { ...permit, max_amount: '5000', daily_cap }, asOperator);
  const stoppages = async () => (await governor.must('get_attention')).stoppages;

  await setCap('1000');
  expect((await session.ask('paid_fetch', { url: seller.url })).code).toBe('PERMIT_CAP_EXCEEDED');
  expect(await stoppages()).toMatchObject([{ cure: { command: 'governor permit list devnet' } }]);
  await setCap('5000');
  expect(await stoppages()).toEqual([]);
});

test("the operator's guard is there until the guards change", async () => {
  const { governor, buy, inbox } = await withBuyer();
  await governor.must('set_guard', { name: 'never', rule: "deny('Not today')." });
  expect(await buy()).toBe('RULE_DENIED');
  expect((await inbox()).stoppages).toMatchObject([{ title: 'The guard never is refusing purchases' }]);
  await governor.must('remove_guard', { name: 'never' });
  expect((await inbox()).count).toBe(0);
});

test('an empty wallet is there until a deposit comes, as is a chain that is off, and a locked one counts once', async () => {
  const clock = skippingClock();
  const { governor, chain, session, address, seller, asOperator } = await startDevnet({ now: clock.now });
  const inbox = () => governor.must('get_attention');
  await governor.must('withdraw', { network: 'devnet', to: seller.payTo, amount: '999999', ...asOperator });
  expect((await session.buy('seller')).code).toBe('PAYMENT_SETUP_REQUIRED');
  expect(await inbox()).toMatchObject({
    count: 1,
    stoppages: [{ title: expect.stringContaining('has run out'), cure: { route: 'wallet' } }],
  });
  chain.fund(address, { usdc: 5000n });
  clock.skip(11_000);
  expect((await inbox()).count).toBe(0);

  const onBase = {
    network: 'eip155:84532',
    asset: chainOn('devnet', 'base').usdc,
    payTo: `0x${'1'.repeat(40)}`,
  };
  const service = {
    service_id: 'on-base',
    url: seller.url,
    method: 'POST',
    max_amount: '3000',
    pay_to: onBase.payTo,
  };
  await governor.must('approve_service', { network: 'devnet', ...service }, asOperator);
  const usualOffers = seller.offers;
  seller.offers = [seller.offer({ ...onBase, extra: { name: 'USDC', version: '2' } })];
  await session.buy('on-base');
  expect((await inbox()).stoppages).toMatchObject([
    { cure: { command: 'governor network enable devnet --chain base' } },
  ]);
  seller.offers = usualOffers;
  await governor.must('dismiss_stoppage', { id: 'off/devnet/base' });

  await governor.must('lock');
  expect((await session.buy('seller', 'More.')).code).toBe('WALLET_LOCKED');
  expect(await inbox()).toMatchObject({ count: 1, stoppages: [{ code: 'WALLET_LOCKED' }] });
});
