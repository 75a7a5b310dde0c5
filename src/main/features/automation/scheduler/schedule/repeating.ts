// Phrases that repeat: "every 15 minutes", "every weekday at 17:30", "every hour from 9am to 5pm on weekdays".
import {
  ANY_TIME,
  clockText,
  cronTimes,
  isSmallHours,
  readTime,
  takeTimes,
  tidy,
  whichNight,
} from './clock-times.ts';
import { type Days, EVERY_DAY, listText, readDays } from './days.ts';
import { everyText, readDuration } from './durations.ts';
import { type Calendar, dayNumberAt, nextAfter, type Schedule, invalidSchedule } from './timing.ts';
import { DAY_MS } from '../../../../../shared/time-zones.ts';
import { zoneLabel } from './zones.ts';

const DAY_SECONDS = DAY_MS / 1000;
const WINDOW = new RegExp(
  String.raw`,? (?:between|from) (${ANY_TIME})(?: and | to | until | ?- ?)(${ANY_TIME})`,
);
const PAST_THE_HOUR =
  /^every hour,? (?:on the hour|at (?::|minute )(\d\d?)|at (\d\d?)(?: minutes)? past(?: the hour)?)$/;
const AS_INTERVAL = new Map([
  ['daily', 'every day'],
  ['weekly', 'every week'],
  ['fortnightly', 'every 2 weeks'],
]);

/** Null unless all of the text is such a phrase. */
export function readRepeating(phrase: string, zone: string, now: number): Schedule | null {
  const text = AS_INTERVAL.get(phrase) ?? phrase.replace(/^hourly\b/, 'every hour');
  const every_ms = text.startsWith('every ') ? readDuration(text.slice('every '.length)) : null;
  if (every_ms !== null) {
    const understood = `${everyText(every_ms)}, counted from its creation`;
    return { timing: { type: 'interval', zone, every_ms, from: now }, understood };
  }

  const plan = pastTheHour(text) ?? withinDays(text) ?? atTimes(text);
  if (!plan) return null;
  const { days, times, words } = plan;
  const timing: Calendar = {
    type: 'calendar',
    zone,
    crons: cronTimes(times).map((time) => `${time} ${days.cron}`),
  };
  const understood = `${words} (${zoneLabel(zone)})`;
  if (!days.cycle) return { timing, understood };
  const cycle = { ...days.cycle, from_day: dayNumberAt(nextAfter(timing, now) ?? now, zone) };
  return { timing: { ...timing, cycle }, understood: `${understood}, counted from the first` };
}

interface Plan {
  days: Days;
  times: number[];
  words: string;
}

function stepsBetween(from: number, to: number, step: number): number[] {
  return Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, index) => from + index * step);
}

function pastTheHour(text: string): Plan | null {
  const found = PAST_THE_HOUR.exec(text);
  const minute = Number(found?.[1] ?? found?.[2] ?? 0);
  if (!found || minute > 59) return null;
  const times = stepsBetween(minute * 60, DAY_SECONDS - 1, 3_600);
  return { days: EVERY_DAY, times, words: `every hour at minute ${minute}` };
}

/** An interval that is kept to some days, or to some hours. */
function withinDays(text: string): Plan | null {
  const [, start, end] = WINDOW.exec(text) ?? [];
  const [, interval = '', daysText] =
    /^every (.+?)(?:,? ((?:on|every|weekdays|weekends|mon)\b.*))?$/.exec(tidy(text.replace(WINDOW, ''))) ??
    [];
  const days = daysText === undefined ? EVERY_DAY : readDays(daysText);
  const everyMs = days && readDuration(interval);
  if (!days || !everyMs || everyMs >= DAY_MS) return null;

  const [from, to] =
    start && end ? [readTime(start), readTime(end) || DAY_SECONDS - 1] : [0, DAY_SECONDS - 1];
  if (everyMs % 60_000 !== 0)
    throw invalidSchedule('An interval that is kept to some days or hours must be whole minutes.');
  if (from >= to)
    throw invalidSchedule(
      'The hours must start and end on the same day. Make one task for each side of midnight.',
    );
  const times = stepsBetween(from, to, everyMs / 1000);
  const hours = `from ${clockText(from)} to ${clockText(times.at(-1) ?? to)}`;
  return { days, times, words: `${everyText(everyMs)} ${hours}, ${days.words}` };
}

function atTimes(text: string): Plan | null {
  const { rest, times: readTimes } = takeTimes(text);
  const days = readDays(rest);
  if (!days) {
    if (/^(weekly|monthly|yearly|annually|every (week|month|year))$/.test(rest))
      throw invalidSchedule(
        'It does not say on which day. Write "every Monday at 9am" or "every month on the 1st at 9am".',
      );
    return null;
  }
  const times = readTimes();
  if (times.length === 0)
    throw invalidSchedule(`It does not say at what time. Write "${days.words} at 9am".`);
  if (days !== EVERY_DAY && /\bnight\b/.test(text) && isSmallHours(times[0] ?? 0)) throw whichNight();
  return { days, times, words: `${days.words} at ${listText(times.map(clockText))}` };
}
