import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readSettings } from '../src/main/platform/settings/settings.ts';
import { runCli } from './support/cli.ts';
import { startGemini } from './support/gemini-governor.ts';
import { GEMINI_KEY } from './support/gemini-stand-in.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { serveOnLoopback } from './support/official-facilitator.ts';
import { scratchDirectory } from './support/scratch.ts';

const keychain = {
  isReal: () => true,
  encrypt: (secret: string) => Buffer.from(secret).reverse(),
  decrypt: (stored: Buffer) => stored.reverse().toString(),
};

function filesHolding(directory: string, secret: string) {
  const files = readdirSync(directory, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  return files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(secret));
}

test.each([
  [{}, /no Gemini API key/],
  [{ GEMINI_BACKEND: 'vertex' }, /needs a project/],
  [{ GEMINI_BACKEND: 'enterprise', GOOGLE_CLOUD_PROJECT: 'p' }, /no Google Cloud credentials/],
])('with %o a run is refused before it has a session', async (env, cause) => {
  const governor = await openTestGovernor({ env });
  expect(await governor.ask('run_task', { task: 'Go.' })).toMatchObject({
    code: 'MODEL_CREDENTIALS_MISSING',
    message: expect.stringMatching(cause),
  });
  expect((await governor.must('list_sessions')).sessions).toEqual([]);
});

test.each([
  ['GEMINI_MODEL', '../files'],
  ['GEMINI_BACKEND', 'openai'],
  ['GOVERNOR_PAYMENT_MODE', 'mainnet'],
])('%s=%s is refused by name', (name, value) => {
  expect(() => readSettings({}, { [name]: value })).toThrow(`${name} must`);
});

test.each([
  ['GOOGLE_CLOUD_LOCATION', 'elsewhere.example/', 'vertex'],
  ['GEMINI_API_KEY', 'two words', 'developer'],
  ['GOOGLE_GEMINI_BASE_URL', 'http://proxy.example', 'developer'],
])('%s=%s stops the agent alone, and is not repeated', async (name, value, GEMINI_BACKEND) => {
  const governor = await openTestGovernor({ env: { [name]: value, GEMINI_BACKEND } });
  const { code, message } = await governor.ask('run_task', { task: 'Go.' });
  expect([code, message.startsWith(`${name} must`), message.includes(value)]).toEqual([
    'INVALID_SETTINGS',
    true,
    false,
  ]);
  await governor.must('run_demo');
});

test.each([
  ['memory', {}, null],
  ['keychain', { keychain }, 'keychain'],
])('with no passphrase the key is kept in %s, and shown nowhere', async (place, options, afterRestart) => {
  const gemini = await startGemini();
  const governor = await openTestGovernor({ isDaemon: true, ...options });
  const set = await governor.ask('set_gemini_key', { api_key: ` ${GEMINI_KEY}\n`, base_url: gemini.url });
  expect(set.data).toMatchObject({ stored_key: place, ready: true });
  expect(/until Governor quits/.test(set.message)).toBe(place === 'memory');
  expect(await governor.must('test_gemini')).toMatchObject({ usage: { requests: 1 } });
  await governor.must('run_task', { task: 'Go.' });
  await governor.close();

  expect(JSON.stringify([set, governor.logged])).not.toContain(GEMINI_KEY);
  expect(filesHolding(governor.dataDir, GEMINI_KEY)).toEqual([]);
  const restarted = await openTestGovernor({ dataDir: governor.dataDir, ...options });
  expect(await restarted.must('get_gemini_settings')).toMatchObject({
    stored_key: afterRestart,
    ready: afterRestart !== null,
  });
  expect(await restarted.must('clear_gemini_key')).toMatchObject({ stored_key: null, ready: false });
});

test('with a passphrase the key is in the vault: it is set by the operator alone, locks, and outlives a new passphrase', async () => {
  const gemini = await startGemini();
  const governor = await openTestGovernor({ isDaemon: true });
  const key = { api_key: GEMINI_KEY, base_url: gemini.url };
  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  expect((await governor.ask('set_gemini_key', key)).code).toBe('PASSPHRASE_REQUIRED');
  expect((await governor.ask('set_gemini_settings', { model: 'other' })).code).toBe('PASSPHRASE_REQUIRED');
  expect((await governor.must('set_gemini_key', key, { passphrase: PASSPHRASE })).stored_key).toBe('vault');

  const passphrase = 'another few words';
  await governor.must('change_passphrase', { passphrase: PASSPHRASE, new_passphrase: passphrase });
  await governor.must('lock');
  expect((await governor.ask('run_task', { task: 'Go.' })).code).toBe('VAULT_LOCKED');
  await governor.close();
  expect(filesHolding(governor.dataDir, GEMINI_KEY)).toEqual([]);

  const command = await openTestGovernor({ dataDir: governor.dataDir });
  expect((await command.ask('test_gemini')).code).toBe('PASSPHRASE_REQUIRED');
  await command.must('test_gemini', {}, { passphrase });
});

test('one command does not pretend to keep a key in its memory', async () => {
  const governor = await openTestGovernor();
  expect((await governor.ask('set_gemini_key', { api_key: GEMINI_KEY })).code).toBe('PASSPHRASE_NOT_SET');
});

