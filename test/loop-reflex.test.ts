import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { post, startServe } from './support/cli.ts';
import { eventually } from './support/gemini-governor.ts';
import { openTestGovernor, ROOMY } from './support/governor.ts';
import { fromMatch, loopOf, openLoop } from './support/loop.ts';
import { clockOf, copyOf, RELEASES } from './support/stored.ts';

const leads = (count: number) =>
  Array.from({ length: count }, (_unused, index) => `lead(l${index}).`).join('\n');
const buyingFor = (text: unknown) => ({ tool: 'purchase_service', args: { service_id: 'summary', text } });

test('a trigger buys again after each payment, until its cap stops it', async () => {
  const { governor, session, watch, outcomes, trigger } = await openLoop();
  await watch('paid(Id) :- payment(Id, _, _, _, _, _, _).', buyingFor('The same each time.'));
  await (await session()).buy('summary');

  expect(await outcomes('paid', 6)).toEqual([...Array(5).fill('SETTLED'), 'SESSION_CAP_EXCEEDED']);
  const { session_id } = await trigger('paid');
  expect((await governor.ask('get_budget', { session_id })).budget).toMatchObject({
    settled: '10000',
    held: '0',
  });
});

test('failed firings are told to the operator, pause the trigger, and are retried without paying twice', async () => {
  const { governor, must, state, watch, outcomes, trigger } = await openLoop();
  const plan = [buyingFor('First.'), buyingFor(fromMatch('X'))];
  await watch('wanted(X) :- lead(X).', { plan });
  const { session_id } = await trigger('wanted');
  const stalled = async () => (await governor.must('list_stalled')).stalled;
  await state(leads(3));
  expect(await outcomes('wanted', 3)).toEqual(['SETTLED', 'SETTLED', 'SESSION_CAP_EXCEEDED']);
  expect(await stalled()).toMatchObject([
    { status: 'failing', reason: expect.stringMatching(/^1 firing failed. .*session cap/) },
  ]);

  await state(leads(5));
  await outcomes('wanted', 5);
  await state(leads(6));
  expect(await stalled()).toMatchObject([{ name: 'wanted', status: 'paused' }]);
  await governor.must('set_session_cap', { session_id, session_cap: '26000' });
  await must('governor_resume_trigger', { name: 'wanted', retry: true });
  expect(await outcomes('wanted', 6)).toEqual(Array(6).fill('SETTLED'));
  expect((await governor.ask('get_budget', { session_id })).budget.settled).toBe('24000');
  expect(await stalled()).toEqual([]);

  await state(leads(7));
  await outcomes('wanted', 7);
  expect(await must('governor_resume_trigger', { name: 'wanted' })).toMatchObject({
    status: 'active',
    failures: 0,
  });
  await state(leads(8));
  await outcomes('wanted', 8);
  await governor.must('set_session_cap', { session_id, session_cap: '40000' });
  await must('governor_resume_trigger', { name: 'wanted', retry: true });
  expect((await outcomes('wanted', 8)).slice(-2)).toEqual(['SESSION_CAP_EXCEEDED', 'SETTLED']);
});

test('a trigger that is added again has only its new rule, and a refused one changes nothing', async () => {
  const { ask, state, watch, query, matches, trigger } = await openLoop();
  await state('size(a, 1). size(b, 5). size(c, 9).');
  await watch('big(X) :- size(X, N), large(N). large(N) :- N > 8.');
  await watch('other(X) :- size(X, N), large(N). large(N) :- N > 8.');
  const rule = 'big(X) :- size(X, N), N < 6.';
  expect((await ask('logic_constrain', { rule, trigger: { tool: 'freeze' } })).ok).toBe(false);
  expect([await query('big(X)'), await matches('big')]).toEqual([[{ X: 'c' }], []]);
  expect(await trigger('big')).toMatchObject({ status: 'active' });

  await watch(rule);
  await state('size(d, 2). size(e, 20).');
  expect([await matches('big'), await matches('other')]).toEqual([[{ X: 'd' }], [{ X: 'e' }]]);
  expect(await trigger('big')).toMatchObject({ rule });
});

