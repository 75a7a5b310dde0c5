import type { Chain } from '../../../shared/networks.ts';
import { batched } from '../rpc/batch.ts';
import type { Hex } from './keys.ts';
import type { Rpc } from './rpc.ts';
import { type Debit, debitFilter, debitsIn, type OnChain } from './usdc.ts';

/** Fewer than this cost less as receipts. */
const FEWEST_WORTH_SHARING = 3;
const RECENT_BLOCKS = 100;

/** What a transaction took from one wallet. Null if the node does not have the transaction, or it reverted. */
type DebitsOf = (transaction: Hex) => Promise<Debit[] | null>;

export const debitsByReceipt =
  ({ rpc, chain }: OnChain, wallet: string): DebitsOf =>
  async (transaction) => {
    const receipt = await rpc.getReceipt(transaction);
    return receipt?.status === 1 ? debitsIn(receipt.logs, chain, wallet) : null;
  };

async function recentDebits(rpc: Rpc, chain: Chain, wallet: string): Promise<Debit[]> {
  const { number } = await rpc.getBlock('latest');
  const blocks = Math.min(RECENT_BLOCKS, rpc.logSpan());
  const { logs, through } = await rpc.getLogs(
    debitFilter(chain, wallet),
    Math.max(number - blocks + 1, 0),
    number,
  );
  // The node has only now shown that it allows fewer blocks, and has given the oldest.
  return through < number && rpc.logSpan() < blocks
    ? recentDebits(rpc, chain, wallet)
    : debitsIn(logs, chain, wallet);
}

/** Purchases that land in one block are confirmed together, so they share a reading of the newest logs. */
export function sharedDebits(on: OnChain, wallet: string): DebitsOf {
  const byReceipt = debitsByReceipt(on, wallet);
  const together = batched(Infinity, async (transactions: Hex[]) => {
    const isWorthIt = transactions.length >= FEWEST_WORTH_SHARING;
    const recent = isWorthIt ? await recentDebits(on.rpc, on.chain, wallet).catch(() => []) : [];
    const found = Map.groupBy(recent, ({ transaction }) => transaction);
    return Promise.allSettled(transactions.map(async (id) => found.get(id) ?? byReceipt(id)));
  });
  return async (transaction) => {
    const { answer, index } = await together(transaction);
    const result = answer[index];
    if (result?.status === 'rejected') throw result.reason;
    return result?.value ?? null;
  };
}
