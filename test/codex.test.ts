import { appendFileSync, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../src/main/shells/server/serve.ts';
import { CLIENTS } from '../src/renderer/control-room/agents/mcp-clients.ts';
import { MAIN } from './support/cli.ts';
import { buy, governorCall, NEVER, shell } from './support/codex-model.ts';
import { setUpCodex } from './support/codex.ts';
import { offer, unruly } from './support/gateway.ts';
import { openTestGovernor } from './support/governor.ts';
import { scratchDirectory } from './support/scratch.ts';
import { openTerminal } from './support/tmux.ts';

vi.setConfig({ testTimeout: 120_000 });

const TOKEN = /gov_[\w-]{43}/;
const CODEX = ['governor', 'codex'];
/** Retitles the window and clears the screen, then reverses the text. */
const HOSTILE = '\x1b]2;taken\x07\x1b[2J\x9b2J\u202e';

/** Codex beside a running Governor, whose sessions have room for two summaries. */
async function setUp(options = {}) {
  const governor = await openTestGovernor();
  await governor.must('set_policy', { network: 'sandbox', session_cap: '5000' });
  const server = await serve(governor, { port: 0 });
  onTestFinished(() => server.close());
  const codex = await setUpCodex({ dataDir: governor.dataDir, port: server.port }, options);
  const sessions = async () => (await governor.must('list_sessions')).sessions;
  async function transcript(session_id: string) {
    const { entries } = await governor.must('get_transcript', { session_id });
    return entries.map(({ kind, text, tool, code }: any) =>
      tool ? `${tool} ${code}` : `${kind} ${text ?? ''}`.trim(),
    );
  }
  return { governor, server, codex, model: codex.model, sessions, transcript };
}

const AT_THE_CAP = {
  purchases: 2,
  refusals: 1,
  authorizations: 2,
  budget: { settled: '4000', available: '1000' },
};

describe('the plugin', () => {
  test('is installed by Codex, buys, is refused at the cap, and gives way to the terminal', async () => {
    const { codex, model, sessions } = await setUp({ plugins: true });
    const { stdout } = await codex.run([...CODEX, '--plugin']);
    const commands = stdout.split('\n').filter((line) => line.startsWith('  codex '));
    expect(await codex.run(['sh', '-ec', commands.join('\n')])).toMatchObject({ code: 0 });

    const finish = governorCall('finish_session', { answer: 'Two of three.' });
    model.script(
      governorCall('start_session', { task: 'Summarise' }),
      buy('A.'),
      buy('B.'),
      buy('C.'),
      finish,
    );
    model.script(shell('env'), { say: 'Done.' });
    const ran = await codex.run([
      'codex',
      'exec',
      '--skip-git-repo-check',
      '-s',
      'danger-full-access',
      'Use $governor:governor',
    ]);
    expect(ran, ran.stderr).toMatchObject({ code: 0, stdout: 'Done.\n' });
    expect(JSON.stringify(model.requests[0].input)).toContain('Never get round a refusal');
    expect(model.outputs()[3]).toContain('SESSION_CAP_EXCEEDED');
    expect(model.outputs()[5]).toContain('CODEX_HOME=');
    expect(JSON.stringify(model.requests)).not.toMatch(TOKEN);
    expect(await sessions()).toMatchObject([
      {
        ...AT_THE_CAP,
        agent_id: 'codex-plugin',
        task: 'Summarise',
        status: 'COMPLETED',
        answer: 'Two of three.',
      },
    ]);

    model.script({ say: 'Nothing to buy.' });
    expect(await codex.run([...CODEX, '--exec', 'Rest'])).toMatchObject({ code: 0 });
    expect(Object.keys(model.offered()).filter((name) => name.startsWith('mcp__'))).toEqual([
      'mcp__governor_session',
    ]);
  });

  test('lists its tools without Governor, says how to start it, and then follows it from port to port', async () => {
    const governor = await openTestGovernor();
    const args = [MAIN, 'codex', '--plugin-server', '--data-dir', governor.dataDir];
    const home = scratchDirectory();
    const client = new Client({ name: 'test', version: '1' });
    await client.connect(
      new StdioClientTransport({
        command: process.execPath,
        args,
        cwd: home,
        env: { HOME: home },
        stderr: 'ignore',
      }),
    );
    onTestFinished(() => client.close());
    const budget = async () => (await client.callTool({ name: 'get_budget' })).structuredContent;
    expect((await client.listTools()).tools.map(({ name }) => name)).toContain('purchase_service');
    for (let starts = 0; starts < 2; starts++) {
      expect(await budget()).toMatchObject({
        code: 'APP_UNREACHABLE',
        message: expect.stringContaining('`governor serve`'),
      });
      const server = await serve(governor, { port: 0 });
      await expect
        .poll(budget)
        .toMatchObject({ ok: true })
        .finally(() => server.close());
    }
  });

  test("has the package's version", () => {
    const versionIn = (path: string) => JSON.parse(readFileSync(path, 'utf8')).version;
    expect(versionIn('plugins/governor/.codex-plugin/plugin.json')).toBe(versionIn('package.json'));
  });
});

test("Codex takes the configuration that the app's window gives", async () => {
  const { governor, server, codex, model, sessions } = await setUp();
  const { token } = await governor.addAgent();
  const cli = { command: 'governor', args: [] };
  appendFileSync(codex.configPath, `\n${CLIENTS.Codex.configuration({ url: server.url, token, cli })}\n`);
  model.script(governorCall('get_budget'), { say: 'Done.' });
  await codex.run(['codex', 'exec', '--skip-git-repo-check', 'What is my Governor budget?']);
  expect(model.outputs()[0]).toContain('session_cap');
  expect(await sessions()).toMatchObject([{ agent_id: 'buyer' }]);
});

describe('--exec', () => {
  test("reaches its tools directly, though the user's NO_PROXY leaves loopback out", async () => {
    const { codex, model, sessions } = await setUp();
    model.script(buy('A.'), { say: 'Done.' });
    const ran = await codex.run([...CODEX, '--exec', 'Summarise'], { env: { NO_PROXY: 'intranet.test' } });
    expect(ran.code, ran.stderr).toBe(0);
    expect(await sessions()).toMatchObject([{ purchases: 1 }]);
  });

  test("buys, is refused at the cap, and leaves the user's configuration and the token alone", async () => {
    const { codex, model, sessions, transcript } = await setUp();
    appendFileSync(codex.configPath, '\n[mcp_servers.governor]\ncommand = "false"\nrequired = true\n');
    const before = codex.configHash();
    model.script(buy('A.'), buy('B.'), buy('C.'), shell('env'), { say: `Two of three.\u2028\n${HOSTILE}` });

    const ran = await codex.run([
      ...CODEX,
      '--exec',
      'Summarise',
      '--session',
      'one',
      '-s',
      'workspace-write',
    ]);
    expect(ran, ran.stderr).toMatchObject({ code: 0 });
    expect(ran.stdout).toBe('Two of three.\u2028\n\\u001b]2;taken\\u0007\\u001b[2J\\u009b2J\\u202e\n');
    expect(ran.stderr).toContain('purchase_service summary: SESSION_CAP_EXCEEDED');
    expect(await sessions()).toMatchObject([
      {
        ...AT_THE_CAP,
        agent_id: 'codex-terminal',
        task: 'Summarise',
        status: 'COMPLETED',
        answer: expect.stringContaining('Two of'),
      },
    ]);
    expect(await transcript('one')).toEqual([
      'started',
      'user Summarise',
      'purchase_service SETTLED',
      'purchase_service SETTLED',
      'purchase_service SESSION_CAP_EXCEEDED',
      expect.stringMatching(/^shell /),
      expect.stringContaining('model Two of three.'),
    ]);

    const offered = model.offered().mcp__governor_session;
    expect(offered).toContain('logic_query');
    for (const name of ['start_session', 'finish_session', 'scheduler_create', 'sync_transcript'])
      expect(offered).not.toContain(name);
    expect(JSON.stringify(model.requests[0].tools)).not.toMatch(/"(trigger|idempotency_key)":/);
    expect(codex.configHash()).toBe(before);
    const holders = codex.filesWith(TOKEN);
    expect(holders).toEqual([expect.stringMatching(/tokens\/\w+\/codex-terminal$/)]);
    expect(statSync(holders[0]!).mode & 0o777).toBe(0o600);
  });

  test('keeps a given token from Codex, and resumes after Ctrl+C without paying again', async () => {
    const { governor, server, codex, model, sessions } = await setUp();
    const agent = await governor.addAgent('mine');
    const env = { GOVERNOR_URL: server.url, GOVERNOR_TOKEN: agent.token };
    model.script(shell('env'), buy('A.'), { say: 'So far', rest: NEVER });
    const first = codex.start([...CODEX, '--exec', '-', '--session', 'one', '-s', 'danger-full-access'], {
      env,
      stdin: 'Summarise',
    });
    await expect.poll(() => model.requests.length, { timeout: 60_000 }).toBe(3);
    first.child.kill('SIGINT');
    expect(await first.ended).toMatchObject({
      code: 130,
      stdout: '',
      stderr: expect.stringContaining('--resume one'),
    });
    expect(model.outputs()[0]).toContain('CODEX_HOME=');

    // The agent's newest session is now another, which must not be the one that pays.
    await agent.session({ session_id: 'other' });
    model.script(buy('A.'), { say: 'Done.' });
    const second = await codex.run([...CODEX, '--resume', 'one', '--exec', 'Go on', '--json'], { env });
    expect(JSON.parse(second.stdout)).toMatchObject({
      agent_id: 'mine',
      status: 'COMPLETED',
      answer: 'Done.',
      authorizations: 1,
    });
    expect(model.outputs()).toEqual([
      expect.any(String),
      expect.stringContaining('SETTLED'),
      expect.stringContaining('ALREADY_SETTLED'),
    ]);
    expect((await sessions())[0]).toMatchObject({ session_id: 'other', authorizations: 0 });
    expect(JSON.stringify(model.requests)).not.toMatch(TOKEN);
    expect(codex.filesWith(TOKEN)).toEqual([]);
  });

  test("calls another server's tool by its longest name, and cancels one on Ctrl+C", async () => {
    const { governor, server, codex, model } = await setUp();
    const agent = await governor.addAgent();
    await offer(governor, unruly());
    model.script(governorCall(/^odd__long/), governorCall('odd__hang'));
    const env = { GOVERNOR_URL: server.url, GOVERNOR_TOKEN: agent.token };
    const { child, ended } = codex.start([...CODEX, '--exec', 'Try them'], { env });
    const self = async () => (await agent.ask('odd__self')).data.output.structuredContent;
    await expect.poll(self, { timeout: 60_000 }).toMatchObject({ hung: 1 });
    child.kill('SIGINT');
    expect((await ended).stderr).toMatch(/odd__long\w+: OK/);
    await expect.poll(self).toMatchObject({ cancelled: 1 });
  });

  test("ends on the operator's stop or the model's failure, and does not outlive a revocation", async () => {
    const { governor, codex, model, sessions } = await setUp();
    model.script({ say: 'So far', rest: NEVER }, { status: 400, message: 'No such model.' });
    const stopped = codex.run([...CODEX, '--exec', 'Wait', '--session', 'one']);
    await expect.poll(() => model.requests.length, { timeout: 60_000 }).toBe(1);
    await governor.must('stop_session', { session_id: 'one' });
    expect(await stopped).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Session one is STOPPED'),
    });

    const failed = await codex.run([...CODEX, '--exec', 'Fail']);
    expect(failed).toMatchObject({ code: 1, stderr: expect.stringMatching(/CODEX_FAILED.*No such model/) });
    expect((await sessions())[0]).toMatchObject({ task: 'Fail', status: 'OPEN' });

    await governor.must('revoke_agent', { name: 'codex-terminal' });
    const revoked = await codex.run([...CODEX, '--exec', 'Again']);
    expect(revoked).toMatchObject({ code: 2, stderr: expect.stringMatching(/revoked.*--agent NAME/) });
  });

  test("takes a purchase from a model's script, and leaves the session open while it waits for approval", async () => {
    const { governor, codex, model } = await setUp();
    await governor.must('set_policy', { network: 'sandbox', approval_above: '1000' });
    writeFileSync(join(codex.workspace, 'task.txt'), '\uFEFFSummarise\r\n');
    const code =
      "text(await tools.mcp__governor_session__purchase_service({ service_id: 'summary', text: 'A.' }))";
    model.script({ code }, { say: 'It needs approval.' }, { code }, { say: 'Done.' });
    const flags = ['--task-file', 'task.txt', '--session-cap', '0.003 USDC', '-m', 'gpt-6.3-astra', '--json'];
    const waiting = JSON.parse((await codex.run([...CODEX, '--exec', ...flags])).stdout);
    expect(waiting).toMatchObject({
      code: 'APPROVAL_PENDING',
      data: { task: 'Summarise', status: 'OPEN', budget: { session_cap: '3000', held: '2000' } },
    });

    const [{ attempt_id }] = (await governor.must('get_session', { session_id: waiting.data.session_id }))
      .attempts;
    await governor.must('decide_approval', { attempt_id, decision: 'approve' });
    const resumed = await codex.run([...CODEX, '--resume', '--exec', 'Go on', '--json']);
    expect(resumed.stderr).toContain('purchase_service summary: ALREADY_SETTLED');
    expect(JSON.parse(resumed.stdout)).toMatchObject({
      status: 'COMPLETED',
      purchases: 1,
      authorizations: 1,
    });
  });

  test('says what to do when Governor, Codex or its sign-in is missing', async () => {
    const { codex, sessions } = await setUp();
    const problemWith = async (env: object) => {
      const { code, stderr } = await codex.run(
        ['/bin/sh', join(codex.bin, 'governor'), 'codex', '--exec', 'Buy'],
        { env },
      );
      return `${code} ${stderr}`;
    };
    expect(await problemWith({ GOVERNOR_DATA_DIR: scratchDirectory() })).toMatch(
      /^2 .*not running.*`governor serve`/,
    );
    writeFileSync(
      codex.configPath,
      readFileSync(codex.configPath, 'utf8').replace(/env_key.*/, 'requires_openai_auth = true'),
    );
    expect(await problemWith({})).toMatch(/^2 .*not signed in.*`codex login`/);
    const withoutCodex = await codex.run(['env', `PATH=${codex.bin}`, ...CODEX, '--exec', 'Buy']);
    expect(withoutCodex).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('npm install -g @openai/codex'),
    });
    expect(await sessions()).toEqual([]);
  });
});

