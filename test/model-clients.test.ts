// The real clients, each on a budget of 2 USDC until it is refused.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import OpenAI from 'openai';
import { expect, onTestFinished, test, vi } from 'vitest';
import { makeGeminiHome } from '../src/cli/exec/gemini-home.ts';
import { runCli, startServe } from './support/cli.ts';
import { setUpCodex } from './support/codex.ts';
import { openTestGovernor, ROOMY } from './support/governor.ts';
import { PROVIDER_KEY, startModelProvider } from './support/model-provider.ts';
import { callModel, CHAT, hello, soon, startModelScene, TURN } from './support/models.ts';
import { scratchDirectory } from './support/scratch.ts';

const OUR_MESSAGE = /Governor \(BUDGET_EXCEEDED\).* is left of the .*budget of 2\.000/;

async function textOf(stream: any, piece: (event: any) => string | null | undefined) {
  let text = '';
  for await (const event of await stream) text += piece(event) ?? '';
  return text;
}

const SDKS: Record<string, (base: string, apiKey: string) => (() => Promise<string>)[]> = {
  openai(base, apiKey) {
    const { chat, responses, embeddings } = new OpenAI({ baseURL: `${base}/v1`, apiKey });
    const [model, input] = ['gpt-5.5', 'Say hello.'];
    return [
      async () => (await chat.completions.create({ model, messages: hello })).choices[0]!.message.content!,
      // This would throw on the chunk with the usage, which it did not ask for.
      () =>
        textOf(
          chat.completions.create({ model, messages: hello, stream: true }),
          ({ choices }) => choices[0].delta.content,
        ),
      () => textOf(responses.create({ model, input, stream: true }), ({ delta }) => delta),
      async () => {
        expect(
          (await embeddings.create({ model: 'text-embedding-3-small', input })).data[0]!.embedding,
        ).toEqual([1]);
        return (await responses.create({ model, input })).output_text;
      },
    ];
  },
  anthropic(baseURL, apiKey) {
    const { messages } = new Anthropic({ baseURL, apiKey });
    const request = { model: 'claude-opus-5', messages: hello, max_tokens: 8000 };
    return [
      async () => ((await messages.create(request)).content[0] as any).text,
      () => messages.stream(request).finalText(),
    ];
  },
  gemini(baseUrl, apiKey) {
    const { models } = new GoogleGenAI({ apiKey, httpOptions: { baseUrl } });
    const request = { model: 'gemini-2.5-pro', contents: 'Say hello.' };
    return [
      async () => (await models.generateContent(request)).text!,
      () => textOf(models.generateContentStream(request), ({ text }) => text),
    ];
  },
};

test.each(Object.keys(SDKS))(
  "the %s SDK works, and 50 calls at once stop at the budget with Governor's message",
  async (api) => {
    const { provider, url, agent, spent } = await startModelScene();
    const calls = SDKS[api]!(`${url}/models/${api}`, agent.token);
    provider.plan = ({ input }) => ({ output: 7000, cached: input ? 0 : 3 });
    for (const call of calls) expect(await call()).toBe('Hello there.');

    const results = await Promise.allSettled(
      Array.from({ length: 50 }, (_, n) => calls[n % calls.length]!()),
    );
    const refusals = results.flatMap((result) => (result.status === 'rejected' ? result.reason : []));
    expect(refusals.length).toBeGreaterThan(10);
    for (const { status, message } of refusals)
      expect([status, message]).toEqual([402, expect.stringMatching(OUR_MESSAGE)]);
    await soon(spent).toEqual({ settled: provider.bill, held: 0 });
    expect(provider.bill).toBeLessThanOrEqual(2_000_000);
    expect(provider.bill).toBeGreaterThan(1_940_000);
  },
);

test('the real Codex works under governor exec and governor codex, and stops at the budget', async () => {
  const { provider, governor, port, must } = await startModelScene();
  const price = { input: '8000000', output: '40000000', cache_read: '800000' };
  await must('set_model_price', { provider_id: 'openai', model: 'gpt-6.3-astra', ...price });
  const codex = await setUpCodex({ dataDir: governor.dataDir, port });
  const budget = ['--budget', '2 USDC'];

  provider.plan = () => ({ output: 1000 });
  const task = ['exec', '--skip-git-repo-check', '-m', 'gpt-6.3-astra', 'Say hello.'];
  const worked = await codex.run(['governor', 'exec', ...budget, '--', 'codex', ...task]);
  expect(worked, worked.stderr).toMatchObject({ code: 0, stdout: 'Hello there.\n' });
  expect(worked.stderr).toContain(`spent ${provider.bill / 1e6} of 2.000 USDC on local`);

  const before = provider.bill;
  provider.plan = ({ max_output_tokens }) => ({
    output: Math.min(20_000, max_output_tokens),
    tool: { name: 'exec_command', input: { cmd: 'env', login: false } },
  });
  const stopped = await codex.run([
    'governor',
    'codex',
    ...budget,
    '-m',
    'gpt-5.5',
    '-s',
    'danger-full-access',
    '--exec',
    'Go on.',
  ]);
  expect(stopped).toMatchObject({ code: 1, stderr: expect.stringMatching(OUR_MESSAGE) });
  const { agents } = await must('list_agents');
  expect(agents[0]).toMatchObject({
    revoked_at: expect.any(String),
    spending: [{ settled: String(provider.bill - before), held: '0' }],
  });
  expect(provider.bill - before).toBeLessThanOrEqual(2_000_000);
  // Its commands never had the token, and its own provider was never asked.
  const sent = JSON.stringify(provider.requests.at(-1)!.body.input);
  expect([sent.includes('CODEX_HOME='), /gov_[\w-]{43}/.test(sent), codex.model.requests]).toEqual([
    true,
    false,
    [],
  ]);
  expect(codex.filesWith(/gov_[\w-]{43}/)).toEqual([]);
});

