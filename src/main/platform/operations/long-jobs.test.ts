import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { createLongJobs, type ReportProgress, type JobOptions } from './long-jobs.ts';

const pauses = vi.hoisted(() => new Array<string>());
vi.mock('node:timers/promises', () => ({
  setImmediate: async () => void pauses.push('turn'),
  setTimeout: async () => void pauses.push('rest'),
}));

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function begin(terms: JobOptions = {}) {
  pauses.length = 0;
  const onProgress = vi.fn<() => void>();
  const longJobs = createLongJobs(onProgress);
  const { promise, resolve: finish } = Promise.withResolvers<void>();
  let reportProgress!: ReportProgress;
  const ended = longJobs.run('export_expenses', terms, (given) => ((reportProgress = given), promise));
  return { longJobs, onProgress, reportProgress, finish: () => (finish(), ended) };
}

test('work is shown once it has taken a while, and until it ends', async () => {
  const { longJobs, onProgress, reportProgress, finish } = begin();
  await reportProgress('Exporting', 1, 8);
  expect(longJobs.progress().running).toEqual([]);

  vi.advanceTimersByTime(1000);
  expect(longJobs.progress().running).toMatchObject([{ operation: 'export_expenses', percent: 12 }]);
  await reportProgress('Exporting', 1001, 8000);
  expect(onProgress).toHaveBeenCalledTimes(1);
  await reportProgress('Finishing');
  expect(longJobs.progress().running).toMatchObject([{ step: 'Finishing', percent: null }]);

  await finish();
  expect(longJobs.progress().running).toEqual([]);
  expect(onProgress).toHaveBeenCalledTimes(3);
});

test('it rests only after a commit, and not while something waits for it', async () => {
  let isUrgent = false;
  const { longJobs, reportProgress } = begin({ isUrgent: () => isUrgent });
  await reportProgress('Exporting');
  longJobs.noteCommit();
  await reportProgress('Exporting');
  await reportProgress('Exporting');
  isUrgent = true;
  longJobs.noteCommit();
  await reportProgress('Exporting');
  expect(pauses).toEqual(['turn', 'rest', 'turn', 'turn']);
});

test('it stops when its caller has gone', async () => {
  const { reportProgress } = begin({ signal: AbortSignal.abort() });
  await expect(reportProgress('Exporting')).rejects.toMatchObject({ code: 'INTERRUPTED' });
});
