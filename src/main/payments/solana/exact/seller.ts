import { LRUCache } from 'lru-cache';
import { malformedPayment, type SchemeSeller } from '../../x402/scheme.ts';
import { checkTerms, exactPayload, readPayment } from './verify.ts';
import { type Lifetime, readLifetime } from '../lifetime.ts';
import type { SolanaNode } from '../node.ts';
import { toPayment } from '../payment.ts';
import { RpcError } from '../../rpc/rpc-call.ts';
import { createHistorySearch } from '../search.ts';
import { confirmPayment, WAITS_MS } from '../verdict.ts';
import { findSent, referenceFor } from '../sent-transfers.ts';
import { provePayment } from './refund.ts';

const SHARED = { ttl: 1000, ignoreFetchAbort: true };

/** Finds payments through the seller's own node. A payment counts only when its exact message is on the chain. */
export function createSeller(node: SolanaNode, address: string, chainId: string): SchemeSeller {
  const { rpc, chain, clock } = node;
  const search = createHistorySearch(rpc, chain);
  const newest = new LRUCache<string, Lifetime>({ ...SHARED, max: 1, fetchMethod: () => readLifetime(rpc) });
  /** Payments on one blockhash expire together, so they share one query. */
  const lifetimes = new LRUCache<string, Lifetime>({ ...SHARED, max: 1000, fetchMethod: lifetimeOf });

  /**
   * A blockhash that the node knows expires no later than its newest one. One that it does not know yet has no such
   * bound, so it is refused: the order could otherwise be marked unpaid while its payment can still land.
   */
  async function lifetimeOf(blockhash: string): Promise<Lifetime> {
    for (const waitMs of WAITS_MS) {
      if (waitMs > 0) await clock.sleep(waitMs);
      const [bound, known] = await Promise.all([newest.forceFetch(chainId), rpc.isBlockhashValid(blockhash)]);
      // The two answers may come from two nodes, or a second apart. There are no more blocks between them than slots.
      const gap = Math.max(known.slot - bound.earliestSlot, 0);
      if (known.value) return { ...bound, expiryHeight: bound.expiryHeight + gap };
    }
    throw new RpcError("has not reached the payment's blockhash");
  }

  return {
    read(written) {
      const payload = exactPayload.safeParse(written).data;
      if (!payload) throw malformedPayment();
      const payment = readPayment(payload.transaction);
      const { messageHash, payer, feePayer, message, blockhash } = payment;
      return {
        hash: messageHash,
        payer,
        payload,
        extra: { feePayer },
        verify: (offer) => checkTerms(payment, offer),
        async track() {
          const { expiryHeight, earliestSlot } = await lifetimes.forceFetch(blockhash);
          return toPayment({
            chainId,
            payer,
            message: message.toString('base64'),
            expiryHeight,
            earliestSlot,
          });
        },
      };
    },

    async find(payment, claimedId) {
      const verdict = claimedId ? await confirmPayment({ rpc, search, clock }, payment, claimedId) : null;
      if (verdict?.state === 'settled') return { state: 'succeeded', id: verdict.receipt };
      const [status] = await search.statusesOf([payment]);
      if (!status) throw new Error('The search gave no status.');
      return status;
    },

    findAll: search.statusesOf,

    async checkRefund(sale, key, memo) {
      const wallet = { rpc, chain, address };
      const earliestSlot = await provePayment(wallet, sale);
      const reference = referenceFor(key, 'refund', sale.hash);
      const sentUnder = (listed: string) => findSent(wallet, listed, memo, earliestSlot, 'refund');
      const earlier = (await sentUnder(reference)) ?? (sale.isFormat1 ? await sentUnder(address) : null);
      return { reference, earlier };
    },
  };
}
