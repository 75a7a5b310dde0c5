// Every outbound path, on a network where only a proxy leads out.
import { readFileSync, writeFileSync } from 'node:fs';
import { tick } from 'undici/lib/util/timers.js';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import manifest from '../package.json' with { type: 'json' };
import { request } from '../src/cli/mcp-relay/http.ts';
import { createConnections, exchange } from '../src/main/platform/http/client.ts';
import { proxyFor } from '../src/main/platform/http/proxy.ts';
import { callRemote } from '../src/main/shells/remote/calls.ts';
import { signIn } from '../src/main/shells/remote/sign-in.ts';
import { serve } from '../src/main/shells/server/serve.ts';
import { endpointJob } from '../src/main/features/vendor/endpoint-job.ts';
import { checkFacilitator } from '../src/main/payments/x402/facilitator-support.ts';
import { exact } from '../src/main/payments/solana/exact/scheme.ts';
import { chainOn } from '../src/shared/networks.ts';
import { createSellerClient } from '../src/main/payments/x402/seller-client.ts';
import { listing, startRegistry } from './support/bazaar-registry.ts';
import { startDevnet } from './support/devnet.ts';
import { startGemini } from './support/gemini-governor.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { startEndpoint } from './support/own-endpoint.ts';
import { freePort } from './support/postgres.ts';
import { PROXY_PASSWORD, PROXY_TOKEN, startProxy, trustedCertificate } from './support/proxy.ts';
import { scratchDirectory } from './support/scratch.ts';
import { startSessionfulServer } from './support/sessionful-server.ts';

// No name is asked of a real resolver.
vi.mock('node:dns/promises', () => ({ lookup: () => Promise.reject(new Error('ENOTFOUND')) }));

const USER_AGENT = `user-agent: Governor/${manifest.version}`;
const get = (url: string, timeoutMs = 30_000) =>
  ({ url: new URL(url), method: 'GET', headers: {}, body: null, timeoutMs, maxBodyBytes: 1000 }) as const;
const ask = (url: string, timeoutMs?: number) => exchange(createConnections(), get(url, timeoutMs));

function expectReached(proxy, ...names: string[]) {
  for (const name of names) {
    expect(proxy.heard[name], name).toContain(USER_AGENT);
    expect(proxy.heard[name]).not.toMatch(new RegExp(`proxy-authorization|${PROXY_TOKEN}`, 'i'));
  }
  expect(new Set(proxy.tunnels)).toEqual(new Set(names.map((name) => `${name}:443`)));
}

