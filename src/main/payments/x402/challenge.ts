import { z } from 'zod';
import type { Endpoint } from '../../../shared/commerce.ts';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { headerOf, type HttpReply } from '../../platform/http/client.ts';
import { jsonOf } from '../../platform/http/json.ts';
import { isTooDeep, MAX_NESTING } from '../../platform/nesting.ts';
import type { SellerClient } from './seller-client.ts';
import { requestFor } from './seller-request.ts';
import { decodeHeader, HEADERS, quoteV1, quoteV2 } from './wire.ts';

const LIMITS = { timeoutMs: 20_000, maxBodyBytes: 256 * 1024 };

export const challengeSchema = z.discriminatedUnion('x402Version', [quoteV1, quoteV2]);

/** A seller's 402, in either version. */
export type Challenge = z.infer<typeof challengeSchema>;

/** Makes the request unpaid. Throws QUOTE_UNAVAILABLE, INVALID_CHALLENGE or INVALID_ARGUMENTS. */
export async function fetchChallenge(
  sellers: SellerClient,
  endpoint: Endpoint,
  input: string,
): Promise<Challenge> {
  const request = { ...requestFor(endpoint, input), ...LIMITS };
  const reply = await sellers(request, endpoint.allowPrivate).catch((error: unknown) => {
    throw unavailable(`${messageOf(error)}. Try again later`);
  });
  if (reply.status !== 402) throw unavailable(whyNoQuote(reply.status));
  return checkedChallenge(challengeIn(reply));
}

export function checkedChallenge(found: Challenge | null): Challenge {
  if (!found) throw invalidChallenge('its 402 reply holds no well-formed x402 quote of version 1 or 2');
  if (isTooDeep(found)) throw invalidChallenge(`it is nested more than ${MAX_NESTING} deep`);
  return found;
}

export function challengeIn(reply: HttpReply): Challenge | null {
  const header = headerOf(reply, HEADERS[2].quote);
  if (header !== undefined) return decodeHeader(challengeSchema, header);
  return challengeSchema.safeParse(jsonOf(reply.body)).data ?? null;
}

export function invalidChallenge(cause: string): GovernorError {
  return new GovernorError(
    'INVALID_CHALLENGE',
    `The seller's quote was refused: ${cause}. Nothing was paid.`,
  );
}

function whyNoQuote(status: number): string {
  if (status < 300)
    return `answered HTTP ${status} without asking for payment. Check that the URL is a paid one`;
  if (status < 400)
    return `redirected (HTTP ${status}), and redirects are not followed. Approve its final URL`;
  if (status < 500 && status !== 429) {
    return `answered HTTP ${status} instead of a price. Check the input, and the service's URL and method`;
  }
  return `answered HTTP ${status} instead of a price. Try again later`;
}

function unavailable(problem: string): GovernorError {
  return new GovernorError('QUOTE_UNAVAILABLE', `The seller ${problem}.`);
}
