import { expect, test } from 'vitest';
import { MOST_LEVELS } from '../src/main/core/ledger/rules/delegation.ts';
import { startDevnet } from './support/devnet.ts';
import { openTestGovernor, PASSPHRASE, skippingClock } from './support/governor.ts';
import { serveMcp } from './support/mcp.ts';

const HOUR_MS = 3_600_000;
const asOperator = { passphrase: PASSPHRASE };
let texts = 0;
/** Each costs 2000. */
const buy = (session) => session.buy('summary', `Text ${++texts}`);

async function buyUntilRefused(session) {
  for (let bought = 0; ; bought++) {
    const reply = await buy(session);
    if (!reply.ok) return { bought, ...reply };
  }
}

async function night(terms = {}) {
  const clock = skippingClock();
  const governor = await openTestGovernor({ now: clock.now });
  const agent = await governor.addAgent('night', { budget: '30000', ...terms });
  async function childOf(parent, name: string, amount = '10000', more = {}) {
    const reply = await parent.ask('delegate_budget', { name, amount, ...more });
    expect(reply, reply.message).toMatchObject({ ok: true });
    return { ...reply.data, ...governor.as(reply.data.agent_id, reply.data.token) };
  }
  return { governor, clock, agent, childOf };
}

test("a budget replaces the policy's caps on that agent alone, and only a top-up renews it", async () => {
  const { governor, clock, agent } = await night({ for: '2d' });
  await governor.must('set_policy', { per_call_cap: '1', session_cap: '1', agent_daily_cap: '1' });
  const session = await agent.session();
  expect(await session.budget()).toMatchObject({
    available: '30000',
    spendable: '30000',
    limited_by: 'budget',
  });
  expect(await buyUntilRefused(session)).toMatchObject({
    bought: 15,
    code: 'BUDGET_EXCEEDED',
    budget: { session_cap: '30000', settled: '30000', available: '0', spendable: '0', limited_by: 'budget' },
  });
  expect((await buy(await (await governor.addAgent('plain')).session())).code).toBe('PER_CALL_CAP_EXCEEDED');

  clock.skip(25 * HOUR_MS);
  expect((await buy(await agent.session())).code).toBe('BUDGET_EXCEEDED');
  await governor.must('set_agent', { name: 'night', top_up: '4000' });
  expect(await buyUntilRefused(session)).toMatchObject({ bought: 2, code: 'BUDGET_EXCEEDED' });

  clock.skip(24 * HOUR_MS);
  expect((await buy(session)).code).toBe('AGENT_EXPIRED');
  await governor.must('set_agent', { name: 'night', for: '1 hour', budget: '36000' });
  expect((await buy(session)).code).toBe('SETTLED');

  // With no budget it is under the policy again, in the sessions that are open too.
  await governor.must('set_agent', { name: 'night', budget: null });
  expect(await session.budget()).toMatchObject({ per_call_cap: '1', available: '0' });
});

test('the caps that would bind first are named, and raised only when asked, under the passphrase', async () => {
  const governor = await openTestGovernor();
  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  const terms = { budget: '20000000', networks: ['sandbox'], for: '12h' };
  const policy = await governor.must('get_policy');
  const added = await governor.ask('add_agent', { name: 'night', ...terms }, asOperator);
  const caps = [
    { network: 'sandbox', cap: 'minute_cap', amount: '500000', needed: '1000000' },
    { network: 'sandbox', cap: 'payee_daily_cap', amount: '1000000', needed: '20000000' },
    { network: 'sandbox', cap: 'wallet_daily_cap', amount: '5000000', needed: '20000000' },
  ];
  expect(added).toMatchObject({
    data: {
      per_call_cap: '1000000',
      binding_caps: caps,
      spending: [{ spendable: '5000000', limited_by: 'wallet_daily_cap' }],
    },
    message: expect.stringMatching(/wallet_daily_cap is 5.000 USDC.*--raise-policy/),
  });
  expect((await governor.ask('set_agent', { name: 'night', raise_policy: true })).code).toBe(
    'PASSPHRASE_REQUIRED',
  );
  expect(await governor.must('get_policy')).toEqual(policy);

  expect(await governor.must('set_agent', { name: 'night', raise_policy: true }, asOperator)).toMatchObject({
    binding_caps: [],
    raised_caps: caps,
    spending: [{ spendable: '20000000', limited_by: 'budget' }],
  });
  const raised = Object.fromEntries(caps.map(({ cap, needed }) => [cap, needed]));
  expect(await governor.must('get_policy')).toEqual({ ...policy, ...raised });

  const daily = await governor.must(
    'add_agent',
    { name: 'day', daily_cap: '20000000', networks: ['sandbox'] },
    asOperator,
  );
  expect(daily.binding_caps).toMatchObject([{ cap: 'agent_daily_cap', amount: '1000000' }]);
  const monthly = await governor.must(
    'add_agent',
    {
      name: 'monthly',
      networks: ['sandbox'],
      monthly_cap: '56000000',
    },
    asOperator,
  );
  expect(monthly.binding_caps).toMatchObject([{ cap: 'agent_daily_cap', needed: '2000000' }]);
});

