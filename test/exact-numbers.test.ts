// Numbers are sent and checked as text here, since a test's own JSON.parse would round them.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { bytesOf, createClient, ExactNumber, parseExact, wrapFetchWithPayment } from '../src/client/index.ts';
import { serveSessionTools } from '../src/cli/codex/session-tools.ts';
import { serve } from '../src/main/shells/server/serve.ts';
import { runCli, spawnCli } from './support/cli.ts';
import { startDevnet } from './support/devnet.ts';
import { answerTo } from './support/echo-mcp-server.ts';
import { offer } from './support/gateway.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { startProxy } from './support/mcp.ts';
import { serveOnLoopback } from './support/official-facilitator.ts';
import { startPaidMcpServer, UPSTREAM_TOKEN } from './support/paid-mcp-server.ts';
import { startTlsServer } from './support/remote.ts';
import { BUY, HOUR_MS, openScheduling } from './support/scheduler.ts';
import { scratchDirectory } from './support/scratch.ts';
import { watching } from './support/workflows.ts';

const INPUT = '{"id":18446744073709551615,"rate":1.000000000000000001}';
const GOODS = '{"block":18446744073709551614,"plain":0.5,"price":1.123456789012345678}';
const ECHO = {
  name: 'echo',
  command: process.execPath,
  args: [join(import.meta.dirname, 'support/echo-mcp-server.ts')],
};
const MCP_HEADERS = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };

const toolCall = (name: string, args: string) =>
  `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"${name}","arguments":${args}}}`;

async function start() {
  const dataDir = scratchDirectory();
  const devnet = await startDevnet({ dataDir });
  const { governor, seller, agent, service, asOperator } = devnet;
  seller.onPayment = async (sale) =>
    sale.deliver(await sale.settle(), { type: 'application/json', body: GOODS });
  const server = await serve(governor, { port: 0 });
  onTestFinished(() => server.close());
  const client = createClient({ url: server.url, token: agent.token });
  const session = await client.startSession({ task: 'Numbers', network: 'devnet', session_id: 's' });
  const headers = { ...MCP_HEADERS, authorization: `Bearer ${agent.token}` };
  const post = async (path: string, body: string) =>
    (await fetch(server.url + path, { method: 'POST', headers, body })).text();
  const order = (input = INPUT) => `{"session_id":"s","service_id":"seller","input":${input}}`;
  return {
    ...devnet,
    dataDir,
    server,
    session,
    post,
    order,
    env: { GOVERNOR_URL: server.url, GOVERNOR_TOKEN: agent.token },
    buy: (input: string) => post('/v1/purchase_service', order(input)),
    sent: () => seller.requests.at(-1)!.body,
    approve: (changes) =>
      governor.must('approve_service', { network: 'devnet', ...service, ...changes }, asOperator),
  };
}

