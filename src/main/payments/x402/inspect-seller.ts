import type { Endpoint } from '../../../shared/commerce.ts';
import { GovernorError, hasCode, messageOf } from '../../../shared/errors.ts';
import { printable, quoted } from '../../../shared/quoted.ts';
import { endpointFor } from './endpoint.ts';
import { pathParametersOf, schemaWithPath } from './endpoint-template.ts';
import { compileInputSchema } from './input-schema.ts';
import { createSellerClient } from './seller-client.ts';
import { type Challenge, fetchChallenge } from './challenge.ts';
import { chooseOffer } from './offer.ts';
import type { PaymentMethod } from './scheme.ts';
import { malformedNotes, publishedInput } from './published-input.ts';

const MAX_DESCRIPTION_CHARACTERS = 500;
const MAX_MIME_TYPE_CHARACTERS = 100;
/** A seller usually quotes before it looks at a path parameter's value. */
const SAMPLE_PARAMETER = '1';

export interface SellerQuery {
  url: string;
  /** Without one, GET is tried and then POST. */
  method?: Endpoint['method'];
  /** A sample request, for a seller that checks its input before it quotes. */
  input?: Record<string, unknown>;
}

export interface Quoted {
  challenge: Challenge;
  /** The method that got the quote. */
  answered: Endpoint['method'];
}

/** Fetches a quote, and pays nothing. Throws as `Rail.quote` does. */
export async function askPrice({ url, method, input }: SellerQuery): Promise<Quoted> {
  const sellers = createSellerClient();
  const parameters = pathParametersOf(endpointFor(url, 'GET').url).map(
    (name) => [name, SAMPLE_PARAMETER] as const,
  );
  const sample = JSON.stringify({ ...Object.fromEntries(parameters), ...input });
  const problems = new Map<string, string>();
  for (const answered of method ? [method] : (['GET', 'POST'] as const)) {
    try {
      return { challenge: await fetchChallenge(sellers, endpointFor(url, answered), sample), answered };
    } catch (error) {
      // A nested sample cannot go in a query, so it is meant for a POST.
      if (hasCode(error, 'INVALID_ARGUMENTS') && !method && answered === 'GET') continue;
      if (!hasCode(error, 'QUOTE_UNAVAILABLE')) throw error;
      problems.set(messageOf(error), `${answered}: ${messageOf(error)}`);
    }
  }
  const said = [...(problems.size === 1 ? problems.keys() : problems.values())].join(' ');
  const mayWantInput = !input && /HTTP (400|404|422)/.test(said);
  throw new GovernorError(
    'QUOTE_UNAVAILABLE',
    mayWantInput ? `${said} If it checks a request before it quotes, give a sample input.` : said,
  );
}

/** What a quote asks, for the operator to confirm. Its text is the seller's own. Throws INVALID_CHALLENGE. */
export function termsOf(
  query: SellerQuery & { payTo?: string },
  { challenge, answered }: Quoted,
  methods: readonly PaymentMethod[],
) {
  const offer = chooseOffer(challenge, methods, query.payTo);
  const { outputSchema } = challenge.accepts.find(({ payTo }) => payTo === offer.written.payTo) ?? {};
  const published = publishedInput({ ...challenge, outputSchema });
  const warnings = malformedNotes(published.malformed);
  const named = (['GET', 'POST'] as const).find((method) => method === published.method);
  if (published.method !== undefined && !named)
    warnings.push(
      `It publishes the method ${quoted(published.method)}. Only a permit allows methods other than GET and POST.`,
    );
  // Some sellers quote for any method, and serve only the one that they publish.
  const endpoint = endpointFor(query.url, query.method ?? named ?? answered);
  const about = challenge.x402Version === 2 ? challenge.resource : offer.written;

  function usable(part: string, schema: Record<string, unknown> | undefined) {
    try {
      if (schema) compileInputSchema(schema);
      return schema;
    } catch {
      warnings.push(...malformedNotes([part]));
      return undefined;
    }
  }
  const schema = usable('input schema', published[endpoint.method]) ?? null;

  return {
    endpoint,
    amount: offer.amount,
    payTo: offer.payTo,
    x402Version: challenge.x402Version,
    description: shown(about?.description, MAX_DESCRIPTION_CHARACTERS),
    mimeType: shown(about?.mimeType, MAX_MIME_TYPE_CHARACTERS) || null,
    inputSchema: schemaWithPath(schema, endpoint.url, usable('schema of path parameters', published.path)),
    warnings,
  };
}

function shown(text: unknown, limit: number): string {
  return typeof text === 'string' ? printable(text, limit).trim() : '';
}
