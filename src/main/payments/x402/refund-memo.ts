// How a Governor vendor marks a refund on the chain. Both sides can work it out from the payment's hash.
import { digestOf } from '../../platform/digest.ts';

/** The refund's idempotency key. */
export const refundKeyOf = (paymentHash: string) => `refund\n${paymentHash}`;

/** The id of a vendor's transfer, which is also the memo of a refund. */
export const transferIdOf = (key: string) => digestOf(key).slice(0, 32);

/** Null unless Governor wrote the memo. Otherwise, a test of whether it is that of a payment's refund. */
export function refundTestFor<Payment>(memo: string | null, hashOf: (payment: Payment) => string) {
  if (memo === null || !/^[0-9a-f]{32,40}$/.test(memo)) return null;
  return (payment: Payment) => transferIdOf(refundKeyOf(hashOf(payment))) === memo;
}