describe('a purchase', () => {
  test('over HTTP keeps every digit both ways, and is another purchase only if a value differs', async () => {
    const { buy, sent, seller } = await start();
    const first = await buy(INPUT);
    expect(sent()).toBe(INPUT);
    expect(first).toContain(`"output":${GOODS},"output_type":"application/json","output_encoding":"json"`);

    const respelt = await buy('{"rate":10.000000000000000010e-1,"id":1.8446744073709551615e19}');
    expect(respelt).toContain('ALREADY_SETTLED');
    expect(respelt).toContain(GOODS);
    await buy(INPUT.replace('001}', '099}'));
    expect(sent()).toContain('1.000000000000000099');
    for (const one of ['1.0', '1e0', '1', '1.00000000000000000000']) await buy(`{"n":${one}}`);
    expect(sent()).toBe('{"n":1}');
    expect(seller.sales).toHaveLength(3);
  });

  test('is held, shown to the operator and paid with its digits', async () => {
    const { buy, sent, governor, asOperator } = await start();
    await governor.must('set_policy', { network: 'devnet', approval_above: '1' }, asOperator);
    const { attempt_id, input_preview } = JSON.parse(await buy(INPUT)).data;
    expect(input_preview).toBe(INPUT);
    await governor.must('decide_approval', { attempt_id, decision: 'approve' }, asOperator);
    expect(sent()).toBe(INPUT);
  });

  test('is refused, with the cause, where a number stands for the input or a field cannot hold it', async () => {
    const { buy, post, seller } = await start();
    expect(await buy('18446744073709551615')).toContain('input must be a JSON object');
    const fact = '{"entity":"eth","attribute":"price","value":1.123456789012345678}';
    for (const facts of [`[${fact}]`, '["price(eth, 1.123456789012345678)."]'])
      expect(await post('/v1/logic_remember', `{"facts":${facts}}`)).toContain(
        'more digits than Prolog can keep',
      );
    expect(seller.requests).toEqual([]);
  });

  test('over MCP keeps every digit, and so does the endpoint that Codex is given', async () => {
    const { post, order, sent, server, agent } = await start();
    expect(await post('/mcp', toolCall('purchase_service', order()))).toContain(`"output":${GOODS}`);
    expect(sent()).toBe(INPUT);

    const tools = await serveSessionTools({ url: new URL(server.url), token: agent.token }, 's');
    onTestFinished(() => tools.close());
    const input = INPUT.replace('615', '613');
    const headers = { ...MCP_HEADERS, authorization: `Bearer ${tools.key}` };
    const ask = async (body: string) => (await fetch(tools.url, { method: 'POST', headers, body })).text();
    await ask('{"jsonrpc":"2.0","id":1,"method":"tools/list"}');
    expect(await ask(toolCall('purchase_service', order(input)))).toContain(`"output":${GOODS}`);
    expect(sent()).toBe(input);
  });

  test.for([false, true])('over MCP on stdio keeps every digit (through a proxy: %s)', async (isProxied) => {
    const { order, sent, server, env } = await start();
    const GOVERNOR_URL = isProxied ? await startProxy(server.url) : server.url;
    const { child, exited } = spawnCli(join(scratchDirectory(), 'data'), ['mcp'], {
      env: { ...env, GOVERNOR_URL },
    });
    const lines = createInterface({ input: child.stdout });
    async function ask(line: string) {
      child.stdin.write(`${line}\n`);
      return (await once(lines, 'line'))[0];
    }
    const params = {
      protocolVersion: '2025-06-18',
      capabilities: {},
      clientInfo: { name: 'test', version: '1' },
    };
    await ask(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params }));
    expect(await ask(toolCall('purchase_service', order()))).toContain(`"output":${GOODS}`);
    expect(sent()).toBe(INPUT);
    child.stdin.end();
    expect(await exited).toBe(0);
  });

  test('by a command keeps every digit of --input, and of what it prints', async () => {
    const { dataDir, sent } = await start();
    const command = ['service', 'pay', 'devnet', 'seller', '--input', INPUT, '--passphrase-stdin'];
    const pay = (...flags) => runCli(dataDir, [...command, ...flags], { stdin: `${PASSPHRASE}\n` });
    expect((await pay('--json')).stdout).toContain(`"output":${GOODS}`);
    expect(sent()).toBe(INPUT);
    expect((await pay()).stdout).toMatch(/^ +price +1.123456789012345678$/m);
  });

  test('by the TypeScript client takes a bigint or an ExactNumber, and no float that may be rounded', async () => {
    const { session, sent, seller } = await start();
    const input = { id: 2n ** 64n - 1n, rate: new ExactNumber('1.000000000000000001') };
    const { data }: any = await session.purchase({ service_id: 'seller', input });
    expect(sent()).toBe(INPUT);
    expect([String(data.output.price), data.output.plain]).toEqual(['1.123456789012345678', 0.5]);
    expect(bytesOf(data).toString()).toBe(GOODS);

    const refusal = await session.purchase({ service_id: 'seller', input: { id: 2 ** 64 } });
    expect(refusal).toMatchObject({ code: 'INVALID_ARGUMENTS', message: expect.stringContaining('bigint') });
    expect(seller.sales).toHaveLength(1);
  });

  test('by the paying fetch keeps every digit of a body, a query and the goods', async () => {
    const { session, sent, seller, approve } = await start();
    const paying = wrapFetchWithPayment(fetch, session);
    expect(await (await paying(seller.url, { method: 'POST', body: INPUT })).text()).toBe(GOODS);
    expect(sent()).toBe(INPUT);

    const properties = {
      id: { type: 'integer', maximum: new ExactNumber('18446744073709551615') },
      rate: { type: 'number' },
    };
    await approve({ service_id: 'query', method: 'GET', input_schema: { properties } });
    const query = '?id=18446744073709551615&rate=1.000000000000000001';
    expect(await (await paying(seller.url + query)).text()).toBe(GOODS);
    expect(seller.sales.at(-1)!.request.url).toBe(`/goods${query}`);
  });

  test('by the Python client gives a dict of exact values', async () => {
    const { env, sent } = await start();
    const code = `
from decimal import Decimal
from governor import *
session = Session(Client(), "s")
print(session.purchase("seller", input={"id": 2**64 - 1, "rate": Decimal("1.000000000000000001")}).output)
print(session.purchase("seller", input={"id": 2.0**64}).code)`;
    const { stdout } = await promisify(execFile)('python3', ['-B', '-c', code], {
      env: { ...process.env, ...env, PYTHONPATH: join(import.meta.dirname, '../clients/python') },
    });
    expect(stdout).toBe(
      "{'block': 18446744073709551614, 'plain': 0.5, 'price': Decimal('1.123456789012345678')}\nINVALID_ARGUMENTS\n",
    );
    expect(sent()).toBe(INPUT);
  });
});

