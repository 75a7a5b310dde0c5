import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { formatUsdc } from '../../../shared/amount.ts';
import type { Verdict } from '../../../shared/commerce.ts';
import { messageOf } from '../../../shared/errors.ts';
import type { Order } from '../../core/gate/rail.ts';
import { digestOf } from '../../platform/digest.ts';
import { notReady, sharedSnapshots } from '../preflight.ts';
import { addressIn } from './keys.ts';
import type { EvmNode } from './node.ts';
import { evmPayment, nonceOf, type SignedOrder, windowEnd } from './payment.ts';
import { readTips, type Tips } from './rpc.ts';
import { isBlacklisted, usdcOf } from './usdc.ts';

/** How long an address is taken not to be frozen, once the chain has said so. */
const CLEARED_MS = 10 * 60_000;

const offerTerms = z.object({ timeoutSeconds: z.number() });

/** Refuses a payment that could not succeed, before it is signed. */
export function createPreflight(node: EvmNode, wallet: string) {
  const { rpc, chain, clock } = node;
  const payer = addressIn(wallet);
  const cleared = new LRUCache<string, { at: number; isFrozen: Promise<boolean> }>({ max: 1000 });
  const snapshots = sharedSnapshots(clock, takeSnapshot, checkAgainst);

  async function isFrozen(owner: string): Promise<boolean> {
    let asked = cleared.get(owner);
    if (!asked || Math.abs(clock.now() - asked.at) > CLEARED_MS)
      cleared.set(owner, (asked = { at: clock.now(), isFrozen: isBlacklisted(node, owner) }));
    if (await asked.isFrozen.catch(() => true)) cleared.delete(owner);
    return asked.isFrozen;
  }

  function takeSnapshot(): Promise<[Tips, bigint]> {
    const [tips, balance] = [readTips(rpc, chain), usdcOf(node, payer)];
    // A node on another chain has no USDC at this address either, and that is not the thing to say.
    return Promise.allSettled([tips, balance]).then(() => Promise.all([tips, balance]));
  }

  async function checkAgainst(reading: Promise<[Tips, bigint]>, payTo: string, owed: bigint): Promise<Tips> {
    const failed = (cause: unknown) =>
      Promise.reject(
        notReady(`${messageOf(cause)} Nothing was signed; try again once the node is right.`, cause),
      );
    const [tips, balance] = await reading.catch(failed);
    const [ours, theirs] = await Promise.all([isFrozen(payer), isFrozen(payTo)]).catch(failed);
    if (theirs) throw notReady(`The USDC of the seller ${payTo} is frozen, so it cannot be paid.`);
    if (ours) throw notReady("The wallet's USDC is frozen by the issuer of USDC. Use another wallet.");
    if (balance >= owed) return tips;
    throw notReady(
      `The wallet holds ${formatUsdc(balance)} USDC on ${chain.title}, and this costs ${formatUsdc(owed)}. Send USDC to ${payer}.`,
    );
  }

  function forget(): void {
    snapshots.forget();
    cleared.clear();
  }

  return {
    /** What either scheme signs for an order. Throws PAYMENT_SETUP_REQUIRED. */
    async orderFor(
      { attemptId, memo, quote, earlier }: Order,
      terms: unknown,
    ): Promise<SignedOrder & { renewals: number }> {
      const { chainId, head, final } = await snapshots.check(quote);
      // An earlier signature may still land, so the search must go on covering its window too.
      const before = evmPayment.safeParse(earlier).data;
      const end = windowEnd(head.timestamp, clock.now(), offerTerms.parse(terms).timeoutSeconds);
      return {
        chainId,
        payer,
        payTo: addressIn(quote.payTo),
        amount: String(quote.amount),
        // The chain is public, and the attempt's id is what a seller takes as proof of who may have the goods.
        nonce: nonceOf(memo ?? digestOf(attemptId).slice(0, 32)),
        fromBlock: before?.fromBlock ?? final.number,
        validBefore: Math.max(end, before?.validBefore ?? 0),
        renewals: earlier ? (earlier.renewals ?? 0) + 1 : 0,
      };
    },

    /** These pass verdicts on. If a payment has not gone as expected, what was read may be why, so it is read again. */
    learnFrom: (verdict: Verdict): Verdict => {
      if (verdict.state !== 'settled' && !('seen' in verdict)) forget();
      return verdict;
    },
    learnFromReleases: (verdicts: Verdict[]): Verdict[] => {
      if (verdicts.some(({ state }) => state === 'released')) forget();
      return verdicts;
    },
  };
}
