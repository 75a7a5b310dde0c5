// Polls the sources of percepts and of sensors, each once a period, while this process drives.
import { GovernorError, messageOf } from '../../../../shared/errors.ts';
import { isPublic } from '../../../../shared/networks.ts';
import { withoutRepeats } from '../../../platform/without-repeats.ts';
import { createQueue, type Job } from '../runtime/queue.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { read, type Reading, type Source } from './sources.ts';

const POLL_MS = 1_000;
const SLOTS = { mostPerAgent: 4 };
/** The timer may fire slightly early. */
const EARLY_MS = 100;
/** Public RPC nodes are rate limited, and payments have the first claim on that limit. */
const LEAST_PUBLIC_WALLET_SECONDS = 10;

export type PollResult = Reading | { problem: string };

export interface Poll extends Job {
  source: Source;
  every_seconds: number;
  /** When an earlier reading was taken. The period counts from it until this process has taken one. */
  readAt: number;
  record(result: PollResult): Promise<void>;
}

function periodMsOf({ source, every_seconds }: Poll): number {
  const isPublicWallet = source.type === 'wallet_balance' && isPublic(source.network);
  return 1000 * Math.max(every_seconds, isPublicWallet ? LEAST_PUBLIC_WALLET_SECONDS : 0);
}

export function startPoller(runtime: Runtime, list: () => Promise<Poll[]>): void {
  const { driver, now, log } = runtime;
  let polledAt = new Map<Poll['id'], number>();
  const sinceMs = ({ id }: Poll) => Math.abs(now() - (polledAt.get(id) ?? 0));
  const logOnce = withoutRepeats(log);

  const queue = createQueue<Poll>({
    slotsOf: () => SLOTS,
    async due() {
      const polls = await list();
      polledAt = new Map(polls.map(({ id, readAt }) => [id, polledAt.get(id) ?? readAt]));
      const due = polls.filter((poll) => sinceMs(poll) >= periodMsOf(poll) - EARLY_MS);
      return due.toSorted((one, other) => sinceMs(other) - sinceMs(one));
    },
    async start(poll, signal) {
      polledAt.set(poll.id, now());
      const result = await read(runtime, poll.agent_id, poll.source, signal).catch((error: unknown) => {
        if (!signal.aborted && !(error instanceof GovernorError)) throw error;
        return { problem: messageOf(error) };
      });
      if (!signal.aborted) await poll.record(result);
      queue.wake();
    },
    report: (error) => logOnce(`A percept or a sensor could not be polled: ${messageOf(error)}`),
  });
  driver.whileDriving(() => queue.open(POLL_MS));
}