test('a key goes only to the URL that came with it', async () => {
  const [gemini, other] = [await startGemini(), await startGemini()];
  const governor = await openTestGovernor({ isDaemon: true });
  await governor.must('set_gemini_key', { api_key: GEMINI_KEY, base_url: gemini.url });
  const testWith = async (shell, file, call = {}) =>
    (await governor.ask('test_gemini', { environment: readSettings({}, shell, file).agentEnvironment }, call))
      .code;
  const elsewhere = { GOOGLE_GEMINI_BASE_URL: other.url };
  const { GOOGLE_VERTEX_BASE_URL, GOOGLE_APPLICATION_CREDENTIALS, ...cloud } =
    gemini.cloudEnv(scratchDirectory());

  expect(await testWith({}, elsewhere)).toBe('INVALID_SETTINGS');
  expect(await testWith(elsewhere, {})).toBe('INVALID_SETTINGS');
  expect(await testWith({ GEMINI_API_KEY: GEMINI_KEY }, elsewhere)).toBe('INVALID_SETTINGS');
  expect(
    await testWith({ GOOGLE_APPLICATION_CREDENTIALS }, { ...cloud, GOOGLE_VERTEX_BASE_URL: other.url }),
  ).toBe('INVALID_SETTINGS');
  expect(await testWith({ GOOGLE_VERTEX_BASE_URL }, { ...cloud, GOOGLE_APPLICATION_CREDENTIALS })).toBe(
    'INVALID_SETTINGS',
  );
  expect(await testWith(other.env, {}, { attended: true })).toBe('FORBIDDEN');
  expect([...gemini.requests, ...other.requests]).toEqual([]);

  expect(await testWith({}, other.env)).toBe('OK');
  expect(await testWith(elsewhere, { GEMINI_API_KEY: GEMINI_KEY })).toBe('OK');
  expect(other.requests).toHaveLength(2);
});

test("saved settings choose the model, under the environment; gcloud's own file is found", async () => {
  const gemini = await startGemini();
  const CLOUDSDK_CONFIG = scratchDirectory();
  const { GOOGLE_VERTEX_BASE_URL, GOOGLE_CLOUD_PROJECT } = gemini.cloudEnv(CLOUDSDK_CONFIG);
  const governor = await openTestGovernor({
    env: { GOOGLE_VERTEX_BASE_URL, GOOGLE_CLOUD_PROJECT, CLOUDSDK_CONFIG },
  });

  const saved = await governor.must('set_gemini_settings', {
    backend: 'vertex',
    model: 'gemini-typo',
    project: 'overruled',
  });
  expect(saved).toMatchObject({ project: GOOGLE_CLOUD_PROJECT, from_environment: ['project'], ready: true });
  expect((await governor.ask('test_gemini')).message).toMatch(/404.*gemini-typo.*model's name/);
  await governor.must('set_gemini_settings', { model: null });
  expect(await governor.must('test_gemini')).toMatchObject({ backend: 'vertex', model: 'gemini-3.8-flash' });

  writeFileSync(join(CLOUDSDK_CONFIG, 'subject-token'), 'expired');
  expect((await governor.ask('test_gemini')).message).toMatch(/invalid_grant/);
});

test('a hosted workload with no credentials file uses its service account', async () => {
  const gemini = await startGemini();
  const { GOOGLE_APPLICATION_CREDENTIALS: _file, ...cloud } = gemini.cloudEnv(scratchDirectory());
  const host = { GCE_METADATA_HOST: new URL(gemini.url).host, GCE_METADATA_IP: '' };
  const env = { ...cloud, ...host, CLOUDSDK_CONFIG: scratchDirectory() };

  const { json } = await runCli(scratchDirectory(), ['gemini', 'test', '--json'], { env });
  expect(json).toMatchObject({ backend: 'vertex' });
  expect(gemini.requests).toHaveLength(1);
});

test('a redirect does not carry the key to another server', async () => {
  const gemini = await startGemini();
  const proxy = await serveOnLoopback(({ url }, response) =>
    response.writeHead(307, { location: gemini.url + url }).end(),
  );
  onTestFinished(() => proxy.close());
  const governor = await openTestGovernor({ env: { ...gemini.env, GOOGLE_GEMINI_BASE_URL: proxy.url } });
  expect((await governor.ask('test_gemini')).message).toMatch(/redirect/);
  expect(gemini.requests).toEqual([]);
});

test('saved limits bind a run, give way to the environment, and leave the demos alone', async () => {
  const gemini = await startGemini();
  const governor = await openTestGovernor({ env: { ...gemini.env, GOVERNOR_MAX_TOOL_CALLS: '20' } });
  expect(await governor.must('set_gemini_settings', { max_turns: 2, max_tool_calls: 1 })).toMatchObject({
    max_turns: 2,
    max_tool_calls: 20,
    max_tokens: 500_000,
    from_environment: ['max_tool_calls', 'api_key'],
  });
  gemini.script({ calls: [['get_budget']] });
  expect(await governor.ask('run_task', { task: 'Go.' })).toMatchObject({
    code: 'TURN_LIMIT',
    data: { model_turns: 2 },
  });
  await governor.must('run_demo', { scenario: 'runway-demo' });
  expect((await governor.must('set_gemini_settings', { max_turns: null })).max_turns).toBe(8);
});
