import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { request } from '../src/cli/mcp-relay/http.ts';
import { relayedTools } from '../src/cli/mcp-relay/relay.ts';
import { operations } from '../src/main/api.ts';
import { findOwner } from '../src/main/shells/server/owner-file.ts';
import { serve } from '../src/main/shells/server/serve.ts';
import { GovernorError } from '../src/shared/errors.ts';
import { BUYING_TOOLS } from '../src/shared/tool-sets.ts';
import { post, runCli, spawnCli } from './support/cli.ts';
import { startDevnet } from './support/devnet.ts';
import { offer, unruly } from './support/gateway.ts';
import { eventually } from './support/gemini-governor.ts';
import { openTestGovernor } from './support/governor.ts';
import { serveMcp, startProxy } from './support/mcp.ts';
import { scratchDirectory } from './support/scratch.ts';
import { copyOf, RELEASES } from './support/stored.ts';

const GOVERNANCE = operations.filter(({ grant }) => grant).map(({ name }) => name);

describe.each([
  ['Streamable HTTP', { transport: 'http' }],
  ['Streamable HTTP, 2026 protocol', { transport: 'http', modern: true }],
  ['stdio', { transport: 'stdio' }],
])('over %s', (_name, route) => {
  test('an agent buys, reconnects without paying again, and is refused at the cap', async () => {
    const { governor, connect, sessions } = await serveMcp(route);
    await governor.must('set_policy', { session_cap: '3000' });
    const first = await connect();
    const bought = await first.buy('One.');
    expect(bought).toMatchObject({ ok: true, code: 'SETTLED', budget: { settled: '2000' } });
    await first.client.close();

    const second = await connect();
    expect(await second.buy('One.')).toMatchObject({
      code: 'ALREADY_SETTLED',
      data: { attempt_id: bought.data.attempt_id },
    });
    expect(await second.buy('Two.')).toMatchObject({ ok: false, code: 'SESSION_CAP_EXCEEDED' });
    for (const spelling of ['get.budget', 'data-grout@1/get.budget@1'])
      expect((await second.call(spelling)).data.settled).toBe('2000');
    expect(await sessions()).toHaveLength(1);
  });

  test('a retry joins a purchase that waits for approval, and revocation ends the connection', async () => {
    const { governor, connect } = await serveMcp(route);
    await governor.must('set_policy', { approval_above: '1000' });
    const { buy } = await connect();
    const { attempt_id } = (await buy('One.')).data;
    expect(await buy('One.')).toMatchObject({
      code: 'APPROVAL_PENDING',
      data: { attempt_id },
      budget: { held: '2000' },
    });
    await governor.must('decide_approval', { attempt_id, decision: 'approve' });
    expect(await buy('One.')).toMatchObject({
      code: 'ALREADY_SETTLED',
      budget: { settled: '2000', held: '0' },
    });

    await governor.must('revoke_agent', { name: 'buyer' });
    expect((await buy('Two.').catch((error) => error)).message).toMatch(/revoked/);
    await expect(connect()).rejects.toThrow(/revoked|401/);
  });

  test('the governance tools are hidden without the grant, and answer as HTTP does with it', async () => {
    const { governor, server, agent, connect } = await serveMcp(route);
    const context = { context_id: 'buyer/default' };
    await governor.must('declare_schema', { content: 'name: shop\ntypes: { vendor: {}, gadget: {} }' });
    await agent.ask('logic_assert', { facts: ['gadget(one). gadget(two).'] });
    await governor.must('sweep_context', context);
    await governor.must('declare_schema', { content: 'name: shop\ntypes: { vendor: {} }' });
    await governor.must('sweep_context', context);
    const held = (await governor.must('list_quarantined')).facts;

    const plain = await connect();
    expect(plain.tools.filter(({ name }) => GOVERNANCE.includes(name))).toEqual([]);
    for (const name of GOVERNANCE) expect((await plain.call(name)).code).toBe('FORBIDDEN');

    await governor.must('set_agent', { name: 'buyer', governance: true });
    const { tools, call } = await connect();
    expect(tools).toHaveLength(plain.tools.length + 5);
    const timeless = (reply) => JSON.stringify(reply).replace(/\d{4}-[\d-]+T[\d:.]+Z/g, '');
    async function expectSame(name, input, code = 'OK') {
      const reply = await call(name, input);
      const { status, ...overHttp } = await post(server.url, agent.token, name, input);
      expect(reply.code, name).toBe(code);
      expect(JSON.parse(timeless(reply))).toEqual(JSON.parse(timeless(overHttp)));
    }
    await expectSame('declared_schema_version', {});
    await expectSame('run_drift_check', context);
    await expectSame('latest_drift_reports', {});
    await expectSame('drift_reports_in_context', context);
    const release = { ...context, proposition_id: held[0].proposition_id };
    expect(await call('release_quarantined_proposition', release)).toMatchObject({ ok: true, data: release });
    await expectSame('release_quarantined_proposition', release, 'UNKNOWN_PROPOSITION');
  });
});

