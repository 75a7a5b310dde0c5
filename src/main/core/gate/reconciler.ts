// Ends what a purchase left unfinished. It asks the chain, never the seller, whether money moved,
// and it never signs anything that could still be executed.
import type { Payment, Verdict } from '../../../shared/commerce.ts';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { isModelCall } from '../../../shared/model-calls.ts';
import type { Network } from '../../../shared/networks.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import { uncertain } from '../chain/uncertain.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { isHeld, isRequest, isUndelivered } from '../ledger/predicates.ts';
import type { Purchase } from '../ledger/records.ts';
import { channelFor } from './channel.ts';
import type { GateParts } from './gate.ts';
import { redeem } from './redeem.ts';
import { recordVerdict } from './verdict.ts';

export interface ReconcilerParts extends Pick<GateParts, 'ledger' | 'openNetwork' | 'signer' | 'goodsStore'> {
  isInFlight: (attemptId: string) => boolean;
  /** Is given the model calls that have been sent. No chain knows of those. */
  endModelCalls?: (holds: readonly Purchase[]) => Promise<void>;
  now: () => number;
  /** Told when a finding changes. Everything else that reconciliation does shows in the journal. */
  onFinding: () => void;
}

/** Why a hold was still open when the chain was last asked. */
export interface Finding {
  reason: string;
  msLeft: number | null;
  checkedAt: number;
}

/** The asking for goods that were paid for. The pause is infinite during a try, and after the last. */
interface Redemption {
  tries: number;
  triedAt: number;
  pauseMs: number;
}

type SignedHold = Purchase & { payment: Payment };

const SHORTEST_PAUSE_MS = 1_000;
const LONGEST_PAUSE_MS = 30_000;
/** The chain is asked about a hold again after this share of its age, which keeps the calls for it few. */
const AGE_SHARE = 1 / 3;
const LONGEST_REST_MS = 5 * 60_000;
const MOST_REDEEMED_PER_PASS = 50;
const MOST_REDEMPTION_TRIES = 8;
/** A slower seller is left to finish by itself, so that it keeps no other hold from ending. */
const REDEMPTION_WAIT_MS = 5_000;

const isSentModelCall = (hold: Purchase) => isModelCall(hold) && hold.status === 'AUTHORIZING';

export type Reconciler = ReturnType<typeof createReconciler>;