describe("another server's tool", () => {
  const echoed = `"structuredContent":${INPUT}`;

  async function echoOverHttp(type: string) {
    const { url, close } = await serveOnLoopback(async (request, response) => {
      const answer = request.method === 'POST' ? answerTo(await text(request)) : null;
      if (!answer) return response.writeHead(request.method === 'POST' ? 202 : 405).end();
      const body =
        type === 'application/json' ? answer : `id: 18446744073709551615\r\ndata: ${answer}\r\n\r\n`;
      response.writeHead(200, { 'content-type': type });
      // A number may be cut anywhere.
      for (const piece of body.match(/[^]{1,7}/g)!) response.write(piece);
      return response.end();
    });
    onTestFinished(close);
    return { name: 'echo', url };
  }

  test.for(['stdio', 'application/json', 'text/event-stream'])('keeps every digit over %s', async (type) => {
    const governor = await openTestGovernor({ isDaemon: true });
    const agent = await governor.addAgent();
    await offer(governor, type === 'stdio' ? ECHO : await echoOverHttp(type));
    const { data } = await agent.ask('echo__back', parseExact(INPUT)!);
    expect(data.output.content).toEqual([{ type: 'text', text: INPUT, annotations: { priority: 0.8 } }]);
    expect(JSON.stringify(data)).toContain(echoed);

    const fraction = await agent.ask('echo__back', { id: new ExactNumber('1.000000000000000001') });
    expect(fraction.message).toContain('must be integer');
    expect((await agent.ask('echo__back', { id: 2 ** 64 })).code).toBe('INVALID_ARGUMENTS');
  });

  test('that is paid for keeps every digit', async () => {
    const governor = await openTestGovernor({ isDaemon: true });
    const agent = await governor.addAgent();
    const { facilitatorUrl, vendorAddress: pay_to } = await governor.startLocalNetwork();
    const { registration } = await startPaidMcpServer({ facilitatorUrl, payTo: pay_to });
    // The official SDK would round them, so the numbers are read and added in front of it.
    const bodies: string[] = [];
    const front = await serveOnLoopback(async (request, response) => {
      if (request.method !== 'POST') return response.writeHead(405).end();
      bodies.push(await text(request));
      const given = Object.entries(request.headers).filter(([name]) => name.startsWith('mcp-'));
      const headers: any = { ...MCP_HEADERS, ...Object.fromEntries(given), authorization: UPSTREAM_TOKEN };
      const reply = await fetch(registration.url, { method: 'POST', headers, body: bodies.at(-1) });
      response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') ?? 'text/plain' });
      return response.end((await reply.text()).replace('{"run":1}', GOODS));
    });
    onTestFinished(front.close);
    await offer(governor, { ...registration, url: front.url });
    await governor.must('approve_tool', {
      network: 'local',
      tool: 'weather__forecast',
      pay_to,
      max_amount: '2000',
    });

    const session = await agent.session({ network: 'local' });
    const reply = await session.ask('weather__forecast', { city: 'Oslo', at: parseExact(INPUT) });
    expect(reply.code).toBe('SETTLED');
    expect(bodies.find((body) => body.includes('x402/payment'))).toContain(INPUT);
    expect(JSON.stringify(reply.data.output.structuredContent)).toBe(GOODS);
  });

  test('keeps every digit for a remote operator', async () => {
    const { governor, tryPassphrase, askWith } = await startTlsServer({ isDaemon: true });
    await governor.must('add_upstream', ECHO, { passphrase: PASSPHRASE });
    const ask = askWith((await tryPassphrase()).data.token);
    expect(JSON.stringify(await ask('echo__back', parseExact(INPUT)!, { passphrase: PASSPHRASE }))).toContain(
      echoed,
    );
  });

  test('gives a percept a long number as text, and a sensor refuses it', async () => {
    const { governor, agent } = await openScheduling();
    await offer(governor, ECHO);
    const source = {
      tool: 'echo__back',
      args: parseExact(INPUT),
      path: 'data.output.structuredContent.rate',
    };
    await agent.ask('governor_enable');
    const percept = await agent.ask('governor_add_percept', { name: 'rate', ...source });
    expect(percept.data, percept.message).toMatchObject({ value: '1.000000000000000001' });
    const task = { ...BUY, schedule: 'when rate exceeds 1', sensor: source };
    expect((await agent.ask('scheduler_create', task)).message).toContain(
      'more digits than a sensor can keep',
    );
  });

  test("keeps every digit of a schedule's arguments, and from step to step", async () => {
    const { governor, create, jump, firings } = await openScheduling();
    await offer(governor, ECHO);
    const from = (field: string) => ({ $ref: `steps.first.output.structuredContent.${field}` });
    const { id } = await create({
      plan: [
        { id: 'first', tool: 'echo__back', args: parseExact(INPUT) },
        { id: 'second', tool: 'echo__back', args: { id: from('id'), rate: from('rate') } },
      ],
    });
    jump(HOUR_MS);
    const [{ steps }] = await firings(id, 1);
    expect(JSON.stringify(steps[1])).toContain(echoed);
  });
});

