// Reads a month or two dates, as people type them, in a time zone.
import type { Component, ParsedComponents } from 'chrono-node';
import { z } from 'zod';
import { invalid } from '../../../shared/errors.ts';
import { boundedText } from '../../../shared/fields.ts';
import { instantOf, knownZone, offsetMsAt, wallClockAt } from '../../../shared/time-zones.ts';

export const periodFields = {
  month: boundedText(60)
    .optional()
    .describe('Such as 2027-01, January or "last month". This month otherwise'),
  from: boundedText(60).optional().describe('The first day, such as 2027-01-15, "15 Jan" or yesterday'),
  to: boundedText(60).optional().describe('The last day, which is included. Today otherwise'),
  time_zone: boundedText(64).optional().describe('Such as Europe/Berlin or UTC'),
};
export type AskedPeriod = z.output<z.ZodObject<typeof periodFields>>;

export interface Period {
  since: number;
  /** Not included. Null if the period is not over. */
  until: number | null;
  zone: string;
  words: string;
}

/** What some words name: a whole month, a whole day, or one instant. */
interface DateRange {
  start: number;
  end: number;
  unit: 'month' | 'day' | 'instant';
}

function zoneNamed(typed: string): string {
  const city = `/${typed.trim().replaceAll(' ', '_').toLowerCase()}`;
  const named = Intl.supportedValuesOf('timeZone').find((zone) => zone.toLowerCase().endsWith(city));
  // A short name such as CST can mean several zones.
  const zone = named ?? (/^(utc|gmt)$|\/|^[+-]/i.test(typed) ? knownZone(typed) : null);
  // The runtime knows some places by an older name.
  if (zone) return /^[A-Z]\w+\/[A-Z]/.test(typed) ? typed : zone;
  throw invalid(
    `There is no time zone ${JSON.stringify(typed)}. Write one such as Europe/Berlin, Tokyo or UTC.`,
  );
}

const midnight = (zone: string, year: number, month: number, day: number) =>
  instantOf(Date.UTC(year, month - 1, day), zone);

const monthRange = (zone: string, year: number, month: number): DateRange => ({
  start: midnight(zone, year, month, 1),
  end: midnight(zone, year, month + 1, 1),
  unit: 'month',
});

const dayRange = (zone: string, year: number, month: number, day: number): DateRange => ({
  start: midnight(zone, year, month, day),
  end: midnight(zone, year, month, day + 1),
  unit: 'day',
});

const instantRange = (at: number): DateRange => ({ start: at, end: at, unit: 'instant' });

/** A date with no year is the latest that has come or, with `from`, the first since then. */
export async function readDateRange(typed: string, zone: string, now: number, from?: number) {
  const text = typed
    .trim()
    .replace(/^(\d{4})[/.](\d\d?)(?:[/.](\d\d?))?$/, (all) => all.replaceAll(/[/.]/g, '-'));
  const refuse = (cause: string) => invalid(`${JSON.stringify(typed)} ${cause}.`);

  const [, year, month] = /^(\d{4})-(0?[1-9]|1[0-2])$/.exec(text) ?? [];
  if (year) return monthRange(zone, Number(year), Number(month));
  const [, which] = /^(this|last) month$/i.exec(text) ?? [];
  const today = new Date(wallClockAt(now, zone));
  if (which)
    return monthRange(zone, today.getUTCFullYear(), today.getUTCMonth() + (/this/i.test(which) ? 1 : 0));
  const [, first, second] = /^(\d\d?)[/.-](\d\d?)(?:[/.-]\d{2,4})?$/.exec(text)?.map(Number) ?? [];
  if (first && second && first !== second && first <= 12 && second <= 12)
    throw refuse('could have the day or the month first. Write it as 2027-01-31, or as 31 Jan 2027');

  const { casual, en } = await import('chrono-node');
  const reference = { instant: new Date(now), timezone: offsetMsAt(now, zone) / 60_000 };
  const [found, another] = (first && first > 12 ? en.GB : casual).parse(text, reference);
  if (!found || another || found.end || found.text.length < text.length)
    throw refuse('is not a date that Governor can read. Write one such as 2027-01-31, "31 Jan" or yesterday');
  return rangeOf(found.start, zone, now, from);
}