test('a trigger that is added again does not buy again for what matches, unless it was removed', async () => {
  const { must, state, watch, matches } = await openLoop();
  const [rule, buying] = ['wanted(X) :- lead(X).', buyingFor(fromMatch('X'))];
  await state('lead(early).');
  await watch(rule, buying);
  await state('lead(bought).');
  expect(await matches('wanted')).toEqual([{ X: 'bought' }]);
  expect((await watch(rule, { ...buying, fire_existing: true })).message).toContain(
    'has fired for 1 of them',
  );
  expect(await matches('wanted')).toEqual([{ X: 'early' }]);
  await watch(rule, buying);
  await watch(rule, { ...buying, fire_existing: true });
  expect(await matches('wanted')).toEqual([]);

  await must('governor_remove_trigger', { name: 'wanted' });
  await watch(rule, { ...buying, fire_existing: true });
  expect(await matches('wanted')).toHaveLength(2);
});

test('a trigger of the first release shows its rule, can be edited, and does not buy again', async () => {
  const [release] = RELEASES;
  const governor = await openTestGovernor({
    dataDir: copyOf(release.folder),
    now: clockOf(release),
    isDaemon: true,
  });
  const { trigger, watch, matches, must } = loopOf(governor);
  const { rule, steps } = await trigger('unread');
  expect(rule).toBe('unread(Text) :- attribute(_, story, Text).');

  const edited = "unread(Text) :- attribute(_, story, Text), Text \\= ''.";
  expect((await watch(edited, { plan: steps, fire_existing: true })).message).toContain('has fired for 1');
  expect(await matches('unread')).toEqual([]);
  expect((await must('logic_reflect', { predicate: 'unread/1' })).constraints).toHaveLength(1);
});

test('releasing a quarantined fact does not fire again, and a match that really ends still does', async () => {
  const { governor, must, state, watch, matches } = await openLoop();
  const context = { context_id: 'buyer/default' };
  await governor.must('declare_schema', { content: 'name: shop\ntypes: { vendor: {} }' });
  await watch('seen(X) :- gadget(X) ; vendor(X).');
  await state('gadget(g).');
  await governor.triggersChecked();
  expect(await governor.must('sweep_context', context)).toMatchObject({ quarantined: 1 });
  await governor.triggersChecked();
  const { handles } = await state('vendor(v).');
  await governor.triggersChecked();
  await must('logic_forget', { handles });
  await governor.triggersChecked();
  await state('vendor(v).');

  const [{ proposition_id }] = (await governor.must('list_quarantined')).facts;
  await governor.must('release_quarantined_proposition', { ...context, proposition_id });
  expect((await matches('seen')).map(({ X }) => X)).toEqual(['g', 'v', 'v']);
});

test('an agent shares its quota with its children, until they are revoked', async () => {
  const { governor, token, must, ask } = await openLoop();
  await governor.as('buyer', token).ask('delegate_budget', { name: 'helper', amount: '1000' });
  const child = loopOf(governor, 'helper');
  await child.must('governor_enable');
  const percept = (name: string) => ({ name, tool: 'list_guards', path: 'data.guards' });
  await Promise.all(
    Array.from({ length: 50 }, (_, at) => child.must('governor_add_percept', percept(`p${at}`))),
  );
  expect((await ask('governor_add_percept', percept('own'))).code).toBe('TOO_MANY_PERCEPTS');
  await must('revoke_delegation', { name: 'helper' });
  await must('governor_add_percept', percept('own'));
});

