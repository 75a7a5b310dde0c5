import { LRUCache } from 'lru-cache';
import { batched } from '../rpc/batch.ts';
import type { Hex } from './keys.ts';
import { type Debit, debitFilter, debitsIn, type OnChain } from './usdc.ts';

/** Fewer than this cost less as receipts. */
const FEWEST_WORTH_SHARING = 3;
/** The least that providers allow in one call. */
const RECENT_BLOCKS = 10;

/** What a transaction took from one wallet. Null if the node does not have the transaction, or it reverted. */
type DebitsOf = (transaction: Hex) => Promise<Debit[] | null>;

export const debitsByReceipt =
  ({ rpc, chain }: OnChain, wallet: string): DebitsOf =>
  async (transaction) => {
    const receipt = await rpc.getReceipt(transaction);
    return receipt?.status === 1 ? debitsIn(receipt.logs, chain, wallet) : null;
  };

/** Purchases that land in one block are confirmed together, so they share a reading of the logs that are new. */
export function sharedDebits(on: OnChain, wallet: string): DebitsOf {
  const { rpc, chain } = on;
  const byReceipt = debitsByReceipt(on, wallet);
  const recent = new LRUCache<Hex, Debit[]>({ max: 1000 });
  let readThrough = -1;

  async function readNewLogs(): Promise<void> {
    const { number } = await rpc.getBlock('latest');
    const from = Math.max(number - Math.min(RECENT_BLOCKS, rpc.logSpan()), readThrough) + 1;
    if (from > number) return;
    const { logs, through } = await rpc.getLogs(debitFilter(chain, wallet), from, number);
    readThrough = through;
    for (const [id, debits] of Map.groupBy(debitsIn(logs, chain, wallet), ({ transaction }) => transaction))
      recent.set(id, debits);
  }

  const together = batched(Infinity, async (transactions: Hex[]) => {
    if (transactions.filter((id) => !recent.has(id)).length >= FEWEST_WORTH_SHARING)
      await readNewLogs().catch(() => {});
    // What is kept answers once, so a later look sees a reorg.
    const found = transactions.map((id) => recent.get(id));
    for (const id of transactions) recent.delete(id);
    return Promise.allSettled(transactions.map(async (id, index) => found[index] ?? byReceipt(id)));
  });
  return async (transaction) => {
    const { answer, index } = await together(transaction);
    const result = answer[index];
    if (result?.status === 'rejected') throw result.reason;
    return result?.value ?? null;
  };
}
