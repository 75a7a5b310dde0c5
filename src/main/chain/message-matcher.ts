import { hash } from 'node:crypto';
import type { Payment } from '../../shared/commerce.ts';
import { fadingCache } from '../plumbing/storage/fading-cache.ts';
import type { Commitment, ListedSignature, Rpc } from './rpc.ts';
import { memoIn, messageIn } from './wire-transaction.ts';

const REMEMBERED_TRANSACTIONS = 50_000;
/** Longer than a payment can take to land or expire. */
const REMEMBERED_MS = 5 * 60_000;

/** A payment, with what it takes to pick it out of a history. */
export interface Sought {
  payment: Payment;
  digest: string;
  memo: string | null;
}

/** A transaction as the node has it. */
export interface Sighting {
  id: string;
  digest: string;
  succeeded: boolean;
}

export type MessageMatcher = ReturnType<typeof createMessageMatcher>;

export function seek(payment: Payment): Sought {
  return { payment, digest: digestOf(payment.message), memo: memoIn(payment.message) };
}

export function createMessageMatcher(rpc: Rpc) {
  // An id is a signature over one message, so what it stands for never changes.
  const digests = fadingCache<string>(REMEMBERED_TRANSACTIONS, REMEMBERED_MS);

  return {
    /** The payments that a listed transaction could be. It need not be fetched if there are none. */
    candidates(entry: ListedSignature, sought: readonly Sought[]): Sought[] {
      const knownDigest = digests.get(entry.signature);
      if (knownDigest !== undefined) return sought.filter(({ digest }) => digest === knownDigest);
      const listedMemo = wholeMemoOf(entry);
      return sought.filter(
        ({ payment, memo }) =>
          entry.slot >= payment.earliestSlot && (memo === null || listedMemo === null || memo === listedMemo),
      );
    },

    /** Null when the node does not give the transaction, which proves nothing. */
    async fetch(id: string, commitment: Commitment): Promise<Sighting | null> {
      const found = await rpc.getTransaction(id, commitment);
      if (!found) return null;
      const digest = digestOf(messageIn(found.transaction));
      digests.set(id, digest);
      return { id, digest, succeeded: found.meta.err === null };
    },
  };
}

function digestOf(message: string): string {
  return hash('sha256', message, 'base64');
}

/**
 * Nodes list a memo as "[length] text". Another memo rules a transaction out, but only when it is plainly whole:
 * one that is missing, cut short or re-encoded says nothing.
 */
function wholeMemoOf(entry: ListedSignature): string | null {
  const [, length, text] = /^\[(\d+)\] ([ -~]*)$/.exec(entry.memo ?? '') ?? [];
  return text !== undefined && text.length === Number(length) ? text : null;
}
