import { z } from 'zod';
import { jsonObject } from '../../../shared/fields.ts';
import type { Chain } from '../../../shared/networks.ts';
import { jsonOf } from '../../platform/http/json.ts';

/** Header names by x402 version. A v1 quote is the body of the 402 instead. */
export const HEADERS = {
  1: { payment: 'x-payment', receipt: 'x-payment-response' },
  2: { quote: 'payment-required', payment: 'payment-signature', receipt: 'payment-response' },
} as const;

/** Over MCP, the keys in `_meta`. */
export const MCP_KEYS = { payment: 'x402/payment', receipt: 'x402/payment-response' } as const;

export const PAYMENT_IDENTIFIER = 'payment-identifier';

const name = z.string().min(1);
/** A part that only describes is dropped if it is malformed, and spoils nothing beside it. */
const prose = z.string().nullish().catch(undefined);

// Offers and resources keep unknown fields, because a buyer must echo them unchanged.
const offerFields = {
  scheme: name,
  network: name,
  asset: name,
  payTo: name,
  maxTimeoutSeconds: z.number().positive(),
  extra: jsonObject.nullish(),
};

export const offerV1 = z.looseObject({
  ...offerFields,
  maxAmountRequired: name,
  resource: prose,
  description: prose,
  mimeType: prose,
  outputSchema: jsonObject.nullish().catch(undefined),
});

export const offerV2 = z.looseObject({ ...offerFields, amount: name });

const resource = z.looseObject({
  url: z.string(),
  description: prose,
  mimeType: prose,
});

// A quote's offers are read one by one, so that an odd offer for another chain spoils none of ours.
export const quoteV1 = z.object({
  x402Version: z.literal(1),
  error: prose,
  accepts: z.array(jsonObject),
});

export const quoteV2 = z.object({
  x402Version: z.literal(2),
  error: prose,
  resource: resource.nullish().catch(undefined),
  accepts: z.array(jsonObject),
  extensions: jsonObject.nullish().catch(undefined),
});

export const paymentV1 = z.object({
  x402Version: z.literal(1),
  scheme: name,
  network: name,
  payload: jsonObject,
});

export const paymentV2 = z.object({
  x402Version: z.literal(2),
  resource: resource.nullish(),
  accepted: offerV2,
  payload: jsonObject,
  extensions: jsonObject.nullish(),
});

/** The seller's receipt header, and a facilitator's reply to /settle. */
export const receipt = z.object({
  success: z.boolean(),
  /** Empty when the sender knows of none, which does not mean that there is none. */
  transaction: z.string(),
  network: z.string(),
  payer: z.string().nullish(),
  errorReason: z.string().nullish(),
  errorMessage: z.string().nullish(),
});

/** The body of a facilitator's /verify and /settle. */
export const facilitatorRequest = z.discriminatedUnion('x402Version', [
  z.object({ x402Version: z.literal(1), paymentPayload: paymentV1, paymentRequirements: offerV1 }),
  z.object({ x402Version: z.literal(2), paymentPayload: paymentV2, paymentRequirements: offerV2 }),
]);

export const verifyReply = z.object({
  isValid: z.boolean(),
  payer: z.string().nullish(),
  invalidReason: z.string().nullish(),
  invalidMessage: z.string().nullish(),
});

export const supportedReply = z.object({
  kinds: z.array(
    z.object({ x402Version: z.int(), scheme: name, network: name, extra: jsonObject.nullish() }),
  ),
  extensions: z.array(z.string()).optional(),
  signers: z.record(z.string(), z.array(z.string())).optional(),
});

export type OfferV1 = z.infer<typeof offerV1>;
export type OfferV2 = z.infer<typeof offerV2>;
export type QuoteV2 = z.infer<typeof quoteV2>;
export type PaymentV1 = z.infer<typeof paymentV1>;
export type PaymentV2 = z.infer<typeof paymentV2>;
export type Receipt = z.infer<typeof receipt>;
export type FacilitatorRequest = z.infer<typeof facilitatorRequest>;
export type SupportedReply = z.infer<typeof supportedReply>;

export function encodeHeader(value: QuoteV2 | PaymentV1 | PaymentV2 | Receipt): string {
  return Buffer.from(JSON.stringify(value)).toString('base64');
}

/** Null when the header is missing, is not JSON in base64, or does not fit the schema. */
export function decodeHeader<Value>(schema: z.ZodType<Value>, header: string | undefined): Value | null {
  if (header === undefined) return null;
  return schema.safeParse(jsonOf(Buffer.from(header, 'base64'))).data ?? null;
}

/** Sellers mix the two versions' names for a chain, so either is taken in either version. */
export function namesChain(wireName: string, { caip2, shortName }: Chain): boolean {
  return wireName === caip2 || wireName === shortName;
}
