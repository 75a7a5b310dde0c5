import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { badSetting, GovernorError, messageOf } from '../../../shared/errors.ts';
import { refused } from '../../../shared/reply.ts';
import { checkExposure, type Exposure, refusalOf, ON_LOOPBACK, originsOf } from './exposure.ts';

const DRAIN_MS = 2_000;
/** Longer than the ten minutes for which Google's load balancers keep an idle connection. */
const PROXY_KEEP_ALIVE_MS = 620_000;

export interface Listener {
  /** The URL that clients use. */
  url: string;
  port: number;
  /** Frees the port at once, and gives requests under way `drainMs` to finish. A second call can shorten that. */
  close(drainMs?: number): Promise<void>;
}

export interface PortChoice {
  /** 0 takes any free port. */
  port: number;
  /** Take a free port instead of failing when `port` is in use. */
  orAnyFree?: boolean;
}

export interface ListenOptions extends PortChoice {
  exposure?: Exposure;
  /** Paths that may be requested by IP address instead of the public URL, as a health probe does. */
  directPaths?: string[];
}

interface App {
  fetch: Parameters<typeof getRequestListener>[0];
  /** Serves some requests without `fetch`, and says whether this is one. */
  takes?: (request: IncomingMessage, response: ServerResponse) => boolean;
}

export const listenOnLoopback = (app: App, { port, orAnyFree }: PortChoice) =>
  listen(app, { port, orAnyFree });

/** Throws PORT_UNAVAILABLE unless it could be served on. Gives the port, which was chosen if it was 0. */
export async function checkPortIsFree(port: number): Promise<number> {
  const server = createServer();
  const bound = await bind(server, ON_LOOPBACK.host, { port });
  await drain(server, 0);
  return bound;
}

/** Serves an app to programs only: a web page is turned away. It is on loopback unless `exposure` says otherwise. */
export async function listen(app: App, options: ListenOptions): Promise<Listener> {
  const { exposure = ON_LOOPBACK, directPaths = [] } = options;
  checkExposure(exposure);
  const server = await createServerFor(exposure);
  // If this side closed an idle connection first, the proxy could be sending a request down it.
  if (exposure.behindProxy) server.keepAliveTimeout = PROXY_KEEP_ALIVE_MS;

  const port = await bind(server, exposure.host, options);
  const origins = originsOf(exposure, port);
  const handle = getRequestListener(app.fetch);
  server.on('request', (request: IncomingMessage, response: ServerResponse) => {
    const refusal = directPaths.includes(request.url ?? '') ? null : refusalOf(request, exposure, origins);
    if (refusal === null) return void (app.takes?.(request, response) || handle(request, response));
    response.writeHead(403, { 'content-type': 'application/json', connection: 'close' });
    response.end(JSON.stringify(refused('FORBIDDEN', refusal)));
  });
  return { url: origins[0].origin, port, close: (drainMs = DRAIN_MS) => drain(server, drainMs) };
}

async function createServerFor({ tls }: Exposure): Promise<Server> {
  if (!tls) return createServer();
  const https = await import('node:https');
  try {
    return https.createServer(tls);
  } catch (error) {
    throw badSetting(
      `The TLS certificate and key must be a pair, in PEM, with no password (${messageOf(error)}).`,
    );
  }
}

async function bind(server: Server, host: string, { port, orAnyFree = false }: PortChoice): Promise<number> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    if (orAnyFree) return bind(server, host, { port: 0 });
    throw new GovernorError(
      'PORT_UNAVAILABLE',
      `Port ${port} of ${host} cannot be used (${messageOf(error)}). Choose another with --port, or --port 0 for any free one.`,
    );
  }
  const address = server.address();
  return typeof address === 'object' && address !== null ? address.port : port;
}

async function drain(server: Server, drainMs: number): Promise<void> {
  const closed = once(server.close(), 'close');
  // A kept-alive connection turns idle only once its reply has gone.
  const sweep = setInterval(() => server.closeIdleConnections(), 20);
  const deadline = setTimeout(() => server.closeAllConnections(), drainMs);
  await closed;
  clearInterval(sweep);
  clearTimeout(deadline);
}
