import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Client, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { startProcess } from './fork.ts';
import { median, millisecondsOf, scratchDirectory } from './harness.ts';

const ROOT = join(import.meta.dirname, '..');
const BARE = 'mcp-bare-process.js';
const ROUNDS = 10;
const TARGET = { 'at most': 1.5 };

/** The least that any relay can do: it passes bytes on, and reads none. */
const PIPE = `const socket = require('node:net').connect({ port: +process.argv[1], host: '127.0.0.1', noDelay: true });
process.stdin.pipe(socket).pipe(process.stdout);`;

type Work = () => Promise<unknown>;

/** The median of each, in µs. They take turns, so that both meet the same machine. The first rounds warm them up. */
async function compare(timesPerRound: number, measured: Work, bare: Work, warmUps = ROUNDS) {
  const [measuredMs, bareMs]: [number[], number[]] = [[], []];
  for (let round = -warmUps; round < ROUNDS; round++) {
    for (const [work, samples] of [
      [measured, measuredMs],
      [bare, bareMs],
    ] as const) {
      for (let time = 0; time < timesPerRound; time++) {
        const ms = await millisecondsOf(work);
        if (round >= 0) samples.push(ms);
      }
    }
  }
  return {
    µs: Math.round(median(measuredMs) * 1000),
    'bare µs': Math.round(median(bareMs) * 1000),
    ratio: Number((median(measuredMs) / median(bareMs)).toFixed(2)),
  };
}

const list = (client: Client) => () => client.request({ method: 'tools/list' });

const call = (client: Client, name: string, input: Record<string, unknown>) => async () => {
  const result = await client.callTool({ name, arguments: input });
  if (result.isError) throw new Error(`The benchmark met ${JSON.stringify(result.content)}`);
};
const echo = (client: Client) => call(client, 'echo', { text: 'Hello.' });

/** One request at a time from the official client, with every server in a process of its own. */
export async function mcpAgainstBareServer(): Promise<object[]> {
  await using cleanup = new AsyncDisposableStack();
  const cwd = scratchDirectory(cleanup);
  const listPath = join(cwd, 'tools.json');
  await promisify(execFile)(process.execPath, ['scripts/run.js', 'build'], { cwd: ROOT });
  const governor = await startProcess(cleanup, 'mcp-process.ts');
  const token = await governor.ask('token');

  async function connect(transport: Transport): Promise<Client> {
    const client = cleanup.adopt(new Client({ name: 'bench', version: '1' }), (one) => one.close());
    await client.connect(transport);
    await client.listTools();
    return client;
  }
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  const overHttp = (url: string) =>
    connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit }));
  const env = { GOVERNOR_URL: governor.first, GOVERNOR_TOKEN: token };
  const overStdio = (...args: string[]) =>
    connect(new StdioClientTransport({ command: process.execPath, args, env, cwd }));
  const launchOurs = () => overStdio(join(ROOT, 'bin/governor.js'), 'mcp');
  const launchBare = () => overStdio(join(import.meta.dirname, BARE), 'stdio', listPath);
  const startBare = async (way: string) => (await startProcess(cleanup, BARE, way, listPath)).first;

  const ours = { HTTP: await overHttp(governor.first), stdio: await launchOurs() };
  const listed = await ours.HTTP.listTools();
  writeFileSync(listPath, JSON.stringify(listed));
  const bare = { HTTP: await overHttp(await startBare('http')), stdio: await launchBare() };

  const piped = await overStdio('-e', PIPE, new URL(await startBare('socket')).port);

  const rows = [];
  for (const [transport, echoing, request, times] of [
    ['HTTP', bare.HTTP, 'get_budget against echo', 40],
    ['stdio', piped, 'get_budget against echo behind a pipe', 200],
  ] as const) {
    const calls = await compare(times, call(ours[transport], 'get_budget', {}), echo(echoing));
    rows.push({ transport, request, ...calls, ...TARGET });
    const lists = await compare(6, list(ours[transport]), list(bare[transport]));
    rows.push({ transport, request: `list ${listed.tools.length} tools`, ...lists, ...TARGET });
  }
  const once = (launch: () => Promise<Client>) => async () => (await launch()).close();
  const launches = await compare(1, once(launchOurs), once(launchBare), 1);
  return [...rows, { transport: 'stdio', request: 'launch, list and exit', ...launches, ...TARGET }];
}
