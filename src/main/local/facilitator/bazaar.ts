// x402's discovery API, over the listings that it is given.
import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { boundedInteger, boundedText, timeText } from '../../../shared/fields.ts';
import { refused } from '../../../shared/reply.ts';
import { describeIssues } from '../../platform/operations/issues.ts';
import { matching } from '../../payments/x402/keyword-search.ts';
import type { OfferV2 } from '../../payments/x402/wire.ts';

const count = (least: number, most: number) => z.coerce.number().pipe(boundedInteger(least, most));
const filter = z.string().optional();

const filters = z.object({
  type: filter,
  payTo: filter,
  scheme: filter,
  network: filter,
  asset: filter,
  extensions: filter,
  limit: count(1, 100).default(20),
});
const listRequest = filters.extend({ offset: count(0, 1_000_000).default(0) });
const searchRequest = filters.extend({ query: boundedText(400) });

interface Listing {
  resource: string;
  description: string;
  accepts: OfferV2[];
  extensions: { bazaar: object };
}

/** Gives what is on sale now. */
export type Listings = () => Promise<Listing[]>;

export function bazaarOf(onSale: Listings) {
  async function filtered({ type, extensions, ...wanted }: z.output<typeof filters>) {
    const fits = (offer: OfferV2) =>
      (['payTo', 'scheme', 'network', 'asset'] as const).every(
        (field) => wanted[field] === undefined || wanted[field] === offer[field],
      );
    const common = { type: 'http', x402Version: 2, lastUpdated: timeText(Date.now()) };
    const listings = (await onSale()).map((listing) => ({ ...listing, ...common }));
    return listings.filter(
      (listing) =>
        (type ?? listing.type) === listing.type &&
        Object.hasOwn(listing.extensions, extensions ?? 'bazaar') &&
        listing.accepts.some(fits),
    );
  }

  return new Hono()
    .get(
      '/resources',
      answering(listRequest, async (request) => {
        const { limit, offset } = request;
        const found = await filtered(request);
        return {
          items: found.slice(offset, offset + limit),
          pagination: { limit, offset, total: found.length },
        };
      }),
    )
    .get(
      '/search',
      answering(searchRequest, async (request) => {
        const found = matching(
          request.query,
          await filtered(request),
          ({ resource, description }) => `${new URL(resource).pathname} ${description}`,
        );
        return { resources: found.slice(0, request.limit), partialResults: found.length > request.limit };
      }),
    );
}

function answering<Request>(schema: z.ZodType<Request>, answer: (request: Request) => Promise<object>) {
  return async (context: Context) => {
    const request = schema.safeParse(context.req.query());
    if (!request.success)
      return context.json(refused('INVALID_ARGUMENTS', describeIssues(request.error)), 400);
    return context.json({ x402Version: 2, ...(await answer(request.data)) });
  };
}
