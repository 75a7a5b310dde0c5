// Limits bind at once, for as long as they should, in every session and process.
import { expect, test } from 'vitest';
import { openTestGovernor, PASSPHRASE, ROOMY, skippingClock } from './support/governor.ts';

const [MINUTE_MS, DAY_MS] = [60_000, 86_400_000];

test("lowering an agent's session cap binds its open session, and going above it takes the passphrase", async () => {
  const governor = await openTestGovernor();
  const session = await (await governor.addAgent()).session();
  await session.buy('summary', 'One.');
  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });

  await governor.must('set_agent', { name: 'buyer', session_cap: '4000' });
  expect(await session.budget()).toMatchObject({ session_cap: '4000', available: '2000' });
  await governor.must('set_agent', { name: 'buyer', session_cap: '1000' });
  expect(await session.budget()).toMatchObject({ session_cap: '2000', settled: '2000', available: '0' });
  expect((await session.buy('summary', 'Two.')).code).toBe('SESSION_CAP_EXCEEDED');

  const raise = { session_id: session.id, session_cap: '6000' };
  expect((await governor.ask('set_session_cap', raise)).code).toBe('PASSPHRASE_REQUIRED');
  await governor.must('set_session_cap', raise, { passphrase: PASSPHRASE });
  await governor.must('set_agent', { name: 'buyer', daily_cap: '900000' });
  expect((await session.buy('summary', 'Two.')).budget).toMatchObject({
    session_cap: '6000',
    available: '2000',
  });
  await governor.must('verify_audit');
});

test('a purchase that waits for approval is not paid past a cap that was lowered meanwhile', async () => {
  const governor = await openTestGovernor();
  await governor.must('set_policy', { approval_above: '1' });
  const { attempt_id } = (await (await (await governor.addAgent()).session()).buy('summary')).data;
  await governor.must('set_agent', { name: 'buyer', session_cap: '1000' });
  expect((await governor.ask('decide_approval', { attempt_id, decision: 'approve' })).code).toBe(
    'SESSION_CAP_EXCEEDED',
  );
});

async function spendOnce(aheadMs: number) {
  const clock = skippingClock();
  const governor = await openTestGovernor({ now: clock.now });
  await governor.must('set_policy', { ...ROOMY, minute_cap: '2000', agent_daily_cap: '4000' });
  const session = await (await governor.addAgent()).session();
  let count = 0;
  const buyAfter = async (ms: number) => {
    clock.skip(ms);
    return (await session.buy('summary', `Text ${++count}.`)).code;
  };
  expect(await buyAfter(aheadMs)).toBe('SETTLED');
  return { governor, clock, buyAfter };
}

test('what was spent with the clock ahead counts for one minute and one day from its correction', async () => {
  const { governor, buyAfter } = await spendOnce(30 * DAY_MS);
  expect(await buyAfter(-30 * DAY_MS)).toBe('RATE_CAP_EXCEEDED');
  expect(await buyAfter(MINUTE_MS + 3000)).toBe('SETTLED');
  expect(await buyAfter(DAY_MS / 2)).toBe('AGENT_CAP_EXCEEDED');
  expect(await buyAfter(DAY_MS / 2 + 20 * MINUTE_MS)).toBe('SETTLED');
  expect(await buyAfter(2 * MINUTE_MS)).toBe('SETTLED');
  await governor.must('verify_audit');
});

test('upkeep notices the correction, so the first purchase a week later goes through', async () => {
  const { governor, clock, buyAfter } = await spendOnce(30 * DAY_MS);
  clock.skip(-30 * DAY_MS);
  await governor.must('reconcile');
  expect(await buyAfter(7 * DAY_MS)).toBe('SETTLED');
  expect(await governor.must('get_overview')).toMatchObject({ settled_today: '2000' });
});

test('a clock that is set back by mistake, and then put right, frees nothing', async () => {
  const { buyAfter } = await spendOnce(0);
  expect(await buyAfter(2 * MINUTE_MS)).toBe('SETTLED');
  expect(await buyAfter(-400 * DAY_MS)).toBe('AGENT_CAP_EXCEEDED');
  expect(await buyAfter(400 * DAY_MS)).toBe('AGENT_CAP_EXCEEDED');
});

test('a guard that counts holds admits no more across two processes', async () => {
  const one = await openTestGovernor();
  const other = await openTestGovernor({ dataDir: one.dataDir });
  await one.must('set_policy', { ...ROOMY, approval_above: '1' });
  const rule = "deny('Too many') :- findall(Id, hold(Id, _, _, _, _, _, _), Ids), length(Ids, N), N >= 3.";
  await one.must('set_guard', { name: 'few', rule });
  await Promise.all([one.addAgent('ann'), one.addAgent('bob')]);
  const sessions = [await one.as('ann').session(), await other.as('bob').session()];
  // Both are warm, so that they rule side by side.
  for (const session of sessions) await session.buy('summary', 'First.');

  await Promise.all(
    sessions.flatMap((session) => ['A.', 'B.', 'C.'].map((text) => session.buy('summary', text))),
  );
  expect((await one.must('get_attention')).approvals).toHaveLength(3);
});

test('two agents may each name a session "first", and neither reaches the other\'s', async () => {
  const governor = await openTestGovernor();
  const [ann, bob] = [await governor.addAgent('ann'), await governor.addAgent('bob')];
  const [start, first] = [{ session_id: 'first', task: 'A note' }, { session_id: 'first' }];
  const buy = (agent, text) => agent.ask('purchase_service', { ...first, service_id: 'summary', text });
  await ann.ask('start_session', start);
  await buy(ann, "Ann's.");
  expect((await bob.ask('get_session', first)).code).toBe('UNKNOWN_SESSION');

  const { session_id } = (await bob.ask('start_session', start)).data;
  expect(session_id).toMatch(/^first-/);
  expect((await bob.ask('start_session', start)).data.session_id).toBe(session_id);
  expect((await bob.ask('start_session', { ...start, task: 'Another' })).code).toBe('SESSION_EXISTS');
  expect((await buy(bob, "Bob's.")).code).toBe('SETTLED');
  expect((await buy(bob, "Bob's.")).code).toBe('ALREADY_SETTLED');

  const previews = async (agent) =>
    (await agent.ask('get_session', first)).data.attempts.map((one) => one.input_preview);
  expect([await previews(ann), await previews(bob)]).toEqual([["Ann's."], ["Bob's."]]);
  await governor.must('verify_audit');
});

test('one freeze reason never hides another', async () => {
  const governor = await openTestGovernor();
  await governor.must('freeze', { reason: 'First.' });
  await governor.must('freeze', { reason: 'Second.' });
  const { freeze } = await governor.must('freeze', { reason: 'First.' });
  expect(freeze).toMatchObject({
    reason: 'First. Second.',
    reasons: [{ reason: 'First.' }, { reason: 'Second.' }],
  });
  expect((await governor.must('unfreeze')).lifted).toEqual(freeze.reasons);
});

test('approving a purchase that was refused says so, and raises no alarm', async () => {
  const governor = await openTestGovernor();
  const { attempt_id } = (await (await (await governor.addAgent()).session()).buy('nothing')).data;
  const reply = await governor.ask('decide_approval', { attempt_id, decision: 'approve' });
  expect(reply.code).toBe('NOT_AWAITING_APPROVAL');
});
