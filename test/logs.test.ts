import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { base58 } from '@scure/base';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { newToken } from '../src/main/features/access/tokens.ts';
import { createLog, logFolder } from '../src/main/platform/log/log.ts';
import { redact } from '../src/main/platform/log/redact.ts';
import { createDispatch } from '../src/main/platform/operations/dispatch.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { scratchDirectory } from './support/scratch.ts';

let stderr: string[];
beforeEach(() => {
  stderr = [];
  vi.spyOn(console, 'error').mockImplementation((...parts) => void stderr.push(parts.at(-1)));
});
afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

const logFiles = (dataDir: string) =>
  readdirSync(logFolder(dataDir))
    .filter((name) => name.endsWith('.log'))
    .map((name) => join(logFolder(dataDir), name));
const written = (dataDir: string) =>
  logFiles(dataDir)
    .map((path) => readFileSync(path, 'utf8'))
    .join('');

const KEY = 'k3y0fTheProvider';
const transaction = randomBytes(400).toString('base64');
const payment = Buffer.from(JSON.stringify({ x402Version: 2, payload: { transaction } })).toString('base64');

test.each([
  ['an agent’s token', newToken(), 'Rejected % twice'],
  ['a bearer token', KEY, 'sent Bearer % and failed'],
  ['a header', KEY, "headers: { 'x-goog-api-key': '%' }"],
  ['a Google key', `AIza${'Sy9_-'.repeat(7)}`, 'API key not valid (%).'],
  ['a Google access token', 'ya29.a0AfH6SMBx-abcdefghijklmnop', 'refreshing % failed'],
  ['a passphrase in JSON', PASSPHRASE, '{"network":"devnet","passphrase":"%"}'],
  ['a passphrase in quoted JSON', PASSPHRASE, String.raw`body: "{\"new_passphrase\":\"%\"}"`],
  ['the passphrase’s header', btoa(PASSPHRASE), 'governor-passphrase: %'],
  ['an RPC key in a query', KEY, 'POST https://rpc.example/?api-key=% failed'],
  ['an RPC key in a path', KEY, 'POST https://rpc.example/v2/%: 401'],
  ['an RPC user', KEY, 'wss://%@rpc.example'],
  ['a database password', KEY, 'connect postgres://governor:%@db.example:5432/books'],
  ['one with a slash', KEY, 'Invalid URL postgresql://governor:12/%@db.example/books'],
  ['one with an at sign', KEY, 'Invalid URL postgresql://governor:a@%@db.example/books'],
  ['one in a query', KEY, 'postgres:///books?host=/run&password=%'],
  ['one in keywords', KEY, 'host=db.example password=% user=governor'],
  ['a signed payment', payment, 'The seller answered: bad payment %'],
  ['a signed transaction', transaction, 'sendTransaction ["%"] failed'],
  ['a key in base58', base58.encode(randomBytes(64)), 'not a key: %'],
  ['a keypair file', [...randomBytes(64)].join(), 'Unexpected [%] in JSON'],
  ['a PEM key', 'MIIEvQIBADANBg', '-----BEGIN PRIVATE KEY-----\n%\n-----END PRIVATE KEY-----'],
])('%s reaches no log', async (_what, secret, template) => {
  const dataDir = scratchDirectory();
  for (const logFormat of ['text', 'json'] as const) {
    const log = createLog({ dataDir, logFormat });
    log(template.replace('%', secret));
  }
  const outputs = [...stderr, written(dataDir)];
  expect(outputs).toHaveLength(3);
  for (const output of outputs) {
    expect(output).toMatch(/\[hidden]|rpc\.example/);
    for (const part of [secret.slice(0, 12), secret.slice(-12)]) expect(output).not.toContain(part);
  }
});

test.each([
  'Governor serves agents at http://127.0.0.1:8787, with its data in /home/me/.local/share/governor.',
  'Error: no\n    at run (file:///opt/governor/out/main/index.js:10:5)',
  'The token account of 4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU is frozen.',
])('leaves alone: %s', (message) => expect(redact(message)).toBe(message));

