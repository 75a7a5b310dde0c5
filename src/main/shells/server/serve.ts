import { setMaxListeners } from 'node:events';
import { newToken } from '../../features/access/tokens.ts';
import type { Governor } from '../../governor.ts';
import { digestOf } from '../../platform/digest.ts';
import type { Exposure } from '../../platform/http/exposure.ts';
import { listen, type ListenOptions, type PortChoice } from '../../platform/http/listen.ts';
import type { Caller } from '../../platform/operations/operation.ts';
import { type AppParts, createApp, METRICS_PATH } from './app.ts';
import { createHealth, HEALTH_PATHS } from './health.ts';
import { createRemoteOperators } from './operator/routes.ts';
import { claimOwnership } from './owner-file.ts';

export interface ServeOptions extends PortChoice {
  exposure?: Exposure;
  /** The number of proxies in front of the server. */
  proxyHops?: number;
  /** Metrics are served only if this is set. */
  metricsToken?: string | null;
}

/** Serves the HTTP API, and records its port for the CLI unless another process owns the data directory. */
export async function serve(governor: Governor, options: ServeOptions) {
  const { exposure, proxyHops = 1, metricsToken } = options;
  const tokens = { operator: newToken(), vendor: newToken() };
  // Tokens are looked up by digest, so that timing reveals nothing about them.
  const localCallers = new Map<string, Caller>([
    [digestOf(tokens.operator), { role: 'operator' }],
    [digestOf(tokens.vendor), { role: 'vendor' }],
  ]);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);

  const health = createHealth(governor);
  const parts: AppParts = {
    governor,
    health,
    metrics: metricsToken
      ? (await import('./metrics.ts')).createMetrics(governor, health, metricsToken)
      : null,
    remoteOperators: createRemoteOperators(governor, exposure?.behindProxy ? proxyHops : 0),
    localCaller: (token) => localCallers.get(digestOf(token)),
    closing: closing.signal,
  };

  // A start that fails must free its ports, because the app and the isolated service try again in the same process.
  await using starting = new AsyncDisposableStack();
  const open = async (appParts: AppParts, where: ListenOptions) =>
    starting.adopt(await listen(createApp(appParts), where), (listener) => listener.close());

  // The tokens in the data directory work only on loopback, so a public server opens a second listener for its CLI.
  const directPaths = [...Object.values(HEALTH_PATHS), METRICS_PATH];
  const outer =
    exposure && (await open({ ...parts, localCaller: () => undefined }, { ...options, directPaths }));
  const inner = await open(parts, outer ? { port: 0 } : options);
  const releaseOwnership = claimOwnership(governor.dataDir, { port: inner.port, tokens });
  starting.move();

  return {
    ...(outer ?? inner),
    /** Starts failing the readiness probe, and waits for the payments under way. */
    drain(): Promise<void> {
      health.startDraining();
      return governor.drain();
    },
    async close() {
      releaseOwnership?.();
      closing.abort();
      await Promise.all([inner.close(), outer?.close()]);
    },
  };
}
