// The client for a Bazaar registry. It never retries a request or follows a redirect.
import { z } from 'zod';
import { GovernorError } from '../../../../shared/errors.ts';
import { type ChainNetwork, chainOn } from '../../../../shared/networks.ts';
import { createConnections, exchange, HttpFailure } from '../../../platform/http/client.ts';
import { jsonOf } from '../../../platform/http/json.ts';
import { matching } from '../../../payments/x402/keyword-search.ts';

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

export function openRegistry(baseUrl: string, network: ChainNetwork, textOf: (listing: unknown) => string) {
  const connections = createConnections();
  const filters = { network: chainOn(network).caip2, asset: chainOn(network).usdc, scheme: 'exact' };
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
    /** Ends any request under way. */
    close: () => connections.destroy(),
  };
}

const failed = (what: string) => new GovernorError('DISCOVERY_FAILED', `The registry ${what}.`);
