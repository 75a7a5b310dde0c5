import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, messageOf } from '../../../shared/errors.ts';
import { withoutRepeats } from '../../platform/without-repeats.ts';

const RETRY_MS = 1_000;

const isAway = (error: unknown) => hasCode(error, 'STORAGE_UNAVAILABLE');

/** Runs `work` now. With `mayWait`, a database that is away is no failure: the work is tried until it is done. */
export function whenReachable(
  work: () => Promise<void>,
  { mayWait, log }: { mayWait: boolean; log: (message: string) => void },
) {
  const stopping = new AbortController();
  let retrying: Promise<void> | undefined;

  async function retry(failure: unknown): Promise<void> {
    const logOnce = withoutRepeats(log);
    for (;;) {
      logOnce(messageOf(failure));
      await sleep(RETRY_MS, undefined, { signal: stopping.signal }).catch(() => {});
      if (stopping.signal.aborted) return;
      try {
        await work();
        return log('The database is back.');
      } catch (error) {
        failure = error;
      }
    }
  }

  return {
    firstTry: work().catch((error: unknown) => {
      if (!mayWait || !isAway(error)) throw error;
      retrying = retry(error);
    }),
    async stop(): Promise<void> {
      stopping.abort();
      await retrying;
    },
  };
}
