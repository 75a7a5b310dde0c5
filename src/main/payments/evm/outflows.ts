// Tells the debits that the ledger's receipts account for from those that the ledger must rule on.
import type { WalletRecords } from '../../core/chain/wallet-check.ts';
import type { Outflow } from '../../core/ledger/inputs.ts';
import { digestOf } from '../../platform/digest.ts';
import type { Hex } from './keys.ts';
import { memoIn, paymentIdOf } from './payment.ts';
import type { Debit, OnChain } from './usdc.ts';

export const totalOf = (debits: readonly { amount: bigint }[]) =>
  debits.reduce((sum, { amount }) => sum + amount, 0n);

/**
 * Each outflow has the id of the payment that it would be, so the ledger knows its own even when a reorg has moved
 * one to another transaction. Anyone can log a transfer of zero from any wallet, so those are no outflows.
 */
export async function outflowsAmong(
  on: OnChain,
  wallet: { chainId: string; payer: Hex },
  records: WalletRecords,
  all: readonly Debit[],
): Promise<Outflow[]> {
  const debits = all.filter(({ amount }) => amount > 0n);
  if (!debits[0]) return [];
  const times = new Map<number, number>();
  async function timeOf(block: number): Promise<number> {
    const time = times.get(block) ?? (await on.rpc.getBlock(block)).timestamp * 1000;
    times.set(block, time);
    return time;
  }

  const byTransaction = Map.groupBy(debits, ({ transaction }) => transaction);
  const { amounts } = await records.known([...byTransaction.keys()], await timeOf(debits[0].block));
  const outflows: Outflow[] = [];
  for (const [id, group] of byTransaction) {
    if (totalOf(group) <= (amounts.get(id) ?? 0n)) continue;
    for (const { payTo, amount, nonce, block, logIndex } of group) {
      const paymentId = nonce
        ? paymentIdOf('exact', { ...wallet, nonce, payTo, amount: String(amount) })
        : digestOf(`${id} ${logIndex}`);
      outflows.push({ id, paymentId, amount, payTo, at: await timeOf(block), ...memoIn(nonce) });
    }
  }
  return outflows;
}
