import { expect, inject, test } from 'vitest';
import { operations } from '../src/main/api.ts';
import { startDevnet } from './support/devnet.ts';
import { openTestGovernor, skippingClock } from './support/governor.ts';

async function awaitingApproval() {
  const clock = skippingClock();
  const governor = await openTestGovernor({ now: clock.now });
  await governor.must('set_policy', { approval_above: '1999' });
  const session = await (await governor.addAgent()).session();
  const pending = await session.buy('summary');
  const { attempt_id } = pending.data;
  const decide = (decision, more = {}) => governor.ask('decide_approval', { attempt_id, decision, ...more });
  return { governor, clock, session, pending, decide };
}

test('a dear purchase waits with its funds held, a retry joins it, and approval pays it once', async () => {
  const { governor, session, pending, decide } = await awaitingApproval();
  expect(pending).toMatchObject({
    ok: false,
    code: 'APPROVAL_PENDING',
    data: { status: 'RESERVED' },
    budget: { held: '2000' },
  });
  expect(await session.buy('summary')).toMatchObject({
    code: 'APPROVAL_PENDING',
    data: pending.data,
    budget: pending.budget,
  });
  expect((await governor.must('get_attention')).approvals).toMatchObject([
    { attempt_id: pending.data.attempt_id },
  ]);

  expect(await governor.must('get_purchase_input', { attempt_id: pending.data.attempt_id })).toEqual({
    input: '{"text":"Some text."}',
  });

  const answers = await Promise.all([decide('approve'), decide('approve')]);
  expect(answers.filter(({ code }) => code === 'SETTLED')).toHaveLength(1);
  expect(await session.buy('summary')).toMatchObject({
    code: 'ALREADY_SETTLED',
    data: { output: 'Some text.' },
    budget: { settled: '2000', held: '0' },
  });
  expect((await decide('deny')).code).toBe('NOT_AWAITING_APPROVAL');
  await governor.must('verify_audit');
});

test('a price equal to the threshold needs no approval', async () => {
  const { governor, session } = await awaitingApproval();
  await governor.must('set_policy', { approval_above: '2000' });
  expect((await session.buy('summary', 'Another.')).code).toBe('SETTLED');
});

test('a denial frees the funds, and stands', async () => {
  const { governor, session, decide } = await awaitingApproval();
  expect(await decide('deny', { note: 'Not needed.' })).toMatchObject({ ok: true, budget: { held: '0' } });
  expect(await session.buy('summary')).toMatchObject({
    code: 'APPROVAL_DENIED',
    message: expect.stringContaining('Not needed.'),
  });
  expect((await governor.must('get_attention')).count).toBe(0);
});

test('an approval expires, and the agent may then ask again', async () => {
  const { governor, clock, session, pending, decide } = await awaitingApproval();
  clock.skip(15 * 60_000);
  expect((await decide('approve')).code).toBe('APPROVAL_EXPIRED');
  await governor.must('reconcile');
  expect(await session.ask('get_purchase', { attempt_id: pending.data.attempt_id })).toMatchObject({
    code: 'APPROVAL_EXPIRED',
    budget: { held: '0' },
  });
  expect((await session.buy('summary')).data.attempt_id).not.toBe(pending.data.attempt_id);
});

test('the caps are checked again after an approval', async () => {
  const { governor, decide } = await awaitingApproval();
  await governor.must('set_policy', { wallet_daily_cap: '1999' });
  expect(await decide('approve')).toMatchObject({
    code: 'WALLET_CAP_EXCEEDED',
    data: { status: 'RELEASED' },
    budget: { held: '0' },
  });
});

test('nothing is approved while frozen, and the request goes on waiting', async () => {
  const { governor, decide } = await awaitingApproval();
  await governor.must('freeze');
  expect((await decide('approve')).code).toBe('FROZEN');
  await governor.must('unfreeze');
  expect((await decide('approve')).code).toBe('SETTLED');
});

test.each([
  ['stop_session', (session) => ({ session_id: session.id }), 'SESSION_FINISHED'],
  ['revoke_agent', () => ({ name: 'buyer' }), 'AGENT_REVOKED'],
])('%s frees what waits, and ends the buying', async (operation, input, code) => {
  const { governor, session, decide } = await awaitingApproval();
  await governor.must(operation, input(session));
  expect((await decide('approve')).code).toBe('NOT_AWAITING_APPROVAL');
  expect((await session.buy('summary', 'More.')).code).toBe(code);
  expect(await session.budget()).toMatchObject({ held: '0', settled: '0' });
});

