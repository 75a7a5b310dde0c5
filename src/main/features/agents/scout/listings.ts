// Turns what a registry sent into candidates. Sellers wrote it and the registry may have ignored our filters,
// so every part is checked here.
import { z } from 'zod';
import { positiveAmountText } from '../../../../shared/amount.ts';
import { timeText } from '../../../../shared/fields.ts';
import type { Chain, ChainNetwork } from '../../../../shared/networks.ts';
import { printable } from '../../../../shared/quoted.ts';
import { methodsOf } from '../../../payments/families.ts';
import { schemaWithPath, templateText } from '../../../payments/x402/endpoint-template.ts';
import { literalAddressOf, reachOf } from '../../../payments/x402/endpoint.ts';
import { malformedNotes, publishedInput } from '../../../payments/x402/published-input.ts';
import { namesChain } from '../../../payments/x402/wire.ts';
import { digestOf } from '../../../platform/digest.ts';
import type { Candidate } from './search.ts';

const MOST_URL_CHARACTERS = 2000;
const MOST_DESCRIPTION_CHARACTERS = 500;
const MOST_SCHEMA_CHARACTERS = 2000;
const MOST_OFFERS = 20;
const YEAR_10000_MS = 253_402_300_800_000;

/** A missing or malformed field becomes undefined, and does not reject the whole listing. */
const loose = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const text = loose(z.string());
const count = loose(z.int().nonnegative());

const offerSchema = z.object({
  scheme: z.string(),
  network: z.string(),
  asset: z.string(),
  payTo: z.string().max(64),
  amount: loose(positiveAmountText),
  maxAmountRequired: loose(positiveAmountText),
  description: text,
  outputSchema: z.unknown().optional(),
});

const listingSchema = z.object({
  resource: z.string(),
  type: text,
  x402Version: count,
  accepts: z.array(z.unknown()),
  lastUpdated: loose(z.union([z.string(), z.number()])),
  description: text,
  metadata: loose(z.object({ description: text })),
  quality: loose(z.object({ l30DaysTotalCalls: count, l30DaysUniquePayers: count })),
  extensions: z.unknown().optional(),
  outputSchema: z.unknown().optional(),
});
type Listing = z.output<typeof listingSchema>;

export interface Source {
  network: ChainNetwork;
  /** Those of its chains that are searched. */
  chains: readonly Chain[];
  url: string;
  /** True for the local facilitator's Bazaar, the only registry that may list loopback URLs. */
  isLocal: boolean;
}

/** Returns null if the listing cannot be paid on the source's chains, or if its URL is unsafe. */
export function candidateFrom(entry: unknown, source: Source): Candidate | null {
  const listing = listingSchema.safeParse(entry).data;
  const url = listing && safeUrl(listing.resource, source.isLocal);
  const offer = listing && cheapestOffer(listing, source.chains);
  if (!listing || !url || !offer) return null;

  const published = publishedInput({ ...listing, outputSchema: offer.outputSchema ?? listing.outputSchema });
  const named = published.method;
  const method = named === 'GET' || named === 'POST' ? named : null;
  const issues = [
    named !== undefined && method === null && 'It is called by neither GET nor POST.',
    (listing.type ?? 'http') !== 'http' && 'It is not sold over plain HTTP.',
    listing.x402Version !== 1 && listing.x402Version !== 2 && 'It speaks neither x402 v1 nor v2.',
  ].filter((issue) => issue !== false);

  return {
    id: `bazaar-${digestOf(url).slice(0, 20)}`,
    resource: url,
    description: descriptionOf(listing),
    method,
    network: source.network,
    chain: offer.chain,
    asset: offer.asset,
    amount: offer.price,
    pay_to: offer.payTo,
    input_schema: ifSmall(schemaWithPath(published[method ?? 'POST'] ?? null, url, published.path)),
    last_updated: timeOf(listing.lastUpdated),
    calls_30d: listing.quality?.l30DaysTotalCalls ?? null,
    payers_30d: listing.quality?.l30DaysUniquePayers ?? null,
    source: new URL(source.url).host,
    compatible: issues.length === 0,
    issues: [...issues, ...malformedNotes(published.malformed)],
    within_budget: false,
    task_fit: null,
    score: null,
    reasons: [],
    payment_ready: false,
    approved_as: null,
    permit_id: null,
  };
}

/** Returns the text that a keyword search matches against. */
export function textOfListing(entry: unknown): string {
  const listing = listingSchema.safeParse(entry).data;
  return listing ? `${listing.resource.slice(0, MOST_URL_CHARACTERS)} ${descriptionOf(listing)}` : '';
}

function descriptionOf({ description, metadata, accepts }: Listing): string {
  const written =
    description ?? metadata?.description ?? offerSchema.safeParse(accepts[0]).data?.description ?? '';
  return printable(written.slice(0, MOST_DESCRIPTION_CHARACTERS), MOST_DESCRIPTION_CHARACTERS).trim();
}

function cheapestOffer({ accepts }: Listing, chains: readonly Chain[]) {
  const offers = accepts.slice(0, MOST_OFFERS).flatMap((written) => {
    const offer = offerSchema.safeParse(written).data;
    const price = offer?.amount ?? offer?.maxAmountRequired;
    if (!offer || price === undefined) return [];
    return chains.flatMap(methodsOf).flatMap(({ chain, family, scheme }) => {
      const [asset, payTo] = [family.canonicalAddress(offer.asset), family.canonicalAddress(offer.payTo)];
      const fits = offer.scheme === scheme.name && namesChain(offer.network, chain) && asset === chain.usdc;
      return fits && payTo !== null ? { ...offer, chain: chain.name, asset, payTo, price } : [];
    });
  });
  return offers.sort((one, other) => Number(BigInt(one.price) - BigInt(other.price)))[0];
}

function safeUrl(written: string, isLocal: boolean): string | null {
  if (written.length > MOST_URL_CHARACTERS || /[\s\\?#\p{C}]/u.test(written)) return null;
  const url = URL.parse(written);
  if (!url || url.username || url.password) return null;
  if (isLocal && url.protocol === 'http:' && url.hostname === '127.0.0.1') return templateText(url);

  const address = literalAddressOf(url);
  const name = url.hostname.replace(/\.+$/, '');
  const isPublic =
    address === null
      ? name.includes('.') && !/\.(local|internal|localhost)$/.test(name)
      : reachOf(address) === 'public';
  return isPublic && url.protocol === 'https:' && url.port === '' ? templateText(url) : null;
}

/** The specification has seconds since 1970, and the SDK an ISO string. */
function timeOf(written: string | number | undefined): string | null {
  const ms = typeof written === 'number' ? written * 1000 : Date.parse(written ?? '');
  return ms >= 0 && ms < YEAR_10000_MS ? timeText(ms) : null;
}

function ifSmall(schema: Record<string, unknown> | null): Record<string, unknown> | null {
  try {
    return schema && JSON.stringify(schema).length <= MOST_SCHEMA_CHARACTERS ? schema : null;
  } catch {
    // It is nested too deep to write out.
    return null;
  }
}
