// Runs background jobs a few at a time: firings, workflow runs, Reflection and the readings of percepts and sensors.

export interface Job {
  id: string | number;
  agent_id: string;
}

interface QueueOptions<Item> {
  most?: number;
  /** This keeps one agent's slow jobs from using every slot. */
  mostPerAgent: number;
  /** A job that needs no slot starts at once, and is not counted. */
  needsSlot?: (item: Item) => boolean;
  /** The jobs that may start, in order. Those under way are passed over. */
  due: () => Item[];
  start: (item: Item, signal: AbortSignal) => Promise<void>;
  report: (error: unknown) => void;
}

export function createQueue<Item extends Job>(options: QueueOptions<Item>) {
  const { most = Infinity, mostPerAgent, needsSlot = () => true, due, start, report } = options;
  const running = new Map<Job['id'], { item: Item; stopper: AbortController; done: Promise<void> }>();
  let isOpen = false;
  let ticker: NodeJS.Timeout | undefined;
  let soon: NodeJS.Immediate | undefined;

  function hasRoomFor({ agent_id }: Item): boolean {
    const taken = [...running.values()].filter(({ item }) => needsSlot(item));
    return (
      taken.length < most && taken.filter(({ item }) => item.agent_id === agent_id).length < mostPerAgent
    );
  }

  function startDue(): void {
    soon = undefined;
    try {
      for (const item of isOpen ? due() : []) {
        if (running.has(item.id) || (needsSlot(item) && !hasRoomFor(item))) continue;
        const stopper = new AbortController();
        const done = start(item, stopper.signal)
          .catch(report)
          .finally(() => running.delete(item.id));
        running.set(item.id, { item, stopper, done });
      }
    } catch (error) {
      report(error);
    }
  }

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
    /** Starts what is due once the caller's transaction, or the job that calls this, has ended. */
    wake: () => void (soon ??= setImmediate(startDue)),
    has: (id: Job['id']) => running.has(id),
    stop: (id: Job['id']) => running.get(id)?.stopper.abort(),

    close,

    /** Returns `close`. With a period, it also looks for jobs that often. */
    open(pollMs?: number, onPoll?: () => void) {
      isOpen = true;
      if (pollMs)
        ticker ??= setInterval(() => {
          onPoll?.();
          startDue();
        }, pollMs).unref();
      return close;
    },
  };
}
