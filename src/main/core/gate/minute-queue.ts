// A burst that meets the minute's cap waits here for room, holding nothing, and is let through in order of arrival.
import type { Network } from '../../../shared/networks.ts';
import type { Clock } from '../../platform/timing/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { MinuteFull } from '../ledger/minute-full.ts';

/** Longer than a minute, so that whatever filled the cap on a request's arrival has left it. */
export const LONGEST_WAIT_MS = 90_000;
const MOST_WAITING = 1000;
/** Room also comes from a released hold, a raised cap or another instance, so it is polled for. */
const POLL_MS = 250;

interface Waiter {
  /** Its place in the order, which it keeps if another takes the room first. */
  ticket: number;
  since: number;
  amount: bigint;
  signal: AbortSignal | undefined;
  /** With false, it is not to wait again. */
  resume: (mayWait: boolean) => void;
}

export function createMinuteQueue(ledger: Pick<Ledger, 'minuteRoom'>, clock: Pick<Clock, 'sleep'>) {
  const queues = new Map<Network, Waiter[]>();
  let tickets = 0;
  let isClosed = false;

  async function admitUntilEmpty(network: Network, queue: Waiter[]): Promise<void> {
    while (queue.length > 0) {
      await clock.sleep(POLL_MS);
      const state = await ledger.minuteRoom(network).catch(() => null);
      let room = state?.left ?? 0n;
      for (const waiter of queue.splice(0).sort((one, other) => one.ticket - other.ticket)) {
        const isLate = !state || Math.abs(state.now - waiter.since) >= LONGEST_WAIT_MS;
        if (isLate || isClosed || waiter.signal?.aborted) waiter.resume(false);
        // Once one does not fit, none behind it does, so small purchases cannot starve a large one.
        else if ((room -= waiter.amount) >= 0n) waiter.resume(true);
        else queue.push(waiter);
      }
    }
    queues.delete(network);
  }

  function waitForRoom(network: Network, waiter: Omit<Waiter, 'resume'>): Promise<boolean> {
    return new Promise((resume) => {
      const queue = queues.get(network);
      if (!queue) {
        const first = [{ ...waiter, resume }];
        queues.set(network, first);
        void admitUntilEmpty(network, first);
      } else if (queue.length < MOST_WAITING) queue.push({ ...waiter, resume });
      else resume(false);
    });
  }

  return {
    /** Runs `attempt` again whenever it throws `MinuteFull`. The last time, it is told not to, and so is refused. */
    async inTurn<Result>(signal: AbortSignal | undefined, attempt: (mayWait: boolean) => Promise<Result>) {
      const ticket = ++tickets;
      let since: number | undefined;
      for (let mayWait = true; ;) {
        try {
          return await attempt(mayWait);
        } catch (error) {
          if (!(error instanceof MinuteFull)) throw error;
          since ??= error.at;
          mayWait = await waitForRoom(error.network, { ticket, since, amount: error.amount, signal });
        }
      }
    },
    close: () => void (isClosed = true),
  };
}
