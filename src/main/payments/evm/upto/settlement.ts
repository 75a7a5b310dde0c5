// What a permit took. The rest of its hold is freed only once that is final, since a reorg allows another amount.
import { LRUCache } from 'lru-cache';
import { toEventSelector, toHex } from 'viem';
import { meteredText, type Payment, type Verdict } from '../../../../shared/commerce.ts';
import { uncertain } from '../../../core/chain/uncertain.ts';
import type { Hex } from '../keys.ts';
import type { EvmNode } from '../node.ts';
import { paymentIdOf } from '../payment.ts';
import {
  isPermitUsed,
  PERMIT2,
  permitIn,
  permitOrder,
  type PermitOrder,
  placeOf,
  wasPermitUsedIn,
} from '../permit2.ts';
import { type Block, bytes32, type Rpc, type Tips } from '../rpc.ts';
import {
  awaitLanding,
  decidingBlock,
  judgeAll,
  msUntilFinal,
  narrow,
  NOT_GIVEN,
  USED_BEFORE,
  verdictIfCanceled,
  verdictIfUnused,
} from '../search.ts';
import { type Debit, debitFilter, debitsIn, topicOf } from '../usdc.ts';

const INVALIDATION = toEventSelector('UnorderedNonceInvalidation(address,uint256,uint256)');

/** `isGuessed` if another contract settled it, so that nothing on the chain ties it to its permit. */
type Taken = Debit & { isGuessed?: true };

const ascending = (one: bigint, other: bigint) => Number(one - other);

