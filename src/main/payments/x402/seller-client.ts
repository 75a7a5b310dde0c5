import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import type { LookupFunction } from 'node:net';
import {
  createConnections,
  exchange,
  HttpFailure,
  type HttpReply,
  type HttpRequest,
} from '../../platform/http/client.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import { literalAddressOf, reachOf } from './endpoint.ts';

/** Sends one request to a seller, once, and follows no redirect. Throws `HttpFailure`. */
export type SellerClient = (request: HttpRequest, allowPrivate: boolean) => Promise<HttpReply>;

/** Where only the proxy can resolve names, this machine's resolver may never answer. */
const LOOKUP_BEFORE_TUNNEL_MS = 3_000;
/** A single label, or an ending that only private networks use. */
const PRIVATE_NAME = /^[^.]+\.?$|\.(local|localdomain|internal|intranet|private|corp|home|lan|arpa)\.?$/;

type Resolver = (hostname: string) => Promise<LookupAddress[]>;

const systemResolver: Resolver = (hostname) => lookup(hostname, { all: true });

export function createSellerClient(resolve: Resolver = systemResolver): SellerClient {
  // Apart, so that a connection opened for a private endpoint is never reused for one that must be public.
  const [publicOnly, privateToo] = [guardedConnections(false, resolve), guardedConnections(true, resolve)];
  return async (request, allowPrivate) => {
    // A socket does not look up a literal address.
    const literal = literalAddressOf(request.url);
    if (literal !== null) check(literal, allowPrivate);
    return exchange(allowPrivate ? privateToo : publicOnly, request);
  };
}

function check(address: string, allowPrivate: boolean): void {
  const reach = reachOf(address);
  if (reach === 'public' || (reach === 'private' && allowPrivate)) return;
  throw new HttpFailure('address', `is at ${address}, which is not a public address`);
}

/** Connections that check each address that a name leads to. */
export function guardedConnections(allowPrivate: boolean, resolve: Resolver = systemResolver) {
  async function resolveChecked(hostname: string): Promise<LookupAddress[]> {
    const addresses = await resolve(hostname);
    for (const { address } of addresses) check(address, allowPrivate);
    return addresses;
  }

  // The socket connects to the very addresses that were checked, so a name cannot change in between.
  const checkedLookup: LookupFunction = (hostname, _options, done) => {
    resolveChecked(hostname).then(
      (addresses) => done(null, addresses),
      (error: NodeJS.ErrnoException) => done(error, []),
    );
  };

  // A proxy resolves the name again, and may get another answer. Nothing is sent there unless it has a certificate
  // for the name, which a private service does not have for a stranger's. Proxies often refuse to be given an address.
  async function beforeTunnel(url: URL): Promise<void> {
    const literal = literalAddressOf(url);
    if (literal !== null) return check(literal, allowPrivate);
    const addresses = await waitAtMost(
      LOOKUP_BEFORE_TUNNEL_MS,
      resolve(url.hostname).catch(() => undefined),
    );
    for (const { address } of addresses ?? []) check(address, allowPrivate);
    if (url.protocol !== 'https:' || (!addresses && PRIVATE_NAME.test(url.hostname)))
      throw new HttpFailure('address', 'cannot be shown to be at a public address');
  }

  // With `autoSelectFamily`, a socket always asks for the whole list.
  return createConnections({ lookup: checkedLookup, autoSelectFamily: true }, beforeTunnel);
}