test("governor exec gives a command a child's token in place of providers' keys, and passes on its exit code", async () => {
  const { provider, governor, url, agent, call, spent } = await startModelScene();
  const script = `
    const { env } = process;
    await fetch(env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', headers: { authorization: 'Bearer ' + env.OPENAI_API_KEY }, body: process.argv[1] });
    console.log(JSON.stringify(env));
    process.exitCode = 7;`;
  const env = {
    GOVERNOR_URL: url,
    GOVERNOR_TOKEN: agent.token,
    OPENAI_API_KEY: 'own',
    OPENROUTER_API_KEY: 'own',
    CLAUDE_CODE_USE_BEDROCK: '1',
    KEPT: 'yes',
  };
  const command = [process.execPath, '--input-type=module', '-e', script, JSON.stringify(TURN)];
  const { code, stdout, stderr } = await runCli(
    governor.dataDir,
    ['exec', '--budget', '0.5 USDC', '--', ...command],
    { env },
  );

  const given = JSON.parse(stdout);
  const token = given.GOVERNOR_TOKEN;
  expect(given).toMatchObject({
    KEPT: 'yes',
    ANTHROPIC_BASE_URL: `${url}/models/anthropic`,
    ANTHROPIC_API_KEY: token,
    GOOGLE_GEMINI_BASE_URL: `${url}/models/gemini`,
    GEMINI_API_KEY: token,
  });
  expect([
    code,
    stdout.includes(agent.token),
    stdout.includes('"own"'),
    given.CLAUDE_CODE_USE_BEDROCK,
  ]).toEqual([7, false, false, undefined]);
  expect(stderr).toContain(
    `spent ${provider.bill / 1e6} of 0.500 USDC on local: ${provider.bill / 1e6} on 1 model call`,
  );
  expect(await spent()).toEqual({ settled: provider.bill, held: 0 });
  expect((await call(CHAT, TURN, { token })).status).toBe(401);
});

test("Gemini CLI's home for one run has the user's settings and files, and another kind of sign-in", () => {
  const [own, home] = [join(scratchDirectory(), '.gemini'), scratchDirectory()];
  mkdirSync(own);
  const settings =
    '{ // Mine\n "proxy": "http://localhost", "security": { "auth": { "selectedType": "oauth-personal" } } }';
  writeFileSync(join(own, 'settings.json'), settings);
  writeFileSync(join(own, 'GEMINI.md'), 'Notes');
  vi.stubEnv('GEMINI_CLI_HOME', join(own, '..'));
  onTestFinished(() => void vi.unstubAllEnvs());
  makeGeminiHome(home);

  const read = (name: string) => readFileSync(join(home, '.gemini', name), 'utf8');
  expect(JSON.parse(read('settings.json'))).toEqual({
    proxy: 'http://localhost',
    security: { auth: { selectedType: 'gemini-api-key' } },
  });
  expect([read('GEMINI.md'), readFileSync(join(own, 'settings.json'), 'utf8')]).toEqual(['Notes', settings]);
});

test('holds that kill -9 leaves become unconfirmed spend once, and those of a living process are left alone', async () => {
  const provider = await startModelProvider();
  onTestFinished(provider.close);
  const dataDir = join(scratchDirectory(), 'data');
  const operator = await openTestGovernor({ dataDir });
  await operator.must('set_policy', { network: 'local', ...ROOMY });
  await operator.must('add_provider', {
    provider_id: 'openai',
    network: 'local',
    base_url: provider.url,
    api_key: PROVIDER_KEY,
  });
  const { token } = await operator.addAgent('night', {
    budget: '2000000',
    networks: ['local'],
    providers: ['openai'],
  });
  const spending = async () => (await operator.must('get_agent', { name: 'night' })).spending[0];

  const app = await startServe(dataDir);
  provider.plan = () => ({ output: 1000, pause: new Promise(() => {}) });
  const calls = Array.from({ length: 50 }, () =>
    callModel(app.url, token, CHAT, { ...TURN, stream: true }).catch(() => 'cut'),
  );
  await soon(() => provider.underWay).toBe(49);
  await operator.must('reconcile');
  const { held } = await spending();
  expect(await spending()).toMatchObject({ settled: '0', model_calls: 0 });

  app.child.kill('SIGKILL');
  await app.exited;
  expect(new Set(await Promise.all(calls))).toEqual(new Set(['cut']));
  const other = await openTestGovernor({ dataDir, isDaemon: true });
  await Promise.all([operator.must('reconcile'), other.must('reconcile')]);
  expect(await spending()).toMatchObject({ settled: held, held: '0', model_calls: 49 });
  expect([provider.bill <= Number(held), Number(held) <= 2_000_000]).toEqual([true, true]);
  await operator.must('verify_audit');
});
