// Which days a schedule repeats on.
import { invalidSchedule } from './timing.ts';

const WEEKDAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];
const MONTHS = 'January February March April May June July August September October November December'.split(
  ' ',
);
const ORDINALS = ['first', 'second', 'third', 'fourth'];
const LONGEST_CYCLE_DAYS = 366;

export interface Days {
  /** The last three fields of a cron expression. */
  cron: string;
  /** Such as "every weekday". */
  words: string;
  cycle?: { days: number; on_days: number };
}

export const EVERY_DAY: Days = { cron: '* * *', words: 'every day' };

export const listText = (items: readonly string[]) => new Intl.ListFormat('en-GB').format(items);

/** The name's position in the list, if the word is at least its first three letters. Otherwise -1. */
function indexIn(names: string[], word: string): number {
  return word.length < 3 ? -1 : names.findIndex((name) => name.toLowerCase().startsWith(word));
}

export const weekdayNamed = (word: string) => indexIn(WEEKDAYS, word.replace(/(?<=day|wed)s$/, ''));

const itemsOf = (text: string) => text.split(/,? and |, ?| ?& ?|\//);

function readWeekdays(text: string): number[] | null {
  const days = itemsOf(text).flatMap((item) => {
    if (/^(week ?|work ?|working |business )days?$/.test(item)) return [1, 2, 3, 4, 5];
    if (/^weekend( day)?s?$/.test(item)) return [6, 0];
    const [from = -1, to = from, extra] = item.split(/ ?- ?| to | through | thru /).map(weekdayNamed);
    if (from < 0 || to < 0 || extra !== undefined) return [-1];
    return Array.from({ length: ((to - from + 7) % 7) + 1 }, (_, step) => (from + step) % 7);
  });
  return days.includes(-1) ? null : [...new Set(days)];
}

function weekly(text: string, weeks: number): Days | null {
  const days = readWeekdays(text);
  if (!days) return null;
  const names = listText(days.map((day) => WEEKDAYS[day] ?? ''));
  const cron = `* * ${days.join()}`;
  if (weeks === 1) return { cron, words: days.join() === '1,2,3,4,5' ? 'every weekday' : `every ${names}` };
  if (days.length > 1)
    throw invalidSchedule('It is unclear which weeks are meant. Make one task for each day.');
  return { cron, words: `every ${weeks} weeks on ${names}`, cycle: cycleOf(7 * weeks, 7) };
}

function cycleOf(days: number, on_days: number) {
  if (days >= 1 && days <= LONGEST_CYCLE_DAYS) return { days, on_days };
  throw invalidSchedule(`A schedule with a time of day must repeat every 1 to ${LONGEST_CYCLE_DAYS} days.`);
}

function monthly(text: string): Days | null {
  const [, which = '', dayName = ''] = /^(\w+) ([a-z]+)$/.exec(text) ?? [];
  const weekday = weekdayNamed(dayName);
  const nth = /^[1-4](st|nd|rd|th)$/.test(which) ? parseInt(which) : ORDINALS.indexOf(which) + 1;
  if (weekday >= 0 && (nth > 0 || which === 'last')) {
    const words = `on the ${ORDINALS[nth - 1] ?? 'last'} ${WEEKDAYS[weekday]} of every month`;
    return { cron: `* * ${weekday}${nth > 0 ? `#${nth}` : 'L'}`, words };
  }

  const dates = itemsOf(text.replace(/ day$|^day /, '')).map((item) =>
    item
      .replace(/^the /, '')
      .replace(/^first$/, '1')
      .replace(/^last$/, 'L')
      .replace(/(?<=\d)(st|nd|rd|th)$/, ''),
  );
  if (!dates.every((date) => /^([1-9]|[12]\d|3[01]|L)$/.test(date))) return null;
  if (dates.some((date) => Number(date) > 28))
    throw invalidSchedule(
      'Not every month has that day. Write "the last day of every month", or a day up to the 28th.',
    );
  const names = dates.map((date) => (date === 'L' ? 'the last day' : `day ${date}`));
  return { cron: `${[...new Set(dates)].join()} * *`, words: `on ${listText(names)} of every month` };
}

function yearly(text: string): Days | null {
  const [, first = '', second = ''] = /^(?:the )?(\w+) (?:of )?(\w+)$/.exec(text) ?? [];
  const [monthName, dayText] = /^\d/.test(first) ? [second, first] : [first, second];
  const month = indexIn(MONTHS, monthName);
  if (month < 0 || !/^\d\d?(st|nd|rd|th)?$/.test(dayText)) return null;
  const day = parseInt(dayText);
  return { cron: `${day} ${month + 1} *`, words: `every year on ${day} ${MONTHS[month]}` };
}

const countOf = (word = '1') => (word === 'other' ? 2 : Number(word));

const FORMS: [RegExp, (...groups: string[]) => Days | null][] = [
  [/^(?:daily|nightly|every (?:day|morning|afternoon|evening|night))$/, () => EVERY_DAY],
  [
    /^every (other|\d+) days?$/,
    (count) => ({ cron: '* * *', words: `every ${countOf(count)} days`, cycle: cycleOf(countOf(count), 1) }),
  ],
  [/^(?:weekly|every week|every day|daily),? (?:on )?(.+)$/, (days) => weekly(days, 1)],
  [/^every (other|\d+) weeks? on (.+)$/, (count, days) => weekly(days, countOf(count))],
  [/^(?:monthly|every month),? on (?:the )?(.+)$/, monthly],
  [/^(?:on |every )?(?:the )?(.+) of (?:every|the) month$/, monthly],
  [/^(?:yearly|annually|every year),? on (.+)$/, yearly],
  [/^every other ([a-z]+)$/, (day) => weekly(day, 2)],
  [/^every (.+?)(?: (?:morning|afternoon|evening|night))?$/, (days) => weekly(days, 1) ?? yearly(days)],
  // "on Mondays" and "Mon-Fri" repeat, and "on Monday" does not.
  [/^(?:on |from )?(.*(?:days|ends|-| to | through | thru ).*)$/, (days) => weekly(days, 1)],
];

/** Null unless all of the text names days that repeat. */
export function readDays(text: string): Days | null {
  for (const [pattern, read] of FORMS) {
    const groups = pattern.exec(text)?.slice(1);
    const days = groups && read(...groups);
    if (days) return days;
  }
  return null;
}