describe('through the proxy, with a User-Agent', () => {
  test('a purchase reaches its seller and its node', async () => {
    const proxy = await startProxy();
    const { governor, node, seller, service, asOperator, session } = await startDevnet();
    const rpc_url = await proxy.publish('node.test', node.url);
    await governor.must('enable_network', { network: 'devnet', rpc_url }, asOperator);
    const published = { service_id: 'far', url: await proxy.publish('seller.test', seller.url) };
    await governor.must('approve_service', { network: 'devnet', ...service, ...published }, asOperator);

    expect(await session.buy('far')).toMatchObject({ code: 'SETTLED', data: { delivered: true } });
    expectReached(proxy, 'node.test', 'seller.test');
  });

  test('a facilitator, a Bazaar and the vendor’s endpoint', async () => {
    const proxy = await startProxy();
    const registry = await startRegistry([listing('weather')]);
    const GOVERNOR_BAZAAR_URL = await proxy.publish('bazaar.test', registry.env.GOVERNOR_BAZAAR_URL);
    const governor = await openTestGovernor({ env: { GOVERNOR_BAZAAR_URL } });
    const found = await governor.must('search_services', { network: 'devnet', query: 'weather' });
    expect(found.candidates).toHaveLength(1);

    const endpoint = await startEndpoint();
    const url = await proxy.publish('shop.test', endpoint.url);
    const job = endpointJob({ url, method: 'POST', timeoutSeconds: 30, inputSchema: {}, example: {} });
    expect(String((await job.make('{}', { id: 'order', payer: 'buyer' })).body)).toBe('Sunny');

    await expect(
      checkFacilitator(await proxy.publish('facilitator.test', endpoint.url), chainOn('devnet'), exact),
    ).rejects.toThrow('malformed answer to /supported');
    expectReached(proxy, 'bazaar.test', 'shop.test', 'facilitator.test');
  });

  test('an MCP server', async () => {
    const proxy = await startProxy();
    const url = await proxy.publish('mcp.test', (await startSessionfulServer()).url);
    const governor = await openTestGovernor();
    expect(JSON.stringify(await governor.must('add_upstream', { name: 'far', url }))).toContain('"run"');
    expectReached(proxy, 'mcp.test');
    const gone = await governor.ask('add_upstream', { name: 'gone', url: 'https://gone.test' });
    expect(JSON.stringify(gone)).toContain(`the proxy at ${proxy.place} could not connect`);
  });

  test('a remote Governor, for its operator and for an agent’s MCP relay', async () => {
    const [proxy, governor, port] = [await startProxy(), await openTestGovernor(), await freePort()];
    const { token } = await governor.addAgent();
    await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
    const url = 'https://governor.test';
    const tls = await trustedCertificate('governor.test');
    const server = await serve(governor, { port, exposure: { host: '127.0.0.1', publicUrl: url, tls } });
    onTestFinished(() => server.close());
    const signInAt = () => signIn({ url }, null, async () => PASSPHRASE);
    expect((await signInAt()).message).toContain(`the proxy at ${proxy.place} could not connect`);

    proxy.route('governor.test:443', `https://127.0.0.1:${port}`);
    const remote = { remoteConfig: (await signInAt()).data, dataDir: scratchDirectory() };
    expect(await callRemote(remote, 'list_agents', {}, {})).toMatchObject({ ok: true });
    const { tools } = await request({ url: new URL(url), token }, 'tools/list', {}, {});
    expect(tools).toContainEqual(expect.objectContaining({ name: 'purchase_service' }));
  });

  test('Gemini, and an error of its names the proxy', async () => {
    const [proxy, gemini] = [await startProxy(), await startGemini()];
    const test_gemini = async (GOOGLE_GEMINI_BASE_URL) =>
      (await openTestGovernor({ env: { ...gemini.env, GOOGLE_GEMINI_BASE_URL } })).ask('test_gemini');
    expect(await test_gemini(await proxy.publish('gemini.test', gemini.url))).toMatchObject({ ok: true });
    expectReached(proxy, 'gemini.test');
    expect((await test_gemini('https://gone.test')).message).toContain(
      `the proxy at ${proxy.place} could not`,
    );
  });

  test('Google Cloud, and the request for a service account’s token', async () => {
    const [proxy, gemini, iam] = [await startProxy(), await startGemini(), await startEndpoint()];
    const token = { accessToken: 'ya29.stand-in-token', expireTime: new Date(Date.now() + 3_600_000) };
    iam.answer = (response) =>
      response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(token));
    const env = gemini.cloudEnv(scratchDirectory());
    const credentials = {
      ...JSON.parse(readFileSync(env.GOOGLE_APPLICATION_CREDENTIALS, 'utf8')),
      token_url: `${await proxy.publish('sts.test', gemini.url)}/token`,
      service_account_impersonation_url: await proxy.publish('iam.test', iam.url),
    };
    writeFileSync(env.GOOGLE_APPLICATION_CREDENTIALS, JSON.stringify(credentials));
    env.GOOGLE_VERTEX_BASE_URL = await proxy.publish('cloud.test', gemini.url);

    await (await openTestGovernor({ env })).must('test_gemini');
    // Google's library makes the exchange with a client of its own.
    expect(proxy.tunnels.shift()).toBe('sts.test:443');
    expectReached(proxy, 'iam.test', 'cloud.test');
  });

  test('a proxy that is itself reached by TLS, and plain http by HTTP_PROXY', async () => {
    const [proxy, endpoint] = [await startProxy({ isSecure: true }), await startEndpoint()];
    expect((await ask(await proxy.publish('shop.test', endpoint.url))).status).toBe(200);
    vi.stubEnv('http_proxy', proxy.url);
    proxy.route('node.test:8899', endpoint.url);
    expect((await ask('http://node.test:8899')).status).toBe(200);
    expect(endpoint.requests[1].headers).not.toHaveProperty('proxy-authorization');
  });
});

test('the local network never uses the proxy', async () => {
  const proxy = await startProxy();
  vi.stubEnv('HTTP_PROXY', proxy.url);
  const agent = await (await openTestGovernor()).addAgent('buyer', { networks: ['local'] });
  expect((await (await agent.session({ network: 'local' })).buy('vendor-summary')).code).toBe('SETTLED');
  expect(proxy.tunnels).toEqual([]);
});

describe('a seller’s address', () => {
  test('is refused when it is private, and the proxy is not asked', async () => {
    const proxy = await startProxy();
    const url = await proxy.publish('seller.test', (await startEndpoint()).url);
    const send = createSellerClient(async () => [{ address: '127.0.0.1', family: 4 }]);
    await expect(send(get(url), false)).rejects.toThrow('is at 127.0.0.1, which is not a public address');
    expect(proxy.tunnels).toEqual([]);
  });

  test('is sent nothing when the proxy resolves the name to another service', async () => {
    const [proxy, other] = [await startProxy(), await startEndpoint()];
    vi.stubEnv('NODE_TLS_REJECT_UNAUTHORIZED', '0');
    const url = await proxy.publish('seller.test', other.url, 'payroll.test');
    await expect(createSellerClient()(get(url), false)).rejects.toThrow(
      `through the proxy at ${proxy.place}, or broke the connection (ERR_TLS_CERT_ALTNAME_INVALID)`,
    );
    expect(other.requests).toEqual([]);
  });

  test.each(['https://payroll', 'https://payroll.internal', 'http://seller.test'])(
    'is refused for %s, which only the proxy could resolve',
    async (url) => {
      const proxy = await startProxy();
      vi.stubEnv('HTTP_PROXY', proxy.url);
      await expect(createSellerClient()(get(url), false)).rejects.toMatchObject({ kind: 'address' });
      expect(proxy.tunnels).toEqual([]);
    },
  );

  test('is left to the proxy when this machine’s resolver never answers', async () => {
    const url = await (await startProxy()).publish('seller.test', (await startEndpoint()).url);
    expect((await createSellerClient(() => new Promise(() => {}))(get(url), false)).status).toBe(200);
  });
});

