import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DAY, MINUTE, sumWithin, withoutSpend, withSpend } from './rolling-window.ts';

const at = (now) => ({ now, setBackAt: now });

test.each([MINUTE, DAY])(
  'a window of $spanMs ms never counts too little, and at most one bucket too much',
  (window) => {
    const steps = fc.array(fc.tuple(fc.nat(window.spanMs / 10), fc.bigInt(1n, 1000n)), {
      maxLength: 200,
      size: 'max',
    });
    fc.assert(
      fc.property(steps, (spends) => {
        let [now, buckets, all] = [1e12, [], []];
        const exactly = (spanMs) =>
          all.filter(([time]) => time > now - spanMs).reduce((sum, [, amount]) => sum + amount, 0n);
        for (const [pauseMs, amount] of spends) {
          now += pauseMs;
          expect(sumWithin(window, buckets, at(now))).toBeGreaterThanOrEqual(exactly(window.spanMs));
          expect(sumWithin(window, buckets, at(now))).toBeLessThanOrEqual(
            exactly(window.spanMs + window.bucketMs),
          );
          buckets = withSpend(window, buckets, at(now), amount);
          all = [...all, [now, amount]];
        }
      }),
      { seed: 2, numRuns: 30 },
    );
  },
);

test('its size does not grow with the spending', () => {
  let buckets = [];
  for (let minute = 0; minute < 5000; minute++) buckets = withSpend(DAY, buckets, at(minute * 60_000), 1n);
  expect(buckets.length).toBeLessThanOrEqual(DAY.spanMs / DAY.bucketMs + 1);
});

test('setting the clock back frees nothing', () => {
  expect(sumWithin(DAY, withSpend(DAY, [], at(1e12), 5n), at(1e12 - 7 * DAY.spanMs))).toBe(5n);
});

test('a spend dated ahead of the clock drops no other', () => {
  expect(withSpend(DAY, [[0, 1n]], at(0), 2n, 2 * DAY.spanMs)).toHaveLength(2);
});

test('a spend that is taken back leaves the others', () => {
  const buckets = withSpend(MINUTE, withSpend(MINUTE, [], at(1e12), 5n), at(1e12 + 10_000), 7n);
  expect(sumWithin(MINUTE, withoutSpend(MINUTE, buckets, 1e12, 5n), at(1e12 + 10_000))).toBe(7n);
  expect(withoutSpend(MINUTE, buckets, 1e12 - 60_000, 5n)).toEqual(buckets);
});
