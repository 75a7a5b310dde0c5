import type { Payment } from '../../../shared/commerce.ts';
import { digestOf } from '../../platform/digest.ts';
import { expiringCache } from '../../platform/storage/expiring-cache.ts';
import { fromPayment, type SolanaPayment } from './payment.ts';
import type { Commitment, ListedSignature, Rpc } from './rpc.ts';
import { isIdOf, mayBeIdOf, signatureOf } from './transaction-id.ts';
import { memoIn, messageIn } from './wire-transaction.ts';

const REMEMBERED_PAIRS = 200_000;
/** Longer than a payment can take to land or expire. */
const REMEMBERED_MS = 5 * 60_000;
/** A check can take a millisecond, and strangers decide how many there are. */
const CHECKS_PER_TURN = 20;

/** A payment, with what it takes to pick it out of a history. */
export interface PendingPayment {
  payment: SolanaPayment;
  bytes: Buffer;
  digest: string;
  memo: string | null;
}

/** A transaction as the node has it. */
export interface FoundTransaction {
  id: string;
  digest: string;
  succeeded: boolean;
}

export type MessageMatcher = ReturnType<typeof createMessageMatcher>;

export function pendingOf(stored: Payment): PendingPayment {
  const payment = fromPayment(stored);
  const { message } = payment;
  return { payment, bytes: Buffer.from(message, 'base64'), digest: digestOf(message), memo: memoIn(message) };
}

export function createMessageMatcher(rpc: Rpc) {
  // An id is a signature over one message, so what it stands for never changes.
  const ruledOut = expiringCache<true>(REMEMBERED_PAIRS, REMEMBERED_MS);
  let checks = 0;

  return {
    /** The payment that a listed transaction is, or else those that only fetching it can tell from it. */
    async match(
      entry: ListedSignature,
      pending: readonly PendingPayment[],
    ): Promise<{ is?: PendingPayment; mayBe: PendingPayment[] }> {
      const listedMemo = wholeMemoOf(entry);
      const mayBe: PendingPayment[] = [];
      for (const one of pending) {
        if (entry.slot < one.payment.earliestSlot) continue;
        if (one.memo !== null && listedMemo !== null && one.memo !== listedMemo) continue;
        const pair = `${entry.signature} ${one.digest}`;
        if (ruledOut.has(pair)) continue;
        if (++checks % CHECKS_PER_TURN === 0) await new Promise((resume) => setImmediate(resume));

        const signature = signatureOf(entry.signature);
        if (signature && isIdOf(signature, one.bytes)) return { is: one, mayBe: [] };
        if (!signature || mayBeIdOf(signature, one.bytes)) mayBe.push(one);
        else ruledOut.set(pair, true);
      }
      return { mayBe };
    },

    /** Null when the node does not give the transaction, which proves nothing. */
    async fetch(
      id: string,
      commitment: Commitment,
      candidates: readonly PendingPayment[],
    ): Promise<FoundTransaction | null> {
      const found = await rpc.getTransaction(id, commitment);
      if (!found) return null;
      const digest = digestOf(messageIn(found.transaction));
      for (const other of candidates)
        if (other.digest !== digest) ruledOut.set(`${id} ${other.digest}`, true);
      return { id, digest, succeeded: found.meta.err === null };
    },
  };
}

/**
 * Nodes list a memo as "[length] text". Another memo rules a transaction out, but only when it is plainly whole:
 * one that is missing, cut short or re-encoded says nothing.
 */
export function wholeMemoOf(entry: ListedSignature): string | null {
  const [, length, text] = /^\[(\d+)\] ([ -~]*)$/.exec(entry.memo ?? '') ?? [];
  return text !== undefined && text.length === Number(length) ? text : null;
}
