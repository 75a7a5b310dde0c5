// Polls the sources of percepts and of sensors, each once a period, while this process drives.
import { GovernorError, messageOf } from '../../../../shared/errors.ts';
import { withoutRepeats } from '../../../platform/without-repeats.ts';
import { createQueue } from '../runtime/queue.ts';
import type { LoopParts } from './parts.ts';

const POLL_MS = 1_000;
const MOST_POLLS_PER_AGENT = 4;
/** The timer may fire slightly early. */
const EARLY_MS = 100;

export interface Poll {
  id: string;
  agent_id: string;
  everySeconds: number;
  /** Takes a reading, and gives the function that stores it. */
  read(signal: AbortSignal): Promise<() => Promise<void>>;
  fail(problem: string): Promise<void>;
}

/** Gives a function to call for a source that has just been read in some other way. */
export function createPoller({ driver, now, log }: LoopParts, list: () => Promise<Poll[]>) {
  let polledAt = new Map<string, number>();
  const markPolled = (id: string) => void polledAt.set(id, now());
  const sinceMs = ({ id }: Poll) => Math.abs(now() - (polledAt.get(id) ?? 0));
  const logOnce = withoutRepeats(log);

  const queue = createQueue<Poll>({
    mostPerAgent: MOST_POLLS_PER_AGENT,
    async due() {
      const polls = await list();
      polledAt = new Map(polls.map(({ id }) => [id, polledAt.get(id) ?? 0]));
      const due = polls.filter((poll) => sinceMs(poll) >= poll.everySeconds * 1000 - EARLY_MS);
      return due.toSorted((one, other) => sinceMs(other) - sinceMs(one));
    },
    async start(poll, signal) {
      markPolled(poll.id);
      const store = await poll.read(signal).catch((error: unknown) => async () => {
        if (!(error instanceof GovernorError)) throw error;
        await poll.fail(error.message);
      });
      if (!signal.aborted) await store();
      queue.wake();
    },
    report: (error) => logOnce(`A percept or a sensor could not be polled: ${messageOf(error)}`),
  });
  driver.whileDriving(() => queue.open(POLL_MS));
  return markPolled;
}