test('it fires once for each new match, across a restart, and again if a match ends and comes back', async () => {
  const { state, watch, matches, reopen, governor } = await openLoop();
  await state('lead(old).');
  await watch('hot(X) :- lead(X), \\+ closed(X).');
  await watch('every(X) :- lead(X).', { fire_existing: true, max_fires: 2 });
  await state('lead(a). lead(b). closed(b).');
  await governor.wake();
  expect(await matches('hot')).toEqual([{ X: 'a' }]);

  const command = await reopen({ isDaemon: false });
  await command.state('lead(meanwhile).');
  await command.governor.close();
  const again = await reopen();
  expect(await again.matches('hot')).toEqual([{ X: 'a' }, { X: 'meanwhile' }]);
  expect(await again.trigger('every')).toMatchObject({ status: 'completed', fire_count: 2 });

  const { handles } = await again.state('closed(a).');
  await again.governor.triggersChecked();
  await again.must('logic_forget', { handles });
  expect((await again.matches('hot')).map(({ X }) => X)).toEqual(['a', 'meanwhile', 'a']);
});

test('a crash among firings loses none and pays for none twice', async () => {
  const { governor, token, watch, trigger } = await openLoop();
  await governor.must('set_policy', { network: 'sandbox', ...ROOMY });
  await watch('wanted(X) :- lead(X).', buyingFor(fromMatch('X')));
  const { session_id } = await trigger('wanted');
  await governor.close();

  const { url, child, exited } = await startServe(governor.dataDir);
  await post(url, token, 'logic_constrain', { rule: leads(30), raw: true });
  while ((await post(url, token, 'get_budget', { session_id })).budget.settled === '0');
  child.kill('SIGKILL');
  await exited;

  // The kill may have cut a payment off, and that holds its firing back until it expires, a minute later.
  const now = () => Date.now() + 90_000;
  const again = await openTestGovernor({ dataDir: governor.dataDir, isDaemon: true, now });
  await loopOf(again).outcomes('wanted', 30);
  expect(await loopOf(again).trigger('wanted')).toMatchObject({ fire_count: 30 });
  expect((await again.ask('get_budget', { session_id })).budget).toMatchObject({
    settled: '60000',
    held: '0',
  });
});

test('a changed rule, the clock and another process are all noticed', async () => {
  const { governor, clock, state, watch, matches } = await openLoop();
  await state(`reminder(call, ${clock.now() + 600_000}). note(n).`);
  await watch('due(X) :- reminder(X, At), now(Now), Now >= At.');
  await state('due(X) :- note(X).');
  expect(await matches('due')).toEqual([{ X: 'n' }]);

  const second = await openTestGovernor({ dataDir: governor.dataDir, isDaemon: true });
  await loopOf(second).state('note(elsewhere).');
  await second.wake();
  clock.skip(600_000);
  await governor.wake();
  expect((await matches('due')).map(({ X }) => X).toSorted()).toEqual(['call', 'elsewhere', 'n']);
});

test('nothing fires while the loop is off or the trigger is paused', async () => {
  const { must, state, watch, matches, outcomes } = await openLoop();
  await watch('seen(X) :- lead(X).');
  await must('governor_disable');
  await state('lead(off).');
  expect(await matches('seen')).toEqual([]);
  expect((await must('governor_status')).triggers.by_status).toEqual({ waiting: 1 });
  await must('governor_enable');
  await outcomes('seen', 1);

  await must('governor_pause_trigger', { name: 'seen' });
  await state('lead(paused).');
  await must('governor_resume_trigger', { name: 'seen' });
  await state('lead(on).');
  expect(await matches('seen')).toEqual([{ X: 'off' }, { X: 'on' }]);
  await must('governor_remove_trigger', { name: 'seen' });
  expect((await must('governor_triggers')).triggers).toEqual([]);
});

