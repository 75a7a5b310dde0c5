import type { Readable } from 'node:stream';
import { Agent, buildConnector, type Dispatcher, fetch as undiciFetch } from 'undici';
import type { ReplyHead } from '../../../shared/commerce.ts';
import { safeCause } from '../../../shared/connection-causes.ts';
import { openTunnel, ProxyFailure, proxyFor, throughProxy } from './proxy.ts';
import { USER_AGENT } from './user-agent.ts';

/** An x402 quote travels in a header, with its schemas, and can pass Node's default of 16 KiB. */
const MAX_HEADER_BYTES = 64 * 1024;
/** This matches undici's setting for a direct connection. It stops firewalls from dropping an idle one. */
const KEEP_ALIVE_MS = 60_000;

export interface HttpRequest {
  url: URL;
  method: string;
  /** Names are in lower case. */
  headers: Record<string, string>;
  /** A stream needs a `content-length`, or is sent in chunks. */
  body: string | Uint8Array | (() => Readable) | null;
  /** For the whole exchange, from connecting to the last byte. */
  timeoutMs: number;
  maxBodyBytes: number;
  /** Any of these abandons it. AbortSignal.any would keep each of its results for as long as one source lives. */
  signals?: readonly (AbortSignal | undefined)[];
  /** May take the reply's body as it arrives. The time limit then starts again, and the reply's own `body` is empty. */
  divert?: (head: ReplyHead) => BodySink | undefined;
}

export interface BodySink {
  maxBodyBytes: number;
  /** Nothing more is read until a promise that it gives resolves. That wait is not the server's, so the time limit starts again. */
  write(chunk: Buffer): Promise<unknown> | undefined;
}

export interface HttpReply extends ReplyHead {
  body: Buffer;
}

/** A request that got no whole reply. The message completes "The server …" and holds no URL. */
export class HttpFailure extends Error {
  readonly kind: 'timeout' | 'size' | 'connection' | 'address';

  constructor(kind: HttpFailure['kind'], message: string) {
    super(message);
    this.name = 'HttpFailure';
    this.kind = kind;
  }
}

/**
 * Kept-alive connections, through the environment's proxy if it has one. Idle ones close by themselves and do not hold
 * the process open. `beforeTunnel` may refuse a host, for which `options.lookup` is not asked.
 */
export function createConnections(
  options: buildConnector.BuildOptions = {},
  beforeTunnel?: (url: URL) => Promise<void>,
): Dispatcher {
  const direct = buildConnector(options);
  // Only the certificate proves where a tunnel leads, so NODE_TLS_REJECT_UNAUTHORIZED is ignored.
  const secure = buildConnector({ ...options, rejectUnauthorized: true });

  async function connect(target: buildConnector.Options, done: buildConnector.Callback): Promise<void> {
    const url = new URL(`${target.protocol}//${target.host}`);
    const proxy = proxyFor(url);
    if (!proxy) return direct(target, done);
    await beforeTunnel?.(url);
    const httpSocket = (await openTunnel(proxy, url)).setKeepAlive(true, KEEP_ALIVE_MS);
    if (url.protocol === 'https:') secure({ ...target, httpSocket }, done);
    else done(null, httpSocket);
  }

  return new Agent({
    connect: (target, done) => void connect(target, done).catch((error: Error) => done(error, null)),
    maxHeaderSize: MAX_HEADER_BYTES,
    // Each caller has its own deadline, and that of a paid request is longer than undici's five minutes.
    headersTimeout: 0,
    bodyTimeout: 0,
  });
}

/** Makes a `fetch` for libraries that take one. The caller's own User-Agent is kept. */
export function fetchOn(dispatcher: Dispatcher): typeof fetch {
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the same API, declared by two versions of undici
  const send = undiciFetch as unknown as (target: unknown, init: object) => Promise<Response>;
  return (target, init) => {
    const headers = { 'user-agent': USER_AGENT, ...Object.fromEntries(new Headers(init?.headers)) };
    return send(target, { ...init, headers, dispatcher });
  };
}

/** Sends one request, with no retry or redirect. It uses `dispatch`, because streams would double its CPU cost. */
export function exchange(connections: Dispatcher, request: HttpRequest): Promise<HttpReply> {
  const { url, method, timeoutMs, signals = [] } = request;
  const headers = { 'user-agent': USER_AGENT, ...request.headers };
  const body = typeof request.body === 'function' ? request.body() : request.body;
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let receivedBytes = 0;
    let head: ReplyHead = { status: 0, headers: {} };
    let sink: BodySink | undefined;
    let running: Dispatcher.DispatchController | undefined;
    let failure: HttpFailure | undefined;

    const deadline = setTimeout(
      () =>
        running?.paused ||
        abandon(
          new HttpFailure(
            'timeout',
            `did not finish answering${throughProxy(url)} within ${timeoutMs / 1000} s`,
          ),
        ),
      timeoutMs,
    );
    const cancel = () => abandon(new HttpFailure('connection', 'was no longer waited for'));
    for (const signal of signals) signal?.addEventListener('abort', cancel);
    function stopWatching() {
      clearTimeout(deadline);
      for (const signal of signals) signal?.removeEventListener('abort', cancel);
    }
    function abandon(reason: HttpFailure) {
      if (failure) return;
      failure = reason;
      stopWatching();
      reject(reason);
      running?.abort(reason);
    }

    if (signals.some((signal) => signal?.aborted)) return cancel();
    connections.dispatch(
      { origin: url.origin, path: url.pathname + url.search, method, headers, body, blocking: true },
      {
        onRequestStart(controller) {
          running = controller;
          // A connection that opens after the deadline must not carry the request.
          if (failure) controller.abort(failure);
        },
        onResponseStart(_controller, status, replyHeaders) {
          if (status < 200 || failure) return;
          head = { status, headers: replyHeaders };
          sink = request.divert?.(head);
          if (sink) deadline.refresh();
        },
        onResponseData(controller, chunk) {
          const { maxBodyBytes } = sink ?? request;
          receivedBytes += chunk.length;
          if (receivedBytes > maxBodyBytes)
            return abandon(new HttpFailure('size', `sent more than ${maxBodyBytes} bytes`));
          if (!sink) return void chunks.push(chunk);
          const full = sink.write(chunk);
          if (!full) return;
          controller.pause();
          void full.then(() => {
            deadline.refresh();
            controller.resume();
          });
        },
        onResponseEnd() {
          stopWatching();
          resolve({ ...head, body: Buffer.concat(chunks) });
        },
        onResponseError(_controller, error) {
          running = undefined;
          abandon(error instanceof HttpFailure ? error : connectionFailure(error, url));
        },
      },
    );
  });
}

function connectionFailure(error: NodeJS.ErrnoException, url: URL): HttpFailure {
  if (error instanceof ProxyFailure)
    return new HttpFailure('connection', `could not be reached: ${error.message}`);
  if (error.code === 'UND_ERR_HEADERS_OVERFLOW')
    return new HttpFailure('size', `sent headers of more than ${MAX_HEADER_BYTES} bytes`);
  return new HttpFailure(
    'connection',
    `could not be reached${throughProxy(url)}, or broke the connection (${safeCause(error)})`,
  );
}

/** Undefined when the header is missing or repeated. */
export function headerOf(reply: ReplyHead, name: string): string | undefined {
  const value = reply.headers[name];
  return typeof value === 'string' ? value : undefined;
}
