// x402's `exact` on Solana: one token transfer, signed by the buyer, whose fee the facilitator pays.
import type { Scheme } from '../../x402/scheme.ts';
import { isAddress } from '../keys.ts';
import type { SolanaNode } from '../node.ts';

const MAX_MEMO_BYTES = 256;

const isFeePayer = (value: unknown) => typeof value === 'string' && isAddress(value);

export const exact: Scheme<SolanaNode> = {
  name: 'exact',

  readExtra({ feePayer, memo = null }, _chain, payer) {
    if (!isFeePayer(feePayer)) return 'its fee payer is missing or not a Solana address';
    // Our signature alone would complete such a transaction, and it would spend SOL that no cap counts.
    if (feePayer === payer) return 'it names our own wallet as the fee payer';

    if (memo !== null && (typeof memo !== 'string' || !memo.isWellFormed())) return 'its memo is not text';
    if (memo && Buffer.byteLength(memo) > MAX_MEMO_BYTES) return `its memo is over ${MAX_MEMO_BYTES} bytes`;
    return { feePayer, memo: memo || null };
  },

  readSupport: ({ feePayer }) => (isFeePayer(feePayer) ? { feePayer } : null),
  buyer: async (node, payer) => (await import('./buyer.ts')).createBuyer(node, payer),
  seller: async (...parts) => (await import('./seller.ts')).createSeller(...parts),
};