test.each([
  ['Streamable HTTP', { transport: 'http' }],
  ['Streamable HTTP, 2026 protocol', { transport: 'http', modern: true }],
  ['stdio', { transport: 'stdio' }],
  ['stdio, 2026 protocol', { transport: 'stdio', modern: true }],
  ['stdio, through a proxy', { transport: 'stdio', proxied: true }],
])(
  "over %s, an agent hears when its tools change, and follows or cancels another server's",
  async (_name, route) => {
    const { governor, connect } = await serveMcp(route);
    const { client, call, notices } = await connect();
    const names = async () => (await client.listTools()).tools.map(({ name }) => name);
    async function expectNotice(change: () => Promise<unknown>) {
      const before = notices.count;
      await change();
      await eventually(() => notices.count).toBeGreaterThan(before);
      return names();
    }

    expect(await expectNotice(() => offer(governor, unruly()))).toContain('odd__echo');
    expect(await expectNotice(() => call('odd__grow'))).toContain('odd__grown');
    const stop = new AbortController();
    const progress = Promise.withResolvers();
    const watch = { signal: stop.signal, onprogress: progress.resolve };
    const hung = client.callTool({ name: 'odd__hang' }, watch).catch(() => {});
    expect(await progress.promise).toEqual({ progress: 1, total: 2, message: 'Using [hidden]' });
    stop.abort();
    await hung;
    await eventually(async () => (await call('odd__self')).data.output.structuredContent.cancelled).toBe(1);
    const revoke = () => governor.must('revoke_tools', { name: 'odd', agent: 'buyer' });
    expect(await expectNotice(revoke)).not.toContain('odd__echo');
    const govern = () => governor.must('set_agent', { name: 'buyer', governance: true });
    expect(await expectNotice(govern)).toEqual(expect.arrayContaining(GOVERNANCE));
  },
);

