// Writes a run's results, and with them its tallies and the place to go on from.
import type { Result, Run } from './records.ts';
import type { RunParts } from './store.ts';

const MOST_UNSAVED = 256;
const SAVE_EVERY_MS = 200;

/** Changes `run` as it goes. It calls `onStopped` if a write finds that someone has stopped the run. */
export function createProgress({ database, store, onChange }: RunParts, run: Run, onStopped: () => void) {
  const unsaved: Result[] = [];
  let timer: NodeJS.Timeout | undefined;
  /** The write that has not begun, which takes every result until it does. */
  let next: Promise<void> | undefined;
  let failure: { error: unknown } | undefined;

  /** Nothing is written after a failed write, because the tallies would count results that were lost. */
  async function write(): Promise<void> {
    clearTimeout(timer);
    [timer, next] = [undefined, undefined];
    if (failure) throw failure.error;
    if ((await store.save(run, unsaved.splice(0))) !== 'running') onStopped();
  }

  const save = () =>
    (next ??= database.transact(write).then(onChange, (error: unknown) => {
      failure = { error };
      throw error;
    }));

  return {
    save,

    /**
     * A result that a retry would reproduce is saved later in a batch. Any other result is saved before the run
     * continues.
     */
    record(result: Result, before: Result | undefined, mayWait: boolean): Promise<void> | undefined {
      const tally = run.tallies[result.step];
      if (tally) {
        tally[result.status] += 1;
        if (before) tally[before.status] -= 1;
      }
      if (unsaved.push(result) >= MOST_UNSAVED || !mayWait || failure) return save();
      timer ??= setTimeout(() => void save().catch(() => {}), SAVE_EVERY_MS);
      return undefined;
    },
  };
}
