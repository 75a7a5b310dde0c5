// What the searches for every kind of EVM payment share.
import type { z } from 'zod';
import type { Payment, Verdict } from '../../../shared/commerce.ts';
import { messageOf } from '../../../shared/errors.ts';
import { OTHER_CHAIN, OTHER_RECEIPT, uncertain } from '../../core/chain/uncertain.ts';
import type { Clock } from '../../platform/timing/clock.ts';
import type { EvmPayment } from './payment.ts';
import {
  type Block,
  isPruned,
  type Log,
  type LogFilter,
  nullIfRefused,
  readChainId,
  readTips,
  type Rpc,
  type Tips,
} from './rpc.ts';
import type { OnChain } from './usdc.ts';

/** Between looks. Our node may be a block or two behind the facilitator's. */
const WAITS_MS = [250, 500, 1_000, 1_500];
/** For a transaction of our own, for whose block no facilitator has waited. */
export const LANDING_WAITS_MS = [...WAITS_MS, 2_000, 2_000];

/** The finalized block trails the clock by a steady time, so this is about how long until it passes `time`. */
export const msUntilFinal = (time: number, final: Block) => Math.max(time - final.timestamp, 1) * 1000;

export const NOT_GIVEN =
  'The RPC node shows that the payment was used, but does not give its transaction. If this lasts, use another node.';
const PRUNED =
  'The RPC node no longer keeps history from the blocks that decide the payment. Use a node with longer history.';
const DAMAGED = "The payment's stored fields cannot be read. Check the ledger with `governor audit verify`.";

/**
 * The rule for a nonce that is unused: only a finalized block past its window releases it. A transaction that
 * reverted releases nothing, since the same signature can be submitted again.
 */
export function verdictIfUnused({ validBefore }: EvmPayment, final: Block): Verdict {
  if (final.timestamp < validBefore) {
    const reason =
      'The payment is not on the chain, and could still land. It ends when it lands, or when a finalized block is past its time window.';
    return uncertain(reason, msUntilFinal(validBefore, final));
  }
  const reason = 'The payment expired unused, as a finalized block shows, so no USDC moved.';
  return { state: 'released', code: 'PAYMENT_EXPIRED', reason };
}

/** Only the wallet's key can cancel a nonce. */
export function verdictIfCanceled({ blockNumber, transactionHash }: Log, { head, final }: Tips): Verdict {
  if (blockNumber > final.number)
    return uncertain(
      'The payment was cancelled in a block that is not final yet.',
      msUntilFinal(head.timestamp, final),
    );
  const reason = `The payment was cancelled in a finalized block (transaction ${transactionHash}), so no USDC moved.`;
  return { state: 'released', code: 'PAYMENT_FAILED', reason };
}

/** An idempotency key keeps its nonce, which a cancellation or a payment that the ledger has lost may have used up. */
export const USED_BEFORE: Verdict = {
  state: 'released',
  code: 'PAYMENT_FAILED',
  reason:
    'Its nonce was used up before it was signed, so it moved no USDC. To buy this, use a new idempotency key.',
};

/** The block at which to ask whether a nonce is used: the finalized one as soon as that is past its window. */
export const decidingBlock = ({ validBefore }: EvmPayment, { head, final }: Tips) =>
  (final.timestamp < validBefore ? head : final).number;

