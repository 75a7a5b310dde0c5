// The CPU that each gateway spends on a 50 KB call to one stand-in provider. Governor runs as `governor serve` does,
// with a synced commit before each call and another after it.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, request } from 'undici';
import { z } from 'zod';
import { openGovernor } from '../../src/main/governor.ts';
import { listenOnLoopback } from '../../src/main/platform/http/listen.ts';
import { readSettings } from '../../src/main/platform/settings/settings.ts';
import { PROVIDER_KEY, startModelProvider } from '../../test/support/model-provider.ts';

const [WARM_UP_CALLS, CALLS] = [3_000, 480];
const PASSPHRASE = 'plum tractor violin';
const PLENTY = '1000000000000';
const CHAT = '/v1/chat/completions';

const tools = Array.from({ length: 20 }, (_, index) => ({
  type: 'function',
  function: {
    name: `tool_${index}`,
    description: 'Reads a file, and gives its "lines".\n'.repeat(22),
    parameters: { type: 'object', properties: { path: { type: 'string' }, limit: { type: 'integer' } } },
  },
}));
const messages = Array.from({ length: 30 }, () => ({
  role: 'user',
  content: 'Some words of a long conversation. '.repeat(28),
}));
const TURN = { model: 'gpt-5.5', max_completion_tokens: 4000, messages, tools };
const BODIES = {
  plain: JSON.stringify(TURN),
  stream: JSON.stringify({ ...TURN, stream: true, stream_options: { include_usage: true } }),
};

await using cleanup = new AsyncDisposableStack();
const scratch = cleanup.use(mkdtempDisposableSync(join(tmpdir(), 'governor-bench-'))).path;
const provider = cleanup.adopt(await startModelProvider(), ({ close }) => close());
provider.keepsRequests = false;
const dispatcher = cleanup.adopt(new Agent(), (agent) => agent.destroy());

/** Gives the agent's token. Real money has the passphrase, and each hold is checked in the verified replica. */
async function setUp(dataDir: string, network: 'local' | 'mainnet'): Promise<string> {
  const governor = await openGovernor(readSettings({ dataDir, port: 0 }, {}), {
    isDaemon: false,
    scryptCost: 1024,
  });
  async function must(name: string, input: object, passphrase?: string) {
    const reply = await governor.dispatch(name, input, { caller: { role: 'operator' }, passphrase });
    if (!reply.ok) throw new Error(reply.message);
    return reply.data;
  }
  await must('set_passphrase', { new_passphrase: PASSPHRASE });
  await must('write_unlock_file', { path: `${dataDir}.unlock`, passphrase: PASSPHRASE });
  await must(
    'add_provider',
    { provider_id: 'openai', network, base_url: provider.url, api_key: PROVIDER_KEY },
    PASSPHRASE,
  );
  await must('set_policy', { network, minute_cap: PLENTY, wallet_daily_cap: PLENTY }, PASSPHRASE);
  const agent = await must(
    'add_agent',
    { name: 'bench', budget: PLENTY, networks: [network], providers: ['openai'] },
    PASSPHRASE,
  );
  await governor.close();
  return z.object({ token: z.string() }).parse(agent).token;
}

