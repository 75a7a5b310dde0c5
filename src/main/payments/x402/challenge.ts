import { z } from 'zod';
import { LONGEST_WAIT_SECONDS } from '../../../shared/commerce.ts';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { type Channel, NoQuote } from '../../core/gate/rail.ts';
import { headerOf, type HttpReply } from '../../platform/http/client.ts';
import { jsonOf } from '../../platform/http/json.ts';
import { isTooDeep, MAX_NESTING } from '../../platform/nesting.ts';
import type { SellerClient } from './seller-client.ts';
import { askSeller, wordsIn } from './seller-reply.ts';
import { requestFor, type SellerEndpoint } from './seller-request.ts';
import { answerToSignIn, SIGN_IN } from './sign-in.ts';
import { otherProtocolIn } from './unpayable.ts';
import { decodeHeader, HEADERS, quoteV1, quoteV2 } from './wire.ts';

const LIMITS = { timeoutMs: 20_000, maxBodyBytes: 256 * 1024 };
/** A caller's own request may be a long upload, or be answered for free after long work. */
const REQUEST_LIMITS = { timeoutMs: LONGEST_WAIT_SECONDS * 1000, maxBodyBytes: 8 * 1024 * 1024 };

export const challengeSchema = z.discriminatedUnion('x402Version', [quoteV1, quoteV2]);

/** A seller's 402, in either version. */
export type Challenge = z.infer<typeof challengeSchema>;

/** Makes the request unpaid. Throws as `Rail.quote` does. */
export async function fetchChallenge(
  sellers: SellerClient,
  endpoint: SellerEndpoint,
  input: string,
  channel?: Channel,
): Promise<Challenge> {
  const request = channel?.request
    ? { ...channel.request, ...REQUEST_LIMITS }
    : { ...requestFor(endpoint, input), ...LIMITS };
  async function ask(proof?: string) {
    const sent = proof ? { ...request, headers: { ...request.headers, [SIGN_IN]: proof } } : request;
    const heard = await askSeller(sellers, sent, endpoint.allowPrivate, channel).catch((error: unknown) => {
      throw new GovernorError('QUOTE_UNAVAILABLE', `The seller ${messageOf(error)}. Try again later.`);
    });
    const { status } = heard.reply;
    return { ...heard, sent, status, quote: status === 402 ? challengeIn(heard.reply) : null };
  }
  const first = await ask();
  // A caller may sign in with a wallet of its own.
  const signIn = SIGN_IN in request.headers ? undefined : channel?.signIn;
  const { reply, content, isGoods, sent, quote } = signIn
    ? await answerToSignIn(first, ask, { url: request.url, signIn })
    : first;
  const otherProtocol = reply.status === 402 && !quote && otherProtocolIn(reply.headers['www-authenticate']);
  if (otherProtocol) throw invalidChallenge(otherProtocol);
  // After a sign-in, a 402 with no quote is the seller's own answer, as when credit has run out.
  if (reply.status === 402 && (quote || sent === request)) return checkedChallenge(quote);
  throw new NoQuote(`The seller ${whyNoQuote(reply.status, wordsIn(reply, sent))}.`, content, isGoods);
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

function whyNoQuote(status: number, words: string): string {
  if (status < 300)
    return `answered HTTP ${status} without asking for payment. Check that the URL is a paid one`;
  if (status < 400)
    return `redirected (HTTP ${status}), and redirects are not followed. Approve its final URL`;
  const advice =
    status < 500 && status !== 429 ? "Check the input, and the service's URL and method" : 'Try again later';
  return `answered HTTP ${status} instead of a price${words}. ${advice}`;
}
