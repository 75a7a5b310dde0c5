// Of the processes that share a ledger, only one runs timers and triggers.
import { addAbortListener } from 'node:events';
import { messageOf } from '../../../shared/errors.ts';
import type { Home, Lock } from '../../plumbing/storage/home.ts';

const TAKE_OVER_MS = 5_000;

type Stop = () => void | Promise<void>;

export interface Driver {
  isDriving(): boolean;
  /**
   * Runs `start` each time that this process begins to drive, which may be now, never, or again after its database
   * was away. What it gives is run when the process stops driving.
   */
  whileDriving(start: () => Stop): void;
  /** Bids for the lock, now and whenever it is not held. For a lasting process, once all of its parts are built. */
  start(): Promise<void>;
  /** For one command: does the work under the lock, unless some process drives. */
  ifNobodyDrives(work: () => Promise<void>): Promise<void>;
  close(): Promise<void>;
}

export function createDriver(home: Home, log: (message: string) => void): Driver {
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
    // A database that is away is reported by whatever needs it.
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