test.each(['2001', '1999'])('an approval of 2000 does not pay a quote of %s', async (amount) => {
  const { governor, seller, session, asOperator } = await startDevnet();
  await governor.must('set_policy', { network: 'devnet', approval_above: '0' });
  const { attempt_id } = (await session.buy('seller')).data;
  seller.offers = [seller.offer({ amount })];
  expect((await governor.ask('decide_approval', { attempt_id, decision: 'approve' }, asOperator)).code).toBe(
    'PRICE_CHANGED',
  );
  expect(seller.sales).toEqual([]);
});

test('a freeze survives a restart', async () => {
  const first = await openTestGovernor();
  await first.addAgent();
  await first.must('freeze', { reason: 'Checking something.' });
  await first.close();

  const second = await openTestGovernor({ dataDir: first.dataDir });
  const session = await second.as('buyer').session();
  expect((await session.buy('summary')).code).toBe('FROZEN');
  expect((await second.must('get_attention')).freeze).toMatchObject({
    cause: 'operator',
    reason: 'Checking something.',
  });
  await second.must('unfreeze');
  expect((await session.buy('summary')).code).toBe('SETTLED');
});

// On PostgreSQL the purchase first reads over the network, so the two cannot be put in one commit.
test.skipIf(inject('isOnPostgres'))(
  'once a freeze is answered, nothing more is signed, not even a hold from the same commit',
  async () => {
    const governor = await openTestGovernor();
    const session = await (await governor.addAgent()).session();
    const buying = session.buy('summary');
    // The purchase reaches the ledger's queue on promises alone, ahead of the freeze.
    for (let turn = 0; turn < 200; turn++) await Promise.resolve();
    await governor.must('freeze');
    expect(await buying).toMatchObject({
      code: 'PAYMENT_UNCERTAIN',
      message: expect.stringContaining('not signed'),
      data: { delivered: false },
    });
  },
);

test('an expired agent buys nothing until the operator extends it', async () => {
  const clock = skippingClock();
  const governor = await openTestGovernor({ now: clock.now });
  const agent = await governor.addAgent('buyer', {
    expires_at: new Date(clock.now() + 60_000).toISOString(),
  });
  const session = await agent.session();
  clock.skip(60_000);
  expect((await session.buy('summary')).code).toBe('AGENT_EXPIRED');
  await expect(governor.authenticate(agent.token)).rejects.toThrow(/expired/);
  const { spending } = await governor.must('get_agent', { name: 'buyer' });
  expect(spending).toMatchObject([{ spendable: '0' }, { spendable: '0' }]);
  await governor.must('set_agent', { name: 'buyer', expires_at: null });
  expect((await session.buy('summary')).code).toBe('SETTLED');
});

test('the policy keeps its history', async () => {
  const governor = await openTestGovernor();
  await governor.must('set_policy', { network: 'local', per_call_cap: '5' });
  await governor.must('set_policy', { network: 'local', per_call_cap: '5' });
  const { changes } = await governor.must('get_policy_history');
  expect(changes.map(({ network, per_call_cap }) => `${network} ${per_call_cap}`)).toEqual([
    'local 5',
    'local 3000',
    'sandbox 3000',
  ]);

  const page = (before?: number) =>
    governor.must('get_policy_history', { network: 'local', limit: 1, before });
  for (let cap = 1; cap <= 3; cap++) await governor.must('set_policy', { per_call_cap: `${cap}` });
  const first = await page();
  expect(first.changes).toMatchObject([{ network: 'local', per_call_cap: '5' }]);
  expect((await page(first.next)).changes).toMatchObject([{ network: 'local', per_call_cap: '3000' }]);
});

test("every operation that is not an agent's is forbidden to one, whatever it sends", async () => {
  const agent = await (await openTestGovernor()).addAgent();
  const closed = operations.filter(({ roles }) => !roles.includes('agent')).map(({ name }) => name);
  expect(closed).toEqual(
    expect.arrayContaining(['set_policy', 'approve_service', 'decide_approval', 'unfreeze', 'set_agent']),
  );
  for (const name of closed) expect((await agent.ask(name)).code).toBe('FORBIDDEN');
});