export function createReconciler({
  ledger,
  openNetwork,
  signer,
  goodsStore,
  isInFlight,
  endModelCalls,
  now,
  onFinding,
}: ReconcilerParts) {
  const findings = new Map<string, Finding>();
  let redemptions = new Map<string, Redemption>();

  /** A young hold is about to land or expire. An old one is waiting for a node to come back. */
  function msUntilDue({ id, created_at, receipt }: Purchase): number {
    const finding = findings.get(id);
    if (!finding) return 0;
    const { checkedAt, msLeft } = finding;
    // One that has a receipt has landed, and only waits for its block to be final.
    const byAge =
      receipt !== null && msLeft !== null ? Infinity : Math.abs(checkedAt - created_at) * AGE_SHARE;
    const restMs = Math.min(byAge, msLeft ?? Infinity, LONGEST_REST_MS);
    return restMs - Math.abs(now() - checkedAt);
  }

  /**
   * Looks at everything unfinished once. Gives how long to wait before looking again. A `routine` pass asks the chain
   * only if some hold is due, and then about all, since they share the search.
   */
  async function pass({ routine = false } = {}): Promise<number> {
    if (await ledger.isClockSetBack()) await ledger.noteClockSetBack();
    const all = await ledger.lists.holds();
    await endModelCalls?.(all.filter(isSentModelCall));
    const holds = (await ledger.withoutDemoHolds(all)).filter(
      (hold) => !isInFlight(hold.id) && !isSentModelCall(hold),
    );

    const open = new Set(all.map(({ id }) => id));
    for (const id of findings.keys()) if (!open.has(id)) findings.delete(id);

    const signed = holds.filter(({ payment }) => payment !== null);
    if (routine && signed.every((hold) => msUntilDue(hold) > 0)) await freeExpiredHolds(ledger, holds);
    else await endHolds(holds);
    const redemptionWaitMs = await redeemUndelivered();

    const pauses = [
      ...holds.map((hold) =>
        hold.status === 'RESERVED' ? (hold.expires_at ?? 0) - now() : msUntilDue(hold),
      ),
      redemptionWaitMs,
    ];
    return Math.max(
      SHORTEST_PAUSE_MS,
      pauses.reduce((a, b) => Math.min(a, b), LONGEST_PAUSE_MS),
    );
  }

  async function endHolds(holds: readonly Purchase[]): Promise<void> {
    await freeExpiredHolds(ledger, holds);
    const signed = holds.flatMap(({ payment, ...hold }) => (payment ? [{ ...hold, payment }] : []));
    await Promise.all(
      [...Map.groupBy(signed, ({ network }) => network)].map(async ([network, group]) => {
        const verdicts = await askChain(network, group);
        await Promise.all(
          verdicts.map(async ([{ id, payment, receipt }, verdict]) => {
            if (verdict.state === 'open') remember(id, verdict);
            if (verdict.state !== 'open' || (verdict.seen && verdict.seen.receipt !== receipt))
              await recordVerdict(ledger, id, verdict, undefined, payment);
          }),
        );
      }),
    );
  }

  async function askChain(network: Network, signed: SignedHold[]): Promise<[SignedHold, Verdict][]> {
    let verdicts: Verdict[] = [];
    let reason = 'The chain gave no answer.';
    try {
      const { rail } = await openNetwork(network);
      verdicts = await rail.resolve(signed.map(({ payment }) => payment));
    } catch (error) {
      reason = `The chain cannot be asked. ${messageOf(error)}`;
    }
    return signed.map((hold, index) => [hold, verdicts[index] ?? uncertain(reason)]);
  }

  function remember(id: string, { reason, ...verdict }: Omit<Finding, 'checkedAt'>): void {
    // A hold that is still open with no time left is waiting for a better node, and nobody knows how long.
    const msLeft = verdict.msLeft === 0 ? null : verdict.msLeft;
    const previous = findings.get(id);
    findings.set(id, { reason, msLeft, checkedAt: now() });
    if (previous?.reason !== reason || previous.msLeft !== msLeft) onFinding();
  }

  /** Each is tried at once, then at growing intervals. Gives how long until the next try. */
  async function redeemUndelivered(): Promise<number> {
    const undelivered = (await ledger.lists.undelivered(1000)).filter((one) => !isRequest(one));
    redemptions = new Map(
      undelivered.map(({ id }) => [id, redemptions.get(id) ?? { tries: 0, triedAt: 0, pauseMs: 0 }]),
    );
    // A clock that was set back counts as time passed, or the next try could be years away.
    const waitMs = ({ triedAt, pauseMs }: Redemption) => pauseMs - Math.abs(now() - triedAt);
    const due = undelivered.flatMap((purchase) => {
      const redemption = redemptions.get(purchase.id);
      return redemption && waitMs(redemption) <= 0 && !isInFlight(purchase.id)
        ? { purchase, redemption }
        : [];
    });

    const trying = due.slice(0, MOST_REDEEMED_PER_PASS).map(async ({ purchase, redemption }) => {
      redemption.pauseMs = Infinity;
      // A lock, a freeze or a node that is down uses up no try: the seller was never asked.
      const asked = await askForGoods(purchase).then(
        () => true,
        () => false,
      );
      redemption.triedAt = now();
      if (!asked) redemption.pauseMs = LONGEST_PAUSE_MS;
      else if (++redemption.tries < MOST_REDEMPTION_TRIES) {
        redemption.pauseMs = SHORTEST_PAUSE_MS * 3 ** redemption.tries;
      }
    });
    if (trying.length > 0) await waitAtMost(REDEMPTION_WAIT_MS, Promise.all(trying));
    return Math.min(...[...redemptions.values()].map(waitMs));
  }

  /** Takes the goods if the seller gives them. Gives why it did not, and throws if it could not be asked. */
  async function askForGoods(purchase: Purchase): Promise<string | null> {
    if (isRequest(purchase)) {
      const reason =
        'Governor does not store an HTTP request, so it asks when the agent makes that request again.';
      throw new GovernorError('NOT_REDEEMABLE', reason);
    }
    const channel = channelFor(goodsStore, purchase);
    const { goods, problem } = await redeem({ ledger, signer, openNetwork }, purchase, channel);
    if (goods) await ledger.recordGoods({ attemptId: purchase.id, goods });
    return goods ? null : `Paid, and still not delivered. ${problem}`;
  }

  return {
    pass,
    findingOn: (attemptId: string) => findings.get(attemptId),
    /** Looks at one purchase now, whatever its schedule says. Gives the seller's answer if it kept the goods. */
    async check(purchase: Purchase): Promise<string | null> {
      if (isInFlight(purchase.id) || isModelCall(purchase)) return null;
      if (isHeld(purchase.status)) await endHolds([purchase]);
      const current = await ledger.findPurchase(purchase.id);
      if (!current || !isUndelivered(current) || current.payment === null || current.receipt === null)
        return null;
      return askForGoods(current).catch((error: unknown) => {
        if (!(error instanceof GovernorError)) throw error;
        const message = `The seller was not asked for the goods. ${error.message}`;
        // A hold that has just settled is news that an error would hide.
        if (isHeld(purchase.status)) return `Paid, but not delivered. ${message}`;
        throw new GovernorError(error.code, message);
      });
    },
  };
}

/** Frees each hold without a payment that can no longer be paid. */
export async function freeExpiredHolds(ledger: Ledger, holds?: readonly Purchase[]): Promise<void> {
  const expired = await ledger.expiredAmong(holds ?? (await ledger.lists.holds()));
  await Promise.all(expired.map(({ id }) => ledger.expire(id)));
}
