import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createOutcomeBatcher } from './outcome-batcher.ts';

/** Payments that have each taken `tookMs` when the test ends them. */
function startPayments(count: number, tookMs: number) {
  let nowMs = 0;
  const waits: { ms: number; end: () => void }[] = [];
  const together = createOutcomeBatcher({
    now: () => nowMs,
    sleep: (ms) => new Promise((end) => waits.push({ ms, end })),
  });
  const released: number[] = [];
  const payments = Array.from({ length: count }, (_, index) => {
    const payment = Promise.withResolvers<void>();
    together(() => payment.promise).then(
      () => released.push(index),
      () => {},
    );
    return payment;
  });
  nowMs = tookMs;
  async function end(...indexes: number[]) {
    for (const index of indexes) payments[index]!.resolve();
    await setImmediate();
    return released;
  }
  return { payments, waits, end };
}

test.for([
  [40, 10],
  [60_000, 25],
] as const)('payments that took %i ms leave together after %i ms', async ([tookMs, waitMs]) => {
  const { waits, end } = startPayments(8, tookMs);
  expect([await end(0, 1), waits.map(({ ms }) => ms)]).toEqual([[], [waitMs]]);
  waits[0]!.end();
  expect(await end()).toEqual([0, 1]);
});

test('none waits once the last has ended, even by failing', async () => {
  const { payments, end } = startPayments(4, 100);
  await end(0);
  expect(await end(1, 2)).toEqual([]);
  payments[3]!.reject(new Error('Broken'));
  expect(await end()).toEqual([0, 1, 2]);
});

test('none waits among few, or after the clock has gone back', async () => {
  expect(await startPayments(3, 100).end(0)).toEqual([0]);
  expect(await startPayments(8, -5000).end(0)).toEqual([0]);
});
