// Runs background jobs a few at a time: runs, Reflection and the readings of percepts and sensors.
import { oneAtATime } from '../../../../shared/one-at-a-time.ts';

export interface Job {
  id: string | number;
  agent_id: string;
}

interface Slots {
  most?: number;
  /** This keeps one agent's slow jobs from using every slot. */
  mostPerAgent?: number;
}

interface QueueOptions<Item> {
  /** Jobs that are given the same object share its slots, and null needs none. */
  slotsOf: (item: Item) => Slots | null;
  /** The jobs that may start, in order. Those under way are passed over. */
  due: () => Promise<Item[]>;
  start: (item: Item, signal: AbortSignal) => Promise<void>;
  report: (error: unknown) => void;
}

/** Returns a function that runs `work`, never twice at once. Calls that come while it runs share one more run. */
export function coalesced(work: () => Promise<void>): () => Promise<void> {
  const inOrder = oneAtATime();
  let next: Promise<void> | undefined;
  return () =>
    (next ??= inOrder(() => {
      next = undefined;
      return work();
    }));
}

export function createQueue<Item extends Job>({ slotsOf, due, start, report }: QueueOptions<Item>) {
  const running = new Map<Job['id'], { item: Item; stopper: AbortController; done: Promise<void> }>();
  let isOpen = false;
  let ticker: NodeJS.Timeout | undefined;
  let soon: NodeJS.Immediate | undefined;

  function hasRoomFor(wanted: Item): boolean {
    const slots = slotsOf(wanted);
    if (!slots) return true;
    const taken = [...running.values()].filter(({ item }) => slotsOf(item) === slots);
    const own = taken.filter(({ item }) => item.agent_id === wanted.agent_id);
    return taken.length < (slots.most ?? Infinity) && own.length < (slots.mostPerAgent ?? Infinity);
  }

  async function look(): Promise<void> {
    // A job that ends while the list is read may still be in it.
    const underWay = new Set(running.keys());
    for (const item of isOpen ? await due() : []) {
      if (!isOpen || underWay.has(item.id) || !hasRoomFor(item)) continue;
      const stopper = new AbortController();
      const done = start(item, stopper.signal)
        .catch(report)
        .finally(() => running.delete(item.id));
      running.set(item.id, { item, stopper, done });
    }
  }

  const startDue = coalesced(() => look().catch(report));

  /** Starts no more jobs, stops those under way and waits for them. It may be opened again. */
  async function close(): Promise<void> {
    isOpen = false;
    clearInterval(ticker);
    ticker = undefined;
    for (const { stopper } of running.values()) stopper.abort();
    await Promise.all([...running.values()].map(({ done }) => done));
  }

  return {
    startDue,
    /** Starts what is due once the job that calls this has ended. */
    wake(this: void): void {
      soon ??= setImmediate(() => {
        soon = undefined;
        void startDue();
      });
    },
    ids: () => [...running.keys()],
    stop: (id: Job['id']) => running.get(id)?.stopper.abort(),
    close,

    /** Returns `close`. With a period, it also looks for jobs that often. */
    open(pollMs?: number) {
      isOpen = true;
      if (pollMs) ticker ??= setInterval(() => void startDue(), pollMs).unref();
      return close;
    },
  };
}
