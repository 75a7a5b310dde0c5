// Reads a month or two dates, as people type them, in a time zone.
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

/** The stretch of time that some words name: a whole month, a whole day, or one instant. */
interface Stretch {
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

/** A date with no year is the latest that has come or, with `from`, the first since then. */
export async function stretchOf(typed: string, zone: string, now: number, from?: number): Promise<Stretch> {
  const text = typed
    .trim()
    .replace(/^(\d{4})[/.](\d\d?)(?:[/.](\d\d?))?$/, (all) => all.replaceAll(/[/.]/g, '-'));
  const refuse = (cause: string) => invalid(`${JSON.stringify(typed)} ${cause}.`);
  const today = new Date(wallClockAt(now, zone));
  const midnight = (year: number, month: number, day: number) =>
    instantOf(Date.UTC(year, month - 1, day), zone);
  const monthOf = (year: number, month: number): Stretch => ({
    start: midnight(year, month, 1),
    end: midnight(year, month + 1, 1),
    unit: 'month',
  });

  const [, year, month] = /^(\d{4})-(0?[1-9]|1[0-2])$/.exec(text) ?? [];
  if (year) return monthOf(Number(year), Number(month));
  const [, which] = /^(this|last) month$/i.exec(text) ?? [];
  if (which) return monthOf(today.getUTCFullYear(), today.getUTCMonth() + (/this/i.test(which) ? 1 : 0));
  const [, first, second] = /^(\d\d?)[/.-](\d\d?)(?:[/.-]\d{2,4})?$/.exec(text)?.map(Number) ?? [];
  if (first && second && first !== second && first <= 12 && second <= 12)
    throw refuse('could have the day or the month first. Write it as 2027-01-31, or as 31 Jan 2027');

  const { casual, en } = await import('chrono-node');
  const reference = { instant: new Date(now), timezone: offsetMsAt(now, zone) / 60_000 };
  const [found, another] = (first && first > 12 ? en.GB : casual).parse(text, reference);
  if (!found || another || found.end || found.text.length < text.length)
    throw refuse('is not a date that Governor can read. Write one such as 2027-01-31, "31 Jan" or yesterday');

  const { start: date } = found;
  const part = (name: 'year' | 'month' | 'day' | 'hour' | 'minute' | 'second') => date.get(name) ?? 0;
  if (date.isCertain('timezoneOffset') && date.isCertain('hour'))
    return { start: found.date().getTime(), end: found.date().getTime(), unit: 'instant' };
  const isWeekday = date.isCertain('weekday') && !date.isCertain('day');
  const isMonth = !date.isCertain('day') && !isWeekday && !date.isCertain('hour');
  let [inYear, day] = [part('year'), isMonth ? 1 : part('day')];
  if (date.isCertain('month') && !date.isCertain('year')) {
    inYear = new Date(wallClockAt(from ?? now, zone)).getUTCFullYear();
    const end = isMonth ? monthOf(inYear, part('month')).end : midnight(inYear, part('month'), day + 1);
    if (from === undefined && midnight(inYear, part('month'), day) > now) inYear -= 1;
    if (from !== undefined && end <= from) inYear += 1;
  }
  if (isWeekday && midnight(inYear, part('month'), day) > now) day -= 7;
  if (isMonth) return monthOf(inYear, part('month'));
  if (!date.isCertain('hour'))
    return {
      start: midnight(inYear, part('month'), day),
      end: midnight(inYear, part('month'), day + 1),
      unit: 'day',
    };
  const at = instantOf(
    Date.UTC(inYear, part('month') - 1, day, part('hour'), part('minute'), part('second')),
    zone,
  );
  return { start: at, end: at, unit: 'instant' };
}

function wordsFor(at: number, zone: string, unit: Stretch['unit']): string {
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
  const first = await stretchOf(from ?? month ?? 'this month', zone, now);
  if (month !== undefined && first.unit !== 'month')
    throw invalid(`${JSON.stringify(month)} is not a month. Write one such as 2027-01 or January.`);
  if (first.start > now) throw invalid(`${wordsFor(first.start, zone, first.unit)} has not begun.`);
  const last = from === undefined ? first : await stretchOf(to ?? 'today', zone, now, first.start);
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
export function clockOf(zone: string): (at: number) => string {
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
