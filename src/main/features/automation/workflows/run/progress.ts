// Writes a run's results, and with them its tallies and the place to go on from.
import type { Result, Run } from './records.ts';
import type { Store } from './store.ts';

const MOST_UNSAVED = 256;
const SAVE_EVERY_MS = 200;

/** Changes `run` as it goes. */
export function createProgress(store: Store, run: Run, onSaved: () => void) {
  let unsaved: Result[] = [];
  let timer: NodeJS.Timeout | undefined;
  let failure: { error: unknown } | undefined;

  /** Nothing is written after a failed write, because the tallies would count results that were lost. */
  async function save(): Promise<void> {
    clearTimeout(timer);
    timer = undefined;
    if (failure) throw failure.error;
    const { step, position, tallies } = run;
    const rows = unsaved;
    unsaved = [];
    await store
      .save(run, rows, { step, position, tallies: tallies.map((one) => ({ ...one })) })
      .then(onSaved, (error: unknown) => {
        failure = { error };
        throw error;
      });
  }

  return {
    save,

    /**
     * A result that a retry would reproduce is saved later in a batch. Any other result is saved before the run
     * continues.
     */
    record(result: Result, before: Result | undefined, isRepeatable: boolean): Promise<void> | undefined {
      const tally = run.tallies[result.step];
      if (tally) {
        tally[result.status] += 1;
        if (before) tally[before.status] -= 1;
      }
      if (unsaved.push(result) >= MOST_UNSAVED || !isRepeatable || failure) return save();
      timer ??= setTimeout(() => void save().catch(() => {}), SAVE_EVERY_MS);
      return undefined;
    },
  };
}
