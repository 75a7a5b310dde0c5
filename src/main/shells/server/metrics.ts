// Prometheus metrics. Every label value comes from a fixed list, so callers cannot add series or leak text.
import type { ServerResponse } from 'node:http';
import { collectDefaultMetrics, Gauge, Histogram, Registry } from '@prometheus-io/client';
import type { MiddlewareHandler } from 'hono';
import { NETWORKS } from '../../../shared/networks.ts';
import { refused } from '../../../shared/reply.ts';
import { type Api, operations } from '../../api.ts';
import type { Governor } from '../../governor.ts';
import { digestOf } from '../../platform/digest.ts';
import { PATHS } from '../remote/protocol.ts';
import { type RequestContext, tokenIn } from './credentials.ts';
import type { Health } from './health.ts';
import { respond } from './respond.ts';

const ROUTES = new Set([...operations.map(({ name }) => `/v1/${name}`), '/v1/events', '/mcp', PATHS.signIn]);

/** The field of a network's overview, the gauge's name and its help. */
const SPENDING = [
  ['daily_cap', 'wallet_daily_cap_atomic_usdc', "The wallet's daily cap"],
  ['available', 'wallet_available_atomic_usdc', 'What that cap still allows'],
  ['held', 'wallet_held_atomic_usdc', 'Held for purchases that have not ended'],
  ['settled', 'wallet_settled_atomic_usdc', 'Spent, ever'],
  ['purchases', 'purchases', 'Purchases settled, ever'],
  ['refusals', 'refusals', 'Purchases refused, ever'],
] as const;

export type Metrics = ReturnType<typeof createMetrics>;

export function createMetrics(governor: Governor, health: Health, token: string) {
  const processMetrics = new Registry();
  collectDefaultMetrics({ register: processMetrics });
  const requests = new Histogram({
    name: 'governor_http_request_duration_seconds',
    help: 'Time until a reply begins, or until it ends for /pay, /models and /v1/goods',
    labelNames: ['route', 'status'],
    buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60],
    registers: [processMetrics],
  });

  async function read<Name extends keyof Api>(name: Name, input: Api[Name]['input']) {
    const { data } = await governor.dispatch(name, input, { caller: { role: 'operator' }, isPoll: true });
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the registry that types it also answers it
    return data as Api[Name]['output'] | null;
  }

  /** It is rebuilt for each scrape, so that an unreadable ledger gives no figures instead of stale ones. */
  async function ledgerMetrics(): Promise<Registry> {
    const registry = new Registry();
    const gauge = (name: string, help: string, labelNames: string[] = []) =>
      new Gauge({ name: `governor_${name}`, help, labelNames, registers: [registry] });

    const { ok: isReady } = await health.readiness();
    gauge('ready', '1 while the ledger can be read and the server is not draining').set(Number(isReady));
    const attention = isReady ? await read('get_attention', {}) : null;
    if (!attention) return registry;

    gauge('frozen', '1 while spending is frozen').set(Number(attention.freeze !== null));
    const waiting = gauge('needs_operator', 'What waits for the operator', ['kind']);
    for (const kind of ['approvals', 'holds', 'undelivered', 'locked_wallets'] as const)
      waiting.set({ kind }, attention[kind].length);

    const overviews = await Promise.all(NETWORKS.map((network) => read('get_overview', { network })));
    for (const [field, name, help] of SPENDING) {
      const byNetwork = gauge(name, help, ['network']);
      for (const overview of overviews.filter((one) => one !== null))
        byNetwork.set({ network: overview.network }, Number(overview[field]));
    }
    return registry;
  }

  /** For a route that writes its own reply. A caller who left before it began has status 499, as in nginx. */
  function measureStream(route: string, response: ServerResponse): void {
    const stop = requests.startTimer({ route });
    response.once('close', () => stop({ status: response.headersSent ? response.statusCode : 499 }));
  }

  const measure: MiddlewareHandler = async (context, next) => {
    const stop = requests.startTimer({ route: ROUTES.has(context.req.path) ? context.req.path : 'other' });
    await next();
    stop({ status: context.res.status });
  };

  return {
    measure,
    measureStream,
    scrape: async ({ env }: RequestContext): Promise<Response> => {
      if (digestOf(tokenIn(env.incoming)) !== digestOf(token))
        return respond(
          refused('UNAUTHENTICATED', 'Send GOVERNOR_METRICS_TOKEN as "Authorization: Bearer TOKEN".'),
        );
      const text = `${await processMetrics.metrics()}\n${await (await ledgerMetrics()).metrics()}`;
      return new Response(text, { headers: { 'content-type': processMetrics.contentType } });
    },
  };
}
