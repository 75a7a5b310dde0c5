// Elects the driver: the one process, among those that share a ledger, that runs timers and triggers.
import { addAbortListener } from 'node:events';
import { messageOf } from '../../../../shared/errors.ts';
import { oneAtATime } from '../../../../shared/one-at-a-time.ts';
import type { FeatureStorage, Lock } from '../../../platform/storage/feature-storage.ts';

const TAKE_OVER_MS = 5_000;

type Stop = () => void | Promise<void>;

export type Driver = ReturnType<typeof createDriver>;

export function createDriver(featureStorage: FeatureStorage, log: (message: string) => void) {
  const starts: (() => Stop)[] = [];
  const stops: Stop[] = [];
  const inOrder = oneAtATime();
  let lock: Lock | null = null;
  /** The lock while a one-off command has it. */
  let temporary: { taken: Promise<Lock | null>; users: number } | undefined;
  let timer: NodeJS.Timeout | undefined;
  let closed = false;

  const tryLock = () => featureStorage.tryLock('loop.lock');
  const serially = (change: () => Promise<void>) =>
    inOrder(change).catch((error: unknown) => log(`The loop could not start or stop: ${messageOf(error)}`));

  async function tryToDrive(): Promise<void> {
    if (closed) return;
    // An unreachable database is reported elsewhere, so here it only means trying again later.
    lock = await tryLock().catch(() => null);
    if (!lock) {
      timer = setTimeout(() => void serially(tryToDrive), TAKE_OVER_MS).unref();
      return;
    }
    addAbortListener(lock.lost, () => void Promise.all([serially(stepDown), serially(tryToDrive)]));
    for (const start of starts) stops.push(start());
  }

  async function stepDown(): Promise<void> {
    clearTimeout(timer);
    try {
      await Promise.all(stops.splice(0).map(async (stop) => stop()));
    } finally {
      lock?.release();
      lock = null;
    }
  }

  return {
    isDriving: () => lock !== null,

    /**
     * Runs `start` each time this process becomes the driver, which may be now, never, or again after a database outage.
     * The function that it returns runs when the process stops being the driver.
     */
    whileDriving(start: () => Stop): void {
      starts.push(start);
      if (lock) stops.push(start());
    },

    /** Tries to take the lock, now and whenever it is lost. A daemon calls this once all its parts are built. */
    start: () => serially(tryToDrive),

    /**
     * For a one-off command: runs `work` under the lock, unless there is a driver already. Calls that overlap share the
     * lock, because a firing may wait for a workflow that it started.
     */
    async ifNobodyDrives(work: () => Promise<void>): Promise<void> {
      if (lock) return;
      const shared = (temporary ??= { taken: tryLock(), users: 0 });
      let held: Lock | null = null;
      shared.users += 1;
      try {
        if ((held = await shared.taken)) await work();
      } finally {
        if (--shared.users === 0) {
          temporary = undefined;
          held?.release();
        }
      }
    },
    close() {
      closed = true;
      return serially(stepDown);
    },
  };
}