test('a failing proxy is named, and its credentials are not', async () => {
  const proxy = await startProxy();
  const closed = `127.0.0.1:${await freePort()}`;
  async function failureWith(setting: string, timeoutMs?: number) {
    vi.stubEnv('HTTPS_PROXY', setting);
    const { message } = await ask('https://gone.test', timeoutMs).catch((error) => error);
    expect(message).not.toMatch(new RegExp(`ada|word.{1,3}42|wrong|${PROXY_TOKEN}`));
    return message;
  }
  const named = `the proxy at ${proxy.place}`;

  expect(await failureWith(proxy.url)).toContain(`${named} could not connect to it (HTTP 503)`);
  expect(await failureWith(proxy.place)).toContain(`${named} needs a user name and password`);
  expect(await failureWith(`ada:wrong@${proxy.place}`)).toContain(`${named} refused its user name`);
  expect(await failureWith(`ada:wrong@${closed}`)).toContain(
    `the proxy at ${closed} failed (nothing is listening there)`,
  );
  for (const setting of [`http://ada:${PROXY_PASSWORD}@${proxy.place}`, `socks5://ada:wrong@${proxy.place}`])
    expect(await failureWith(setting)).toContain('the proxy in HTTPS_PROXY must look like');
  proxy.isSilent = true;
  expect(await failureWith(proxy.url, 200)).toContain(named);
  expect(await failureWith(proxy.url)).toContain(`${named} did not answer within 8 s`);
});

test.each([
  ['https://a.test', { HTTPS_PROXY: 'one', https_proxy: 'two' }, 'two'],
  ['https://a.test', { HTTPS_PROXY: 'one', https_proxy: '' }, 'one'],
  ['https://a.test', { HTTP_PROXY: 'one' }, undefined],
  ['http://a.test', { HTTP_PROXY: 'one', HTTPS_PROXY: 'two' }, 'one'],
  ['https://a.test', { ALL_PROXY: 'one' }, 'one'],
  ...['localhost', 'app.localhost', '127.9.9.9', '[::1]', '[::ffff:127.0.0.1]'].map((host) => [
    `https://${host}`,
    { HTTPS_PROXY: 'one' },
    undefined,
  ]),
  ...['*', 'a.test', 'x, .A.test', 'x *.a.test', 'b.a.test:443'].map((NO_PROXY) => [
    'https://b.a.test',
    { HTTPS_PROXY: 'one', NO_PROXY },
    undefined,
  ]),
  ...['a.test', 'ba.test:8443', '10.0.0.0/8', ',,.'].map((no_proxy) => [
    'https://ba.test',
    { HTTPS_PROXY: 'one', no_proxy },
    'one',
  ]),
  ['https://10.1.2.3', { HTTPS_PROXY: 'one', NO_PROXY: '10.0.0.0/8' }, undefined],
  ['https://10.1.2.3', { HTTPS_PROXY: 'one', NO_PROXY: '2.3,10.1.2.4,10.0.0.0/99,10.0.0.0/' }, 'one'],
  ['https://[fd00::1]:8443', { HTTPS_PROXY: 'one', NO_PROXY: '[fd00::1]:8443' }, undefined],
  ['https://[fd00::1]', { HTTPS_PROXY: 'one', NO_PROXY: 'fd00::/8' }, undefined],
])('%s with %j goes by %s', (url, variables, expected) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  expect(proxyFor(new URL(url))?.hostname).toBe(expected);
});

test.each(['directly', 'through a proxy'])(
  'undici’s own time-outs cut no exchange short, %s',
  async (way) => {
    const endpoint = await startEndpoint();
    const url =
      way === 'directly' ? endpoint.url : await (await startProxy()).publish('slow.test', endpoint.url);
    /** Moves undici's clock on by twenty minutes. */
    async function dawdle() {
      await new Promise((resume) => setTimeout(resume, 200));
      for (let minute = 0; minute < 20; minute++) tick(60_000);
    }
    endpoint.answer = async (response) => {
      await dawdle();
      response.write('Late');
      await dawdle();
      response.end(' goods');
    };
    expect(String((await ask(url, 3_600_000)).body)).toBe('Late goods');
  },
);
