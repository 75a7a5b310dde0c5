// Times of day, as seconds since midnight.
import { invalidSchedule } from './timing.ts';

const HOUR = 3_600;

const MARKED = String.raw`noon|midday|midnight|\d\d?(?:[:.]\d\d){0,2} ?[ap]m|\d\d?(?::\d\d){1,2}`;
export const ANY_TIME = String.raw`(?:${MARKED}|\d\d?(?: o'?clock)?)(?![\w:./])`;
const MORE_TIMES = String.raw`(?:(?:,? and |, ?)(?:at )?${ANY_TIME})*`;
const TIMES = new RegExp(
  String.raw`(?:^| )(?:at (${ANY_TIME}${MORE_TIMES})|((?:${MARKED})\b${MORE_TIMES}))(?=,? |,?$)`,
);

type DayPart = 'morning' | 'afternoon' | 'evening' | 'night';

const HOURS_OF: Record<DayPart, [from: number, to: number]> = {
  morning: [0, 11],
  afternoon: [12, 18],
  evening: [16, 23],
  night: [18, 23],
};

export const isSmallHours = (time: number) => time < 6 * HOUR;

export const whichNight = () =>
  invalidSchedule(
    'It is ambiguous whether that is the night before that day or after it. Write the day with a time such as 00:00 or 23:59.',
  );

function dayPartIn(text: string): DayPart | undefined {
  return (['morning', 'afternoon', 'evening', 'night'] as const).find((part) =>
    new RegExp(String.raw`\b(to)?${part}(s|ly)?\b`).test(text),
  );
}

export function readTime(text: string, part?: DayPart): number {
  if (text === 'midnight') return 0;
  if (text === 'noon' || text === 'midday') return 12 * HOUR;
  const [, hourText = '', minutes, seconds, half] =
    /^(\d+)(?:[:.](\d\d))?(?:[:.](\d\d))? ?([ap]m)?/.exec(text) ?? [];
  const written = Number(hourText);
  const isOnDial = written >= 1 && written <= 12;
  if (written > 23 || Number(minutes) > 59 || Number(seconds) > 59 || (half && !isOnDial))
    throw invalidSchedule(`"${text}" is not a time of day. Write one such as 9am, 9:30pm or 21:30.`);

  const couldBeEither = !half && isOnDial && !hourText.startsWith('0');
  if (couldBeEither && !part && minutes === undefined) {
    throw invalidSchedule(
      `"at ${text}" is ambiguous: it could be morning or evening. Write ${written}am, ${written}pm, or a 24-hour time such as ${hourText.padStart(2, '0')}:00.`,
    );
  }
  const isLate = half ? half === 'pm' : part !== 'morning';
  const hour = half || (couldBeEither && part) ? (written % 12) + (isLate ? 12 : 0) : written;
  const [from, to] = part ? HOURS_OF[part] : [0, 23];
  const isLateNight = part === 'night' && !couldBeEither && isSmallHours(hour * HOUR);
  if ((hour < from || hour > to) && !isLateNight)
    throw invalidSchedule(
      `"${text}" is not clearly in the ${part}. Write the day, and a time with am or pm.`,
    );
  return hour * HOUR + Number(minutes ?? 0) * 60 + Number(seconds ?? 0);
}

/** Takes the times of day out of a phrase. They are read only on demand, so that other faults can be named first. */
export function takeTimes(text: string): { rest: string; times: () => number[] } {
  const [found = '', afterAt, bare] = TIMES.exec(text) ?? [];
  const written = (afterAt ?? bare)?.split(/(?:,? and |, ?)(?:at )?/) ?? [];
  const part = dayPartIn(text);
  const rest =
    found === ''
      ? text
      : text.replace(TIMES, ' ').replace(/\b(in the (morning|afternoon|evening)|at night)\b/, '');
  return {
    rest: tidy(rest),
    times: () =>
      [...new Set(written.map((time) => readTime(time, part)))].sort((left, right) => left - right),
  };
}

export const tidy = (text: string) => text.replace(/ +/g, ' ').replace(/^[ ,]+|[ ,]+$/g, '');

export function clockText(seconds: number): string {
  return new Date(seconds * 1000).toISOString().slice(11, seconds % 60 === 0 ? 16 : 19);
}

/** The second, minute and hour fields of as few cron expressions as give just these times. */
export function cronTimes(times: readonly number[]): string[] {
  const byHour = Map.groupBy(times, (time) => `${time % 60} ${Math.floor(time / HOUR)}`);
  const hours = [...byHour.values()].map((within) => {
    const [first = 0] = within;
    const minutes = within.map((time) => Math.floor(time / 60) % 60);
    return { fields: `${first % 60} ${minutes.join()}`, hour: Math.floor(first / HOUR) };
  });
  return [...Map.groupBy(hours, ({ fields }) => fields)].map(
    ([fields, alike]) => `${fields} ${alike.map(({ hour }) => hour).join()}`,
  );
}
