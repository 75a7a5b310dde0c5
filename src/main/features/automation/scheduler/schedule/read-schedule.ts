// Parses a schedule. Each parser accepts the whole text or none of it, so no word is ever ignored.
import { tidy } from './clock-times.ts';
import { readCron } from './cron.ts';
import { withDigits } from './durations.ts';
import { readMoment } from './once.ts';
import { readRepeating } from './repeating.ts';
import { nextAfter, type Schedule, invalidSchedule } from './timing.ts';
import { DAY_MS } from '../../../../../shared/time-zones.ts';
import { localText, systemZone, zoneLabel, zoneNamed } from './zones.ts';

const FURTHEST_MS = 3660 * DAY_MS;
const LONGEST_ZONE_WORDS = 3;

/** Likely reasons why a schedule could not be parsed. */
const CAUSES: [RegExp, string][] = [
  [
    /\b\d\d?[/.]\d\d?([/.]\d+)?\b(?! ?[a-z]*(m|s)\b)|\b\d\d?-\d\d?-\d{4}/,
    'A date in figures is ambiguous: the day or the month could come first. Write 2027-02-01 or 1 February.',
  ],
  [
    /\bbi-?(weekly|monthly)\b/,
    'That word is ambiguous: it can mean twice in the period, or every second one. Write "every 2 weeks".',
  ],
  [
    /\b(twice|thrice|\d+ times) (a|an|per|daily|every)\b/,
    'It does not say at what times. Write "every day at 9am and 5pm", or "every 12 hours".',
  ],
  [
    /\b(until|till|for \d+|\d+ times|ending)\b/,
    'A schedule cannot say when it ends. Give max_fires instead.',
  ],
  [/\b(except|unless|but|excluding)\b/, 'A schedule cannot have exceptions. Name the days on which it runs.'],
  [
    /\b(starting|beginning)\b/,
    'A schedule cannot say when it starts. Name days and times, such as "every Monday at 9am".',
  ],
  [
    /\b(few|couple|several|about|around|soon|later|sometimes?|often)\b/,
    'It is too vague. Give a number or a time.',
  ],
  [
    /\b(months|years?|a month|1 month)\b/,
    'Months and years differ in length. Write a date, "every month on the 1st at 9am", or cron.',
  ],
];

const EXAMPLES =
  'Write a phrase such as "in 10 minutes", "tomorrow at noon", "every 15 minutes" or "every weekday at 17:30 UTC", an ISO time, or cron.';

/** Throws INVALID_SCHEDULE with the cause. With no zone in the text or beside it, this machine's is meant. */
export function readSchedule(written: string, now: number, timezone?: string): Schedule {
  const { text, zone: zoneInText } = takeZone(normalized(written));
  const zoneBeside = timezone === undefined ? undefined : zoneNamed(timezone.trim());
  if (zoneBeside === null)
    throw invalidSchedule('timezone must be a time zone such as Europe/Berlin, UTC or UTC+5:30.');
  if (zoneInText && zoneBeside && zoneInText !== zoneBeside)
    throw invalidSchedule(
      `The schedule says ${zoneLabel(zoneInText)}, and timezone says ${zoneLabel(zoneBeside)}. Give one.`,
    );
  const zone = zoneInText ?? zoneBeside ?? systemZone();

  const repeating = readCron(text, zone) ?? readRepeating(text, zone, now);
  if (repeating && comesAround(repeating, now)) return repeating;
  if (repeating) throw invalidSchedule('That date never comes. Check the day and the month.');

  const at = text === '' ? null : readMoment(text, zone, now);
  if (at === null) {
    const [, cause = EXAMPLES] = CAUSES.find(([pattern]) => pattern.test(text)) ?? [];
    throw invalidSchedule(`The schedule ${JSON.stringify(written)} was not understood. ${cause}`);
  }
  if (at < now)
    throw invalidSchedule(`${localText(at, zone)} has passed. It is now ${localText(now, zone)}.`);
  if (!(at - now <= FURTHEST_MS)) throw invalidSchedule('A task can be set at most 10 years ahead.');
  return { timing: { type: 'once', zone, at }, understood: `once, on ${localText(at, zone)}` };
}

function comesAround({ timing }: Schedule, now: number): boolean {
  try {
    return nextAfter(timing, now) !== null;
  } catch {
    // The library refuses a day that its month never has.
    return false;
  }
}

function normalized(written: string): string {
  const lower = written.toLowerCase().replace(/\s+/g, ' ').replace(/[–—]/g, '-').replaceAll('’', "'");
  return tidy(
    withDigits(tidy(lower))
      .replace(/(?<=[\d ])([ap])\.m\b\.?/g, '$1m')
      .replace(/[.!]$/, '')
      .replace(/^(run |repeat |cron:? )/, '')
      .replace(/\b(each|once (an?|per|every))\b/g, 'every')
      .replace(/\beveryday\b/, 'every day')
      .replace(/\b12 (noon|midnight)\b/, '$1')
      .replace(/ @ ?(?=\d)/, ' at '),
  );
}

/** A zone stands at the end, after a time of day, or first as in a crontab. */
function takeZone(text: string): { text: string; zone?: string } {
  const [, prefix, expression = ''] = /^(?:cron_)?tz=(\S+) (.+)$/.exec(text) ?? [];
  const first = prefix && zoneNamed(prefix);
  if (first) return { text: expression, zone: first };

  const words = text.replace(/\(([^()]+)\)/, '$1').split(' ');
  for (let start = 0; start < words.length; start++) {
    for (let end = Math.min(words.length, start + LONGEST_ZONE_WORDS); end > start; end--) {
      const name = words
        .slice(start, end)
        .join(' ')
        .replace(/^in | time$|,$/g, '');
      // "mon/wed" and "SUN/2" are days.
      const zone = /^(mon|tue|wed|thu|fri|sat|sun)\w*\//.test(name) ? null : zoneNamed(name);
      if (zone) return { text: tidy(words.toSpliced(start, end - start).join(' ')), zone };
    }
  }
  return { text };
}