test('the official conformance suite passes wherever it needs no fixture', async () => {
  const { server, agent } = await serveMcp();
  const url = await startProxy(server.url, { authorization: `Bearer ${agent.token}` });
  const suite = join(import.meta.dirname, '../node_modules/@modelcontextprotocol/conformance/dist/index.js');
  const child = spawn(process.execPath, [suite, 'server', '--url', `${url}/mcp`, '--suite', 'all'], {
    cwd: scratchDirectory(),
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  onTestFinished(() => void child.kill());
  const summary = await text(child.stdout);
  const results = [...summary.matchAll(/ ([\w-]+): (\d+) passed, (\d+) failed/g)];

  /** Each calls a tool, prompt or resource that only the suite's own example server has. */
  const needsFixture =
    /^(tools-call|resources-read|resources-templates-read|prompts-get|elicitation|json-schema|server-sse-polling)/;
  const applicable = results.filter(([, scenario]) => !needsFixture.test(scenario));
  expect(applicable).toHaveLength(11);
  for (const [line, , passes, failures] of applicable)
    expect([passes > '0', failures], line).toEqual([true, '0']);
});

test("the list is an agent's operations, with names that every client accepts", async () => {
  const { tools, call } = await (await serveMcp()).connect();
  const named = Object.fromEntries(tools.map((tool) => [tool.name, tool]));
  expect(Object.keys(named)).toEqual(
    operations
      .filter(({ roles, grant, forHost }) => roles.includes('agent') && !forHost && !grant)
      .map(({ name }) => name),
  );
  for (const { name, inputSchema } of tools) {
    expect(`mcp__governor__${name}`).toMatch(/^[a-z0-9_]{1,64}$/);
    expect(inputSchema.required ?? []).not.toContain('session_id');
  }
  expect(JSON.stringify(tools).length / tools.length).toBeLessThan(1500);
  expect(named.get_budget.outputSchema.properties.data.properties).toHaveProperty('available');
  expect(named.get_budget.annotations.readOnlyHint).toBe(true);
  expect(named.purchase_service.annotations).toMatchObject({ readOnlyHint: false, destructiveHint: true });
  expect((await call('set_policy')).code).toBe('FORBIDDEN');
  expect((await call('no_such_tool')).code).toBe('UNKNOWN_OPERATION');
  expect((await call('purchase_service', { service_id: 5 })).code).toBe('INVALID_ARGUMENTS');
});

test('a new agent is shown the buying tools, and more when the operator or its loop adds them', async () => {
  const { governor, connect } = await serveMcp({}, {}, {});
  const { client, tools, call, notices } = await connect();
  const names = async (of = client) => (await of.listTools()).tools.map(({ name }) => name);
  expect(tools.map(({ name }) => name).sort()).toEqual(BUYING_TOOLS.toSorted());
  expect(tools.length).toBeLessThanOrEqual(8);
  expect(JSON.stringify(tools).length).toBeLessThanOrEqual(6000);

  await call('governor_enable');
  expect(await names()).toEqual(
    expect.arrayContaining(['governor_status', 'logic_query', 'scheduler_create']),
  );
  await eventually(() => notices.count).toBeGreaterThan(0);
  await call('governor_disable');
  expect(await names()).toHaveLength(tools.length);

  await governor.must('set_agent', { name: 'buyer', tools: ['guards', 'get_runway'] });
  expect(await names()).toEqual(expect.arrayContaining(['set_guard', 'get_runway', 'paid_fetch']));
  expect(await names()).not.toContain('get_session');
  const child = await connect((await call('delegate_budget', { name: 'child', amount: '1000' })).data.token);
  await governor.must('set_agent', { name: 'buyer', tools: [] });
  expect(await names(child.client)).toHaveLength(tools.length);
  expect((await governor.ask('set_agent', { name: 'buyer', tools: ['set_policy'] })).message).toMatch(
    /nor a set/,
  );
});

test('an agent of the released version keeps every tool, and its calls stay on play money', async () => {
  const [release] = RELEASES;
  const governor = await openTestGovernor({ dataDir: copyOf(release.folder) });
  expect(await governor.toolsGivenTo('buyer')).toBeNull();
  expect(await governor.must('get_agent', { name: 'buyer' })).toMatchObject({
    networks: expect.arrayContaining(['devnet']),
    default_network: null,
  });
  expect((await governor.as('buyer').ask('start_session', { task: 'New' })).data.network).toBe('sandbox');
});

test('an argument that comes as JSON text is read, and null is left out', async () => {
  const { call } = await (await serveMcp()).connect();
  const bought = await call('purchase_service', {
    service_id: 'summary',
    input: '{"text": "[1] One."}',
    text: null,
  });
  expect(bought).toMatchObject({ code: 'SETTLED', data: { input_preview: '[1] One.' } });
  expect(
    (await call('purchase_service', { service_id: 'summary', text: '{"a": 1}' })).data.input_preview,
  ).toBe('{"a": 1}');
  expect((await call('logic_assert', { facts: '["likes(ann, tea)."]' })).ok).toBe(true);
  expect((await call('get_session', { limit: '1' })).data.attempts).toHaveLength(1);
  expect((await call('purchase_service', { service_id: 'summary', input: '[1]' })).code).toBe(
    'INVALID_ARGUMENTS',
  );
});

test('real replies fit their output schemas, with the loop on', async () => {
  const { tools, call, buy } = await (await serveMcp()).connect();
  await call('governor.enable');
  expect(await buy('One.')).toMatchObject({ cache_ref: expect.any(String), runway: {} });
  await call('logic_assert', { facts: ['likes(ann, tea).'] });
  expect((await call('logic_query', { query: 'likes(ann, X)' })).data.results).toHaveLength(1);
  expect((await call('scheduler_create', { schedule: 'every hour', tool: 'get_budget' })).ok).toBe(true);
  const bare = tools.filter(
    ({ annotations, inputSchema }) => annotations.readOnlyHint && !inputSchema.required,
  );
  for (const { name } of bare) expect((await call(name)).code, name).toMatch(/^(OK|INVALID_ARGUMENTS)$/);
});

describe('the implied session', () => {
  test('opens once under concurrent first calls, and apart for each agent', async () => {
    const { governor, connect, sessions } = await serveMcp();
    const first = Array.from({ length: 8 }, () => governor.dispatchInSession('buyer', 'get_budget', {}));
    expect((await Promise.all(first)).map(({ code }) => code)).toEqual(Array(8).fill('OK'));
    expect(await sessions()).toHaveLength(1);
    const other = await connect((await governor.addAgent('other')).token);
    expect((await other.call('get_session')).data.agent_id).toBe('other');
  });

  test('is the one that start_session chose, which a repeated request rejoins', async () => {
    const { call } = await (await serveMcp()).connect();
    const first = (await call('get_session')).data;
    const request = { task: 'Read', network: 'local' };
    const { session_id } = (await call('start_session', request)).data;
    expect((await call('get_session')).data).toMatchObject({ session_id, network: 'local' });
    expect((await call('start_session', request)).data.session_id).toBe(session_id);
    expect((await call('get_session', { session_id: first.session_id })).data.network).toBe('sandbox');
  });

  test("is on the agent's default network, which is never real money unasked", async () => {
    const { governor, agent, asOperator } = await startDevnet();
    const networkOf = async (agentId: string) => {
      const reply: any = await governor
        .dispatchInSession({ role: 'agent', agentId }, 'get_session', {})
        .catch((error) => error);
      return reply.data?.network ?? reply.code;
    };
    expect((await agent.ask('start_session', { task: 'Read' })).data.network).toBe('devnet');
    const change = (grant) => governor.must('set_agent', { name: 'other', ...grant }, asOperator);
    await governor.addAgent('other', { networks: ['mainnet', 'devnet', 'sandbox'] }, asOperator);
    expect(await networkOf('other')).toBe('sandbox');
    // A model call opens a session of its own, which other calls do not follow.
    await governor.impliedSession('other', { network: 'devnet' });
    expect(await networkOf('other')).toBe('sandbox');
    await change({ default_network: 'devnet' });
    expect(await networkOf('other')).toBe('devnet');
    await change({ networks: ['mainnet'] });
    expect(await networkOf('other')).toBe('NETWORK_NOT_GRANTED');
  });

  test('stays stopped until start_session, and is followed by another once completed', async () => {
    const { governor, connect, sessions } = await serveMcp();
    const { call, buy } = await connect();
    await governor.must('stop_session', { session_id: (await call('get_session')).data.session_id });
    expect((await buy('One.')).code).toBe('SESSION_FINISHED');
    expect(await sessions()).toHaveLength(1);

    await call('start_session', { task: 'Again' });
    expect((await buy('One.')).code).toBe('SETTLED');
    await call('finish_session');
    await call('finish_session');
    expect(await sessions()).toHaveLength(2);
    expect((await call('get_budget')).data.settled).toBe('0');
  });

  test('gets no fresh budget from a change of policy, whose caps bind at once', async () => {
    const { governor, connect } = await serveMcp();
    const { call, buy } = await connect();
    await call('start_session', { task: 'Read' });
    await buy('One.');
    await governor.must('set_policy', { per_call_cap: '1000', session_cap: '50000' });
    expect(await buy('Two.')).toMatchObject({
      code: 'PER_CALL_CAP_EXCEEDED',
      budget: { session_cap: '10000', settled: '2000' },
    });
    expect((await call('start_session', { task: 'Read' })).code).toBe('POLICY_CHANGED');
  });
});

test.each([
  ['no token', () => ({ authorization: '' }), '{}', 401],
  ["the operator's token", ({ tokens }) => ({ authorization: `Bearer ${tokens.operator}` }), '{}', 403],
  ['a web page', () => ({ origin: 'https://shop.example' }), '{}', 403],
  ['a body that is not JSON', () => ({}), '{', 400],
  ['a body that is too large', () => ({}), ' '.repeat(1024 * 1024 + 1), 413],
])('/mcp turns away %s', async (_name, headersFor, body, status) => {
  const { governor, server, agent } = await serveMcp();
  const headers = { authorization: `Bearer ${agent.token}`, ...headersFor(findOwner(governor.dataDir)) };
  expect((await fetch(`${server.url}/mcp`, { method: 'POST', headers, body })).status).toBe(status);
});

test("the relay's stream of changes is an agent's alone", async () => {
  const { governor, server, agent } = await serveMcp();
  async function open(token: string, more = {}) {
    const headers = { authorization: `Bearer ${token}`, accept: 'text/event-stream', ...more };
    const response = await fetch(`${server.url}/mcp`, { headers });
    await response.body.cancel();
    return response.status;
  }
  expect(await open('gov_unknown')).toBe(401);
  expect(await open(findOwner(governor.dataDir).tokens.operator)).toBe(403);
  expect(await open(agent.token, { origin: 'https://shop.example' })).toBe(403);
  expect(await open(agent.token)).toBe(200);
});

test('the relay is sent the list again only when it has changed', async () => {
  const { governor, server, agent } = await serveMcp();
  const address = { url: new URL(server.url), token: agent.token };
  const list = (knownVersion: string) => request(address, 'tools/list', { knownVersion }, {});
  const { tools, version } = await list('');
  expect(await list(version)).toEqual({ version });
  await governor.must('set_agent', { name: 'buyer', governance: true });
  expect((await list(version)).tools).toHaveLength(tools.length + GOVERNANCE.length);
});

test('the relay keeps connecting while the ledger cannot be read, and then announces the tools', async () => {
  const { governor, server, agent } = await serveMcp();
  const outage = vi
    .spyOn(governor, 'authenticate')
    .mockRejectedValue(new GovernorError('STORAGE_UNAVAILABLE', 'The database is away.'));
  const onListChanged = vi.fn();
  const tools = relayedTools(() => ({ url: new URL(server.url), token: agent.token }), { onListChanged });
  onTestFinished(() => tools.close());
  expect((await tools.call('get_budget', {})).structuredContent).toMatchObject({
    code: 'STORAGE_UNAVAILABLE',
  });
  outage.mockRestore();
  await eventually(() => onListChanged.mock.calls.length).toBe(1);
});

test('a subscription of the 2026 protocol does not hold up a shutdown', async () => {
  const { governor, server, connect } = await serveMcp({ modern: true });
  const { notices } = await connect();
  await governor.must('set_agent', { name: 'buyer', governance: true });
  await eventually(() => notices.count).toBeGreaterThan(0);
  const began = performance.now();
  await server.close();
  // A connection that stays open is cut after two seconds.
  expect(performance.now() - began).toBeLessThan(1900);
});

test('governor mcp says how to start the app, works once it runs, and prints only JSON-RPC', async () => {
  const { governor, server, agent } = await serveMcp();
  await server.close();
  const chatty = `--import=data:text/javascript,process.stdin.once('end',()=>console.log('Bye'))`;
  const env = { GOVERNOR_URL: server.url, GOVERNOR_TOKEN: agent.token, NODE_OPTIONS: chatty };
  const { child, exited } = spawnCli(scratchDirectory(), ['mcp'], { env });
  const lines = createInterface({ input: child.stdout });
  const printed = [];
  lines.on('line', (line) => printed.push(line));
  async function ask(method, params) {
    child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: printed.length, method, params })}\n`);
    return JSON.parse((await once(lines, 'line'))[0]);
  }
  const budget = async () => (await ask('tools/call', { name: 'get_budget' })).result.structuredContent;

  const clientInfo = { name: 'test', version: '1' };
  await ask('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo });
  expect((await ask('tools/list')).result.tools.map(({ name }) => name)).toContain('get_budget');
  expect(await budget()).toMatchObject({
    code: 'APP_UNREACHABLE',
    message: expect.stringMatching(/npm start.*governor serve/),
  });

  const restarted = await serve(governor, { port: server.port });
  onTestFinished(() => restarted.close());
  await eventually(() => printed.at(-1)).toContain('notifications/tools/list_changed');
  expect((await budget()).code).toBe('OK');
  child.stdin.end();
  expect(await exited).toBe(0);
  expect(printed.map((line) => JSON.parse(line).jsonrpc)).toEqual(Array(5).fill('2.0'));
});

test('governor mcp names each bad setting on stderr', async () => {
  const { code, stdout, stderr } = await runCli(scratchDirectory(), ['mcp'], {
    env: { GOVERNOR_URL: 'nowhere' },
  });
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toMatch(/GOVERNOR_URL must.*GOVERNOR_TOKEN must/);
});