test('a workflow keeps every digit of its file, its inputs and its results, in conditions and in exports', async () => {
  const governor = await openTestGovernor({ isDaemon: true });
  const agent = await governor.addAgent();
  await offer(governor, ECHO);
  const content = `
name: Exact
inputs:
  rows: { type: table, columns: { rate: number } }
  id: { type: number, default: 0xFFFFFFFFFFFFFFFF }
steps:
  - id: rates
    for_each: { $ref: inputs.rows }
    if: { value: { $ref: item.rate }, below: -1.000000000000000001 }
    tool: echo__back
    args: { id: { $ref: inputs.id }, rate: { $ref: item.rate } }
    pick: output.structuredContent.rate
  - id: all
    tool: echo__back
    args: { id: { $ref: inputs.id }, rates: { $ref: steps.rates } }
    pick: output.structuredContent
outputs: { all: { $ref: steps.all } }
`;
  const rows = 'rate\n-1.000000000000000001\n-1.000000000000000099';
  const started = await agent.ask('workflow_run', { content, inputs: { rows } });
  expect(started, started.message).toMatchObject({ ok: true });
  const { run_id } = started.data;
  const { outputs } = await watching(governor).reaches(run_id, { status: 'completed' });
  expect(JSON.stringify(outputs)).toMatch(
    /"id":18446744073709551615,"rates":\[(null,)?-1.000000000000000099\]/,
  );

  for (const name of ['run.csv', 'run.json']) {
    const path = join(scratchDirectory(), name);
    await governor.must('export_workflow_run', { run_id, path });
    expect(readFileSync(path, 'utf8')).toMatch(/(done,|"value":)-1.000000000000000099[,}]/);
  }
});