test.each([
  [{ for: 'tonight' }, /whole number and a unit/],
  [{ for: '1h', expires_at: null }, /not both/],
  [{ top_up: '1', budget: '1' }, /not both/],
  [{ budget: '1,5 USDC' }, /has a comma/],
  [{ budget: '1.5' }, /atomic USDC/],
  [{ top_up: '1' }, /no budget to top up/],
  [{ default_network: 'mainnet' }, /one of its networks/],
])('%o is refused by name', async (terms, message) => {
  const { governor } = await night({ budget: null });
  expect(await governor.ask('set_agent', { name: 'night', ...terms })).toMatchObject({
    code: 'INVALID_ARGUMENTS',
    message: expect.stringMatching(message),
  });
});

test('a child spends part of the budget, in any number of sessions, and has no more of anything', async () => {
  const grant = {
    for: '1h',
    networks: ['sandbox'],
    providers: ['a'],
    tools: ['loop', 'guards'],
    tags: ['research'],
  };
  const { governor, agent, childOf } = await night(grant);
  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  const child = await childOf(agent, 'reader', '0.005 USDC', { expires_at: '2099-01-01T00:00:00Z' });
  expect(await governor.authenticate(child.token)).toMatchObject({ agentId: 'reader' });
  expect(await buyUntilRefused(await child.session())).toMatchObject({ bought: 2, code: 'BUDGET_EXCEEDED' });
  expect((await buy(await child.session())).budget).toMatchObject({
    spendable: '1000',
    limited_by: 'budget',
  });
  expect((await (await agent.session()).budget()).spendable).toBe('26000');
  expect((await agent.ask('delegate_budget', { name: 'big', amount: '26001' })).code).toBe('BUDGET_EXCEEDED');
  expect((await child.ask('delegate_budget', { name: 'big', amount: '1001' })).code).toBe('BUDGET_EXCEEDED');

  const [{ attempt_id }] = (await governor.must('list_purchases')).attempts;
  expect(await governor.must('get_purchase_limits', { attempt_id })).toMatchObject({
    budget: '5000',
    per_call_cap: '30000',
    agent_daily_cap: null,
  });

  const parent = await governor.must('set_agent', { name: 'night', providers: [], tools: ['loop'] });
  const { expires_at, networks, providers, tools, tags, per_call_cap } = parent;
  expect((await governor.must('list_agents', { root: 'night' })).agents).toMatchObject([
    { name: 'reader', parent: 'night', expires_at, networks, providers, tools, tags, per_call_cap },
  ]);
  expect((await agent.ask('list_delegations')).data.children).toMatchObject([
    { name: 'reader', amount: '5000', spending: [{ settled: '4000', spendable: '1000' }] },
  ]);
  await governor.must('verify_audit');
  expect(JSON.stringify(await governor.must('list_events', { limit: 1000 }))).not.toContain(child.token);
});

test("a child of an agent with no budget stays under the policy's caps", async () => {
  const { governor, agent, childOf } = await night({ budget: null });
  await governor.must('set_policy', { agent_daily_cap: '12000' });
  const child = await childOf(agent, 'reader', '5000000');
  expect(await buyUntilRefused(await child.session())).toMatchObject({
    bought: 5,
    code: 'SESSION_CAP_EXCEEDED',
  });
  expect(await buyUntilRefused(await (await childOf(agent, 'second')).session())).toMatchObject({
    bought: 1,
    code: 'AGENT_CAP_EXCEEDED',
    budget: { available: '8000', spendable: '0', limited_by: 'agent_daily_cap' },
  });
});