test('a pause stops the firings of a trigger that has queued its last one', async () => {
  const { governor, state, watch, trigger, firings } = await openLoop();
  await governor.must('set_policy', { network: 'sandbox', approval_above: '1000' });
  await watch('wanted(X) :- lead(X).', { ...buyingFor(fromMatch('X')), max_fires: 2 });
  await state(leads(2));
  await eventually(() => firings('wanted')).toMatchObject([{ status: 'waiting' }, { status: 'queued' }]);

  await governor.must('governor_pause_trigger', { name: 'wanted', agent_id: 'buyer' });
  expect(await firings('wanted')).toMatchObject([{ status: 'stopped' }]);
  const { status, session_id } = await trigger('wanted');
  expect(status).toBe('completed');
  await eventually(() => governor.must('get_session', { session_id })).toMatchObject({ status: 'COMPLETED' });
});

test('an agent cannot resume or replace a trigger that the operator paused', async () => {
  const { governor, ask, must, state, watch, matches } = await openLoop();
  const rule = 'seen(X) :- lead(X).';
  const named = { name: 'seen', agent_id: 'buyer' };
  await watch(rule);
  await must('governor_pause_trigger', named);
  await governor.must('governor_pause_trigger', named);
  await must('governor_pause_trigger', named);

  const refusal = { code: 'PAUSED_BY_OPERATOR' };
  expect(await ask('governor_resume_trigger', named)).toMatchObject(refusal);
  expect(await ask('logic_constrain', { rule, trigger: { tool: 'get_budget' } })).toMatchObject(refusal);
  await state('lead(paused).');
  expect((await governor.must('list_stalled')).stalled).toEqual([]);

  await governor.must('governor_resume_trigger', named);
  await state('lead(on).');
  expect(await matches('seen')).toEqual([{ X: 'on' }]);
});

test('a trigger that sets itself off is paused at a depth of 16, and says so', async () => {
  const { governor, must, watch, trigger } = await openLoop();
  const step = (value: unknown) => ({ facts: [{ entity: 'chain', attribute: 'step', value }] });
  const slow = 'slow(N) :- now(_), between(1, 100000, N), N < 0.';
  await must('logic_constrain', { rule: slow, namespace: 'other', trigger: { tool: 'logic_worlds' } });
  await watch('next(M) :- now(_), attribute(chain, step, N), M is N + 1.', {
    tool: 'logic_assert',
    args: step(fromMatch('M')),
  });
  await governor.triggersChecked();
  // Two ticks check a slow trigger first. So each check of the chain finds a fact that came after it was due.
  const ticks = [governor.wake(), setTimeout(20).then(() => governor.wake())];
  await setTimeout(30);
  await Promise.all([must('logic_assert', step(0)), ...ticks]);

  await eventually(() => trigger('next')).toMatchObject({ status: 'paused' });
  expect((await trigger('next')).fire_count).toBe(16);
  expect((await must('governor_status')).triggers.problems).toEqual([
    { name: 'next', reason: expect.stringContaining('16 times in a row') },
  ]);
});

test("facts from outside do not count as a chain, however many follow the trigger's actions", async () => {
  const { governor, watch, outcomes } = await openLoop();
  await watch('seen(X) :- lead(X).');
  for (let count = 1; count <= 18; count++) {
    await governor.must('logic_assert', { agent_id: 'buyer', facts: [`lead(l${count}).`] });
    await outcomes('seen', count);
  }
});

test('matches past the rate wait for the next minute, and none is lost', async () => {
  const { governor, clock, state, watch, trigger } = await openLoop();
  await watch('seen(X) :- lead(X).');
  await state(leads(70));
  await governor.wake();
  expect(await trigger('seen')).toMatchObject({
    fire_count: 60,
    reason: expect.stringContaining('60 times a minute'),
  });
  clock.skip(60_000);
  await governor.wake();
  expect(await trigger('seen')).toMatchObject({ status: 'active', fire_count: 70, reason: null });
});

