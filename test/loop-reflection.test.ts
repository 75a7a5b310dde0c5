import { expect, test } from 'vitest';
import { eventually, startGemini } from './support/gemini-governor.ts';
import { buy, FOR_EVER } from './support/gemini-stand-in.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { openLoop } from './support/loop.ts';

async function openReflection(allowance = {}) {
  const gemini = await startGemini();
  const loop = await openLoop({ env: gemini.env });
  const allow = (fields: object, call = {}) =>
    loop.governor.ask('set_reflection', { agent_id: 'buyer', ...fields }, call);
  await allow({ daily_token_limit: 10_000, ...allowance });
  await loop.watch('odd(X) :- lead(X).', { reflect: 'Decide what to do about this lead.' });

  /** Waits until this many runs have ended, and gives the last. */
  async function ended(count: number) {
    const runs = async () => (await loop.must('governor_reflections')).reflections;
    await eventually(async () => (await runs()).filter(({ ended_at }) => ended_at).length).toBe(count);
    return (await runs())[0];
  }
  return { ...loop, gemini, allow, ended };
}

test("a trigger wakes Reflection, which revises its own agent's rules and reaches nothing else", async () => {
  const { gemini, governor, state, query, trigger, must, ended } = await openReflection();
  await governor.addAgent('other');
  const calls = [
    [
      'logic_constrain',
      { rule: 'routine(X) :- lead(X).', trigger: JSON.stringify({ tool: 'logic_worlds' }) },
    ],
    ['scheduler_create', { schedule: 'every day at 9am', tool: 'logic_worlds' }],
    ['logic_constrain', { rule: 'planted(x).', agent_id: 'other' }],
    ['logic_query', { question: 'Who is a lead?' }],
    ['set_reflection', { daily_token_limit: 1e9 }],
    buy('summary', 'Text.'),
  ];
  gemini.agent = ({ turn }) => (turn === 0 ? { calls } : { text: 'Leads are routine now.' });
  await state('lead(acme).');

  const run = await ended(1);
  expect(run).toMatchObject({ status: 'COMPLETED', answer: 'Leads are routine now.', tokens: 250 });
  expect(run.steps.map(({ code }) => code)).toEqual([
    'OK',
    'OK',
    'INVALID_ARGUMENTS',
    'INVALID_ARGUMENTS',
    'UNKNOWN_TOOL',
    'UNKNOWN_TOOL',
  ]);
  expect(gemini.views[0].briefing.causes).toEqual([
    { trigger: 'odd', instruction: 'Decide what to do about this lead.', match: '{"X":"acme"}' },
  ]);
  expect(await must('governor_status')).toMatchObject({
    reflection: { tokens_today: 250 },
    scheduled_tasks: { total: 1 },
    savings: { reflex_queries: 0 },
  });
  expect([await query('routine(X)'), (await trigger('routine')).status]).toEqual([[{ X: 'acme' }], 'active']);
});

test('the daily limit ends a run, holds across a restart, and frees a day later', async () => {
  const { gemini, clock, state, ended, reopen } = await openReflection({ daily_token_limit: 300 });
  gemini.agent = () => ({ calls: [['logic_worlds']] });
  await state('lead(a).');
  expect(await ended(1)).toMatchObject({ status: 'DAILY_TOKEN_LIMIT', tokens: 375 });

  const again = await reopen();
  const latest = async () => (await again.must('governor_reflections')).reflections[0];
  await again.state('lead(b).');
  await eventually(latest).toMatchObject({ status: 'DAILY_TOKEN_LIMIT', tokens: 0 });
  expect(gemini.requests).toHaveLength(3);

  clock.skip(86_400_000);
  gemini.agent = () => ({ text: 'Nothing to do.' });
  expect((await again.governor.must('list_stalled')).stalled).toMatchObject([
    {
      name: 'odd',
      status: 'failing',
      reason: expect.stringMatching(/^1 firing failed. Reflection may use 300/),
    },
  ]);
  expect(await again.must('governor_resume_trigger', { name: 'odd', retry: true })).toMatchObject({
    status: 'active',
  });
  await eventually(latest).toMatchObject({ status: 'COMPLETED', causes: [{ match: '{"X":"b"}' }] });
});

test('missed heartbeats make one run, which buys only in the session that the operator named', async () => {
  const { gemini, governor, clock, session, allow, ended } = await openReflection();
  const { id: session_id, budget } = await session();
  gemini.agent = ({ turn }) => (turn === 0 ? { calls: [buy('summary', 'Text.')] } : { text: 'Bought.' });
  await allow({ heartbeat_minutes: 360, session_id });
  await governor.wake();
  clock.skip(86_400_000);
  await governor.wake();
  await governor.wake();

  expect(await ended(1)).toMatchObject({ status: 'COMPLETED', causes: [{ trigger: null }] });
  expect((await budget()).settled).toBe('2000');
});

test('matches during a run share the next one, and disabling the loop stops both', async () => {
  const { gemini, governor, state, must, ended } = await openReflection();
  gemini.agent = () => ({ text: 'Thinking', pause: FOR_EVER });
  await state('lead(a).');
  await eventually(() => gemini.requests.length).toBe(1);
  await state('lead(b). lead(c).');
  await governor.triggersChecked();
  await must('governor_disable');

  expect(await ended(2)).toMatchObject({ status: 'STOPPED', tokens: 0, causes: [{}, {}] });
  expect(gemini.requests).toHaveLength(1);
});

test('disabling the loop in another process stops the run under way', async () => {
  const { gemini, governor, state, ended } = await openReflection();
  gemini.agent = () => ({ text: 'Thinking', pause: FOR_EVER });
  await state('lead(a).');
  await eventually(() => gemini.requests.length).toBe(1);

  const other = await openTestGovernor({ dataDir: governor.dataDir });
  await other.must('governor_disable', { agent_id: 'buyer' });
  expect(await ended(1)).toMatchObject({ status: 'STOPPED' });
});

test('only the operator allows Reflection, and allowing more takes the passphrase', async () => {
  const { governor, ask, allow } = await openReflection();
  expect((await ask('set_reflection', { daily_token_limit: 1e6 })).code).toBe('FORBIDDEN');
  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  for (const more of [{ daily_token_limit: 1e6 }, { heartbeat_minutes: 60 }])
    expect((await allow(more)).code).toBe('PASSPHRASE_REQUIRED');
  const steering = { rule: 'steer(X) :- lead(X).', trigger: { reflect: 'Spend.' } };
  expect((await governor.ask('logic_constrain', steering)).code).toBe('PASSPHRASE_REQUIRED');
  expect((await allow({ daily_token_limit: 5 })).ok).toBe(true);
  expect((await allow({ daily_token_limit: 1e6 }, { passphrase: PASSPHRASE })).ok).toBe(true);
});
