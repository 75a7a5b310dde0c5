import { z } from 'zod';
import { LONGEST_WAIT_SECONDS } from '../../../shared/commerce.ts';
import { PAYMENT_IDENTIFIER, type PaymentV1, paymentV1, type PaymentV2, paymentV2 } from './wire.ts';
import { invalidChallenge, type Challenge } from './challenge.ts';
import type { Offer } from './offer.ts';
import type { SchemePayload } from './scheme.ts';

/** Small enough for a ledger row, and for the payment header to fit the 16 KiB that most servers take. */
const MAX_TERMS_BYTES = 8 * 1024;

/** A facilitator may take 100 s to settle, whatever the offer says, and the seller's job comes on top of that. */
const SETTLING_SECONDS = 120;

/** The scheme's own fields are beside these. */
const storedTerms = z.looseObject({
  /** How long the seller says that it may take. */
  timeoutSeconds: z.number().default(0),
  /** The payment that the seller expects, all but its payload. */
  envelope: z.discriminatedUnion('x402Version', [
    paymentV1.omit({ payload: true }),
    paymentV2.omit({ payload: true }),
  ]),
});

const declaredExtension = z.looseObject({ info: z.looseObject({}) });

type Terms = z.infer<typeof storedTerms>;

/** What must be kept of a quote in order to pay it, as text for `Quote.terms`. */
export function writeTerms(challenge: Challenge, { terms, written }: Offer): string {
  const textOf = (envelope: object) =>
    JSON.stringify({ ...terms, timeoutSeconds: written.maxTimeoutSeconds, envelope });
  if (challenge.x402Version === 1) {
    return textOf({ x402Version: 1, scheme: written.scheme, network: written.network });
  }

  const { resource, extensions } = challenge;
  const envelope = { x402Version: 2, resource, accepted: written, extensions };
  const whole = textOf(envelope);
  if (Buffer.byteLength(whole) <= MAX_TERMS_BYTES) return whole;

  // Echoing the Bazaar listing only advertises the seller, so a large one can be left out.
  const unlisted = textOf({ ...envelope, extensions: { ...extensions, bazaar: undefined } });
  if (Buffer.byteLength(unlisted) <= MAX_TERMS_BYTES) return unlisted;
  throw invalidChallenge(`its offer and extensions are over ${MAX_TERMS_BYTES} bytes`);
}

export const readTerms = (text: string): Terms => storedTerms.parse(JSON.parse(text));

/** How long to wait for the answer to a paid request, in milliseconds. A seller that has settled keeps the money either way. */
export function waitFor({ timeoutSeconds }: Terms): number {
  return Math.min(Math.ceil(timeoutSeconds) + SETTLING_SECONDS, LONGEST_WAIT_SECONDS) * 1000;
}

/** What carries a scheme's payload, in the seller's own version. */
export function paymentPayload(
  { envelope }: Terms,
  attemptId: string,
  { extensions, ...payload }: SchemePayload,
): PaymentV1 | PaymentV2 {
  const payment = { ...envelope, payload };
  if (payment.x402Version === 1) return payment;
  for (const [name, info] of Object.entries({ ...extensions, [PAYMENT_IDENTIFIER]: { id: attemptId } })) {
    if (!payment.extensions?.[name]) continue;
    const declared = declaredExtension.safeParse(payment.extensions[name]).data;
    payment.extensions = {
      ...payment.extensions,
      [name]: { ...declared, info: { ...declared?.info, ...info } },
    };
  }
  return payment;
}
