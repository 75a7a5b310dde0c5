// Schedules the main thread's time fairly among parties, each of which is one share. Work cannot be interrupted, so it is
// started a piece at a time and each piece is timed. A party that is alone has the whole thread. One that has used far
// more than the lightest active party yields to it.

/** The event loop goes round after this much work, so that a new request is always read soon. */
const SLICE_MS = { usual: 20, yielding: 0.5 };
/** A piece that is longer than this throttles its party, so that such pieces take a quarter of the time. */
const LONG_MS = { usual: 100, yielding: 2 };
const TIME_PER_LONG_WORK = 4;
/** A party that need not yield is forgiven this much throttling, so that a large job now and then never waits. */
const BURST_CREDIT_MS = 30_000;
const USE_DECAY_MS = 2_000;
/** A party must yield once it has used this much more than the lightest. */
const LEAD_MS = 100;
/** A party is active for this long after a call. */
const ACTIVE_MS = 2_000;
/** Parties that must yield wait for this long at most, while a call of the lightest party is answered. */
const PRIORITY_WINDOW_MS = 10;
const URGENT_MS = 1_000;
const APPORTION_EVERY_MS = 20;

export interface Waiter {
  start(): void;
}

export interface Party<Waiting extends Waiter = Waiter> {
  /** The time that it has used lately, as of `usedAt`. */
  usedMs: number;
  usedAt: number;
  calledAt: number;
  throttledUntil: number;
  queue: Waiting[];
}

export const newParty = <Waiting extends Waiter>(): Party<Waiting> => ({
  usedMs: 0,
  usedAt: 0,
  calledAt: -Infinity,
  throttledUntil: -Infinity,
  queue: [],
});

const recentUse = ({ usedMs, usedAt }: Party, at: number) => usedMs * Math.exp((usedAt - at) / USE_DECAY_MS);

function charge(party: Party, ms: number, at: number): void {
  party.usedMs = recentUse(party, at) + ms;
  party.usedAt = at;
}

/** Node runs this callback only when no promise has anything left to do. */
const microtasksDrained = () => new Promise((resolve) => process.nextTick(resolve));

const THREAD = {
  now: () => performance.now(),
  workedMs(this: void): number {
    const { user, system } = process.threadCpuUsage();
    return (user + system) / 1000;
  },
};

