import { messageOf } from '../../../../shared/errors.ts';
import { createQueue, type Job } from './queue.ts';
import type { Runtime } from './runtime.ts';

const MOST_POLLS_PER_AGENT = 4;
/** `pollDue` is called each second, and its timer may fire slightly early. */
const EARLY_MS = 100;

interface Polling<Item> {
  periodMs: (item: Item) => number;
  poll: (item: Item, signal: AbortSignal) => Promise<void>;
  /** What the log says before the error, if a poll throws. */
  failureOf: (item: Item) => string;
}

/** Polls each item once a period, the longest unread first, while this process drives. */
export function createPoller<Item extends Job>(
  { driver, now, log }: Runtime,
  { periodMs, poll, failureOf }: Polling<Item>,
) {
  let polledAt = new Map<Job['id'], number>();
  let waiting = new Set<Item>();

  const lastPolled = ({ id }: Item) => polledAt.get(id) ?? 0;
  const isDue = (item: Item) => Math.abs(now() - lastPolled(item)) >= periodMs(item) - EARLY_MS;
  const markPolled = ({ id }: Item) => void polledAt.set(id, now());

  const queue = createQueue<Item>({
    mostPerAgent: MOST_POLLS_PER_AGENT,
    due: () => [...waiting],
    async start(item, signal) {
      waiting.delete(item);
      markPolled(item);
      await poll(item, signal).catch((error: unknown) => log(`${failureOf(item)}: ${messageOf(error)}`));
      // The agent's next item starts at once. Otherwise an agent with many items could not keep a short period.
      queue.wake();
    },
    report: (error) => log(messageOf(error)),
  });
  driver.whileDriving(() => {
    waiting.clear();
    return queue.open();
  });

  return {
    /** `items` is the complete current list. */
    pollDue(items: readonly Item[]): void {
      polledAt = new Map(items.map((item) => [item.id, lastPolled(item)]));
      const due = items.filter((item) => isDue(item) && !queue.has(item.id));
      waiting = new Set(due.sort((one, other) => lastPolled(one) - lastPolled(other)));
      queue.startDue();
    },

    /** Call this for an item that has just been read in some other way. */
    markPolled,
  };
}