test('a repeated request gives the same child, and names reach only its own', async () => {
  const { governor, agent, childOf } = await night();
  const [child, again] = await Promise.all([childOf(agent, 'reader'), childOf(agent, 'reader')]);
  expect(again.token).toBe(child.token);
  expect((await agent.ask('delegate_budget', { name: 'reader', amount: '1' })).code).toBe('AGENT_EXISTS');

  const stranger = await governor.addAgent('stranger');
  for (const name of ['reader', 'night', 'stranger', 'nobody'])
    expect((await stranger.ask('revoke_delegation', { name })).code).toBe('UNKNOWN_AGENT');
  for (const name of ['reader', 'night', 'gemini'])
    expect((await childOf(stranger, name)).agent_id).toMatch(new RegExp(`^${name}-`));
  await stranger.ask('revoke_delegation', { name: 'reader' });

  const grandchild = await childOf(child, 'helper');
  const session = await grandchild.session();
  expect((await buy(session)).code).toBe('SETTLED');
  expect((await grandchild.ask('revoke_delegation', { name: 'reader' })).code).toBe('UNKNOWN_AGENT');
  expect((await agent.ask('revoke_delegation', { name: 'reader' })).data.spending[0].settled).toBe('2000');
  expect((await buy(session)).code).toBe('AGENT_REVOKED');
  await expect(governor.authenticate(grandchild.token)).rejects.toThrow(/revoked/);
  expect((await childOf(agent, 'reader')).token).not.toBe(child.token);
  // What runs unattended in an agent's name has no token to sign with.
  expect((await governor.as('night').ask('delegate_budget', { name: 'x', amount: '1' })).code).toBe(
    'FORBIDDEN',
  );
});

test('a new token ends the old one, and the children that it may have made', async () => {
  const { governor, agent, childOf } = await night();
  const child = await childOf(agent, 'reader');
  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  expect((await governor.ask('replace_agent_token', { name: 'night' })).code).toBe('PASSPHRASE_REQUIRED');
  const { token } = await governor.must('replace_agent_token', { name: 'night' }, asOperator);
  await expect(governor.authenticate(agent.token)).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });
  await expect(governor.authenticate(child.token)).rejects.toThrow(/revoked/);
  await childOf(governor.as('night', token), 'reader');
  await governor.must('verify_audit');
});

test('the depth of a tree is bounded', async () => {
  const { agent, childOf } = await night();
  let last = agent;
  for (let level = 1; level <= MOST_LEVELS; level++) last = await childOf(last, `level-${level}`);
  expect((await last.ask('delegate_budget', { name: 'deep', amount: '1' })).code).toBe('LIMIT_REACHED');
  expect((await buy(await last.session())).code).toBe('SETTLED');
});

test("spendable counts the cap of a session's one seller, and the refusal says when to retry", async () => {
  const { governor, agent } = await night();
  await governor.must('set_policy', { payee_daily_cap: '7000', minute_cap: '4000' });
  expect(await buyUntilRefused(await agent.session())).toMatchObject({
    bought: 2,
    code: 'RATE_CAP_EXCEEDED',
    message: expect.stringMatching(/Try again in \d+ seconds/),
    budget: { available: '26000', spendable: '3000', limited_by: 'payee_daily_cap' },
  });
});

test('only a cap that is lower than when a session began blocks it', async () => {
  const { governor, agent } = await night({ budget: null });
  const rejoin = async () => (await agent.ask('start_session', { session_id: 's', task: 'A test' })).code;
  await rejoin();
  const outcomes = [];
  for (const minute_cap of ['900000', '400000', '600000', '500000']) {
    await governor.must('set_policy', { minute_cap });
    outcomes.push(await rejoin());
  }
  expect(outcomes).toEqual(['OK', 'POLICY_CHANGED', 'OK', 'OK']);
});

