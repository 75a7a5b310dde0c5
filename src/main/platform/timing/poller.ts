import { setImmediate as breathe } from 'node:timers/promises';

const MOST_POLLS_PER_AGENT = 4;
/** `pollDue` is called each second, and its timer may fire slightly early. */
const EARLY_MS = 100;

interface Polled {
  id: string | number;
  agent_id: string;
}

interface PollerParts<Item> {
  now: () => number;
  periodMs: (item: Item) => number;
  /** Must not reject. */
  poll: (item: Item) => Promise<void>;
}

/** Polls each item once a period, the longest unread first, and only a few of one agent's at once. */
export function createPoller<Item extends Polled>({ now, periodMs, poll }: PollerParts<Item>) {
  const polling = new Map<Item['id'], { agentId: string; done: Promise<void> }>();
  let polledAt = new Map<Item['id'], number>();
  let waiting: Item[] = [];

  const lastPolled = ({ id }: Item) => polledAt.get(id) ?? 0;
  const isDue = (item: Item) => Math.abs(now() - lastPolled(item)) >= periodMs(item) - EARLY_MS;

  /** False if its agent has no room. */
  function start(item: Item): boolean {
    const { id, agent_id: agentId } = item;
    if ([...polling.values()].filter((one) => one.agentId === agentId).length >= MOST_POLLS_PER_AGENT)
      return false;
    polledAt.set(id, now());
    const done = poll(item)
      .then(() => breathe())
      .then(() => {
        polling.delete(id);
        // The agent's next item starts at once. Otherwise an agent with many items could not keep a short period.
        const next = waiting.findIndex(({ agent_id }) => agent_id === agentId);
        if (next >= 0) waiting.splice(next, 1).forEach(start);
      });
    polling.set(id, { agentId, done });
    return true;
  }

  return {
    /** `items` is the complete current list. */
    pollDue(items: readonly Item[]): void {
      polledAt = new Map(items.map((item) => [item.id, lastPolled(item)]));
      waiting = items
        .filter((item) => isDue(item) && !polling.has(item.id))
        .toSorted((one, other) => lastPolled(one) - lastPolled(other))
        .filter((item) => !start(item));
    },

    /** Call this for an item that has just been read in some other way. */
    markPolled: ({ id }: Item) => void polledAt.set(id, now()),

    /** Drops the waiting polls, and resolves when the running ones have finished. */
    async drain(): Promise<void> {
      waiting = [];
      await Promise.all([...polling.values()].map(({ done }) => done));
    },
  };
}
