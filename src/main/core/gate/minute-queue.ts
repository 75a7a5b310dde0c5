// A burst that meets the minute's cap waits here for room, holding nothing, and is let through in order of arrival.
import type { Network } from '../../../shared/networks.ts';
import type { Clock } from '../../platform/timing/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { MinuteFull } from '../ledger/minute-full.ts';

/** Longer than a minute, so that whatever filled the cap on a request's arrival has left it. */
export const LONGEST_WAIT_MS = 90_000;
/** Room also comes from a released hold, a raised cap or another instance, so it is polled for. */
const POLL_MS = 250;
/** Room is kept this long for a request that was let through, while it gets its price again. */
const POLLS_KEPT = 20;

interface Waiter {
  since: number;
  amount: bigint;
  agentId: string | null;
  signal: AbortSignal | undefined;
  /** Set while it waits. With false, it is not to wait again. */
  resume: ((mayWait: boolean) => void) | null;
  pollsKept: number;
}

export function createMinuteQueue(
  ledger: Pick<Ledger, 'minuteRoom' | 'revokedAmong'>,
  clock: Pick<Clock, 'sleep'>,
) {
  /** A request stays in its queue until it ends, so it keeps its place if another takes the room first. */
  const queues = new Map<Network, Set<Waiter>>();
  let isClosed = false;

  async function admitUntilEmpty(network: Network, queue: Set<Waiter>): Promise<void> {
    while (queue.size > 0) {
      await clock.sleep(POLL_MS);
      const state = await ledger.minuteRoom(network).catch(() => null);
      const agentIds = new Set(queue.values().flatMap(({ agentId }) => (agentId ? [agentId] : [])));
      const revoked = new Set<string | null>(await ledger.revokedAmong([...agentIds]).catch(() => []));
      let room = state?.left ?? 0n;
      for (const waiter of queue) {
        const { resume, since, signal } = waiter;
        const isWanted = !isClosed && !signal?.aborted && !revoked.has(waiter.agentId);
        // Once one does not fit, none behind it does, so small purchases cannot starve a large one.
        const mayWait = isWanted && state && Math.abs(state.now - since) < LONGEST_WAIT_MS;
        if (resume ? mayWait : waiter.pollsKept-- > 0) room -= waiter.amount;
        if (!resume || (mayWait && room < 0n)) continue;
        Object.assign(waiter, { resume: null, pollsKept: mayWait ? POLLS_KEPT : 0 });
        resume(Boolean(mayWait));
      }
    }
    queues.delete(network);
  }

  function waitForRoom({ network, amount }: MinuteFull, waiter: Waiter): Promise<boolean> {
    const known = queues.get(network);
    const queue = (known ?? new Set<Waiter>()).add(waiter);
    queues.set(network, queue);
    if (!known) void admitUntilEmpty(network, queue);
    return new Promise((resume) => Object.assign(waiter, { amount, resume }));
  }

  return {
    /** Runs `attempt` again whenever it throws `MinuteFull`. The last time, it is told not to, and so is refused. */
    async inTurn<Result>(
      asker: Pick<Waiter, 'agentId' | 'signal'>,
      attempt: (mayWait: boolean) => Promise<Result>,
    ) {
      let waiter: Waiter | undefined;
      try {
        for (let mayWait = true; ;) {
          try {
            return await attempt(mayWait);
          } catch (error) {
            if (!(error instanceof MinuteFull)) throw error;
            waiter ??= { ...asker, since: error.at, amount: error.amount, resume: null, pollsKept: 0 };
            mayWait = await waitForRoom(error, waiter);
          }
        }
      } finally {
        if (waiter) for (const queue of queues.values()) queue.delete(waiter);
      }
    },
    close: () => void (isClosed = true),
  };
}