test("a child cannot escape the operator's guards on its root, or its ancestors' own", async () => {
  const { governor, agent, childOf } = await night();
  const middle = await childOf(agent, 'middle');
  const [one, two] = [
    await (await childOf(middle, 'one')).session(),
    await (await childOf(middle, 'two')).session(),
  ];
  const perHour = (at_most, more = {}) => ({
    name: 'pace',
    template: 'purchases_per_hour',
    parameters: { at_most, ...more },
  });
  await middle.ask('set_guard', perHour(2));
  const burst = await Promise.all([one, two, one, two].map(buy));
  expect(burst.map(({ code }) => String(code)).sort()).toEqual([
    'RULE_DENIED',
    'RULE_DENIED',
    'SETTLED',
    'SETTLED',
  ]);
  expect(burst.find(({ ok }) => !ok).message).toContain('The guard "pace" of agent "middle" denies it');

  await governor.must('set_guard', perHour(3, { agent_id: 'night' }));
  expect(await buyUntilRefused(await (await childOf(agent, 'three')).session())).toMatchObject({
    bought: 1,
    message: expect.stringContaining("The operator's guard"),
  });
  expect((await buy(await (await governor.addAgent('other')).session())).code).toBe('SETTLED');
});

test('the fact of a budget follows top-ups and the rest of the tree, as get_budget does', async () => {
  const { governor, agent, childOf } = await night();
  const [own, childs] = [await agent.session(), await (await childOf(agent, 'child', '29000')).session()];
  async function expectFacts(...left: number[]) {
    for (const [index, { id, budget }] of [own, childs].entries()) {
      const query = `budget('${id}', _, _, Cap, _, _, Left)`;
      const { session_cap, available } = await budget();
      expect(Number(available)).toBe(left[index]);
      expect((await agent.ask('logic_query', { query })).data.results).toEqual([
        { Cap: Number(session_cap), Left: left[index] },
      ]);
    }
  }
  await buy(own);
  await expectFacts(28_000, 28_000);
  await buy(childs);
  await governor.must('set_agent', { name: 'night', top_up: '4000' });
  await expectFacts(30_000, 27_000);
  await governor.must('set_policy', { session_cap: '5000' });
  await governor.must('set_agent', { name: 'night', budget: null });
  await expectFacts(3000, 3000);
});

test('Runway forecasts against what is really left', async () => {
  const { governor, agent } = await night({ budget: '20000000' });
  await governor.must('set_policy', { wallet_daily_cap: '10000' });
  const task_list = Array.from({ length: 10 }, (_, n) => ({
    id: `t${n}`,
    type: 'summary',
    text: `Task ${n}`,
  }));
  const session = await agent.session({ task_list });
  for (const { text } of task_list.slice(0, 3)) await session.buy('summary', text);
  const { forecast, burn_down, state_changes } = await governor.must('get_runway_chart', {
    session_id: session.id,
  });
  expect(forecast).toMatchObject({
    state: 'SHORTFALL',
    remaining: '4000',
    runwayTasks: 2,
    shortfall: '10000',
  });
  expect(state_changes[0].data.state).toBe('SHORTFALL');
  expect(burn_down.steps.map(({ remaining }) => remaining)).toEqual(['10000', '8000', '6000', '4000']);
});

test('over MCP an agent signs for a child, whose token stays out of the facts', async () => {
  const { governor, connect } = await serveMcp();
  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  const parent = await connect();
  await parent.call('governor_enable');
  const reply = await parent.call('delegate_budget', { name: 'reader', amount: '3000' });
  expect(reply).not.toHaveProperty('cache_ref');
  expect((await (await connect(reply.data.token)).call('get_budget')).data.spendable).toBe('3000');
});

test("spendable counts the wallet's balance, which is read once in a while", async () => {
  const clock = skippingClock();
  const { governor, asOperator, chain, node, address } = await startDevnet({ now: clock.now });
  const terms = { budget: '20 USDC', networks: ['devnet'], raise_policy: true };
  const session = await (await governor.addAgent('night', terms, asOperator)).session();
  const fromWallet = (spendable) => ({ spendable, limited_by: 'wallet_balance' });
  await expect.poll(session.budget).toMatchObject(fromWallet('1000000'));
  expect(await session.buy('seller')).toMatchObject({
    budget: fromWallet('998000'),
    runway: { remaining: '998000' },
  });

  const calls = node.calls.length;
  chain.fund(address, { usdc: 30_000_000n });
  for (let asked = 0; asked < 5; asked++) expect(await session.budget()).toMatchObject(fromWallet('998000'));
  expect(node.calls).toHaveLength(calls);
  clock.skip(31_000);
  await expect.poll(session.budget).toMatchObject({ spendable: '19998000', limited_by: 'budget' });
});
