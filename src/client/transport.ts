// This uses Node's HTTP client because `fetch` gives up on a reply after five minutes, and a run may take longer.
import { type IncomingMessage, request as requestInClear } from 'node:http';
import { finished, pipeline, Readable } from 'node:stream';
import { agentFor, ProxyFailure, throughProxy } from '../main/platform/http/proxy.ts';
import { USER_AGENT } from '../main/platform/http/user-agent.ts';
import { plainCause } from '../shared/connection-causes.ts';
import { badSetting, codeOf, messageOf } from '../shared/errors.ts';
import { isObject, parseExact } from '../shared/json.ts';
import { PAY_HEADERS } from '../shared/pay-route.ts';
import type { Reply } from '../shared/reply.ts';

export interface Address {
  url: URL;
  token: string;
  /** In PEM, for a server whose certificate the system does not trust. */
  ca?: string;
  /** A Unix socket to connect to, in place of the URL's host. */
  socketPath?: string;
}

export interface Exchange {
  path: string;
  /** Makes it a POST of JSON, unless there is a `method`. */
  body?: string | Uint8Array | Readable;
  /** For a request that is passed on to a seller, whose own headers it keeps. */
  method?: string;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

const CONNECT_MS = 10_000;

/** No reply came. Unless `wasSent`, Governor cannot have acted. */
export class NoReply extends Error {
  readonly wasSent: boolean;

  constructor(cause: unknown, wasSent: boolean, route = '') {
    super(inPlainWords(cause) + route, { cause });
    this.wasSent = wasSent;
  }
}

function inPlainWords(cause: unknown): string {
  if (codeOf(cause) === 'ENOENT') return 'its service is stopped';
  // When every address of a host fails, Node's error has a code but no message.
  return plainCause(cause) ?? (messageOf(cause) || codeOf(cause));
}

/** A token or a passphrase leaves this machine only under TLS. */
export function serverUrlFrom(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : null;
  const isLoopback = ['127.0.0.1', 'localhost', '[::1]'].includes(url?.hostname ?? '');
  const isPrivate = url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopback);
  if (url && isPrivate && url.href === `${url.origin}/`) return url;
  throw badSetting(
    "Governor's address must be https://HOST, or http on this machine, with no path or password.",
  );
}

/** Sends once, follows no redirect, and gives the response as soon as it begins. */
export async function send(
  { url, token, ca, socketPath }: Address,
  exchange: Exchange,
): Promise<IncomingMessage> {
  const { path, body, signal } = exchange;
  const isSecure = url.protocol === 'https:';
  const request = isSecure ? (await import('node:https')).request : requestInClear;
  const own = exchange.method
    ? { [PAY_HEADERS.token]: token, ...(body instanceof Uint8Array && { 'content-length': body.length }) }
    : { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const headers = { 'user-agent': USER_AGENT, ...own, ...exchange.headers };
  const method = exchange.method ?? (body === undefined ? 'GET' : 'POST');
  const agent = socketPath === undefined && (await agentFor(url));

  return new Promise((resolve, reject) => {
    let wasSent = false;
    // `rejectUnauthorized` is explicit, so that NODE_TLS_REJECT_UNAUTHORIZED cannot expose a secret to a false server.
    const sent = request(
      url,
      { path, method, headers, signal, agent, ca, socketPath, rejectUnauthorized: true },
      resolve,
    );
    const deadline = setTimeout(() => sent.destroy(new Error('connecting timed out')), CONNECT_MS);
    const onConnected = () => {
      wasSent = true;
      clearTimeout(deadline);
    };
    sent.once('socket', (socket) =>
      sent.reusedSocket ? onConnected() : socket.once(isSecure ? 'secureConnect' : 'connect', onConnected),
    );
    sent.on('error', (error) => {
      clearTimeout(deadline);
      reject(new NoReply(error, wasSent, error instanceof ProxyFailure ? '' : throughProxy(url)));
    });
    if (body instanceof Readable) pipeline(body, sent, () => {});
    else sent.end(body);
  });
}

/** Gives null for a body that is cut off, or is not JSON. */
export function jsonIn(response: IncomingMessage): Promise<unknown> {
  return new Promise<string>((resolve, reject) => {
    let text = '';
    response.setEncoding('utf8').on('data', (chunk: string) => (text += chunk));
    finished(response, (error) => (error ? reject(error) : resolve(text)));
  })
    .then(parseExact)
    .catch(() => null);
}

/** A proxy's own error page counts as no reply, because it does not show whether Governor acted. */
export function asReply(body: unknown, { statusCode }: IncomingMessage): Reply {
  if (isReply(body)) return body;
  throw new NoReply(`HTTP ${statusCode} came without a whole reply from Governor`, true);
}

const isReply = (body: unknown): body is Reply =>
  isObject(body) && 'ok' in body && 'code' in body && 'data' in body;

export const replyIn = async (response: IncomingMessage) => asReply(await jsonIn(response), response);

export const isEventStream = ({ headers }: IncomingMessage) =>
  headers['content-type']?.startsWith('text/event-stream') === true;

/** Doubles from a quarter of a second to five, with jitter so that clients do not come back together. */
export const pauseAfter = (failures: number) =>
  Math.min(250 * 2 ** failures, 5000) * (0.75 + Math.random() / 4);
