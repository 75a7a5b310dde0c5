import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { createBulkWork, type Pace, type Terms } from './bulk-work.ts';

const pauses = vi.hoisted(() => new Array<string>());
vi.mock('node:timers/promises', () => ({
  setImmediate: async () => void pauses.push('turn'),
  setTimeout: async () => void pauses.push('rest'),
}));

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function begin(terms: Terms = {}) {
  pauses.length = 0;
  const onProgress = vi.fn<() => void>();
  const bulk = createBulkWork(onProgress);
  const { promise, resolve: finish } = Promise.withResolvers<void>();
  let pace!: Pace;
  const ended = bulk.run('export_expenses', terms, (given) => ((pace = given), promise));
  return { bulk, onProgress, pace, finish: () => (finish(), ended) };
}

test('work is shown once it has taken a while, and until it ends', async () => {
  const { bulk, onProgress, pace, finish } = begin();
  await pace('Exporting', 1, 8);
  expect(bulk.progress().running).toEqual([]);

  vi.advanceTimersByTime(1000);
  expect(bulk.progress().running).toMatchObject([{ operation: 'export_expenses', percent: 12 }]);
  await pace('Exporting', 1001, 8000);
  expect(onProgress).toHaveBeenCalledTimes(1);
  await pace('Finishing');
  expect(bulk.progress().running).toMatchObject([{ step: 'Finishing', percent: null }]);

  await finish();
  expect(bulk.progress().running).toEqual([]);
  expect(onProgress).toHaveBeenCalledTimes(3);
});

test('it rests only after a commit, and not while something waits for it', async () => {
  let isUrgent = false;
  const { bulk, pace } = begin({ isUrgent: () => isUrgent });
  await pace('Exporting');
  bulk.noteCommit();
  await pace('Exporting');
  await pace('Exporting');
  isUrgent = true;
  bulk.noteCommit();
  await pace('Exporting');
  expect(pauses).toEqual(['turn', 'rest', 'turn', 'turn']);
});

test('it stops when its caller has gone', async () => {
  const { pace } = begin({ signal: AbortSignal.abort() });
  await expect(pace('Exporting')).rejects.toMatchObject({ code: 'INTERRUPTED' });
});
