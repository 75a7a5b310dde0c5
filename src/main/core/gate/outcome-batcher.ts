import type { Clock } from '../../platform/timing/clock.ts';

const LONGEST_WAIT_MS = 25;
/** Of the time that the payment itself took. */
const WAIT_SHARE = 0.25;
const FEWEST_WORTH_WAITING_FOR = 3;

/**
 * Sellers answer one by one, and a commit costs more than the rest of a purchase. So while many payments are under
 * way, one that has ended waits a moment for others, and their outcomes share a commit. Money never depends on it.
 */
export function createOutcomeBatcher(clock: Clock) {
  let underWay = 0;
  let batch: PromiseWithResolvers<void> | null = null;

  function closeBatch(): void {
    batch?.resolve();
    batch = null;
  }

  function openBatch(waitMs: number): void {
    const opened = (batch = Promise.withResolvers());
    void clock.sleep(waitMs).then(() => batch === opened && closeBatch());
  }

  return async <Result>(pay: () => Promise<Result>): Promise<Result> => {
    const startMs = clock.now();
    underWay++;
    const result = await pay().finally(() => --underWay === 0 && closeBatch());
    const waitMs = Math.floor(Math.min(LONGEST_WAIT_MS, WAIT_SHARE * (clock.now() - startMs)));
    if (!batch && underWay >= FEWEST_WORTH_WAITING_FOR && waitMs > 0) openBatch(waitMs);
    await batch?.promise;
    return result;
  };
}

const SHARED_PAUSE_MS = 100;

/**
 * A caller who has had the reply waits for nothing more. So while many purchases are under way, theirs pause together,
 * and then share one question to the node and one commit.
 */
export function createSharedPause(clock: Clock, countUnderWay: () => number) {
  let pause: Promise<void> | undefined;
  return () => {
    if (countUnderWay() >= FEWEST_WORTH_WAITING_FOR)
      pause ??= clock.sleep(SHARED_PAUSE_MS).then(() => void (pause = undefined));
    return pause;
  };
}
