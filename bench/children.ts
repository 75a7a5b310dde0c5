import { z } from 'zod';
import { createClient, type Client } from '../src/client/index.ts';
import { serve } from '../src/main/shells/server/serve.ts';
import { freshText, inFlight, median, openCore, ROOMY, succeeded } from './harness.ts';

const LEVELS = 5;
const ROUNDS = 15;
const CASES = [
  { network: 'local', via: 'HTTP', width: 1, count: 16 },
  { network: 'sandbox', via: 'HTTP', width: 1, count: 128 },
  { network: 'sandbox', via: 'HTTP', width: 64, count: 512 },
  { network: 'sandbox', via: 'dispatch', width: 1, count: 256 },
  { network: 'sandbox', via: 'dispatch', width: 64, count: 1024 },
] as const;

async function cpuMicrosecondsOf(work: () => Promise<void>): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return user + system;
}

/** The CPU of a whole purchase by an agent and by its descendant, in rounds that alternate. */
export async function childrenAgainstRoot(): Promise<object[]> {
  const rows = [];
  for (const { network, via, width, count } of CASES) {
    await using cleanup = new AsyncDisposableStack();
    const { governor, operate } = await openCore(cleanup);
    const { url } = cleanup.adopt(await serve(governor, { port: 0 }), (server) => server.close());
    await operate('set_policy', { network, ...ROOMY });
    const added = await operate('add_agent', {
      name: 'level-0',
      networks: [network],
      budget: ROOMY.session_cap,
    });
    const top = createClient({ url, token: z.string().parse(added.token) });
    let bottom = top;
    for (let level = 1; level <= LEVELS; level++)
      bottom = await bottom.delegate({ name: `level-${level}`, amount: '1000000000' });

    async function buyerAt(client: Client, level: number) {
      const session = await client.startSession({ task: 'A benchmark', network });
      const call = { caller: { role: 'agent', agentId: `level-${level}` } } as const;
      async function buy(): Promise<void> {
        const order = { service_id: network === 'local' ? 'vendor-summary' : 'summary', text: freshText() };
        const reply =
          via === 'HTTP'
            ? session.purchase(order)
            : governor.dispatch('purchase_service', { session_id: session.id, ...order }, call);
        succeeded(await reply, 'SETTLED');
      }
      return async () => (await cpuMicrosecondsOf(() => inFlight(width, count, buy))) / count;
    }
    const [atTop, atBottom] = [await buyerAt(top, 0), await buyerAt(bottom, LEVELS)];
    const all = [];
    for (let round = 0; round < ROUNDS + 3; round++) all.push({ top: await atTop(), deep: await atBottom() });
    // The first rounds warm the compiler.
    const rounds = all.slice(3);
    rows.push({
      network,
      via,
      'in flight': width,
      'top µs': Math.round(median(rounds.map((round) => round.top))),
      'five down µs': Math.round(median(rounds.map(({ deep }) => deep))),
      ratio: Number(median(rounds.map((round) => round.deep / round.top)).toFixed(2)),
      'at most': 1.2,
    });
  }
  return rows;
}