export function createTurns<One extends Party>(
  onThrottled: (party: One) => void,
  { now, workedMs } = THREAD,
) {
  const waiting = new Set<One>();
  const urgent = new Set<{ until: number }>();
  let lightest: Party = newParty();
  let priorityWindow = { until: 0 };
  let idleSince: number | null = null;
  let isServing = false;
  let timer: NodeJS.Timeout | undefined;

  /** Since time was last apportioned: how often each party went on, and the time for which pieces were charged. */
  let untimed = { at: now(), workedMs: workedMs(), timedMs: 0, steps: new Map<Party, number>() };

  /** Commits, sockets and collections run outside any piece. Their time is divided by how often each party went on. */
  function countStep(party: Party): void {
    const { steps } = untimed;
    steps.set(party, (steps.get(party) ?? 0) + 1);
    const at = now();
    if (at - untimed.at < APPORTION_EVERY_MS) return;
    const worked = workedMs();
    const total = steps.values().reduce((sum, count) => sum + count);
    // After a pause, most of it was background work that no party caused.
    const ms = Math.min(worked - untimed.workedMs - untimed.timedMs, 5 * APPORTION_EVERY_MS);
    for (const [one, count] of ms > 0 ? steps : []) {
      const part = (ms * count) / total;
      charge(one, part, at);
      // Otherwise a lighter party would always arrive in the middle of its commits.
      if (mustYield(one, at)) one.throttledUntil = Math.max(one.throttledUntil, at) + part;
    }
    untimed = { at, workedMs: worked, timedMs: 0, steps: new Map() };
  }

  const mustYield = (party: Party, at = now()) =>
    at - lightest.calledAt < ACTIVE_MS && recentUse(party, at) > recentUse(lightest, at) + LEAD_MS;

  function readyAt(party: Party, at: number): number {
    let ready = Math.max(party.throttledUntil, mustYield(party, at) ? priorityWindow.until : 0);
    for (const { until } of urgent) ready = Math.max(ready, until);
    return ready;
  }

  /** Of the parties that may go on, the one that has used least. */
  function next(sliceBegan: number, at: number): One | undefined {
    let chosen: One | undefined;
    for (const party of waiting) {
      if (party.queue.length === 0) waiting.delete(party);
      else if (readyAt(party, at) <= at && (!chosen || recentUse(party, at) < recentUse(chosen, at)))
        chosen = party;
    }
    const slice = chosen && mustYield(chosen, at) ? SLICE_MS.yielding : SLICE_MS.usual;
    return at - sliceBegan < slice ? chosen : undefined;
  }

  async function serve(): Promise<void> {
    const [sliceBegan, workedBefore] = [now(), workedMs()];
    // The time for which the thread was kept idle for a party counts as its use, or a trickle of calls could stop all others.
    if (idleSince !== null)
      charge(lightest, Math.min(sliceBegan - idleSince, PRIORITY_WINDOW_MS), sliceBegan);
    await microtasksDrained();
    let at = sliceBegan;
    for (let party; (party = next(sliceBegan, at));) {
      const began = at;
      party.queue.shift()?.start();
      await microtasksDrained();
      at = now();
      // On a busy machine, a piece also takes the time for which other programs had the processor.
      const ms = at - began > LONG_MS.yielding ? Math.min(at - began, workedMs() - workedBefore) : at - began;
      charge(party, ms, began);
      untimed.timedMs += ms;
      countStep(party);
      const isYielding = mustYield(party, began);
      if (ms <= (isYielding ? LONG_MS.yielding : LONG_MS.usual)) continue;
      const from = Math.max(party.throttledUntil, isYielding ? began : began - BURST_CREDIT_MS);
      party.throttledUntil = from + TIME_PER_LONG_WORK * ms;
      onThrottled(party);
    }
    [isServing, idleSince] = [false, null];
    if (waiting.size === 0) return;
    const waitMs = Math.min(...waiting.values().map((party) => readyAt(party, at))) - at;
    if (waitMs <= 0) return wake();
    if (urgent.size === 0 && waiting.values().some(({ throttledUntil }) => throttledUntil <= at))
      idleSince = at;
    timer = setTimeout(wake, waitMs).unref();
  }

  function wake(): void {
    if (isServing || waiting.size === 0) return;
    isServing = true;
    clearTimeout(timer);
    setImmediate(() => void serve());
  }

  /** Notes that a party has made a call. Gives the function to call once that is answered. */
  function arrive(party: Party): () => void {
    const at = now();
    if (at - lightest.calledAt >= ACTIVE_MS || recentUse(party, at) <= recentUse(lightest, at))
      lightest = party;
    party.calledAt = at;
    if (party !== lightest) return () => {};
    const opened = (priorityWindow = { until: at + PRIORITY_WINDOW_MS });
    return () => {
      opened.until = 0;
      if (idleSince !== null) wake();
    };
  }

  return {
    arrive,
    /** For a stream, which goes on without a turn unless this is true. */
    mustWait: (party: Party) => (countStep(party), mustYield(party)),
    wait(party: One, waiter: One['queue'][number]): void {
      party.queue.push(waiter);
      waiting.add(party);
      wake();
    },
    /** No party gets a turn while this work is under way, unless it is stuck. */
    async aheadOfAll<Result>(this: void, work: () => Promise<Result>): Promise<Result> {
      const hold = { until: now() + URGENT_MS };
      urgent.add(hold);
      arrive(newParty())();
      try {
        return await work();
      } finally {
        urgent.delete(hold);
        wake();
      }
    },
  };
}
