// Long jobs, such as an export or an audit. They report their progress, and pause so that payments stay fast.
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { GovernorError } from '../../../shared/errors.ts';
import type { Running } from '../../../shared/progress.ts';

/**
 * A job awaits this after every few milliseconds of work. It reports progress, yields, and throws if the caller
 * has gone.
 */
export type ReportProgress = (step: string, done?: number, total?: number) => Promise<void>;

/** Only yields. It is for work that nobody watches, or that a payment waits for. */
export const yieldOnly: ReportProgress = () => setImmediate();

export interface JobOptions {
  signal?: AbortSignal;
  /** Returns true while something waits for this job, which then does not pause. */
  isUrgent?: () => boolean;
}

/** A pause is this many times as long as the work before it, so that payments keep most of the thread. */
const PAUSE_PER_WORK = 5;
const LONGEST_PAUSE_MS = 250;
/** Work that ends sooner would only flicker. */
const SHOWN_AFTER_MS = 300;

export type LongJobs = ReturnType<typeof createLongJobs>;

/** No job pauses while `mustHurry` returns true. */
export function createLongJobs(onProgress: () => void, mustHurry = () => false) {
  const shown = new Set<Running>();
  let lastId = 0;
  let commits = 0;

  async function run<Result>(
    operation: string | null,
    { signal, isUrgent }: JobOptions,
    work: (reportProgress: ReportProgress) => Promise<Result>,
  ): Promise<Result> {
    const job: Running = { id: ++lastId, operation, step: 'Starting', percent: null };
    const showing = setTimeout(() => {
      shown.add(job);
      onProgress();
    }, SHOWN_AFTER_MS);
    let commitsSeen = commits;
    let resumedAt = performance.now();

    async function reportProgress(step: string, done?: number, total?: number): Promise<void> {
      const percent = done === undefined || !total ? null : Math.min(100, Math.floor((100 * done) / total));
      const hasChanged = step !== job.step || percent !== job.percent;
      Object.assign(job, { step, percent });
      if (hasChanged && shown.has(job)) onProgress();

      const isBusy = commits !== commitsSeen;
      commitsSeen = commits;
      const pauseMs = Math.min(PAUSE_PER_WORK * (performance.now() - resumedAt), LONGEST_PAUSE_MS);
      await (isBusy && !isUrgent?.() && !mustHurry() ? sleep(pauseMs) : setImmediate());
      resumedAt = performance.now();
      if (signal?.aborted) throw new GovernorError('INTERRUPTED', 'It was stopped before it had finished.');
    }

    try {
      return await work(reportProgress);
    } finally {
      clearTimeout(showing);
      if (shown.delete(job)) onProgress();
    }
  }

  return {
    run,
    /** Call this for each commit. Jobs pause only while commits are happening. */
    noteCommit: () => void (commits += 1),
    progress: () => ({ running: [...shown].map((job) => ({ ...job })) }),
  };
}