async function start(
  file: string,
  argsFor: (port: number) => string[],
  path: string,
  headers: Record<string, string>,
  env = {},
) {
  const free = await listenOnLoopback({ fetch: () => new Response() }, { port: 0 });
  await free.close();
  const child = fork(join(import.meta.dirname, file), argsFor(free.port), {
    execArgv: ['--import', join(import.meta.dirname, 'report-cpu.ts')],
    env: { PATH: process.env.PATH, HOME: scratch, NODE_ENV: 'production', ...env },
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  cleanup.defer(async () => {
    if (child.kill('SIGKILL')) await once(child, 'exit');
  });
  const send = (body: string) =>
    request(free.url + path, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body,
      dispatcher,
    });
  while (
    !(await send(BODIES.plain).then(
      ({ body }) => body.text(),
      () => null,
    ))
  ) {
    if (child.exitCode !== null) throw new Error(`${file} ended early.`);
    await sleep(200);
  }
  return { send, cpuMs: async () => (child.send(''), Number((await once(child, 'message'))[0])) };
}

async function startGovernor(network: 'local' | 'mainnet') {
  const dataDir = join(scratch, network);
  const headers = { authorization: `Bearer ${await setUp(dataDir, network)}` };
  const args = (port: number) => ['--data-dir', dataDir, 'serve', '--port', `${port}`];
  return start('../../src/cli/main.ts', args, `/models/openai${CHAT}`, headers, {
    GOVERNOR_UNLOCK_FILE: `${dataDir}.unlock`,
  });
}

const authorization = `Bearer ${PROVIDER_KEY}`;
const gateways = {
  'Bare relay': await start('bare-relay.ts', (port) => [`${port}`, provider.url], CHAT, { authorization }),
  Portkey: await start(
    '../peers/node_modules/@portkey-ai/gateway/build/start-server.js',
    (port) => [`--port=${port}`, '--headless'],
    CHAT,
    {
      authorization,
      'x-portkey-provider': 'openai',
      'x-portkey-custom-host': `${provider.url}/v1`,
    },
  ),
  'Governor, play money': await startGovernor('local'),
  'Governor, real money': await startGovernor('mainnet'),
};
type Gateway = (typeof gateways)['Portkey'];

/** Null if the gateway fails a call. */
async function cpuPerCall(
  { send, cpuMs }: Gateway,
  body: string,
  calls: number,
  inFlight: number,
): Promise<number | null> {
  let [left, hasFailed] = [calls, false];
  const before = await cpuMs();
  const caller = async () => {
    while (left-- > 0 && !hasFailed)
      if (!(await (await send(body)).body.text()).includes('"total_tokens"')) hasFailed = true;
  };
  await Promise.all(Array.from({ length: inFlight }, caller));
  return hasFailed ? null : ((await cpuMs()) - before) / calls;
}

/** From when the provider writes an event after a silence, to when the client has it. */
async function chunkDelayMs({ send }: Gateway): Promise<number | null> {
  const pause = Promise.withResolvers<void>();
  provider.plan = () => ({ pause: pause.promise });
  const { statusCode, body } = await send(BODIES.stream);
  await once(body, 'readable');
  body.read();
  const writtenAt = performance.now();
  pause.resolve();
  await once(body, 'readable');
  const delayMs = performance.now() - writtenAt;
  await body.dump();
  return statusCode === 200 ? delayMs : null;
}

const CASES = {
  'plain, 16 in flight': ['plain', 16],
  'plain, 1': ['plain', 1],
  'stream, 16': ['stream', 16],
  'stream, 1': ['stream', 1],
} as const;

async function repeated(times: number, measure: () => Promise<number | null>): Promise<number | 'fails'> {
  const figures: number[] = [];
  while (figures.length < times) {
    const figure = await measure();
    if (figure === null) return 'fails';
    figures.push(figure);
  }
  return Number(figures.toSorted((a, b) => a - b)[times >> 1]?.toFixed(2));
}

const rows: Record<string, Record<string, number | 'fails'>> = {};
for (const [name, gateway] of Object.entries(gateways)) {
  const row: (typeof rows)[string] = (rows[name] = {});
  provider.plan = ({ stream }: { stream?: boolean }) => ({
    text: 'word '.repeat(100),
    chunks: stream ? 100 : 1,
  });
  await cpuPerCall(gateway, BODIES.plain, WARM_UP_CALLS, 16);
  await cpuPerCall(gateway, BODIES.stream, CALLS, 16);
  for (const [title, [kind, inFlight]] of Object.entries(CASES))
    row[title] = await repeated(3, () =>
      cpuPerCall(gateway, BODIES[kind], inFlight === 1 ? CALLS / 4 : CALLS, inFlight),
    );
  row['chunk delay'] =
    row['stream, 1'] === 'fails' ? 'fails' : await repeated(21, () => chunkDelayMs(gateway));
}
console.log(
  `Median milliseconds of CPU for a call of ${BODIES.plain.length} bytes. A stream has 100 chunks.`,
);
console.table(rows);
