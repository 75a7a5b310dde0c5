// What every EVM payment is stored with, and how its nonce and its time window are chosen.
import { z } from 'zod';
import { amountText } from '../../../shared/amount.ts';
import { digestOf } from '../../platform/digest.ts';
import type { Hex } from './keys.ts';
import { address, bytes32 } from './rpc.ts';

/** A seller's own time-out is followed only this far: until the window ends, the hold cannot be released. */
export const LONGEST_WINDOW_SECONDS = 600;
const SHORTEST_WINDOW_SECONDS = 60;
/** How far our clock may be ahead of the newest block before it is not believed. */
export const CLOCK_LEAD_SECONDS = 120;

export const evmPayment = z.object({
  /** The one chain that it is for: a public chain's CAIP-2 id, or the hash of a local chain's first block. */
  chainId: z.string(),
  payer: address,
  /** A block that was final before it was first signed, after which a search for it begins. */
  fromBlock: z.int(),
  /** It cannot land in a block of this time or later, in seconds. */
  validBefore: z.int(),
});
export type EvmPayment = z.output<typeof evmPayment>;

/** A signed order to move USDC, which anyone may submit, and which its nonce lets land only once. */
export const signedOrder = evmPayment.extend({ payTo: address, amount: amountText, nonce: bytes32 });
export type SignedOrder = z.output<typeof signedOrder>;

/** The window is no part of it, so a payment keeps its id when it is signed again. The chain's logs give all the rest. */
export const paymentIdOf = (
  scheme: 'exact' | 'upto',
  { chainId, payer, nonce, payTo, amount }: Omit<SignedOrder, 'fromBlock' | 'validBefore'>,
) => digestOf([scheme, chainId, payer, nonce, payTo, amount].join(' '));

/** The chain's clock rules, and ours only fills the time since its newest block. */
export function windowEnd(headTime: number, nowMs: number, offeredSeconds: number): number {
  const start = Math.min(Math.max(Math.floor(nowMs / 1000), headTime), headTime + CLOCK_LEAD_SECONDS);
  return (
    start + Math.min(Math.max(Math.ceil(offeredSeconds), SHORTEST_WINDOW_SECONDS), LONGEST_WINDOW_SECONDS)
  );
}

/** The digits of a purchase's memo and of a transfer's. */
const MEMO_DIGITS = { purchase: 32, transfer: 40 };

/** The memo, filled up with its own hash. So the chain refuses a second payment for one idempotency key. */
export const nonceOf = (memo: string): Hex =>
  `0x${((/^[0-9a-f]{1,48}$/.test(memo) ? memo : '') + digestOf(memo)).slice(0, 64)}`;

export function memoIn(nonce: Hex | null): { memo: string | null; isTransfer: boolean } {
  const candidates = Object.values(MEMO_DIGITS).map((digits) => nonce?.slice(2, 2 + digits) ?? '');
  const memo = candidates.find((text) => nonceOf(text) === nonce) ?? null;
  return { memo, isTransfer: memo?.length === MEMO_DIGITS.transfer };
}