function rangeOf(date: ParsedComponents, zone: string, now: number, from: number | undefined): DateRange {
  const hasTime = date.isCertain('hour');
  if (hasTime && date.isCertain('timezoneOffset')) return instantRange(date.date().getTime());

  const part = (name: Component) => date.get(name) ?? 0;
  const isWeekday = date.isCertain('weekday') && !date.isCertain('day');
  const isMonth = !date.isCertain('day') && !isWeekday && !hasTime;
  let [year, day] = [part('year'), part('day')];
  const month = part('month');
  const range = () => (isMonth ? monthRange(zone, year, month) : dayRange(zone, year, month, day));

  if (date.isCertain('month') && !date.isCertain('year')) {
    year = new Date(wallClockAt(from ?? now, zone)).getUTCFullYear();
    if (from === undefined && range().start > now) year -= 1;
    if (from !== undefined && range().end <= from) year += 1;
  }
  if (isWeekday && range().start > now) day -= 7;
  if (!hasTime) return range();
  const wallClock = Date.UTC(year, month - 1, day, part('hour'), part('minute'), part('second'));
  return instantRange(instantOf(wallClock, zone));
}

function wordsFor(at: number, zone: string, unit: DateRange['unit']): string {
  const parts = {
    month: { month: 'long', year: 'numeric' },
    day: { dateStyle: 'long' },
    instant: { dateStyle: 'long', timeStyle: 'short' },
  } as const;
  return new Intl.DateTimeFormat('en-GB', { ...parts[unit], timeZone: zone }).format(at);
}

export async function readPeriod(asked: AskedPeriod, usualZone: string, now: number): Promise<Period> {
  const { month, from, to, time_zone } = asked;
  if (month !== undefined && (from ?? to) !== undefined)
    throw invalid('Give a month or dates, and not both.');
  if (to !== undefined && from === undefined) throw invalid('Give the first day as well as the last.');
  const zone = time_zone === undefined ? usualZone : zoneNamed(time_zone);
  const first = await readDateRange(from ?? month ?? 'this month', zone, now);
  if (month !== undefined && first.unit !== 'month')
    throw invalid(`${JSON.stringify(month)} is not a month. Write one such as 2027-01 or January.`);
  if (first.start > now) throw invalid(`${wordsFor(first.start, zone, first.unit)} has not begun.`);
  const last = from === undefined ? first : await readDateRange(to ?? 'today', zone, now, first.start);
  if (last.end <= first.start) throw invalid('The period ends before it begins.');

  const ends = [
    wordsFor(first.start, zone, first.unit),
    wordsFor(last.unit === 'instant' ? last.end : last.start, zone, last.unit),
  ];
  return {
    since: first.start,
    until: last.end > now ? null : last.end,
    zone,
    words: [...new Set(ends)].join(' to '),
  };
}

/** Gives times in ISO 8601 with the zone's offset. A zone changes its offset only on a quarter of an hour. */
export function timeTextIn(zone: string): (at: number) => string {
  let [quarter, offsetMs, suffix] = [NaN, 0, 'Z'];
  return (at) => {
    if (Math.floor(at / 900_000) !== quarter) {
      [quarter, offsetMs] = [Math.floor(at / 900_000), offsetMsAt(at, zone)];
      const offset = new Date(Math.abs(offsetMs)).toISOString().slice(11, 16);
      suffix = offsetMs === 0 ? 'Z' : `${offsetMs < 0 ? '-' : '+'}${offset}`;
    }
    return new Date(at + offsetMs).toISOString().slice(0, 19) + suffix;
  };
}
