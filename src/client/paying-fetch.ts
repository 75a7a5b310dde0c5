// `fetch`, with Governor paying when an approved seller answers 402.
import { createHash } from 'node:crypto';
import { normalDecimal } from '../shared/decimal.ts';
import { ExactNumber, isObject, parseExact, stringifyExact } from '../shared/json.ts';
import { bytesOf, type Output, type Purchase, type Session } from './client.ts';
import { dataOf, Refusal } from './refusal.ts';

export interface PayingFetchOptions {
  /** How long to wait for the operator or the chain to decide a held purchase. Two minutes otherwise. */
  waitMs?: number;
  /** Headers that the seller can do without, such as those for tracing. */
  dropHeaders?: string[];
}

/** Governor makes the paid request itself, and sends no header of the caller's. These make no difference to it. */
const DISPENSABLE = [
  'accept',
  'accept-encoding',
  'content-length',
  'content-type',
  'idempotency-key',
  'user-agent',
];

/** For each session, how many times each request has been answered with its goods. */
const deliveries = new WeakMap<Session, Map<string, number>>();

/**
 * Stands in for the function of this name in `@x402/fetch`. A request that is not answered 402 is left alone.
 * A request made again is a new purchase only once the last has been handed over: until then it is a retry.
 * Whatever is not paid and delivered throws a `Refusal`.
 */
export function wrapFetchWithPayment(
  fetch: typeof globalThis.fetch,
  session: Session,
  { waitMs = 120_000, dropHeaders = [] }: PayingFetchOptions = {},
): typeof globalThis.fetch {
  const dispensable = new Set([...DISPENSABLE, ...dropHeaders.map((name) => name.toLowerCase())]);
  const delivered = deliveries.get(session) ?? new Map<string, number>();
  deliveries.set(session, delivered);

  return async (resource, init) => {
    const request = new Request(resource, init);
    const copy = request.clone();
    const unpaid = await fetch(request);
    if (unpaid.status !== 402) return unpaid;
    await unpaid.body?.cancel();

    const { url, method, signal } = request;
    if (method !== 'GET' && method !== 'POST')
      throw unpayable(`it makes only GET and POST requests, not ${method}`);
    const needed = [...request.headers.keys()].filter((name) => !dispensable.has(name));
    if (needed.length > 0)
      throw unpayable(
        `it cannot pass on the header ${needed.join(', ')}. If the seller can do without, list it in dropHeaders`,
      );
    const body = method === 'POST' ? await objectIn(copy) : null;

    const service = dataOf(await session.call('find_service', { url, method }, { signal }));
    const { service_id } = service;
    const input = body ?? service.input;
    const identity = digestOf([session.id, service_id, input]);
    const turn = delivered.get(identity) ?? 0;
    const named = request.headers.get('idempotency-key');
    const idempotency_key = named ?? `fetch-${identity}-${turn}`;

    const purchase = dataOf(
      await session.purchase({ service_id, input, idempotency_key }, { waitMs, signal }),
    );
    if (named === null) delivered.set(identity, Math.max(turn + 1, delivered.get(identity) ?? 0));
    return Object.defineProperty(responseFor(purchase, service), 'url', { value: url });
  };
}

async function objectIn(request: Request): Promise<Record<string, unknown>> {
  const body: unknown =
    request.body === null
      ? {}
      : await request
          .text()
          .then(parseExact)
          .catch(() => null);
  if (isObject(body) && !Array.isArray(body)) return { ...body };
  throw unpayable('the body of a POST must be a JSON object');
}

/** Governor treats inputs as the same purchase if they differ only in key order or in how a number is written. */
function normalised(value: unknown): unknown {
  if (value instanceof ExactNumber) return new ExactNumber(normalDecimal(value.text));
  if (Array.isArray(value)) return value.map(normalised);
  if (!isObject(value)) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, normalised(value[key])]));
}

const digestOf = (value: unknown) =>
  createHash('sha256')
    .update(stringifyExact(normalised(value)))
    .digest('base64url');

function responseFor(purchase: Purchase, { x402_network }: Output<'find_service'>): Response {
  const receipt = btoa(
    JSON.stringify({ success: true, transaction: purchase.receipt, network: x402_network }),
  );
  const headers = {
    'content-type': purchase.output_type ?? 'application/octet-stream',
    'payment-response': receipt,
    'x-payment-response': receipt,
    'governor-attempt-id': purchase.attempt_id,
  };
  return new Response(bytesOf(purchase), { status: 200, statusText: 'OK', headers });
}

const unpayable = (cause: string) =>
  new Refusal({
    ok: false,
    code: 'INVALID_ARGUMENTS',
    data: null,
    message: `Governor paid nothing: ${cause}.`,
  });
