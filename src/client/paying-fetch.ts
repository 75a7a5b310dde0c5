// `fetch`, with Governor paying when a seller answers 402.
import type { IncomingMessage } from 'node:http';
import { pipeline, Readable } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { isHarmlessHeader, PAY_HEADERS, PAY_PATH } from '../shared/pay-route.ts';
import type { Reply } from '../shared/reply.ts';
import { pause } from './calls.ts';
import type { Purchase, Session } from './client.ts';
import { Refusal } from './refusal.ts';
import { replyIn } from './transport.ts';

export interface PayingFetchOptions {
  /** How long to wait for the operator or the chain to decide a held purchase. Two minutes otherwise. */
  waitMs?: number;
}

const MOST_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const WITHOUT_BODY = [204, 205, 304];

/**
 * Stands in for the function of this name in `@x402/fetch`. A request that is not answered 402 is left alone. Any other
 * is made again through Governor, and the seller's reply is returned whatever its status. Governor's own refusal is
 * thrown as a `Refusal`.
 */
export function wrapFetchWithPayment(
  fetch: typeof globalThis.fetch,
  session: Session,
  { waitMs = 120_000 }: PayingFetchOptions = {},
): typeof globalThis.fetch {
  async function fetchWithPayment(request: Request, redirects: number): Promise<Response> {
    const copy = request.clone();
    const unpaid = await fetch(request);
    if (unpaid.status !== 402) return unpaid;
    await unpaid.body?.cancel();

    const body = copy.body === null ? undefined : Buffer.from(await copy.arrayBuffer());
    const response = responseFrom(await buy(copy, body), copy);
    const location = response.headers.get(PAY_HEADERS.location);
    if (location === null || !REDIRECTS.includes(response.status) || request.redirect === 'manual')
      return response;

    await response.body?.cancel();
    if (request.redirect === 'error' || redirects === MOST_REDIRECTS)
      throw new TypeError(`The seller redirected to ${location}, which was not followed.`);
    return fetchWithPayment(redirected(copy, body, response.status, location), redirects + 1);
  }

  async function buy({ url, method, headers, signal }: Request, body: Buffer | undefined) {
    const path = PAY_PATH + url.replace(/#.*/, '');
    const sent = { accept: '*/*', ...Object.fromEntries(headers) };
    const deadline = Date.now() + waitMs;
    for (;;) {
      const incoming = await session.send({ path, method, headers: sent, body, signal });
      if (incoming.headers[PAY_HEADERS.code] === undefined) return incoming;
      // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- Governor's own refusal
      const refusal = (await replyIn(incoming)) as Reply<Purchase>;
      if (!(await becomesDecided(refusal.data, deadline, signal))) throw new Refusal(refusal);
    }
  }

  /** Polls a held purchase by its id, which contacts no seller. */
  async function becomesDecided(
    held: Purchase | null,
    deadline: number,
    signal: AbortSignal,
  ): Promise<boolean> {
    if (!held || !isUndecided(held)) return false;
    for (let polls = 0; Date.now() < deadline; polls++) {
      await pause(polls, signal, deadline - Date.now());
      const { data } = await session.call('get_purchase', { attempt_id: held.attempt_id }, { signal });
      if (data && !isUndecided(data)) return true;
    }
    return false;
  }

  return async (resource, init) => fetchWithPayment(new Request(resource, init), 0);
}

const isUndecided = ({ status, code, delivered }: Purchase) =>
  code === 'APPROVAL_PENDING' || (status === 'AUTHORIZING' && !delivered);

function responseFrom(incoming: IncomingMessage, { url, method }: Request): Response {
  const { statusCode: status = 200, statusMessage: statusText, headersDistinct } = incoming;
  const headers = new Headers();
  for (const [name, values = []] of Object.entries(headersDistinct))
    for (const value of values) headers.append(name, value);
  const location = headers.get(PAY_HEADERS.location);
  if (location !== null) headers.set('location', location);

  const isEmpty = method === 'HEAD' || WITHOUT_BODY.includes(status);
  if (isEmpty) incoming.resume();
  const body = isEmpty ? null : Readable.toWeb(decoded(incoming));
  return Object.defineProperty(new Response(body, { status, statusText, headers }), 'url', { value: url });
}

/** Governor asks for no compression, but a seller may use it all the same. */
function decoded(incoming: IncomingMessage): Readable {
  const encoding = incoming.headers['content-encoding'] ?? '';
  if (!['gzip', 'deflate', 'br'].includes(encoding)) return incoming;
  return pipeline(incoming, encoding === 'br' ? createBrotliDecompress() : createUnzip(), () => {});
}

/** The request that `fetch` would make next, except that no header which might be a credential changes origin. */
function redirected(
  from: Request,
  body: Buffer<ArrayBuffer> | undefined,
  status: number,
  location: string,
): Request {
  const becomesGet = status === 303 ? from.method !== 'HEAD' : status < 303 && from.method === 'POST';
  const isAway = new URL(location).origin !== new URL(from.url).origin;
  const headers = [...from.headers].filter(
    ([name]) =>
      name !== PAY_HEADERS.idempotencyKey &&
      !(isAway && !isHarmlessHeader(name)) &&
      !(becomesGet && name.startsWith('content-')),
  );
  const sent = becomesGet ? { method: 'GET' } : { method: from.method, body };
  return new Request(location, { ...sent, headers, signal: from.signal });
}
