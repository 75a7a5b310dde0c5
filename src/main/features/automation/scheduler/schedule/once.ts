// Phrases that name one moment: "in 10 minutes", "tomorrow at noon", "5 March at 9am", an ISO time.
import { casual } from 'chrono-node/en';
import { z } from 'zod';
import { isSmallHours, takeTimes, whichNight } from './clock-times.ts';
import { weekdayNamed } from './days.ts';
import { readDuration } from './durations.ts';
import { dayNumberAt, invalidSchedule } from './timing.ts';
import { DAY_MS, instantOf } from '../../../../../shared/time-zones.ts';

const weekdayOf = (day: number) => new Date(day * DAY_MS).getUTCDay();

/** Null unless all of the text names a moment. It may be in the past. */
export function readMoment(phrase: string, zone: string, now: number): number | null {
  const text = phrase.replace(/^(?:just )?once,? |,? once$/, '');
  if (/^(right )?now$|^immediately$/.test(text)) return now;
  const [, after, fromNow] = /^(?:in|after) (.+)$|^(.+) from now$/.exec(text) ?? [];
  const delayMs = readDuration(after ?? fromNow ?? '');
  if (delayMs !== null) return now + delayMs;

  const iso = text
    .replace(/^(?:at|on) /, '')
    .replace(/^([\d-]{10}) (?=\d)/, '$1t')
    .toUpperCase();
  if (/^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)?$/.test(iso)) return readIso(iso, zone);

  const { rest, times } = takeTimes(text);
  const days = candidateDays(rest.replace(/^on /, ''), dayNumberAt(now, zone));
  if (!days) return null;
  const [time, another] = times();
  if (time === undefined) throw invalidSchedule(`It does not say at what time. Write "${rest} at 9am".`);
  if (another !== undefined)
    throw invalidSchedule(
      'A task that runs once has one time. Make a task for each, or write "every day at ...".',
    );
  const isPastMidnight = text.includes('night') && isSmallHours(time);
  if (isPastMidnight && rest !== '' && rest !== 'tonight') throw whichNight();

  const moments = (isPastMidnight && rest === 'tonight' ? days.flatMap((day) => [day, day + 1]) : days).map(
    (day) => instantOf(day * DAY_MS + time * 1000, zone),
  );
  return moments.find((at) => at > now) ?? moments[0] ?? null;
}

function readIso(written: string, zone: string): number {
  const iso = written.replace(/(T\d\d:\d\d)(?!:)/, '$1:00').replace(/(T.*[+-]\d\d)(\d\d)$/, '$1:$2');
  if (!z.iso.datetime({ offset: true, local: true }).safeParse(iso).success)
    throw invalidSchedule(`${written} is not a real date and time. Write one such as 2027-01-31T09:00:00Z.`);
  return /T.*[Z+-]/.test(iso) ? Date.parse(iso) : instantOf(Date.parse(`${iso}Z`), zone);
}

/** The days that the words may mean, counted from 1970. The caller picks the first on which the time is still ahead. */
function candidateDays(text: string, today: number): number[] | null {
  if (text === '') return [today, today + 1];
  const words = text.replace(/ (morning|afternoon|evening|night)$/, '').replace(/^(this|tonight)$/, 'today');
  if (/^(the )?day after tomorrow$/.test(words)) return [today + 2];

  const [, which, name = ''] = /^(?:(this|next) )?([a-z]+)$/.exec(words) ?? [];
  const weekday = weekdayNamed(name);
  if (weekday >= 0) {
    const coming = today + ((weekday - weekdayOf(today) + 7) % 7);
    if (which !== 'next') return [coming, coming + 7];
    if (coming === today) return [today + 7];
    if ((weekday || 7) < (weekdayOf(today) || 7)) return [coming];
    throw invalidSchedule(
      `"${words}" is ambiguous: it could be in this week or the next. Write "on ${name}", or the date.`,
    );
  }

  const isDate =
    /^(today|tomorrow|yesterday|in \d+ (days?|weeks?)|\d{4}-\d\d-\d\d)$|^(?=.*\d)(?=.*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))[\w ,]+$/;
  if (!isDate.test(words)) return null;
  // Only the date is asked of chrono, which reads times and zones more freely than is safe here.
  const reference = { instant: new Date((today + 0.5) * DAY_MS), timezone: 0 };
  const dateText = words.replace(/^the /, '');
  const [found] = casual.parse(dateText, reference, { forwardDate: true });
  if (found?.text !== dateText || found.end || !found.start.isCertain('day') || found.start.isCertain('hour'))
    return null;

  const { start } = found;
  // "5 March 17" and "March 5 9": a short number beside a date may be a year or an hour.
  if ((words.match(/\b\d\d?(?!\d)/g)?.length ?? 0) > 1 && !words.includes('-')) return null;
  const day =
    Date.UTC(start.get('year') ?? NaN, (start.get('month') ?? NaN) - 1, start.get('day') ?? NaN) / DAY_MS;
  if (start.isCertain('weekday') && start.get('weekday') !== weekdayOf(day))
    throw invalidSchedule(`The day of the week and the date in "${words}" do not agree. Leave one out.`);
  return [day];
}
