import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, spawnCli, startServe } from './support/cli.ts';
import { eventually, startGemini } from './support/gemini-governor.ts';
import { buy, FOR_EVER, GEMINI_KEY } from './support/gemini-stand-in.ts';
import { openTestGovernor } from './support/governor.ts';
import { scratchDirectory } from './support/scratch.ts';

async function setUp() {
  const folder = scratchDirectory();
  const [gemini, dataDir] = [await startGemini(), join(folder, 'data')];
  const cli = (args: string[], options = {}) => runCli(dataDir, args, { env: gemini.env, ...options });

  /** A run that has a hold, and is waiting for the model. */
  async function startStuckRun() {
    gemini.script({ calls: [buy('timeout', 'A')] }, { pause: FOR_EVER });
    const run = spawnCli(dataDir, ['run', 'Go.', '--session', 'stuck'], { env: gemini.env });
    await eventually(() => gemini.views.length).toBe(2);
    return run;
  }
  return { folder, gemini, dataDir, cli, startStuckRun };
}

test('run needs credentials, reads .env and a task list, and tells its progress on stderr', async () => {
  const { folder, gemini, cli } = await setUp();
  expect(await cli(['run', 'Go.', '--json'], { env: {} })).toMatchObject({
    code: 2,
    json: { code: 'MODEL_CREDENTIALS_MISSING' },
  });

  writeFileSync(
    join(folder, '.env'),
    `GEMINI_API_KEY=${GEMINI_KEY}\nGOOGLE_GEMINI_BASE_URL=${gemini.url}\nGOVERNOR_PAYMENT_MODE=local\n`,
  );
  writeFileSync(join(folder, 'tasks.csv'), 'id,type,text\nfirst,summary,One. Two.\n');
  gemini.script(
    ({ briefing }) => ({
      text: 'Buying\u001b[2J',
      calls: [buy('vendor-summary', briefing.task_list[0].text)],
    }),
    { text: 'Done.' },
  );
  const { code, json, stderr } = await cli(['run', 'Go.', '--task-list', 'tasks.csv', '--json'], { env: {} });

  expect({ code, json }).toMatchObject({
    code: 0,
    json: { status: 'COMPLETED', network: 'local', runway: { tasksCompleted: 1 } },
  });
  expect(stderr).toContain(
    '| Buying\\u001b[2J\n  purchase_service vendor-summary: SETTLED (0.008 USDC left)',
  );
});

test("a running app takes the command's own model and limits, and Ctrl+C stops the run there", async () => {
  const { folder, gemini, dataDir, cli, startStuckRun } = await setUp();
  await startServe(dataDir, [], { env: { GOOGLE_GEMINI_BASE_URL: gemini.url } });

  const { child, exited } = await startStuckRun();
  child.kill('SIGINT');
  expect(await exited).toBe(130);
  await eventually(async () => (await cli(['session', 'show', 'stuck', '--json'])).json.status).toBe(
    'STOPPED',
  );

  gemini.models.push('other-model');
  const env = { ...gemini.cloudEnv(folder), GEMINI_MODEL: 'other-model', GOVERNOR_MAX_TURNS: '1' };
  const resumed = await cli(['resume', 'stuck'], { env });
  expect(resumed).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/TURN_LIMIT[^]*0\.002 held[^]*125 in this run.*outside every cap/),
  });
  expect(gemini.requests.at(-1)!.path).toMatch(/projects.*other-model/);

  const set = await cli(['gemini', 'set-key', '--base-url', gemini.url, '--json'], {
    env: {},
    stdin: `${GEMINI_KEY}\n`,
  });
  expect(set.json).toMatchObject({ stored_key: 'memory', ready: true });
});

test('a run is not run twice from two processes, and one that is killed shows as interrupted and resumes', async () => {
  const { folder, gemini, dataDir, cli, startStuckRun } = await setUp();
  const { child, exited } = await startStuckRun();
  expect(await cli(['resume', 'stuck', '--json'])).toMatchObject({
    code: 2,
    json: { code: 'SESSION_RUNNING' },
  });

  child.kill('SIGKILL');
  await exited;
  const governor = await openTestGovernor({ dataDir });
  expect(await governor.must('get_session', { session_id: 'stuck' })).toMatchObject({
    status: 'INTERRUPTED',
    budget: { held: '2000' },
    model_usage: { requests: 1 },
  });

  // With both kinds of credentials in its shell, the SDK would print a remark on stdout.
  gemini.script({ calls: [buy('timeout', 'A')] }, { text: 'It is still held.' });
  const resumed = await cli(['resume', 'stuck', '--json'], {
    env: { ...gemini.env, ...gemini.cloudEnv(folder) },
  });
  expect(resumed).toMatchObject({
    code: 0,
    json: { simulated_authorizations_this_run: 0, steps: [{ code: 'PAYMENT_PENDING' }] },
  });
});

test.each([
  ['Ctrl+C', 130],
  ['a stop from another process', 1],
])('%s ends a run that is waiting for the model', async (_how, code) => {
  const { dataDir, startStuckRun } = await setUp();
  const { child, exited } = await startStuckRun();
  const governor = await openTestGovernor({ dataDir });
  if (code === 130) child.kill('SIGINT');
  else await governor.must('stop_session', { session_id: 'stuck' });

  expect(await exited).toBe(code);
  expect((await governor.must('get_transcript', { session_id: 'stuck' })).entries.at(-1)).toMatchObject({
    status: 'STOPPED',
  });
});

test('runway-demo is warned of its shortfall, and finishes ten of ten', async () => {
  const { json, code } = await runCli(join(scratchDirectory(), 'data'), ['runway-demo', '--json']);
  expect(code).toBe(0);
  expect(json).toMatchObject({
    answer: expect.stringContaining('0.014 USDC projected'),
    budget: { available: '4000' },
    runway: { tasksCompleted: 10, tasksRemaining: 0 },
    simulated_authorizations_this_run: 3,
  });
});
