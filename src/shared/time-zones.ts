// Wall clocks and calendar months in a named time zone.
import { z } from 'zod';

export const DAY_MS = 86_400_000;

// Both are slow to work out, and there are only so many zones.
const offsetFormats = new Map<string, Intl.DateTimeFormat>();
const lastMonths = new Map<string, { start: number; end: number }>();

/** The zone's usual name, or null if there is no such zone. */
export function knownZone(name: string): string | null {
  try {
    return new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions().timeZone;
  } catch {
    return null;
  }
}

export const timeZone = z
  .string()
  .max(64, { abort: true })
  .refine((name) => name === 'UTC' || (name.includes('/') && knownZone(name) !== null), {
    error: 'must be UTC, or a time zone such as Europe/Berlin',
  });

export function offsetMsAt(at: number, zone: string): number {
  if (zone === 'UTC') return 0;
  const format =
    offsetFormats.get(zone) ?? new Intl.DateTimeFormat('en', { timeZone: zone, timeZoneName: 'longOffset' });
  offsetFormats.set(zone, format);
  const [, sign, hours, minutes] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(at)) ?? [];
  return sign ? (sign === '-' ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes)) : 0;
}

/** The zone's wall-clock time, expressed as if it were a UTC timestamp. */
export const wallClockAt = (at: number, zone: string) => at + offsetMsAt(at, zone);

/** A time that occurs twice is its first occurrence. One that is skipped moves on by the length of the gap. */
export function instantOf(wallClock: number, zone: string): number {
  const before = wallClock - offsetMsAt(wallClock - DAY_MS, zone);
  const after = wallClock - offsetMsAt(wallClock + DAY_MS, zone);
  return [before, after].find((at) => wallClockAt(at, zone) === wallClock) ?? before;
}

/** When the calendar month that holds this time begins, and when the next one does. */
export function monthAround(at: number, zone: string): { start: number; end: number } {
  const last = lastMonths.get(zone);
  if (last && last.start <= at && at < last.end) return last;
  const wall = new Date(wallClockAt(at, zone));
  const firstOf = (ahead: number) =>
    instantOf(Date.UTC(wall.getUTCFullYear(), wall.getUTCMonth() + ahead), zone);
  const month = { start: firstOf(0), end: firstOf(1) };
  lastMonths.set(zone, month);
  return month;
}
