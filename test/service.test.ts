import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Agent, request } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { createClient } from '../src/client/index.ts';
import { serve } from '../src/main/shells/server/serve.ts';
import { readSettings } from '../src/main/platform/settings/settings.ts';
import { runCli, spawnCli } from './support/cli.ts';
import { startDevnet } from './support/devnet.ts';
import { connectMcp } from './support/mcp.ts';
import { startTlsServer } from './support/remote.ts';
import { scratchDirectory } from './support/scratch.ts';
import { conduct } from './support/scripted-seller.ts';

const METRICS_TOKEN = 'a-token-for-the-scraper';

function secretFile(content: string) {
  const path = join(scratchDirectory(), 'secret');
  writeFileSync(path, content);
  return path;
}

test('secrets come from files that the shell names', () => {
  const read = (shell, dotEnv = {}) => readSettings({}, shell, dotEnv);
  const GEMINI_API_KEY_FILE = secretFile('\uFEFFthe-key\r\n');
  expect(read({ GEMINI_API_KEY_FILE }).agentEnvironment.api_key).toBe('the-key');
  expect(() => read({}, { GEMINI_API_KEY_FILE })).toThrow('cannot be set in .env');
  expect(() => read({ GEMINI_API_KEY_FILE, GEMINI_API_KEY: 'other' })).toThrow('Both');
  expect(() => read({ GOVERNOR_DATABASE_URL_FILE: secretFile('\n') })).toThrow('the secret alone');
  expect(() => read({ GOVERNOR_DATABASE_URL_FILE: `${GEMINI_API_KEY_FILE}.none` })).toThrow('cannot be read');
});

test("a .env cannot send the shell's token to another server", async () => {
  const cwd = scratchDirectory();
  writeFileSync(join(cwd, '.env'), 'GOVERNOR_URL=https://127.0.0.1:1');
  const { code, stderr } = await runCli(cwd, ['mcp'], {
    cwd,
    env: { GOVERNOR_TOKEN_FILE: secretFile('gov_x') },
  });
  expect([code, stderr]).toEqual([2, expect.stringContaining('may not send away')]);
});

test('metrics need their token, have bounded labels, and give no figure of a ledger that cannot be read', async () => {
  const { governor, server, address } = await startTlsServer({}, { metricsToken: METRICS_TOKEN });
  const dispatcher = new Agent({ connect: { ca: address.ca } });
  const get = (path, token = '') =>
    request(server.url + path, { dispatcher, headers: { authorization: `Bearer ${token}` } });
  const scrape = async () => (await get('/metrics', METRICS_TOKEN)).body.text();
  const { token } = await governor.addAgent('secret-name', {}, { passphrase: 'plum tractor violin' });
  const client = createClient({ ...address, token });
  await (await client.startSession({ task: 'Count' })).purchase({ service_id: 'summary', text: 'One.' });
  await client.call('made_up' as any, {});
  for (const path of [`/pay/${server.url}/made_up`, '/v1/goods/made_up', '/models/made_up/v1/messages'])
    await (await get(path)).body.dump();

  expect((await get('/metrics', token)).statusCode).toBe(401);
  const metrics = await scrape();
  expect(metrics).toContain('governor_wallet_settled_atomic_usdc{network="sandbox"} 2000');
  expect(metrics).toContain('_count{route="/v1/purchase_service",status="200"} 1');
  expect(metrics).toContain('_count{route="other",status="404"} 1');
  for (const route of ['/pay', '/v1/goods', '/models'])
    expect(metrics).toContain(`_count{route="${route}",status="401"} 1`);
  expect(metrics).not.toMatch(/secret-name|made_up/);
  expect((await get('/health/ready')).statusCode).toBe(200);

  await governor.close();
  expect([(await get('/health/live')).statusCode, (await get('/health/ready')).statusCode]).toEqual([
    200, 503,
  ]);
  expect(await scrape()).toContain('governor_ready 0');
  expect(await scrape()).not.toContain('governor_wallet');
});

test('while draining it is not ready, refuses a new purchase and answers the one under way', async () => {
  const { governor, seller, agent, session } = await startDevnet();
  const server = await serve(governor, { port: 0 });
  onTestFinished(() => server.close());
  const client = createClient({ url: server.url, token: agent.token, retries: 0 });
  const buy = (text) =>
    client.call('purchase_service', { session_id: session.id, service_id: 'seller', text });
  const arrival = Promise.withResolvers<any>();
  seller.onPayment = arrival.resolve;

  const underWay = buy('First');
  const sale = await arrival.promise;
  const draining = server.drain();
  expect((await fetch(`${server.url}/health/ready`)).status).toBe(503);
  expect((await fetch(`${server.url}/metrics`)).status).toBe(404);
  expect(await buy('Second')).toMatchObject({ code: 'SHUTTING_DOWN' });
  await conduct.honest(sale);
  expect(await underWay).toMatchObject({ ok: true });
  await draining;
});

test('an MCP call that is under way as it closes is answered', async () => {
  const { governor, seller, agent, session } = await startDevnet();
  const server = await serve(governor, { port: 0 });
  const mcp = await connectMcp(server.url, agent.token, { modern: true });
  const arrival = Promise.withResolvers<any>();
  seller.onPayment = arrival.resolve;

  const underWay = mcp.call('purchase_service', {
    session_id: session.id,
    service_id: 'seller',
    text: 'One',
  });
  const sale = await arrival.promise;
  const closed = server.close();
  await conduct.honest(sale);
  expect(await underWay).toMatchObject({ code: 'SETTLED' });
  await closed;
});

test('as a platform runs it: PORT, a proxy, JSON logs, its own CLI, and a clean end on SIGTERM', async () => {
  const dataDir = scratchDirectory();
  const env = {
    PORT: '0',
    GOVERNOR_HOST: '127.0.0.1',
    GOVERNOR_PUBLIC_URL: 'https://governor.example.com',
    GOVERNOR_LOG_FORMAT: 'json',
    GOVERNOR_METRICS_TOKEN_FILE: secretFile(METRICS_TOKEN),
  };
  const { child, exited } = spawnCli(dataDir, ['serve', '--behind-proxy'], { env });
  const printed = text(child.stdout);
  let logged = '';
  child.stderr.on('data', (chunk) => (logged += chunk));
  while (!/on port \d+/.test(logged)) await once(child.stderr, 'data');
  const url = `http://127.0.0.1:${/on port (\d+)/.exec(logged)![1]}`;

  expect(url).not.toContain(':8787');
  expect((await fetch(`${url}/health/ready`)).status).toBe(200);
  expect(
    (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${METRICS_TOKEN}` } })).status,
  ).toBe(200);
  expect((await fetch(`${url}/openapi.json`)).status).toBe(403);
  expect((await runCli(dataDir, ['freeze'])).code).toBe(0);

  child.kill('SIGTERM');
  expect([await exited, await printed]).toEqual([0, '']);
  const lines = logged
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(lines.at(-1)).toMatchObject({ severity: 'INFO', message: expect.stringContaining('Draining') });
});
