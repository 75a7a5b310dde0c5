// "90 seconds", "an hour and a half", "1h30m".
import { counted } from '../../../../../shared/words.ts';
import { invalidSchedule } from './timing.ts';
import { DAY_MS } from '../../../../../shared/time-zones.ts';

const SHORTEST_MS = 1_000;
const LONGEST_MS = 3660 * DAY_MS;

const UNITS = [
  ['week', 7 * DAY_MS, /^(w|wks?|weeks?)$/],
  ['day', DAY_MS, /^(d|days?)$/],
  ['hour', 3_600_000, /^(h|hrs?|hours?)$/],
  ['minute', 60_000, /^(m|mins?|minutes?)$/],
  ['second', 1_000, /^(s|secs?|seconds?)$/],
  ['millisecond', 1, /^(ms|milliseconds?)$/],
] as const;

const SMALL_NUMBERS =
  'one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen'.split(
    ' ',
  );
const TENS = 'twenty thirty forty fifty sixty seventy eighty ninety'.split(' ');
const NUMBER_WORD = new RegExp(
  `\\b(?:(${TENS.join('|')})(?:[ -](${SMALL_NUMBERS.slice(0, 9).join('|')}))?|(${SMALL_NUMBERS.join('|')}))\\b`,
  'g',
);

export function withDigits(text: string): string {
  return text.replace(NUMBER_WORD, (_words, tens?: string, ones?: string, small?: string) =>
    String((tens ? (TENS.indexOf(tens) + 2) * 10 : 0) + SMALL_NUMBERS.indexOf(ones ?? small ?? '') + 1),
  );
}

/** Null unless all of the text is a duration. Throws for one that is out of range. */
export function readDuration(text: string): number | null {
  const plain = text
    .replace(/^(a )?half(?: an?)?[ -]([a-z]+)$/, '0.5 $2')
    .replace(/^(a )?quarter(?: of an)?[ -]hour$/, '15 minutes')
    .replace(/^an? /, '1 ')
    .replace(/^other /, '2 ')
    .replace(/^(?=[a-z]{3,}$)/, '1 ')
    .replace(/^(\d+) (?:and a half ([a-z]+)|([a-z]+) and a half)$/, '$1.5 $2$3');
  const parts = [...plain.matchAll(/(\d+(?:\.\d{1,2})?) ?([a-z]+)(?:(?:,| and)? (?=\d))?/gy)];
  if (parts.length === 0 || parts.map(([part]) => part).join('') !== plain) return null;

  let totalMs = 0;
  let lastUnitMs = Infinity;
  for (const [, count, name = ''] of parts) {
    const [, unitMs] = UNITS.find(([, , spelling]) => spelling.test(name)) ?? [];
    if (unitMs === undefined || unitMs >= lastUnitMs) return null;
    totalMs += Math.round(Number(count) * unitMs);
    lastUnitMs = unitMs;
  }
  if (totalMs < SHORTEST_MS || totalMs > LONGEST_MS)
    throw invalidSchedule('A delay or an interval must be from 1 second to 10 years.');
  return totalMs;
}

/** "every minute", "every 1 hour 30 minutes" */
export function everyText(durationMs: number): string {
  let leftMs = durationMs;
  const parts = UNITS.flatMap(([name, unitMs]) => {
    const count = Math.floor(leftMs / unitMs);
    leftMs %= unitMs;
    return count === 0 ? [] : counted(count, name);
  });
  return `every ${parts.join(' ').replace(/^1 (?=\w+$)/, '')}`;
}
