// Keeps a process's calls to one node within that node's rate limits, and serves purchases before background work.
import { LRUCache } from 'lru-cache';
import { CHAINS } from '../../../shared/networks.ts';
import type { Clock } from '../../platform/timing/clock.ts';

/** What Solana's public endpoints allow in 10 s. Every node that has limits, on any chain, is taken to have these. */
const WINDOW_MS = 10_000;
const CALLS = { overall: 100, method: 40, history: 10 };
const HISTORY_METHODS = new Set(['getTransaction', 'getSignaturesForAddress']);
const PUBLIC_HOSTS = CHAINS.flatMap(({ defaultNode }) => (defaultNode ? new URL(defaultNode).host : []));

/** A burst and a whole window's refill stay under the limit together, with room for uneven travel times. */
const BURST_SHARE = 0.2;
const REFILL_SHARE = 0.75;

/** How long after its last 429 a provider's node is still paced. */
const LIMITED_MS = 10 * 60_000;
const MAX_PAUSE_MS = 5 * 60_000;
/** Background work that has given way for this long takes its turn, or steady purchases could keep a hold open. */
const LONGEST_YIELD_MS = 10_000;

export type Priority = 'foreground' | 'background';
export type CallBudget = ReturnType<typeof createCallBudget>;

/** A token bucket, kept as the time at which it is full again. */
function createBucket(limit: number) {
  const burst = limit * BURST_SHARE;
  const refillMs = WINDOW_MS / (limit * REFILL_SHARE);
  let fullAt = 0;
  const msUntil = (tokens: number, now: number) => Math.max(0, fullAt - (burst - tokens) * refillMs - now);
  return {
    /** Until a call would leave half the burst for others. */
    msUntilSpare: (now: number) => msUntil(burst / 2 + 1, now),
    /** Takes the next token, and gives the wait for it. */
    take(now: number): number {
      const waitMs = msUntil(1, now);
      fullAt = Math.max(fullAt, now) + refillMs;
      return waitMs;
    },
  };
}

export function createCallBudget(clock: Clock, { isPublic = false } = {}) {
  const overall = createBucket(CALLS.overall);
  const methods = new Map<string, { bucket: ReturnType<typeof createBucket>; pausedUntil: number }>();
  let limitedUntil = isPublic ? Infinity : 0;
  let backgroundPausedUntil = 0;
  let [passedMs, lastSeen] = [0, clock.now()];

  /** It never runs backwards, whatever the clock does. */
  function now(): number {
    const seen = clock.now();
    [passedMs, lastSeen] = [passedMs + Math.max(0, seen - lastSeen), seen];
    return passedMs;
  }

  async function wait(ms: number): Promise<void> {
    if (ms <= 0) return;
    const until = now() + Math.ceil(ms);
    await clock.sleep(Math.ceil(ms));
    passedMs = Math.max(now(), until);
  }

  function stateOf(method: string) {
    const limit = HISTORY_METHODS.has(method) ? CALLS.history : CALLS.method;
    const state = methods.get(method) ?? { bucket: createBucket(limit), pausedUntil: 0 };
    methods.set(method, state);
    return state;
  }

  async function giveWay(method: string): Promise<void> {
    const until = now() + LONGEST_YIELD_MS;
    for (let at = now(); at < until; at = now()) {
      const spareMs = Math.max(overall.msUntilSpare(at), stateOf(method).bucket.msUntilSpare(at));
      const waitMs = Math.max(spareMs, backgroundPausedUntil - at);
      if (waitMs <= 0) return;
      await wait(Math.min(waitMs, until - at));
    }
  }

  const isLimited = () => now() < limitedUntil;

  return {
    now,
    isLimited,

    /** Waits until the method may be called. False, at once, if the node has asked for a pause beyond the deadline. */
    async admit(method: string, priority: Priority, deadline: number): Promise<boolean> {
      if (!isLimited()) return true;
      const state = stateOf(method);
      do {
        if (state.pausedUntil > deadline) return false;
        await wait(state.pausedUntil - now());
        if (priority === 'background') await giveWay(method);
        await wait(overall.take(now()));
        await wait(state.bucket.take(now()));
      } while (state.pausedUntil > now());
      return true;
    },

    /** A 429 does not say which limit was passed, so purchases go on with other methods. */
    pause(method: string, ms: number): void {
      const [state, until] = [stateOf(method), now() + Math.min(ms, MAX_PAUSE_MS)];
      state.pausedUntil = Math.max(state.pausedUntil, until);
      backgroundPausedUntil = Math.max(backgroundPausedUntil, until);
      limitedUntil = Math.max(limitedUntil, now() + LIMITED_MS);
    },
  };
}

const shared = new WeakMap<Clock, LRUCache<string, CallBudget>>();

/** The one budget of everything in this process that calls the URL. */
export function callBudgetFor(nodeUrl: string, clock: Clock): CallBudget {
  const { href, host } = new URL(nodeUrl);
  const isPublic = PUBLIC_HOSTS.includes(host);
  const key = isPublic ? host : href;
  const budgets = shared.get(clock) ?? new LRUCache<string, CallBudget>({ max: 100 });
  const budget = budgets.get(key) ?? createCallBudget(clock, { isPublic });
  shared.set(clock, budgets.set(key, budget));
  return budget;
}
