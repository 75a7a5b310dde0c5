import type { ServerResponse } from 'node:http';
import { onTestFinished } from 'vitest';
import { chainOn } from '../../src/shared/networks.ts';
import { serveOnLoopback } from './official-facilitator.ts';

export const offer = (changes = {}) => ({
  scheme: 'exact',
  network: chainOn('devnet').caip2,
  asset: chainOn('devnet').usdc,
  amount: '1000',
  payTo: 'Vote111111111111111111111111111111111111111',
  maxTimeoutSeconds: 60,
  ...changes,
});

/** Its seller is under a reserved name, and is never contacted. */
export const listing = (name: string, changes = {}) => ({
  resource: `https://seller.example/${name}`,
  type: 'http',
  x402Version: 2,
  accepts: [offer()],
  lastUpdated: '2027-01-01T00:00:00Z',
  description: `Sells ${name}`,
  ...changes,
});

/** A registry that ignores every filter. Assign to `search` to change it, or set it to null to leave only the listing. */
export async function startRegistry(listings: unknown[] = []) {
  const server = await serveOnLoopback((request, response) => {
    const url = new URL(request.url!, server.url);
    registry.requests.push(url);
    const send = (body: object) => response.end(JSON.stringify({ x402Version: 2, ...body }));
    if (url.pathname === '/x402/discovery/resources') {
      const [limit, offset] = [Number(url.searchParams.get('limit')), Number(url.searchParams.get('offset'))];
      if (limit < 1 || limit > 100) return response.writeHead(400).end();
      return send({
        items: listings.slice(offset, offset + limit),
        pagination: { limit, offset, total: listings.length },
      });
    }
    if (url.pathname !== '/x402/discovery/search' || !registry.search) return response.writeHead(404).end();
    // Coinbase's limits.
    if (Number(url.searchParams.get('limit')) > 20 || url.searchParams.get('query')!.length > 400)
      return response.writeHead(400).end();
    const found = registry.search(url.searchParams.get('query')!, response);
    return found && send(found);
  });
  onTestFinished(() => server.close());

  const registry = {
    env: { GOVERNOR_BAZAAR_URL: `${server.url}/x402` },
    requests: [] as URL[],
    search: (() => ({ resources: listings })) as
      null | ((query: string, response: ServerResponse) => object | void),
  };
  return registry;
}
