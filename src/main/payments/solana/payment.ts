import { z } from 'zod';
import type { Payment } from '../../../shared/commerce.ts';
import { digestOf } from '../../platform/digest.ts';

const solanaPayment = z.object({
  /** The one chain that it is for: a public cluster's genesis hash, or a local chain's own identity. */
  chainId: z.string(),
  payer: z.string(),
  /** The serialised message, in base64. */
  message: z.string(),
  /** The last block height at which it can land. */
  expiryHeight: z.number(),
  /** A slot from before it could have been signed, where a search for it may stop. */
  earliestSlot: z.number(),
});

/** An unsigned transaction, with what it takes to find it on the chain. */
export type SolanaPayment = z.output<typeof solanaPayment>;

export const toPayment = (fields: SolanaPayment): Payment => ({ id: digestOf(fields.message), ...fields });

/** Needs no id, which format 1 did not store. Throws if the payment is damaged or is another family's. */
export const fromPayment = (payment: Payment): SolanaPayment => solanaPayment.parse(payment);

export const readSolanaPayment = (payment: Payment) => solanaPayment.safeParse(payment).data;

export const messageBytesOf = (payment: Payment) => Buffer.from(fromPayment(payment).message, 'base64');
