// Elects the driver: the one process, among those that share a ledger, that runs timers and triggers.
import { addAbortListener } from 'node:events';
import { messageOf } from '../../../../shared/errors.ts';
import type { FeatureStorage, Lock } from '../../../platform/storage/home.ts';

const TAKE_OVER_MS = 5_000;

type Stop = () => void | Promise<void>;

export interface Driver {
  isDriving(): boolean;
  /**
   * Runs `start` each time this process becomes the driver, which may be now, never, or again after a database outage.
   * The function that it returns runs when the process stops being the driver.
   */
  whileDriving(start: () => Stop): void;
  /**
   * Tries to take the lock, now and whenever it is lost. A long-running process calls this once all its parts are
   * built.
   */
  start(): Promise<void>;
  /** For a one-off command: runs `work` under the lock, unless there is a driver already. */
  ifNobodyDrives(work: () => Promise<void>): Promise<void>;
  close(): Promise<void>;
}

export function createDriver(home: FeatureStorage, log: (message: string) => void): Driver {
  const starts: (() => Stop)[] = [];
  const stops: Stop[] = [];
  let lock: Lock | null = null;
  let timer: NodeJS.Timeout | undefined;
  let changing = Promise.resolve();
  let closed = false;

  const tryLock = () => home.tryLock('loop.lock');
  const inTurn = (change: () => Promise<void>) =>
    (changing = changing
      .then(change)
      .catch((error: unknown) => log(`The loop could not start or stop: ${messageOf(error)}`)));

  async function tryToDrive(): Promise<void> {
    if (closed) return;
    // An unreachable database is reported elsewhere, so here it only means trying again later.
    lock = await tryLock().catch(() => null);
    if (!lock) {
      timer = setTimeout(() => void inTurn(tryToDrive), TAKE_OVER_MS).unref();
      return;
    }
    addAbortListener(lock.lost, () => void Promise.all([inTurn(stepDown), inTurn(tryToDrive)]));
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
    whileDriving(start) {
      starts.push(start);
      if (lock) stops.push(start());
    },
    start: () => inTurn(tryToDrive),
    async ifNobodyDrives(work) {
      const borrowed = lock ? null : await tryLock();
      if (borrowed) await work().finally(() => borrowed.release());
    },
    close() {
      closed = true;
      return inTurn(stepDown);
    },
  };
}
