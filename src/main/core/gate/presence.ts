// Tells a purchase that another process is still making from one that a crash left behind.
import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FeatureStorage, Lock } from '../../platform/storage/feature-storage.ts';
import { createKeyedLock } from '../../platform/timing/keyed-lock.ts';

const TRIES = 20;
const PAUSE_MS = 10;

export type Presence = ReturnType<typeof createPresence>;

/** Each process holds a lock under its own id, which is freed when it dies. */
export function createPresence(storage: FeatureStorage) {
  let id = randomUUID();
  const inTurn = createKeyedLock();
  const lockName = (name: string) => `running/${name}.lock`;
  let own: Promise<Lock | null> | undefined;

  function drop(name: string, lock: Lock | null | undefined): void {
    lock?.release();
    if (lock) rmSync(join(storage.directory, lockName(name)), { force: true });
  }

  /** To look is to hold the lock for a moment, which another who looked would take for a sign of life. */
  async function look(other: string): Promise<boolean> {
    for (let tries = 0; tries < TRIES; tries++) {
      const turn = await storage.tryLock(lockName('looking'));
      if (turn) {
        try {
          const lock = await storage.tryLock(lockName(other));
          drop(other, lock);
          return lock === null;
        } finally {
          turn.release();
        }
      }
      await sleep(PAUSE_MS);
    }
    return false;
  }

  return {
    /** This process's id. If the lock cannot be had, others take this process for dead, which is the safe mistake. */
    async announce(): Promise<string> {
      const lock = await (own ??= storage.tryLock(lockName(id)).catch(() => null));
      if (!lock || lock.lost.aborted) {
        lock?.release();
        own = undefined;
      }
      return id;
    },
    /** False for this process, and in any doubt. */
    async isOtherRunning(other: string | undefined): Promise<boolean> {
      if (other === undefined || other === id) return false;
      const release = await inTurn('');
      return look(other)
        .catch(() => false)
        .finally(release);
    },
    /**
     * Has others take the purchases that were announced so far for abandoned, as they are when the process ends or
     * their outcomes cannot be stored. A retry elsewhere then takes one over, and does not pay anew.
     */
    withdraw: async (): Promise<void> => {
      const [name, lock] = [id, own];
      [id, own] = [randomUUID(), undefined];
      drop(name, await lock);
    },
  };
}
