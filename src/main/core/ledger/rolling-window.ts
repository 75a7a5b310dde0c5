import { monthAround } from '../../../shared/time-zones.ts';

/** The time of its latest spend, and the sum of its spends. */
export type Bucket = readonly [at: number, amount: bigint];

/**
 * Spends that are close in time share a bucket, so a window's size is bounded however busy the wallet is.
 * A bucket leaves with its latest spend: an amount may count for up to `bucketMs` too long, and never too briefly.
 */
export interface Window {
  spanMs: number;
  bucketMs: number;
  /** Names the bucket of a time, where buckets are not all `bucketMs` long. */
  bucketOf?: (at: number) => number;
}

export const MINUTE: Window = { spanMs: 60_000, bucketMs: 2_000 };
export const DAY: Window = { spanMs: 24 * 60 * 60_000, bucketMs: 15 * 60_000 };

const HOUR_MS = 60 * 60_000;

/**
 * Somewhere on earth a month begins on every quarter of an hour, from 14 hours before it does in UTC to 12 hours after.
 * Only those hours need small buckets. So the totals are exact in every time zone, and depend on none.
 */
export const MONTH: Window = {
  spanMs: 32 * DAY.spanMs,
  bucketMs: DAY.bucketMs,
  bucketOf(at) {
    const { start, end } = monthAround(at, 'UTC');
    const isMidMonth = at >= start + 12 * HOUR_MS && at < end - 14 * HOUR_MS;
    return isMidMonth ? start + 12 * HOUR_MS : at - (at % DAY.bucketMs);
  },
};

export interface Time {
  now: number;
  /** When the clock was last seen to have been set back, by the clock as it then stood. */
  setBackAt: number;
}

/**
 * A spend dated ahead of the clock was made before the clock was set back, so it counts for one span from then.
 * It keeps its date, so it counts as before if setting the clock back was itself the mistake, and is undone.
 */
function agesFrom({ bucketMs }: Window, at: number, { now, setBackAt }: Time): number {
  return at > now + bucketMs ? setBackAt : at;
}

export function isWithin(window: Window, at: number, time: Time): boolean {
  return agesFrom(window, at, time) > time.now - window.spanMs;
}

export function sumWithin(window: Window, buckets: readonly Bucket[], time: Time): bigint {
  let sum = 0n;
  for (const [at, amount] of buckets) if (isWithin(window, at, time)) sum += amount;
  return sum;
}

/** When at least this amount will have left the window. Null if it holds less. */
export function whenAgedOut(
  window: Window,
  buckets: readonly Bucket[],
  time: Time,
  amount: bigint,
): number | null {
  let freed = 0n;
  const dated = buckets.map(([at, spent]): Bucket => [agesFrom(window, at, time), spent]);
  for (const [at, spent] of dated.sort(([one], [other]) => one - other)) {
    if (at > time.now - window.spanMs && (freed += spent) >= amount) return at + window.spanMs;
  }
  return null;
}

/** Only `time` ages other spends out, whatever the date of this one. */
export function withSpend(
  window: Window,
  buckets: readonly Bucket[],
  time: Time,
  amount: bigint,
  spentAt = time.now,
): Bucket[] {
  const kept = buckets.filter(([at]) => isWithin(window, at, time));
  const index = indexOfBucket(window, kept, spentAt);
  const shared = kept[index];
  if (shared) kept[index] = [Math.max(shared[0], spentAt), shared[1] + amount];
  else kept.push([spentAt, amount]);
  return kept;
}

/** Takes back a spend, if its bucket is still there. A negative amount adds to it. */
export function withoutSpend(
  window: Window,
  buckets: readonly Bucket[],
  spentAt: number,
  amount: bigint,
): readonly Bucket[] {
  const index = indexOfBucket(window, buckets, spentAt);
  const bucket = buckets[index];
  return bucket && bucket[1] >= amount ? buckets.with(index, [bucket[0], bucket[1] - amount]) : buckets;
}

function indexOfBucket(
  { bucketMs, bucketOf = (at) => Math.floor(at / bucketMs) }: Window,
  buckets: readonly Bucket[],
  time: number,
): number {
  const wanted = bucketOf(time);
  return buckets.findLastIndex(([at]) => bucketOf(at) === wanted);
}
