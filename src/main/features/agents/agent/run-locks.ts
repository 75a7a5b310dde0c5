// Allows one run of a session at a time, across all processes. A lock is freed when its process dies, so a run that
// is marked unfinished but is not locked was interrupted.
import type { FeatureStorage } from '../../../platform/storage/feature-storage.ts';

const UNFINISHED = 'runs/unfinished';

export interface RunLock {
  /** Pass true once the ledger has recorded how the run ended. */
  release(finished: boolean): Promise<void>;
  lost: AbortSignal;
}

export function createRunLocks(featureStorage: FeatureStorage) {
  return {
    /** Null when the session is being run. */
    async tryLock(sessionId: string): Promise<RunLock | null> {
      // Hex, because some file systems take "A" and "a" for one name.
      const name = Buffer.from(sessionId).toString('hex');
      // The lock's file stays: removing it could let two processes each lock a file of that name.
      const lock = await featureStorage.tryLock(`runs/locks/${name}`);
      if (!lock) return null;
      const mark = featureStorage.file(`${UNFINISHED}/${name}`);
      try {
        if (!(await mark.exists())) await mark.write('');
      } catch (error) {
        lock.release();
        throw error;
      }
      return {
        lost: lock.lost,
        async release(finished) {
          try {
            if (finished) await mark.remove();
          } finally {
            lock.release();
          }
        },
      };
    },

    unfinished: async (): Promise<string[]> =>
      (await featureStorage.filesIn(UNFINISHED))
        .filter((name) => /^[\da-f]+$/.test(name))
        .map((name) => Buffer.from(name, 'hex').toString()),
  };
}
