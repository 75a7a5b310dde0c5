import type { Endpoint } from '../../../shared/commerce.ts';
import { GovernorError, hasCode, messageOf } from '../../../shared/errors.ts';
import { printable } from '../../../shared/quoted.ts';
import { endpointFor } from './endpoint.ts';
import { compileInputSchema } from './input-schema.ts';
import { createSellerClient, type SellerClient } from './seller-client.ts';
import { fetchChallenge } from './challenge.ts';
import { chooseOffer } from './offer.ts';
import type { PaymentMethod } from './scheme.ts';
import { publishedInput } from './published-input.ts';

const MAX_DESCRIPTION_CHARACTERS = 500;
const MAX_MIME_TYPE_CHARACTERS = 100;

interface SellerQuery {
  url: string;
  /** Without one, GET is tried and then POST. */
  method?: Endpoint['method'];
}

/**
 * What a seller asks, for the operator to confirm. Its text is the seller's own.
 * Fetches a quote with empty input, and pays nothing. Throws as `Rail.quote` does.
 */
export async function inspectSeller(query: SellerQuery, methods: readonly PaymentMethod[]) {
  const { challenge, answered } = await askPrice(createSellerClient(), query);
  const offer = chooseOffer(challenge, methods);
  const published = publishedInput(challenge, offer);
  // Some sellers quote for any method, and serve only the one that they publish.
  const method = query.method ?? published.method ?? answered;
  const about = challenge.x402Version === 2 ? challenge.resource : offer.written;

  return {
    endpoint: endpointFor(query.url, method),
    amount: offer.amount,
    payTo: offer.payTo,
    x402Version: challenge.x402Version,
    description: shown(about?.description, MAX_DESCRIPTION_CHARACTERS),
    mimeType: shown(about?.mimeType, MAX_MIME_TYPE_CHARACTERS) || null,
    inputSchema: usable(published[method]),
  };
}

async function askPrice(sellers: SellerClient, { url, method }: SellerQuery) {
  const problems = new Map<string, string>();
  for (const answered of method ? [method] : (['GET', 'POST'] as const)) {
    try {
      return { challenge: await fetchChallenge(sellers, endpointFor(url, answered), '{}'), answered };
    } catch (error) {
      if (!hasCode(error, 'QUOTE_UNAVAILABLE')) throw error;
      problems.set(messageOf(error), `${answered}: ${messageOf(error)}`);
    }
  }
  const shownProblems = problems.size === 1 ? problems.keys() : problems.values();
  throw new GovernorError('QUOTE_UNAVAILABLE', [...shownProblems].join(' '));
}

function shown(text: unknown, limit: number): string {
  return typeof text === 'string' ? printable(text, limit).trim() : '';
}

/** Null when the seller publishes no schema, or one that cannot be used. */
function usable(schema: Record<string, unknown> | undefined): Record<string, unknown> | null {
  if (!schema) return null;
  try {
    compileInputSchema(schema);
    return schema;
  } catch {
    return null;
  }
}