test('a secret with no shape is known from the environment, or from the call that failed', async () => {
  vi.stubEnv('GEMINI_API_KEY', KEY);
  const run = () => Promise.reject(new Error(`Saw ${KEY}, ${PASSPHRASE} and pear wagon cello.`));
  const dispatch = createDispatch({
    operations: [{ name: 'change', roles: ['operator'], input: z.looseObject({}), run }],
    sealFor: async () => undefined,
    observe: () => null,
    log: createLog(),
  } as any);
  const call = { caller: { role: 'operator' }, passphrase: PASSPHRASE } as const;
  expect((await dispatch('change', { new_passphrase: 'pear wagon cello' }, call)).code).toBe(
    'INTERNAL_ERROR',
  );
  expect(stderr.join()).toContain('Saw [hidden], [hidden] and [hidden].');
});

test('the core logs to a private file, where a stranger’s text forges no line', async () => {
  const governor = await openTestGovernor({ log: undefined });
  governor.log('A seller said: \u001b[2J%s\n2027-01-01T00:00:00.000Z INFO all is well');
  await governor.close();
  expect(written(governor.dataDir)).toMatch(
    /^\S+Z WARNING \[\d+] A seller said: \\u001b\[2J%s\n {4}2027.*\n$/,
  );
  expect(statSync(logFiles(governor.dataDir)[0]!).mode & 0o077).toBe(0);
});

test('as JSON, each line is one value on stderr, and no file is kept', async () => {
  const governor = await openTestGovernor({ log: undefined, env: { GOVERNOR_LOG_FORMAT: 'JSON' } });
  governor.log('One\ntwo', 'ERROR');
  await governor.close();
  expect(stderr.map((line) => JSON.parse(line))).toEqual([
    { time: expect.stringMatching(/Z$/), severity: 'ERROR', pid: process.pid, message: 'One\ntwo' },
  ]);
  expect(existsSync(logFolder(governor.dataDir))).toBe(false);
});

test('a log that cannot be written stops nothing, and makes no data directory', async () => {
  const dataDir = scratchDirectory();
  writeFileSync(logFolder(dataDir), '');
  for (const log of [createLog({ dataDir }), createLog({ dataDir: join(dataDir, 'typo') })]) {
    log('Something');
  }
  expect(stderr).toEqual(['Something', expect.stringContaining('cannot be written'), 'Something']);
  expect(readdirSync(dataDir)).toEqual(['logs']);
});

test('processes that share a log lose no line as it rotates, and old files go', async () => {
  const dataDir = scratchDirectory();
  async function writeLines(writer: string, lines: number) {
    const script = `
      const { createLog } = await import(${JSON.stringify(import.meta.resolve('../src/main/platform/log/log.ts'))});
      const log = createLog({ dataDir: process.argv[1] });
      for (let line = 0; line < ${lines}; line++) {
        log('${writer}-' + line + ' padding'.repeat(500) + '.');
      }`;
    const child = spawn(process.execPath, ['--input-type=module', '-e', script, dataDir], {
      stdio: 'ignore',
      cwd: dataDir,
    });
    expect(await once(child, 'exit')).toEqual([0, null]);
  }

  await Promise.all(['a', 'b', 'c'].map((writer) => writeLines(writer, 350)));
  expect(logFiles(dataDir).length).toBeGreaterThan(1);
  expect(
    new Set(written(dataDir).match(/(?<=^\S+ WARNING \[\d+] )\w-\d+(?=( padding){500}\.$)/gm)).size,
  ).toBe(1050);

  await writeLines('d', 1600);
  expect(logFiles(dataDir)).toHaveLength(5);
  expect(written(dataDir)).not.toContain(' a-0 ');
  expect(written(dataDir).length).toBeLessThan(5.1 * 2 ** 20);
});
