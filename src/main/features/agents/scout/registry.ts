// The client for a Bazaar registry. It never retries a request or follows a redirect.
import { z } from 'zod';
import { GovernorError } from '../../../../shared/errors.ts';
import { isObject } from '../../../../shared/json.ts';
import type { Chain } from '../../../../shared/networks.ts';
import { familyOf } from '../../../payments/families.ts';
import { matching } from '../../../payments/x402/keyword-search.ts';
import { createConnections, exchange, HttpFailure } from '../../../platform/http/client.ts';
import { jsonOf } from '../../../platform/http/json.ts';

const REQUEST_TIMEOUT_MS = 12_000;
const MAX_REPLY_BYTES = 2_000_000;
const RESULTS_ASKED = 12;
const PAGE = 100;
const MOST_PAGES = 10;
const NO_SUCH_ROUTE = [404, 405, 501];

const entries = z.array(z.unknown());
const searchReply = z.object({
  resources: entries,
  partialResults: z.boolean().catch(false),
  pagination: z.object({ cursor: z.string() }).optional().catch(undefined),
});
const listReply = z.object({
  items: entries,
  pagination: z.object({ total: z.number() }).optional().catch(undefined),
});

export interface Found {
  /** These are not yet validated. */
  listings: unknown[];
  partial: boolean;
}

type TextOf = (listing: unknown) => string;

/** A registry filters by one chain, so each is asked for by itself. A search fails only if all of them do. */
export function openRegistry(baseUrl: string, chains: readonly Chain[], textOf: TextOf) {
  const clients = chains.map((chain) => clientFor(baseUrl, chain, textOf));
  return {
    async search(query: string): Promise<Found> {
      const answers = await Promise.allSettled(clients.map((client) => client.search(query)));
      const found = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
      const failure = answers.find((answer) => answer.status === 'rejected');
      if (failure && found.length === 0) throw failure.reason;
      const seen = new Set<unknown>();
      const ranked = found.flatMap(({ listings }) => {
        const unseen = listings.filter((listing) => !seen.has(resourceOf(listing)));
        for (const listing of listings) seen.add(resourceOf(listing));
        return unseen.map((listing, rank) => ({ listing, rank }));
      });
      return {
        listings: ranked.sort((one, other) => one.rank - other.rank).map(({ listing }) => listing),
        partial: failure !== undefined || found.some(({ partial }) => partial),
      };
    },
    /** Ends any request under way. */
    close: () => Promise.all(clients.map((client) => client.close())),
  };
}

const resourceOf = (listing: unknown) => (isObject(listing) ? listing.resource : listing);

function clientFor(baseUrl: string, chain: Chain, textOf: TextOf) {
  const connections = createConnections();
  const [scheme, ...otherSchemes] = familyOf(chain).schemes;
  const filters = {
    network: chain.caip2,
    asset: chain.usdc,
    ...(scheme && otherSchemes.length === 0 && { scheme: scheme.name }),
  };
  let catalogue: Promise<Found> | undefined;

  /** Null when the registry has no such route. */
  async function get<Answer>(route: string, fields: Record<string, string>, schema: z.ZodType<Answer>) {
    const query = new URLSearchParams({ ...fields, ...filters }).toString();
    const reply = await exchange(connections, {
      url: new URL(`${baseUrl.replace(/\/+$/, '')}/discovery/${route}?${query}`),
      method: 'GET',
      headers: { accept: 'application/json' },
      body: null,
      timeoutMs: REQUEST_TIMEOUT_MS,
      maxBodyBytes: MAX_REPLY_BYTES,
    }).catch((error: unknown) => {
      throw error instanceof HttpFailure ? failed(error.message) : error;
    });
    if (NO_SUCH_ROUTE.includes(reply.status)) return null;
    if (reply.status !== 200) throw failed(`answered ${reply.status}`);
    const answer = schema.safeParse(jsonOf(reply.body));
    if (!answer.success) throw failed('did not answer with a list of resources');
    return answer.data;
  }

  async function listAll(): Promise<Found> {
    const listings: unknown[] = [];
    for (let pages = 0; pages < MOST_PAGES; pages++) {
      const place = { limit: String(PAGE), offset: String(listings.length) };
      const page = await get('resources', place, listReply).catch((error: unknown) => {
        if (pages === 0) throw error;
        return null;
      });
      if (!page && pages === 0) throw failed('has neither /discovery/search nor /discovery/resources');
      if (!page) break;
      listings.push(...page.items.slice(0, PAGE));
      if (page.items.length === 0 || listings.length >= (page.pagination?.total ?? Infinity)) {
        return { listings, partial: false };
      }
    }
    return { listings, partial: true };
  }

  return {
    async search(query: string): Promise<Found> {
      const found = await get('search', { query, limit: String(RESULTS_ASKED) }, searchReply);
      if (found) {
        const { resources, partialResults, pagination } = found;
        const partial = partialResults || Boolean(pagination?.cursor) || resources.length > PAGE;
        return { listings: resources.slice(0, PAGE), partial };
      }
      const { listings, partial } = await (catalogue ??= listAll());
      return { listings: matching(query, listings, textOf), partial };
    },
    close: () => connections.destroy(),
  };
}

const failed = (what: string) => new GovernorError('DISCOVERY_FAILED', `The registry ${what}.`);
