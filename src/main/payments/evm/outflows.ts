// Tells the debits that the ledger's receipts account for from those that the ledger must rule on.
import type { WalletRecords } from '../../core/chain/wallet-check.ts';
import type { Outflow } from '../../core/ledger/inputs.ts';
import { digestOf } from '../../platform/digest.ts';
import { withheld } from '../rpc/rpc-call.ts';
import type { Hex } from './keys.ts';
import { memoIn, paymentIdOf } from './payment.ts';
import { permitIn, permitOrder, type PermitOrder, wasPermitUsedIn } from './permit2.ts';
import type { Rpc } from './rpc.ts';
import type { Debit } from './usdc.ts';

interface Wallet {
  chainId: string;
  payer: Hex;
}

export const totalOf = (debits: readonly { amount: bigint }[]) =>
  debits.reduce((sum, { amount }) => sum + amount, 0n);

/** The payment that a debit was, if the chain names one. */
async function paymentOf(rpc: Rpc, wallet: Wallet, { nonce, payTo, amount, transaction: id }: Debit) {
  if (nonce) return { nonce, id: paymentIdOf('exact', { ...wallet, nonce, payTo, amount: String(amount) }) };
  const transaction = await rpc.getTransaction(id);
  if (!transaction) throw withheld(id);
  const permit = permitIn(transaction);
  return permit && { nonce: permit.nonce, id: paymentIdOf('upto', { ...wallet, ...permit, payTo }) };
}

/**
 * The most that open permits can have taken in these debits of one transaction, which name no permit. A reorg can move
 * a permit while its block is being read, so until that is final every open one counts. The scan then looks again.
 */
async function roomFor(
  rpc: Rpc,
  debits: readonly Debit[],
  permits: readonly PermitOrder[],
  finalBlock: number,
): Promise<bigint> {
  const block = debits[0]?.block ?? 0;
  let room = 0n;
  for (const [payTo, toPayee] of Map.groupBy(debits, (debit) => debit.payTo)) {
    let most = 0n;
    for (const permit of permits.filter((one) => one.payTo === payTo))
      if (block > finalBlock || (await wasPermitUsedIn(rpc, permit, block))) most += BigInt(permit.amount);
    room += most < totalOf(toPayee) ? most : totalOf(toPayee);
  }
  return room;
}

/**
 * Each outflow has the id of the payment that it would be, so the ledger knows its own even when a reorg has moved
 * one to another transaction. Anyone can log a transfer of zero from any wallet, so those are no outflows.
 */
export async function outflowsAmong(
  rpc: Rpc,
  wallet: Wallet,
  records: WalletRecords,
  all: readonly Debit[],
  finalBlock: number,
): Promise<Outflow[]> {
  const debits = all.filter(({ amount }) => amount > 0n);
  if (!debits[0]) return [];
  const times = new Map<number, number>();
  async function timeOf(block: number): Promise<number> {
    const time = times.get(block) ?? (await rpc.getBlock(block)).timestamp * 1000;
    times.set(block, time);
    return time;
  }

  const byTransaction = Map.groupBy(debits, ({ transaction }) => transaction);
  const { amounts, withoutReceipt } = await records.known(
    [...byTransaction.keys()],
    await timeOf(debits[0].block),
  );
  const permits = withoutReceipt.flatMap(({ payment }) => permitOrder.safeParse(payment).data ?? []);
  // Where permits of one block cannot be told apart, several may have been booked under one of their transactions.
  const surplus = new Map<number | undefined, bigint>();
  for (const [id, group] of byTransaction) {
    const [block, more] = [group[0]?.block, (amounts.get(id) ?? 0n) - totalOf(group)];
    if (more > 0n) surplus.set(block, (surplus.get(block) ?? 0n) + more);
  }
  const outflows: Outflow[] = [];
  for (const [id, group] of byTransaction) {
    const known = amounts.get(id) ?? 0n;
    if (totalOf(group) <= known) continue;
    const unnamed: Debit[] = [];
    const found = new Map<Debit, Outflow>();
    for (const debit of group) {
      const { payTo, amount, block, logIndex } = debit;
      const payment = await paymentOf(rpc, wallet, debit);
      const paymentId = payment?.id ?? digestOf(`${id} ${logIndex}`);
      found.set(debit, {
        id,
        paymentId,
        amount,
        payTo,
        at: await timeOf(block),
        ...memoIn(payment?.nonce ?? null),
      });
      if (!payment) unnamed.push(debit);
    }
    const credit = known - (totalOf(group) - totalOf(unnamed));
    const booked = (credit > 0n ? credit : 0n) + (surplus.get(group[0]?.block) ?? 0n);
    if (totalOf(unnamed) <= booked + (await roomFor(rpc, unnamed, permits, finalBlock)))
      for (const debit of unnamed) found.delete(debit);
    outflows.push(...found.values());
  }
  return outflows;
}
