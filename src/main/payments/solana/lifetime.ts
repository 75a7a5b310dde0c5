import type { SolanaPayment } from './payment.ts';
import type { Rpc } from './rpc.ts';

const BLOCK_MS = 400;

/** Blocks waited beyond a message's expiry, for nodes whose history index trails their ledger. */
export const INDEX_MARGIN_BLOCKS = 32;

export interface Lifetime extends Pick<SolanaPayment, 'expiryHeight' | 'earliestSlot'> {
  blockhash: string;
}

/**
 * A fresh blockhash, and the span in which a message that names it can land. All three figures come from one
 * reply: behind a load balancer, a slot asked for separately could be later than the one the message lands in.
 */
export async function readLifetime(rpc: Rpc): Promise<Lifetime> {
  const { slot, value } = await rpc.getLatestBlockhash({ commitment: 'confirmed' });
  return { blockhash: value.blockhash, expiryHeight: value.lastValidBlockHeight, earliestSlot: slot };
}

/** Zero once a complete finalized history without the message proves that it will never land. */
export function msUntilProvable(payment: SolanaPayment, finalizedHeight: number): number {
  return BLOCK_MS * Math.max(0, payment.expiryHeight + INDEX_MARGIN_BLOCKS + 1 - finalizedHeight);
}
