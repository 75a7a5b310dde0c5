// Polls the sources of percepts and of sensors, each once a period, while this process drives.
import PQueue from 'p-queue';
import { GovernorError, messageOf } from '../../../../shared/errors.ts';
import { repeat } from '../../../platform/timing/repeater.ts';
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

export function createPoller({ driver, now, log }: LoopParts, list: () => Promise<Poll[]>) {
  const queues = new Map<string, PQueue>();
  const pending = new Set<string>();
  let polledAt = new Map<string, number>();
  const markPolled = (id: string) => void polledAt.set(id, now());

  async function run(poll: Poll, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    markPolled(poll.id);
    const store = await poll.read(signal).catch((error: unknown) => async () => {
      if (!(error instanceof GovernorError)) throw error;
      await poll.fail(error.message);
    });
    if (!signal.aborted) await store();
  }

  async function startDue(signal: AbortSignal): Promise<number> {
    // A row that is read while its poll ends may have the value from before that poll.
    const busy = new Set(pending);
    const polls = await list();
    polledAt = new Map(polls.map(({ id }) => [id, polledAt.get(id) ?? 0]));
    for (const [agentId, queue] of queues) if (queue.pending === 0) queues.delete(agentId);
    for (const poll of polls) {
      const { id, agent_id, everySeconds } = poll;
      if (busy.has(id) || Math.abs(now() - (polledAt.get(id) ?? 0)) < everySeconds * 1000 - EARLY_MS)
        continue;
      const queue = queues.get(agent_id) ?? new PQueue({ concurrency: MOST_POLLS_PER_AGENT });
      queues.set(agent_id, queue);
      pending.add(id);
      queue
        .add(() => run(poll, signal).finally(() => pending.delete(id)))
        .catch((error: unknown) => log(`The poll of ${id} for ${agent_id} failed: ${messageOf(error)}`));
    }
    return POLL_MS;
  }

  driver.whileDriving(() => {
    const closing = new AbortController();
    const repeater = repeat('The polling of percepts and sensors', () => startDue(closing.signal), log);
    return async () => {
      closing.abort();
      await repeater.close();
      await Promise.all([...queues.values()].map((queue) => queue.onIdle()));
    };
  });

  /** Call this for a source that has just been read in some other way. */
  return markPolled;
}
