import { once } from 'node:events';
import { mkdirSync, rmdirSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, onTestFinished, test } from 'vitest';
import { operations } from '../src/main/api.ts';
import { findOwner } from '../src/main/shells/server/owner-file.ts';
import { serve } from '../src/main/shells/server/serve.ts';
import { post } from './support/cli.ts';
import { openTestGovernor } from './support/governor.ts';

async function start(options = {}) {
  const governor = await openTestGovernor();
  const server = await serve(governor, { port: 0, ...options });
  onTestFinished(() => server.close());
  const agent = await governor.addAgent();

  /** Unlike fetch, this sends any header as it is given. */
  async function send(path, { method = 'POST', headers = {}, body = '' } = {}) {
    const sent = request(server.url + path, {
      method,
      agent: false,
      headers: { authorization: `Bearer ${agent.token}`, ...headers },
    });
    sent.on('error', () => {});
    const [response] = await once(sent.end(body), 'response');
    onTestFinished(() => void sent.destroy());
    return response;
  }
  async function answer(path, options) {
    const response = await send(path, options);
    return { status: response.statusCode, headers: response.headers, ...JSON.parse(await text(response)) };
  }
  async function listen(path = '/v1/events', headers = {}) {
    const stream = { events: [], ended: false };
    const lines = createInterface({ input: await send(path, { method: 'GET', headers }) });
    lines.on('line', (line) => line.startsWith('data: ') && stream.events.push(JSON.parse(line.slice(6))));
    lines.on('close', () => (stream.ended = true)).on('error', () => {});
    return stream;
  }
  return {
    governor,
    server,
    agent,
    answer,
    listen,
    call: (name, body) => post(server.url, agent.token, name, body),
  };
}

test('an agent opens a session, buys, and is refused at its cap with status 200', async () => {
  const { call } = await start();
  const { session_id } = (await call('start_session', { task: 'Summarise', limits: { session_cap: '2000' } }))
    .data;
  expect(await call('purchase_service', { session_id, service_id: 'summary', text: 'One.' })).toMatchObject({
    status: 200,
    ok: true,
    code: 'SETTLED',
    budget: { session_cap: '2000', per_call_cap: '3000', settled: '2000', held: '0', available: '0' },
  });
  expect(await call('purchase_service', { session_id, service_id: 'summary', text: 'Two.' })).toMatchObject({
    status: 200,
    ok: false,
    code: 'SESSION_CAP_EXCEEDED',
  });
  for (const spelling of [
    'get.budget',
    'data-grout@1/get.budget@1',
    encodeURIComponent('data-grout@1/get.budget@1'),
  ]) {
    expect((await call(spelling, { session_id })).budget.settled).toBe('2000');
  }
});

test('a start that fails leaves its port and the data directory free for the next', async () => {
  const { governor, server } = await start();
  await server.close();
  const ownerFile = join(governor.dataDir, 'owner.json');
  mkdirSync(ownerFile);
  await expect(serve(governor, { port: server.port })).rejects.toThrow('owner.json');

  rmdirSync(ownerFile);
  const second = await serve(governor, { port: server.port });
  expect(findOwner(governor.dataDir)?.port).toBe(server.port);
  await second.close();
});

test('an operation takes as large a body under any spelling', async () => {
  const { answer } = await start();
  const body = '{}'.padEnd(2 ** 20 + 1);
  for (const name of ['workflow_check', 'workflow.check'])
    expect((await answer(`/v1/${name}`, { body })).code, name).toBe('INVALID_ARGUMENTS');
});

const START = JSON.stringify({ task: 'A task' });

test.each([
  ['no token', '/v1/start_session', { headers: { authorization: '' }, body: START }, 401, /Bearer/],
  [
    'a made-up token',
    '/v1/start_session',
    { headers: { authorization: 'Bearer gov_x' }, body: START },
    401,
    /agent add/,
  ],
  ['a stream with no token', '/v1/events', { method: 'GET', headers: { authorization: '' } }, 401, /Bearer/],
  ["the operator's operation", '/v1/set_policy', { body: '{}' }, 403, /operator/],
  ["the vendor's operation", '/v1/vendor_orders', { body: '{}' }, 403, /vendor/],
  [
    'a rebound host name',
    '/v1/start_session',
    { headers: { host: 'shop.example' }, body: START },
    403,
    /Host/,
  ],
  [
    "a web page's origin",
    '/v1/start_session',
    { headers: { origin: 'https://shop.example' }, body: START },
    403,
    /Origin/,
  ],
  ['an opaque origin', '/openapi.json', { method: 'GET', headers: { origin: 'null' } }, 403, /Origin/],
  [
    'a cross-site fetch',
    '/openapi.json',
    { method: 'GET', headers: { 'sec-fetch-site': 'cross-site' } },
    403,
    /Origin/,
  ],
  ['an unknown operation', '/v1/constructor', { body: '{}' }, 404, /no operation/],
  ['an unknown path', '/admin', { method: 'GET' }, 404, /POST \/v1/],
  ['an unknown session', '/v1/get_budget', { body: '{"session_id":"none"}' }, 404, /no session/],
  ['broken JSON', '/v1/start_session', { body: '{"task":' }, 400, /JSON/],
  [
    'bytes that are not UTF-8',
    '/v1/start_session',
    { body: Buffer.from('{"task":"\xe9"}', 'latin1') },
    400,
    /UTF-8/,
  ],
  ['an array', '/v1/start_session', { body: '[]' }, 400, /object/],
  ['an unknown field', '/v1/start_session', { body: '{"task":"a","cap":"9"}' }, 400, /cap/],
  [
    'an amount as a number',
    '/v1/start_session',
    { body: '{"task":"a","limits":{"session_cap":5}}' },
    400,
    /limits.session_cap must be .* from "1"/,
  ],
  ['a bad place to resume', '/v1/events?after=-1', { method: 'GET' }, 400, /after/],
  ['a body over the limit', '/v1/start_session', { body: START.padEnd(2 ** 20 + 1) }, 413, /1048576 bytes/],
  [
    'the same in chunks',
    '/v1/start_session',
    { headers: { 'transfer-encoding': 'chunked' }, body: START.padEnd(2 ** 20 + 1) },
    413,
    /1048576/,
  ],
])('%s is refused with its status and cause', async (_what, path, options, status, cause) => {
  const { governor, answer } = await start();
  expect(await answer(path, options)).toMatchObject({
    status,
    ok: false,
    data: null,
    message: expect.stringMatching(cause),
  });
  expect((await governor.must('list_sessions')).sessions).toEqual([]);
});

