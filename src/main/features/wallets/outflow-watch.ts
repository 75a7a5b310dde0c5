// Decides when each wallet is compared with the ledger. An old copy of the ledger, or a stolen key, shows as money
// that left without a hold.
import { GovernorError, hasCode, messageOf } from '../../../shared/errors.ts';
import { chainKey, isPublic } from '../../../shared/networks.ts';
import { type Clock, systemClock } from '../../platform/timing/clock.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { refusalError } from '../../core/ledger/refusal.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import type { Connection } from './chains.ts';
import { createNodeProblems } from './node-problems.ts';
import { walletRecords } from './wallet-records.ts';

/** A purchase has the wallet reconciled first if that was last done longer ago than this. */
const VERIFIED_MS = 60_000;
const BUSY_CHECK_MS = 30_000;
/** With no purchases only the balance is read this often, and the history when that has moved or an hour has passed. */
const IDLE_CHECK_MS = 75_000;
const IDLE_HISTORY_MS = 3_600_000;
const TICK_MS = 15_000;

/** Before a purchase, and under a rate limit in each check among purchases. */
const FEW_FETCHES = 5;
/** Between one saving of the scan's progress and the next. */
const FETCHES_PER_STEP = { limited: 20, unlimited: 200 };
const FEW_FETCHES_WAIT_MS = 5_000;
const LONGEST_WAIT_MS = 60_000;
/** A scan that has not caught up in this time is reported. */
const BEHIND_MS = 15 * 60_000;

export type OutflowWatch = ReturnType<typeof createOutflowWatch>;

/** `onChange` is told when the list of problems changes. */
export function createOutflowWatch(ledger: Ledger, onChange = () => {}, clock: Clock = systemClock) {
  const problems = createNodeProblems(clock, onChange);
  const watches = new Map<string, { chain: Connection; watch: ReturnType<typeof watchWallet> }>();
  /** A clock that was set back counts as time passed. */
  const msSince = (time: number) => Math.abs(clock.now() - time);

  function watchWallet(chain: Connection) {
    const { network, node, wallet } = chain;
    const check = node.checkWallet(wallet, walletRecords(ledger, chain));
    const times = { verified: -Infinity, reconciled: -Infinity, checked: -Infinity, paid: -Infinity };
    let caughtUpAt = clock.now();
    let failures = 0;

    const reconcile = shared(async (priority: 'foreground' | 'background') => {
      const isAccountedFor = await check.reconcile(priority);
      times.reconciled = times.checked = clock.now();
      times.verified = isAccountedFor ? clock.now() : -Infinity;
      return isAccountedFor;
    });
    const scan = shared(async (most: () => number) => {
      if (check.isBehind()) await check.scan(most);
    });

    const fullPace = () => FETCHES_PER_STEP[node.isLimited() ? 'limited' : 'unlimited'];

    const verify = shared(async () => {
      const wasBehind = check.isBehind();
      while (!(await reconcile('foreground'))) {
        const frozen = await ledger.freezeRefusal();
        if (frozen) throw refusalError(frozen);
        await scan(fullPace);
      }
      // A short backlog is read now, which finds a theft that the wallet's funding has masked.
      if (!wasBehind)
        await waitAtMost(
          FEW_FETCHES_WAIT_MS,
          scan(() => FEW_FETCHES).catch(() => {}),
        );
      return true;
    });

    /** Does what is due, and says whether more is. */
    async function step(): Promise<boolean> {
      const isBusy = msSince(times.paid) < VERIFIED_MS;
      const periodMs = !isPublic(network) ? 0 : isBusy ? BUSY_CHECK_MS : IDLE_CHECK_MS;
      // The timer that brings us here may be a little early.
      const isDue = msSince(times.checked) > periodMs - TICK_MS / 2;
      if (isDue) {
        times.checked = clock.now();
        const isStopped = problems.stopsPayments(chain);
        const mustList =
          isStopped || !isPublic(network) || times.verified === -Infinity || times.paid > times.reconciled;
        if (mustList || msSince(times.reconciled) > IDLE_HISTORY_MS || (await check.hasBalanceMoved())) {
          const isAccountedFor = await reconcile('background');
          if (isStopped && isAccountedFor) await check.checkPaying();
          if (isAccountedFor) problems.end(chain, 'payments');
        }
      }
      // Strangers decide how much there is to scan, so among purchases it gets a fixed share of a limited node.
      const mustYield = () => isBusy && node.isLimited() && times.verified !== -Infinity;
      const mayGoOn = () => !mustYield() && failures === 0;
      if (isDue || mayGoOn()) await scan(() => (mustYield() ? FEW_FETCHES : fullPace()));
      if (isDue) failures = 0;

      if (!check.isBehind()) caughtUpAt = clock.now();
      if (msSince(caughtUpAt) > BEHIND_MS) problems.report(chain, 'scan', TOO_MANY);
      else if (failures === 0) problems.end(chain, 'scan');
      return check.isBehind() && mayGoOn();
    }

    return {
      verify,
      async beforePaying(): Promise<void> {
        times.paid = clock.now();
        if (msSince(times.verified) < VERIFIED_MS) return;
        if (!(await waitAtMost(LONGEST_WAIT_MS, verify())))
          throw new GovernorError('RPC_UNAVAILABLE', UNFINISHED);
      },
      async tend(): Promise<number> {
        try {
          return (await step()) ? 0 : TICK_MS;
        } catch (error) {
          if (!isNodeFailure(error)) throw error;
          // One failure may be a machine that has just woken.
          if (++failures > 1) problems.report(chain, 'scan', messageOf(error));
          return TICK_MS;
        }
      },
    };
  }

  function watchOf(chain: Connection) {
    let current = watches.get(chainKey(chain));
    if (current?.chain !== chain) {
      for (const stops of ['payments', 'scan'] as const) problems.end(chain, stops);
      watches.set(chainKey(chain), (current = { chain, watch: watchWallet(chain) }));
    }
    return current.watch;
  }

  return {
    /** Forgets the problems of the node that this one replaces. */
    follow(chain: Connection): void {
      watchOf(chain);
    },

    /** Compares the wallet with the ledger now. */
    check: (chain: Connection) => watchOf(chain).verify(),

    /** Prepares a payment once the wallet is known to be missing nothing, and tells the operator if the node prevents it. */
    async guard<Payment>(chain: Connection, prepare: () => Promise<Payment>): Promise<Payment> {
      try {
        await watchOf(chain).beforePaying();
        const payment = await prepare();
        problems.end(chain, 'payments');
        return payment;
      } catch (error) {
        const cause = error instanceof GovernorError ? (error.cause ?? error) : error;
        if (isNodeFailure(cause)) problems.report(chain, 'payments', messageOf(cause));
        throw error;
      }
    },

    /** Does the checking that is due. Gives how long to wait before calling again. */
    tend: (chain: Connection) => watchOf(chain).tend(),
    problems: problems.list,
    stopsPayments: problems.stopsPayments,
  };
}

export const isNodeFailure = (error: unknown) =>
  hasCode(error, 'RPC_UNAVAILABLE') || hasCode(error, 'WRONG_CHAIN');

/** Callers that come while the work is under way share its result. */
function shared<Args extends unknown[], Result>(work: (...args: Args) => Promise<Result>) {
  let running: Promise<Result> | null = null;
  return (...args: Args) => (running ??= work(...args).finally(() => (running = null)));
}

const UNFINISHED =
  "The wallet's history is still being compared with the ledger, as fast as the RPC node allows, and nothing is paid until that is done.";
const TOO_MANY =
  "The wallet has more transactions that Governor did not make than the RPC node's rate limit has let it read.";
