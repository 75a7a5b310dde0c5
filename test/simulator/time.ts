/** When every run begins, by the wall clock. */
export const EPOCH_MS = 1_800_000_000_000;
const MOST_EVENTS = 1_000_000;

interface Timer {
  dueMs: number;
  fire: (() => void) | null;
  unref(): Timer;
}

/** Simulated time. One timer fires at a time, and all that it sets off runs before the next. */
export function createTime() {
  /** The next to fire is last. Those due together fire in the order that they were set. */
  const timers: Timer[] = [];
  let elapsedMs = 0;
  let clockErrorMs = 0;
  const realWork: Promise<unknown>[] = [];

  function after(ms: number, fire: () => void): Timer {
    const timer = { dueMs: elapsedMs + Math.max(0, Math.ceil(ms)), fire, unref: () => timer };
    timers.splice(timers.findLastIndex(({ dueMs }) => dueMs > timer.dueMs) + 1, 0, timer);
    return timer;
  }

  return {
    after,
    sleep: (ms: number) => new Promise<void>((resume) => after(ms, resume)),
    /** True time, which the chain and all timers follow. */
    elapsed: () => elapsedMs,
    /** The machine's wall clock, which is all that Governor sees. */
    now: () => EPOCH_MS + elapsedMs + clockErrorMs,
    clockError: () => clockErrorMs,
    jump: (ms: number) => void (clockErrorMs += ms),
    /** Stands still until work that takes real time is done. */
    waitFor: (work: Promise<unknown>) => void realWork.push(work),

    /** Takes over the global timers meanwhile, so two runs must not overlap. False if it stopped short. */
    async runUntil(isOver: () => boolean): Promise<boolean> {
      const real = { setTimeout, clearTimeout, setImmediate };
      Object.assign(globalThis, {
        setTimeout: (fire: () => void, ms = 0) => after(ms, fire),
        setImmediate: (fire: () => void) => after(0, fire),
        clearTimeout: (timer?: Timer) => timer && (timer.fire = null),
      });
      try {
        for (let events = 0; events < MOST_EVENTS && !isOver(); events++) {
          const timer = timers.pop();
          if (!timer) break;
          if (!timer.fire) continue;
          elapsedMs = timer.dueMs;
          timer.fire();
          do {
            await Promise.all(realWork.splice(0));
            await new Promise((resume) => real.setImmediate(resume));
          } while (realWork.length > 0);
        }
        return isOver();
      } finally {
        Object.assign(globalThis, real);
      }
    },
  };
}
