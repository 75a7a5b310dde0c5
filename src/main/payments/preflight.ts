// What the checks before a payment have in common on every chain.
import { formatUsdc } from '../../shared/amount.ts';
import type { Quote } from '../../shared/commerce.ts';
import { GovernorError, invalid } from '../../shared/errors.ts';
import type { Sending } from '../core/chain/family.ts';
import { FundsPromised } from '../core/gate/first-payable.ts';
import type { Clock } from '../platform/timing/clock.ts';

/** Fifteen of the 150 blocks for which a Solana blockhash lasts. */
export const SNAPSHOT_LIFE_MS = 6_000;

export const notReady = (message: string, cause?: unknown) =>
  new GovernorError('PAYMENT_SETUP_REQUIRED', message, { cause });

export const tooLittleUsdc = (held: bigint, { amount, isRefund }: Sending) =>
  notReady(
    `The wallet holds ${formatUsdc(held)} USDC. ${isRefund ? `Send it ${formatUsdc(amount - held)} USDC more for this refund.` : 'Withdraw that much or less.'}`,
  );

/** For a recipient that cannot be paid. */
export const refusedRecipient = (
  why: string,
  { isRefund }: Sending,
  advice = "Give the recipient's wallet address.",
) =>
  invalid(`${why} ${isRefund ? 'A refund goes only to the wallet that paid, so nothing was sent.' : advice}`);

/**
 * Lets the purchases of one moment share a snapshot of the chain. A stale one can at worst pass a payment that then
 * fails, and is released; a refusal always rests on a snapshot taken after the purchase was asked for.
 * `checkAgainst` throws unless the wallet can pay this payee, and holds what is `owed`.
 */
export function sharedSnapshots<Snapshot, Result>(
  clock: Clock,
  take: () => Snapshot,
  checkAgainst: (snapshot: Snapshot, payTo: string, owed: bigint) => Promise<Result>,
) {
  /** `promised` is what has been promised from the wallet's balance since it was read. */
  let latest: { snapshot: Snapshot; takenAt: number; promised: bigint } | null = null;

  return {
    async check({ payTo, amount, hasFallback }: Quote): Promise<Result> {
      const shared = latest;
      if (shared && Math.abs(clock.now() - shared.takenAt) < SNAPSHOT_LIFE_MS) {
        shared.promised += amount;
        const result = await checkAgainst(shared.snapshot, payTo, shared.promised).catch(() => null);
        if (result) return result;
        if (hasFallback && (await checkAgainst(shared.snapshot, payTo, amount).catch(() => null)))
          throw new FundsPromised();
      }
      // Purchases that a shared snapshot fails together also share the next one.
      if (!latest || latest === shared) latest = { snapshot: take(), takenAt: clock.now(), promised: 0n };
      latest.promised += amount;
      return checkAgainst(latest.snapshot, payTo, amount);
    },

    /** For when a payment has not gone as expected, and the snapshot may be why. */
    forget: () => void (latest = null),
  };
}