test('a body at the limit is taken, and one nested very deep is refused cleanly', async () => {
  const { answer } = await start();
  const { session_id } = (await answer('/v1/start_session', { body: START.padEnd(2 ** 20) })).data;
  const body = `{"session_id":"${session_id}","service_id":"summary","input":{"a":${'['.repeat(200_000)}${']'.repeat(200_000)}}}`;
  expect(await answer('/v1/purchase_service', { body })).toMatchObject({
    status: 400,
    message: expect.stringContaining('32 levels'),
  });
});

test('the stream gives an agent its own events as they happen, resumes where it left off, and ends with its token', async () => {
  const { governor, agent, listen, call } = await start();
  const live = await listen();
  await (await (await governor.addAgent('other')).session()).buy('summary');
  await (await agent.session({ task: 'A task\n\ndata: {"kind":"FORGED"}\n\n' })).buy('summary');

  const money = ({ events }) => events.map(({ kind }) => kind).filter((kind) => !kind.startsWith('RUNWAY'));
  await expect.poll(() => money(live)).toEqual(['SESSION_CREATED', 'AUTHORIZING', 'SETTLED']);
  expect(new Set(live.events.map(({ agent_id }) => agent_id))).toEqual(new Set(['buyer']));

  const resumed = await listen('/v1/events?after=0', { 'last-event-id': String(live.events[0].seq) });
  await expect.poll(() => resumed.events).toEqual(live.events.slice(1));

  await governor.must('revoke_agent', { name: 'buyer' });
  await expect.poll(() => live.ended).toBe(true);
  expect(await call('start_session', { task: 'a' })).toMatchObject({
    status: 401,
    message: expect.stringContaining('revoked'),
  });
});

test('the stream also carries what another process commits', async () => {
  const { governor, listen } = await start();
  const live = await listen();
  await (await openTestGovernor({ dataDir: governor.dataDir })).as('buyer').session();
  await expect.poll(() => live.events[0]?.kind, { timeout: 20_000 }).toBe('SESSION_CREATED');
});

test("OpenAPI lists every agent's operation, and real requests and replies fit it", async () => {
  const { answer, call } = await start();
  const { openapi, paths } = await answer('/openapi.json', { method: 'GET', headers: { authorization: '' } });
  const forAgents = operations
    .filter(({ roles, grant }) => roles.includes('agent') && !grant)
    .map(({ name }) => `/v1/${name}`);
  expect([openapi, Object.keys(paths)]).toEqual(['3.1.0', [...forAgents, '/v1/events']]);

  const ajv = new Ajv2020({ validateFormats: false, allowUnionTypes: true });
  async function checked(name, body) {
    const { requestBody, responses } = paths[`/v1/${name}`].post;
    const { status, ...reply } = await call(name, body);
    for (const [{ content }, value] of [
      [requestBody, body],
      [responses[200], reply],
    ]) {
      expect(ajv.validate(content['application/json'].schema, value), `${name}: ${ajv.errorsText()}`).toBe(
        true,
      );
    }
    return reply.data;
  }
  const { session_id } = await checked('start_session', { task: 'A task' });
  for (const service_id of ['summary', 'overpriced', 'timeout']) {
    const { attempt_id } = await checked('purchase_service', { session_id, service_id, text: 'Text.' });
    await checked('get_purchase', { session_id, attempt_id });
  }
  for (const name of ['list_services', 'get_budget', 'get_session', 'finish_session'])
    await checked(name, { session_id });
});

test('every name suits any client, and is declared once', () => {
  const names = operations.map(({ name }) => name);
  expect(names.filter((name) => !/^[a-z][a-z0-9_]{0,39}$/.test(name))).toEqual([]);
  expect(new Set(names).size).toBe(names.length);
});
