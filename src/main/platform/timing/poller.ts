import { setImmediate as breathe } from 'node:timers/promises';

const MOST_POLLS_PER_AGENT = 4;
/** Polls are begun at a look each second, which may come a moment early. */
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
        // Its place goes straight to the agent's next, or many items could not keep a short period.
        const next = waiting.findIndex(({ agent_id }) => agent_id === agentId);
        if (next >= 0) waiting.splice(next, 1).forEach(start);
      });
    polling.set(id, { agentId, done });
    return true;
  }

  return {
    /** `items` are all that there now are. */
    pollDue(items: readonly Item[]): void {
      polledAt = new Map(items.map((item) => [item.id, lastPolled(item)]));
      waiting = items
        .filter((item) => isDue(item) && !polling.has(item.id))
        .toSorted((one, other) => lastPolled(one) - lastPolled(other))
        .filter((item) => !start(item));
    },

    /** For an item that has just been read some other way. */
    markPolled: ({ id }: Item) => void polledAt.set(id, now()),

    /** Starts none of those that wait, and ends when those under way have. */
    async drain(): Promise<void> {
      waiting = [];
      await Promise.all([...polling.values()].map(({ done }) => done));
    },
  };
}