/** One verdict each, in order, all from one reading of the chain's tips. Never throws. */
export async function judgeAll<Fields extends EvmPayment>(
  { rpc, chain }: OnChain,
  schema: z.ZodType<Fields>,
  payments: readonly Payment[],
  judge: (payment: Fields, tips: Tips, all: Fields[]) => Promise<Verdict>,
): Promise<Verdict[]> {
  const interrupted = (error: unknown) =>
    uncertain(isPruned(error) ? PRUNED : `${messageOf(error)} The search will be tried again.`);
  try {
    const tips = await readTips(rpc, chain);
    const read = payments.map((payment) => schema.safeParse(payment).data);
    const all = read.filter((payment) => payment !== undefined);
    const verdicts: Verdict[] = [];
    for (const payment of read) {
      if (payment?.chainId === tips.chainId)
        verdicts.push(await judge(payment, tips, all).catch(interrupted));
      else verdicts.push(uncertain(payment ? OTHER_CHAIN : DAMAGED));
    }
    // Another chain would show every nonce as unused, so the URL must still lead to the same one.
    const isSameChain =
      !verdicts.some(({ state }) => state === 'released') || (await readChainId(rpc, chain)) === tips.chainId;
    return isSameChain ? verdicts : payments.map(() => uncertain(OTHER_CHAIN));
  } catch (error) {
    return payments.map(() => interrupted(error));
  }
}

/** The blocks after `after`, up to and with `through`. */
export interface Range {
  after: number;
  through: number;
}

/** Halves a range until it is short enough, keeping the block at which `hasHappened` turns true. Null stops early. */
export async function narrow(
  { after, through }: Range,
  blocks: number,
  hasHappened: (block: number) => Promise<boolean | null>,
): Promise<Range> {
  while (through - after > blocks) {
    const middle = Math.floor((after + through) / 2);
    const answer = await hasHappened(middle);
    if (answer === null) break;
    if (answer) through = middle;
    else after = middle;
  }
  return { after, through };
}

/**
 * The first thing that `pick` finds among the logs of the blocks in which a nonce can have been used. Where a node
 * allows only short ranges, its old states say which to ask for, and failing those the blocks' times do.
 */
export async function searchLogs<Found>(
  rpc: Rpc,
  { fromBlock, validBefore }: Pick<EvmPayment, 'fromBlock' | 'validBefore'>,
  usedBy: number,
  isUsedAt: (block: number) => Promise<boolean>,
  filter: LogFilter,
  pick: (logs: Log[]) => Promise<Found | undefined> | Found | undefined,
): Promise<Found | undefined> {
  const isPast = async (block: number) => (await rpc.getBlock(block)).timestamp >= validBefore;
  let range = { after: fromBlock, through: usedBy };
  for (let span = Infinity; range.after < range.through;) {
    if (rpc.logSpan() < span) {
      span = rpc.logSpan();
      range = await narrow(range, span, (block) => isUsedAt(block).catch(nullIfRefused));
      range.through = (await narrow(range, span, isPast)).through;
    }
    const { logs, through } = await rpc.getLogs(filter, range.after + 1, range.through);
    const found = await pick(logs);
    if (found !== undefined) return found;
    range.after = through;
  }
  return undefined;
}

/** The two ways to look for a payment that has just been sent. */
export interface Looks {
  /** In the transaction that the seller names: `other` if that is some other one, and null if the node has none. */
  atClaim(): Promise<Verdict | 'other' | null>;
  isUsed(): Promise<boolean>;
  search(): Promise<Verdict>;
}

/** Waits briefly for a payment to land. Never throws. */
export async function awaitLanding(clock: Clock, looks: Looks, waitsMs = WAITS_MS): Promise<Verdict> {
  let claim: 'other' | null = null;
  let verdict: Verdict;
  try {
    for (const [look, waitMs] of [0, ...waitsMs].entries()) {
      if (waitMs > 0) await clock.sleep(waitMs);
      const found: Awaited<ReturnType<Looks['atClaim']>> = claim ?? (await looks.atClaim());
      if (found !== null && found !== 'other') return found;
      claim = found;
      if (look < waitsMs.length && (await looks.isUsed())) break;
    }
    verdict = await looks.search();
  } catch (error) {
    verdict = uncertain(`The payment could not be checked. ${messageOf(error)}`);
  }
  return verdict.state === 'open' && !verdict.seen && claim === 'other'
    ? { ...verdict, code: 'SETTLEMENT_MISMATCH', reason: OTHER_RECEIPT }
    : verdict;
}
