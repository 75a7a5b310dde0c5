import type { Database } from './database.ts';

interface Waiting {
  /** Does the work, and returns a function that delivers its result once the commit is on disk. */
  run(): () => void;
  reject(error: unknown): void;
}

/**
 * Lets writes that arrive in one turn of the event loop share one sync to disk. The whole batch runs without
 * yielding, so no reader on this connection sees a write before it is durable. Work that throws is undone alone.
 * `onUndo` is called whenever anything is undone, before any other work runs.
 */
export function groupCommits(database: Database, onUndo = () => {}) {
  let waiting: Waiting[] = [];

  const runAlone = database.transaction((one: Waiting) => one.run());
  const runTogether = database.transaction((batch: Waiting[]) =>
    batch.map((one) => {
      try {
        return runAlone(one);
      } catch (error) {
        // On some failures, such as a full disk, SQLite rolls back the whole batch.
        if (!database.inTransaction) throw error;
        onUndo();
        return () => one.reject(error);
      }
    }),
  );

  function flush(): void {
    const batch = waiting;
    if (batch.length === 0) return;
    waiting = [];
    try {
      for (const answer of runTogether.immediate(batch)) answer();
    } catch (error) {
      onUndo();
      for (const one of batch) one.reject(error);
    }
  }

  function commit<Result>(work: () => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      const run = () => {
        const result = work();
        return () => resolve(result);
      };
      if (waiting.push({ run, reject }) === 1) setImmediate(flush);
    });
  }

  return { commit, flush };
}