test("a transcript is its agent's to add to, and polling it journals nothing", async () => {
  const governor = await openTestGovernor();
  const [mine, other] = [await governor.addAgent('mine'), await governor.addAgent('other')];
  const session = await mine.session();
  const line = { kind: 'user', text: 'Hello' };
  expect(await other.ask('sync_transcript', { session_id: session.id, line })).toMatchObject({
    code: 'UNKNOWN_SESSION',
  });
  const long = { ...line, text: 'x'.repeat(20_002) };
  expect(await session.ask('sync_transcript', { line: long })).toMatchObject({ code: 'INVALID_ARGUMENTS' });
  expect(await session.ask('sync_transcript')).toMatchObject({ ok: true, data: { status: 'OPEN' } });
  await session.ask('sync_transcript', { line });
  const { events } = await governor.must('list_events', { session_id: session.id });
  expect(events.map(({ kind }: any) => kind)).toEqual(['TRANSCRIPT_LINE', 'SESSION_CREATED']);
});

describe('the terminal', () => {
  test('streams, buys, is stopped, resumes without paying again, and is refused at the cap', async () => {
    const { codex, model, sessions, transcript } = await setUp();
    const before = codex.configHash();
    let terminal = await openTerminal(codex, [...CODEX, '--session', 'talk'], 140);
    await terminal.shows('GOVERNOR', 'The first prompt opens');
    await terminal.say('/help');
    await terminal.shows('Ends the session with the last answer', 'Recall earlier prompts');
    await terminal.keep('fresh-140');

    model.script(buy(`First. ${HOSTILE}`), { say: `**One** is bought. ${HOSTILE}`, rest: NEVER });
    await terminal.say('Summarise three texts');
    await terminal.shows('SETTLED', 'One is bought. \\u001b]2;taken', '0.003 USDC left', 'Working');
    model.script({ say: 'Noted.', rest: NEVER });
    await terminal.say('Be brief');
    await terminal.shows('› Be brief', 'Noted.');
    await terminal.press('Escape');
    await terminal.shows('Codex was stopped.', 'Ready');
    await terminal.press('Tab', 'Enter');
    await terminal.shows('Input', '"service_id": "summary"');
    await terminal.keep('open-call-140');
    expect(await terminal.tmux('display-message', '-p', '#{pane_title}')).not.toContain('taken');
    await terminal.press('C-q');
    await terminal.shows('governor codex --resume talk', 'exit 0');

    terminal = await openTerminal(codex, [...CODEX, '--resume']);
    await terminal.shows('› Summarise three texts', 'SETTLED', '0.003 USDC left');
    const rest = Promise.withResolvers<string>();
    model.script(buy(`First. ${HOSTILE}`), buy('Second.'), buy('Third.'), {
      say: '# Result\n\n',
      rest: rest.promise,
    });
    await terminal.press('Up', 'Up');
    await terminal.say(' again');
    await terminal.shows('ALREADY_SETTLED', 'SESSION_CAP_EXCEEDED', '● Result', '0.001 USDC left', 'Working');
    rest.resolve(
      'Two of `three` are done:\n\n| Text | Cost |\n|---|---|\n| First | 0.002 |\n| Second | 0.002 |\n\n- The third is over the cap.',
    );
    await terminal.shows('• The third is over the cap.', 'Second │ 0.002', 'Ready');
    await terminal.keep('cap-80');
    await terminal.tmux('resize-window', '-x', '140');
    await terminal.shows('BUDGET', 'Runway');
    await terminal.keep('cap-140');
    await terminal.say('/finish');
    await terminal.shows('Session talk is COMPLETED', 'exit 0');

    expect(await sessions()).toMatchObject([
      { ...AT_THE_CAP, answer: expect.stringContaining('Two of `three`') },
    ]);
    expect((await transcript('talk')).slice(3, 10)).toEqual([
      expect.stringContaining('model **One** is bought.'),
      'user Be brief',
      'model Noted.',
      'notice Codex was stopped.',
      'started',
      'user Summarise three texts again',
      'purchase_service ALREADY_SETTLED',
    ]);
    expect(codex.configHash()).toBe(before);
  });

  test('takes its terms from /settings until the first prompt, and says when the app cannot open', async () => {
    const { codex, model, sessions } = await setUp();
    const terminal = await openTerminal(codex, CODEX);
    async function change(rowsDown: number, asked: string, ...keys: string[]) {
      await terminal.shows('❯ Model');
      for (let row = 0; row < rowsDown; row++) await terminal.press('Down');
      await terminal.press('Enter');
      await terminal.shows(asked);
      for (const key of [...keys, 'Enter']) await terminal.press(key);
    }
    await terminal.shows('Ready');
    await terminal.press('C-o');
    await terminal.shows('There is no display here');
    await terminal.say('/settings');
    await change(1, 'How hard', 'high');
    await change(4, 'Type an amount', '0,0x');
    await terminal.shows('"0,0x"');
    await change(4, 'Type an amount', '0.003');
    await change(6, 'When Codex asks', 'Down', 'Down', 'Down');
    await terminal.shows('Session cap    0.003 USDC', 'Tool approval  prompt');
    await terminal.keep('settings-80');
    await terminal.press('Escape');
    await terminal.shows('Ready');

    model.script(buy('First.'), { say: 'Bought.' });
    await terminal.say('Buy one');
    await terminal.shows('Allow this');
    await terminal.press('Down', 'Enter');
    await terminal.shows('Bought.', '0.001 USDC left', 'Ready');
    await terminal.press('C-s');
    await terminal.shows('0.003 USDC (fixed)');
    await change(4, 'Session cap was fixed');
    expect(model.requests[0].reasoning).toMatchObject({ effort: 'high' });
    expect(await sessions()).toMatchObject([{ budget: { session_cap: '3000', settled: '2000' } }]);
  });

  test("with --native is Codex's own screen, on one budget, and is resumed", async () => {
    const { codex, model, sessions, transcript } = await setUp();
    appendFileSync(
      codex.configPath,
      `[projects.${JSON.stringify(codex.workspace)}]\ntrust_level = "trusted"\n`,
    );
    writeFileSync(join(codex.codexHome, 'deep.config.toml'), 'model_reasoning_effort = "high"\n');
    model.script(buy('First.'), { say: 'One is bought.' });
    let terminal = await openTerminal(
      codex,
      [...CODEX, '--native', '--session', 'own', '-p', 'deep', 'Buy one'],
      120,
    );
    await terminal.shows('OpenAI Codex', 'One is bought.');
    expect(model.requests[0].reasoning).toMatchObject({ effort: 'high' });
    await terminal.keep('native-120');
    await terminal.press('C-d');
    await terminal.shows('Session own is OPEN: 0.002 USDC spent', 'exit 0');

    model.script(buy('First.'), buy('Second.'), buy('Third.'), { say: 'The cap is reached.' });
    terminal = await openTerminal(codex, [...CODEX, '--native', '--resume', 'own', 'Buy more'], 120);
    await terminal.shows('The cap is reached.');
    await terminal.press('C-d');
    await terminal.shows('0.004 USDC spent', 'exit 0');

    expect(await sessions()).toMatchObject([AT_THE_CAP]);
    expect((await transcript('own')).filter((line: string) => /^(user|purchase)/.test(line))).toEqual([
      'user Buy one',
      'purchase_service SETTLED',
      'user Buy more',
      'purchase_service ALREADY_SETTLED',
      'purchase_service SETTLED',
      'purchase_service SESSION_CAP_EXCEEDED',
    ]);
    expect(codex.filesWith(TOKEN)).toHaveLength(1);
  });

  test("puts Codex's approval prompts to the user", async () => {
    const { codex, model, sessions } = await setUp();
    const flags = ['-s', 'read-only', '-a', 'on-request', '--tool-approval', 'prompt'];
    const touch = (name: string) =>
      shell(`touch ${name}`, { sandbox_permissions: 'require_escalated', justification: 'To mark it' });
    const patch = shell(
      "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: patched\n+a new line\n*** Delete File: old\n*** End Patch\nEOF",
    );
    writeFileSync(join(codex.workspace, 'old'), 'Gone.');
    model.script(touch('denied'), touch('allowed'), patch, buy('Denied.'), buy('Allowed.'), touch('stopped'));
    const terminal = await openTerminal(codex, [...CODEX, ...flags, 'Do it']);

    await terminal.shows('Run this command?', 'touch denied', 'Codex says: To mark it');
    await terminal.keep('approval-80');
    await terminal.press('Enter');
    await terminal.shows('Run this command?', 'touch allowed');
    await terminal.press('Down', 'Enter');
    await terminal.shows('Change these files?', 'a new line', 'DELETE ');
    await terminal.press('Down', 'Enter');
    await terminal.shows('Allow this', '"Denied."');
    await terminal.keep('tool-approval-80');
    await terminal.press('Escape');
    await terminal.shows('Allow this', '"Allowed."');
    await terminal.press('Down', 'Enter');
    await terminal.shows('SETTLED', 'Run this command?', 'touch stopped');
    await terminal.press('C-c');
    expect(await terminal.shows('Codex was stopped.', 'Ready')).not.toContain('Run this command?');
    await terminal.keep('approvals-80');
    await terminal.say('/finish');
    await terminal.shows('is STOPPED', 'exit 0');

    const made = ['denied', 'allowed', 'patched', 'stopped'].filter((name) =>
      existsSync(join(codex.workspace, name)),
    );
    expect(made).toEqual(['allowed', 'patched']);
    expect(await sessions()).toMatchObject([{ purchases: 1, refusals: 0 }]);
  });
});
