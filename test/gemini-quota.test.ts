// A free key's limits. Where a test waits them out, the stand-in's minute is a short one.
import { expect, test } from 'vitest';
import { listing, startRegistry } from './support/bazaar-registry.ts';
import { eventually, openWithGemini } from './support/gemini-governor.ts';
import { buy, FREE_QUOTA } from './support/gemini-stand-in.ts';

const noticesIn = ({ entries }) => entries.filter(({ kind }) => kind === 'notice').map(({ text }) => text);
const BUYING = ({ turn }) => ({ calls: [buy('summary', `Text ${turn}.`)] });

test('a run waits as long as it is told, past its own time limits, and says so', async () => {
  const { gemini, run, transcript } = await openWithGemini();
  gemini.quota = { ...FREE_QUOTA, perMinute: 1, minuteMs: 12_000 };
  gemini.script(BUYING, { text: 'Done.' });

  const reply = await run({ run_limits: { model_timeout_seconds: 5, run_timeout_seconds: 10 } });
  expect(reply).toMatchObject({ ok: true, budget: { settled: '2000' } });
  expect(gemini.requests).toHaveLength(3);
  expect(noticesIn(await transcript())).toEqual([
    expect.stringMatching(/^Gemini's rate limit of 1 requests? a minute was reached.* again in \d+ s\.$/),
  ]);
});

test('a wait can be stopped', async () => {
  const { gemini, governor, run, transcript } = await openWithGemini();
  gemini.quota = FREE_QUOTA;
  gemini.script(BUYING);
  const running = run();
  await eventually(async () => gemini.requests.length === 6 && noticesIn(await transcript()).join()).toMatch(
    /5 requests a minute/,
  );
  await governor.must('stop_session', { session_id: 'run' });
  expect((await running).code).toBe('STOPPED');
  expect(gemini.requests).toHaveLength(6);
});

test.each([
  [2, /daily quota of 2 requests a day is used up\. Wait until midnight Pacific/],
  [0, /no quota for this Gemini model/],
])('a quota of %i a day ends the run at once', async (perDay, message) => {
  const { gemini, run } = await openWithGemini();
  gemini.quota = { ...FREE_QUOTA, perDay };
  gemini.script(BUYING);
  expect(await run()).toMatchObject({ code: 'MODEL_OR_TOOL_ERROR', message: expect.stringMatching(message) });
  expect(gemini.requests).toHaveLength(perDay + 1);
});

test('a limit that never lifts ends the run', async () => {
  const { gemini, run } = await openWithGemini();
  gemini.script({ error: { status: 429, retryDelay: '0.1s' } });
  expect((await run()).message).toMatch(/rate limit was reached/);
  expect(gemini.requests).toHaveLength(11);
});

test('the connection test says when to come back', async () => {
  const { gemini, governor } = await openWithGemini();
  gemini.quota = { ...FREE_QUOTA, perMinute: 1 };
  await governor.must('test_gemini');
  expect((await governor.ask('test_gemini')).message).toMatch(/rate limit .* another request in \d\d s/);
});

test('the scout waits too, and says so', async () => {
  const registry = await startRegistry([listing('keywords')]);
  const { gemini, governor } = await openWithGemini({ env: registry.env });
  await governor.must('set_gemini_settings', { model_timeout_seconds: 4 });
  gemini.quota = { ...FREE_QUOTA, perMinute: 1, minuteMs: 6_000 };

  const searching = governor.must('search_services', { network: 'devnet', query: 'Something for texts' });
  await eventually(async () =>
    JSON.stringify(await governor.ask('get_service_search', { network: 'devnet' })),
  ).toMatch(/rate limit.*Asking again in/);
  expect(await searching).toMatchObject({ ranked: true, errors: [] });
});