test("a trigger that fails or runs away is paused, and the others' go on", async () => {
  const { governor, state, watch, trigger, matches } = await openLoop();
  await governor.addAgent('other');
  const other = loopOf(governor, 'other');
  await other.must('governor_enable');
  await other.watch('seen(X) :- lead(X).');
  await watch('spins(X) :- lead(X), spin(0). spin(N) :- M is N + 1, spin(M).');
  await watch('adds(Y) :- lead(X), Y is X + 1.');
  await watch('seen(X) :- lead(X).');

  await Promise.all([state('lead(a).'), other.state('lead(b).')]);
  expect([await matches('seen'), await other.matches('seen')]).toEqual([[{ X: 'a' }], [{ X: 'b' }]]);
  for (const name of ['spins', 'adds'])
    expect(await trigger(name)).toMatchObject({
      status: 'paused',
      fire_count: 0,
      reason: expect.any(String),
    });
});

test('a trigger that could not run is refused when it is made', async () => {
  const { ask, must } = await openLoop();
  for (const [trigger, message] of [
    [{ tool: 'freeze' }, /not for agents/],
    [{ tool: 'logic_worlds', reflect: 'Think.' }, /exactly one/],
    [{ tool: 'logic_worlds', when: 'halt' }, /halt/],
    [{ tool: 'logic_worlds', when: 'between(1, 20001, N)' }, /more than 20000 matches/],
    [buyingFor(fromMatch('Y')), /names no variable of the goal. It has: X/],
    [{ tool: 'logic_query', args: { query: fromMatch('X') } }, /cannot be a \$ref/],
  ]) {
    const reply = await ask('logic_constrain', { rule: 'seen(X) :- lead(X).', trigger });
    expect(reply).toMatchObject({ ok: false, message: expect.stringMatching(message) });
  }
  expect((await must('governor_triggers')).triggers).toEqual([]);
});

test('a percept keeps a fact current, fires a trigger, and ends with the session', async () => {
  const { clock, must, session, query, watch, matches } = await openLoop();
  const { id: session_id, buy } = await session();
  const percept = { name: 'left', tool: 'get_budget', args: { session_id }, path: 'budget.available' };
  expect(await must('governor_add_percept', percept)).toMatchObject({ type: 'tool', value: 10_000 });
  await watch('low(Old, New) :- percept_changed(left, Old, New, _), New < 9000.');
  await buy('summary');
  clock.skip(30_000);

  await eventually(() => matches('low')).toEqual([{ Old: 10_000, New: 8000 }]);
  expect(await query('percept(Name, Value)')).toEqual([{ Name: 'left', Value: 8000 }]);
  expect(await query('tool_executed(_, get_budget, _, _)')).toEqual([]);
  expect((await must('governor_status')).percepts).toMatchObject({ count: 1, by_type: { tool: 1 } });
  await must('governor_disable');
  expect([await query('percept(_, V)'), (await must('governor_status')).percepts.count]).toEqual([[], 0]);
});

test("a percept follows the wallet's balance, and one that could spend or snoop is refused", async () => {
  const { clock, ask, must, session, query } = await openLoop();
  const { id: session_id, buy } = await session({ network: 'local' });
  const { value } = await must('governor_add_percept', { name: 'balance', wallet: 'local' });
  await buy('vendor-summary');
  clock.skip(30_000);
  await eventually(() => query('percept(balance, Now)')).toEqual([{ Now: value - 2000 }]);

  for (const [percept, code] of [
    [{ wallet: 'mainnet' }, 'NETWORK_NOT_GRANTED'],
    [
      { tool: 'purchase_service', args: { session_id, service_id: 'summary', text: 'A' } },
      'INVALID_ARGUMENTS',
    ],
    [{ tool: 'get_wallet' }, 'FORBIDDEN'],
    [{ tool: 'get_budget', args: { session_id }, path: 'budget' }, 'PERCEPT_FAILED'],
    [{}, 'INVALID_ARGUMENTS'],
  ]) {
    expect((await ask('governor_add_percept', { name: 'other', ...percept })).code).toBe(code);
  }
  await must('governor_remove_percept', { name: 'balance' });
  await must('governor_disable');
  expect((await ask('governor_add_percept', { name: 'balance', wallet: 'local' })).code).toBe(
    'LOOP_DISABLED',
  );
});
