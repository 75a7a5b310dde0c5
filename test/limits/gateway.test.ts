import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createConnection } from '../../src/main/features/gateway/connection.ts';
import { createUpstreamClient } from '../../src/main/features/gateway/upstream-client.ts';
import { secretVariants } from '../../src/main/features/gateway/redact.ts';
import { eventually } from '../support/gemini-governor.ts';
import { openCore } from '../support/limits-core.ts';
import {
  answeredIn,
  dataOf,
  kept,
  KIB,
  LEFT_OUT,
  list,
  refuse,
  type Row,
  tryEach,
  x,
} from '../support/limits.ts';
import { serveOnLoopback } from '../support/official-facilitator.ts';
import { fileOf } from '../support/workflows.ts';

const resultOf = (text: string) => ({ content: [{ type: 'text', text }] });
const HELLO = {
  protocolVersion: '2025-06-18',
  capabilities: { tools: {} },
  serverInfo: { name: 'a', version: '1' },
};

/** A server on stdio whose one tool answers with a line of so many bytes. */
const ON_STDIO = `require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const results = { initialize: ${JSON.stringify(HELLO)}, 'tools/list': { tools: [{ name: 't0', inputSchema: { type: 'object' } }] } };
  const reply = JSON.stringify({ jsonrpc: '2.0', id, result: results[method] ?? { content: [] } });
  if (id !== undefined) console.log(reply.padEnd((params?.arguments?.bytes ?? 1) - 1));
});`;

async function openGateway(options = {}) {
  const core = await openCore(options);
  const upstream = { names: ['t0'], bytes: 0, calls: 0, onCall: (): unknown => null };
  const server = await serveOnLoopback(async (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(405).end();
    const { id, method } = (await json(request)) as any;
    if (id === undefined) return void response.writeHead(202).end();
    const isCall = method === 'tools/call';
    if (isCall) await ((upstream.calls += 1), upstream.onCall());
    const tools = upstream.names.map((name) => ({ name, inputSchema: { type: 'object' } }));
    const result = { initialize: HELLO, 'tools/list': { tools }, 'tools/call': resultOf('Done') }[method];
    const reply = {
      jsonrpc: '2.0',
      id,
      ...(result ? { result } : { error: { code: -32601, message: 'No such method' } }),
    };
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify(reply).padEnd(isCall ? upstream.bytes : 0));
  });
  onTestFinished(() => server.close());

  async function add(more: object = { url: server.url }) {
    const added = await core.operate('add_upstream', { name: 'up', ...more });
    return added.state === 'down' ? refuse(added.problem) : added;
  }
  return { ...core, upstream, url: server.url, add, call: (input = {}) => core.operate('up__t0', input) };
}

tryEach(
  'a server',
  openGateway,
  [
    ['its time-out', 240, (n, { add, url }) => add({ url, timeout_seconds: n })],
    [
      'seconds for a call by default',
      50,
      async (n, { add, call, upstream }) => {
        await add();
        await answeredIn(n, (delay) => ((upstream.onCall = delay), call()));
      },
    ],
    [
      "a tool's name",
      49,
      async (n, { add, upstream }) => {
        upstream.names = [x(n - 'up__'.length)];
        const [{ name }] = (await add()).tools;
        expect(name).toHaveLength(49);
        kept(name === `up__${upstream.names[0]}`);
      },
      LEFT_OUT,
    ],
    [
      'a secret that is too short to hide',
      5,
      (n) => secretVariants({ KEY: x(n) }).length > 0 && refuse('It is hidden'),
      /hidden/,
    ],
  ],
  [
    ['servers', 50, (n, { add, url, upTo }) => upTo(n, (at) => add({ name: `up${at}`, url }))],
    [
      'tools',
      500,
      async (n, { add, upstream, url }) => {
        upstream.names = list(n, (at) => `t${at}`);
        expect((await add({ name: `up${n}`, url })).tools).toHaveLength(n);
      },
    ],
    [
      'calls under way',
      64,
      async (n, { add, call, upstream }) => {
        await add();
        const full = Promise.withResolvers<void>();
        upstream.onCall = () => (upstream.calls % 64 === 0 && full.resolve(), full.promise);
        const calls = list(n, () => call());
        await Promise.allSettled(calls);
        await Promise.all(calls);
      },
    ],
    [
      'seconds for a call that pays, whatever its time-out',
      90,
      async (n, { url, upstream }) => {
        const registered: any = { name: 'up', launch: { url }, timeout_seconds: 1 };
        const connection = createConnection(registered, {}, { onBroken() {}, onListChanged() {} });
        onTestFinished(() => connection.close());
        await connection.start();
        const payment: any = { payload: { transaction: 'signed' } };
        await answeredIn(
          n,
          (delay) => ((upstream.onCall = delay), connection.call({ tool: 't0', input: {}, payment })),
        );
      },
    ],
    [
      'a reply over HTTP',
      8 * KIB * KIB,
      async (n, { add, call, upstream }) => {
        await add();
        upstream.bytes = n;
        await call();
      },
    ],
    [
      'a reply on stdio',
      8 * KIB * KIB,
      async (n, { add, call }) => {
        await add({ command: process.execPath, args: ['-e', ON_STDIO] });
        await call({ bytes: n });
      },
    ],
  ],
);

test('the pauses before a server is started again grow to five minutes', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const starts: number[] = [];
  const launch = async () => (starts.push(Date.now()), refuse('It is down'));
  const upstreamClient = createUpstreamClient({ launch, isDaemon: true, async onTools() {}, onHealth() {} });
  await expect(upstreamClient.connected()).rejects.toThrow('It is down');
  await vi.advanceTimersByTimeAsync(20 * 60_000);
  await upstreamClient.close();
  expect(starts.slice(1).map((at, index) => (at - starts[index]) / 1000)).toEqual([
    2, 4, 8, 16, 32, 64, 128, 256, 300, 300,
  ]);
});

/** Makes so many pieces of work, among agents, that each wait in a tool until the test ends. */
const atOnce = (
  name: string,
  most: number,
  agents: number,
  start: (agent, at: number) => unknown,
): Row<any> => [
  name,
  most,
  async (n, { governor, add, operate, upstream, upTo }) => {
    await upTo(n, async (at) => {
      if (at === 0) {
        await add();
        const end = Promise.withResolvers<void>();
        upstream.onCall = () => end.promise;
        onTestFinished(() => end.resolve());
      }
      const agent = `a${at % agents}`;
      if (at < agents) await governor.addAgent(agent);
      await operate('grant_tools', { name: 'up', agent });
      dataOf(await start(governor.as(agent), at));
    });
    await eventually(() => upstream.calls).toBeGreaterThanOrEqual(most);
    await sleep(1200);
    expect(upstream.calls).toBe(most);
    kept(upstream.calls === n);
  },
  LEFT_OUT,
];
const firing = (agent) => agent.ask('scheduler_create', { schedule: 'now', tool: 'up__t0' });
const run = (agent, at: number) =>
  agent.ask('workflow_run', {
    content: fileOf([{ id: 'a', tool: 'up__t0' }]),
    run_id: `r${at}`,
    wait_seconds: 0,
  });

tryEach(
  'work at once',
  () => openGateway({ isDaemon: true }),
  [],
  [
    atOnce('firings', 4, 5, firing),
    atOnce("one agent's firings", 2, 1, firing),
    atOnce('workflow runs', 8, 3, run),
    atOnce("one agent's workflow runs", 4, 1, run),
  ],
);