export function createSettlementSearch({ rpc: foreground, chain, clock }: EvmNode) {
  /** By payment id. Each waits twenty minutes to be final, and is not looked for again meanwhile. */
  const seen = new LRUCache<string, { debit: Taken; time: number }>({ max: 100_000 });

  const isPossible = ({ payTo, amount }: PermitOrder, debit: Debit) =>
    debit.nonce === null && debit.payTo === payTo && debit.amount > 0n && debit.amount <= BigInt(amount);

  /** Null if the node does not have the transaction. */
  async function debitIn(rpc: Rpc, order: PermitOrder, id: Hex) {
    const [transaction, receipt] = await Promise.all([rpc.getTransaction(id), rpc.getReceipt(id)]);
    if (!transaction || !receipt) return null;
    const debits =
      permitIn(transaction)?.nonce === order.nonce ? debitsIn(receipt.logs, chain, order.payer) : [];
    return { debit: debits.find((debit) => isPossible(order, debit)) };
  }

  /** `time` is about that of the debit's block. */
  function verdictOn(order: PermitOrder, debit: Taken, time: number, final: Block): Verdict {
    const taken = { receipt: debit.transaction, amount: debit.amount };
    const tookAll = debit.amount === BigInt(order.amount) && !debit.isGuessed;
    if (debit.block <= final.number || tookAll) return { state: 'settled', ...taken };
    seen.set(paymentIdOf('upto', order), { debit, time });
    const reason = `${meteredText(BigInt(order.amount), debit.amount)}. The rest stays held until its block is final.`;
    return { ...uncertain(reason, msUntilFinal(time, final)), seen: taken };
  }

  /**
   * Permits that other contracts settled in one block, for one payee, show only their amounts. If all of them are among
   * those asked about, each gets one by rank, so the sum is right. Otherwise this one gets the largest that it could be.
   */
  async function shareOf(
    rpc: Rpc,
    order: PermitOrder,
    block: number,
    debits: Debit[],
    others: PermitOrder[],
  ) {
    const group = [order];
    for (const other of debits.length > 1 ? others : [])
      if (await wasPermitUsedIn(rpc, other, block)) group.push(other);
    group.sort((a, b) => ascending(BigInt(a.amount), BigInt(b.amount)) || a.nonce.localeCompare(b.nonce));
    const ranked = debits.toSorted((a, b) => ascending(a.amount, b.amount));
    const share = group.length === ranked.length ? ranked[group.indexOf(order)] : undefined;
    return share && isPossible(order, share) ? share : ranked.findLast((debit) => isPossible(order, debit));
  }

  /** What a permit took in the block that set its bit. */
  async function takenIn(
    rpc: Rpc,
    order: PermitOrder,
    block: number,
    all: PermitOrder[],
  ): Promise<Taken | undefined> {
    const { logs } = await rpc.getLogs(debitFilter(chain, order.payer), block, block);
    const [unnamed, named]: [Debit[], Hex[]] = [[], [order.nonce]];
    for (const debit of debitsIn(logs, chain, order.payer)) {
      if (debit.nonce !== null || debit.payTo !== order.payTo || debit.amount === 0n) continue;
      const transaction = await rpc.getTransaction(debit.transaction);
      if (!transaction) return undefined;
      const nonce = permitIn(transaction)?.nonce;
      if (nonce === order.nonce) return isPossible(order, debit) ? debit : undefined;
      if (nonce) named.push(nonce);
      else unnamed.push(debit);
    }
    const others = all.filter(({ payTo, nonce }) => payTo === order.payTo && !named.includes(nonce));
    const share = await shareOf(rpc, order, block, unnamed, others);
    return share && { ...share, isGuessed: true };
  }

  async function invalidationIn(rpc: Rpc, { payer, nonce }: PermitOrder, block: number) {
    const { word, bit } = placeOf(nonce);
    const { logs } = await rpc.getLogs(
      { address: PERMIT2, topics: [INVALIDATION, topicOf(payer)] },
      block,
      block,
    );
    return logs.find(
      ({ data }) =>
        data.startsWith(toHex(word, { size: 32 })) && (BigInt(`0x${data.slice(66)}`) & bit) !== 0n,
    );
  }

  /** A seller's receipt of zero proves nothing: its facilitator can still take the maximum until the deadline. */
  async function judge(rpc: Rpc, order: PermitOrder, tips: Tips, all: PermitOrder[]): Promise<Verdict> {
    const id = paymentIdOf('upto', order);
    const last = seen.get(id);
    if (last && last.debit.block > tips.final.number)
      return verdictOn(order, last.debit, last.time, tips.final);
    const kept = last && (await debitIn(rpc, order, last.debit.transaction))?.debit;
    if (kept) return verdictOn(order, kept, tips.head.timestamp, tips.final);
    seen.delete(id);

    const at = decidingBlock(order, tips);
    if (!(await isPermitUsed(rpc, order, at))) return verdictIfUnused(order, tips.final);
    const range = { after: order.fromBlock, through: at };
    const { through: block } = await narrow(range, 1, (number) => isPermitUsed(rpc, order, number));
    if (block <= order.fromBlock + 1 && (await isPermitUsed(rpc, order, order.fromBlock))) return USED_BEFORE;
    const debit = await takenIn(rpc, order, block, all);
    if (debit) return verdictOn(order, debit, (await rpc.getBlock(block)).timestamp, tips.final);
    const invalidation = await invalidationIn(rpc, order, block);
    return invalidation ? verdictIfCanceled(invalidation, tips) : uncertain(NOT_GIVEN);
  }

  const resolve = (rpc: Rpc, payments: readonly Payment[]) =>
    judgeAll({ rpc, chain }, permitOrder, payments, (order, tips, all) => judge(rpc, order, tips, all));

  return {
    resolve: (payments: readonly Payment[]) => resolve(foreground.background, payments),

    /** A seller that takes nothing sends no transaction, so only one that it names is waited for. */
    confirm(payment: Payment, claimedId: string | null, isPatient: boolean): Promise<Verdict> {
      const claimed = bytes32.safeParse(claimedId).data;
      const looks = {
        async atClaim(): Promise<Verdict | 'other' | null> {
          if (!claimed) return null;
          const order = permitOrder.parse(payment);
          const [found, final] = await Promise.all([
            debitIn(foreground, order, claimed),
            foreground.getBlock('finalized'),
          ]);
          if (!found?.debit) return found && 'other';
          return verdictOn(order, found.debit, Math.min(clock.now() / 1000, order.validBefore), final);
        },
        isUsed: () => isPermitUsed(foreground, permitOrder.parse(payment)),
        search: async () => (await resolve(foreground, [payment]))[0] ?? uncertain(NOT_GIVEN),
      };
      return awaitLanding(clock, looks, isPatient && claimed ? undefined : []);
    },
  };
}
