import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { GovernorError } from '../../../../../shared/errors.ts';
import { readSchedule } from './read-schedule.ts';
import { firstAfter, nextAfter, timesFrom } from './timing.ts';
import { localText } from './zones.ts';

/** A Wednesday. */
const NOW = Date.parse('2027-01-06T10:20:30Z');

function timesOf(
  text,
  { now = NOW, count = 2, zone = /\/|UTC|ET|time|York/.test(text) ? undefined : 'UTC' } = {},
) {
  const { timing } = readSchedule(text, now, zone);
  return timesFrom(timing, firstAfter(timing, now), count)
    .map((at) => new Date(at).toISOString().replace(/^2027-|(:00)?\.000Z$/g, ''))
    .join(' ');
}

test.each([
  ['every day at 9am', '01-07T09:00 01-08T09:00'],
  ['Every weekday at 17:30 UTC', '01-06T17:30 01-07T17:30'],
  ['every Monday at 8:00 Europe/Berlin', '01-11T07:00 01-18T07:00'],
  ['daily at 9:30 p.m.', '01-06T21:30 01-07T21:30'],
  ['9am each day', '01-07T09:00 01-08T09:00'],
  ['every morning at 7', '01-07T07:00 01-08T07:00'],
  ['every day at 12am', '01-07T00:00 01-08T00:00'],
  ['every day at 9:15am and 5pm', '01-06T17:00 01-07T09:15'],
  ['Mon-Fri at 9am ET', '01-06T14:00 01-07T14:00'],
  ['every day at 9am in New York', '01-06T14:00 01-07T14:00'],
  ['every day at 9am (UTC+5:30)', '01-07T03:30 01-08T03:30'],
  ['on Mondays and Thursdays at noon', '01-07T12:00 01-11T12:00'],
  ['every weekend at 10am', '01-09T10:00 01-10T10:00'],
  ['every other day at 5pm', '01-06T17:00 01-08T17:00'],
  ['every other Monday at 9am', '01-11T09:00 01-25T09:00'],
  ['every 100 days at 9am', '01-07T09:00 04-17T09:00'],
  ['on the 1st and 15th of each month at 9am', '01-15T09:00 02-01T09:00'],
  ['last day of the month at 23:00', '01-31T23:00 02-28T23:00'],
  ['first Monday of every month at 9am', '02-01T09:00 03-01T09:00'],
  ['every year on March 5 at 9am', '03-05T09:00 2028-03-05T09:00'],
  ['every 15 minutes', '01-06T10:35:30 01-06T10:50:30'],
  ['every second', '01-06T10:20:31 01-06T10:20:32'],
  ['every 1h30m', '01-06T11:50:30 01-06T13:20:30'],
  ['daily', '01-07T10:20:30 01-08T10:20:30'],
  ['every hour at :15', '01-06T11:15 01-06T12:15'],
  ['every 4 hours between 9am and 3pm on weekdays', '01-06T13:00 01-07T09:00'],
  ['*/5 * * * *', '01-06T10:25 01-06T10:30'],
  ['*/2 * * * * *', '01-06T10:20:32 01-06T10:20:34'],
  ['CRON_TZ=Asia/Tokyo 0 9 * * mon-fri', '01-07T00:00 01-08T00:00'],
  ['@weekly', '01-10T00:00 01-17T00:00'],
  ['now', '01-06T10:20:30'],
  ['in 10 minutes', '01-06T10:30:30'],
  ['in an hour and a half', '01-06T11:50:30'],
  ['twenty-five seconds from now', '01-06T10:20:55'],
  ['at 9am', '01-07T09:00'],
  ['tomorrow at noon', '01-07T12:00'],
  ['tomorrow at noon Pacific/Kiritimati', '01-07T22:00'],
  ['tonight at 8', '01-06T20:00'],
  ['tonight at midnight', '01-07T00:00'],
  ['on Wednesday at 9am', '01-13T09:00'],
  ['next Monday at 9am', '01-11T09:00'],
  ['Friday, March 5 at 9am', '03-05T09:00'],
  ['2 January at 9am', '2028-01-02T09:00'],
  ['2027-03-01T09:00:00+05:30', '03-01T03:30'],
  ['2027-07-01 09:00 Europe/Berlin', '07-01T07:00'],
])('%s', (text, times) => expect(timesOf(text)).toBe(times));

test.each([
  ['at 9', 'morning or evening'],
  ['every other day at 5', 'morning or evening'],
  ['every day at 9 and 5pm', 'morning or evening'],
  ['every day at 9am CST', '"CST" is ambiguous'],
  ['01/02', 'the day or the month'],
  ['01/02/2027 at 9am', 'the day or the month'],
  ['next Friday at 9am', 'this week or the next'],
  ['tomorrow at midnight', 'night before'],
  ['every Monday night at 2am', 'night before'],
  ['biweekly', 'twice in the period'],
  ['twice a day', 'at what times'],
  ['every Monday', 'at what time'],
  ['monthly', 'on which day'],
  ['every month on the 31st at 9am', 'Not every month'],
  ['every 5 minutes until Friday', 'max_fires'],
  ['every day at 9am except Sunday', 'exceptions'],
  ['every day at 9am Mars/Olympus', 'no time zone'],
  ['Monday, March 5 at 9am', 'do not agree'],
  ['yesterday at 9am', 'has passed'],
  ['2027-02-30T09:00Z', 'not a real date'],
  ['9999-01-01T00:00Z', '10 years'],
  ['every February 30 at 9am', 'never comes'],
  ['every day at 25:00', 'not a time of day'],
  ['every 500ms', 'from 1 second'],
  ['every 0 minutes', 'from 1 second'],
  ['in -5 minutes', 'not understood'],
  ['* * *', 'five fields'],
  ['0 9 H * *', 'no H'],
  ['61 * * * *', 'not a valid cron'],
])('refuses %s', (text, cause) => expect(() => readSchedule(text, NOW)).toThrow(cause));

test('refuses two zones that differ', () => {
  expect(() => readSchedule('at 9am UTC', NOW, 'Europe/Berlin')).toThrow('Give one');
});

describe('daylight saving', () => {
  const [spring, autumn] = [Date.parse('2027-03-27T12:00Z'), Date.parse('2027-10-30T12:00Z')];
  test.each([
    ['every day at 2:30am', spring, '03-28T01:30 03-29T00:30 03-30T00:30'],
    ['0,30 2 * * *', spring, '03-28T01:00 03-29T00:00 03-29T00:30'],
    ['every day at 2:30am', autumn, '10-31T00:30 11-01T01:30 11-02T01:30'],
    ['0,30 2 * * *', autumn, '10-31T00:00 10-31T00:30 11-01T01:00'],
    ['0 * * * *', Date.parse('2027-10-30T23:30Z'), '10-31T00:00 10-31T01:00 10-31T02:00'],
    ['every 24 hours', autumn, '10-31T12:00 11-01T12:00 11-02T12:00'],
    ['tomorrow at 2:30am', spring, '03-28T01:30'],
    ['tomorrow at 2:30am', autumn, '10-31T00:30'],
  ])('%s in Berlin, case %#', (text, now, times) => {
    expect(timesOf(text, { now, count: 3, zone: 'Europe/Berlin' })).toBe(times);
  });

  test.each([
    ['America/New_York', '2027-03-14', '2027-11-07'],
    ['Australia/Lord_Howe', '2027-04-04', '2027-10-03'],
    ['America/Santiago', '2027-04-04', '2027-09-05'],
  ])('a daily task in %s fires once on each day around a change', (zone, ...changes) => {
    for (const change of changes) {
      const hourly = readSchedule('0 * * * *', NOW, zone).timing;
      expect(timesFrom(hourly, Date.parse(change) - 86_400_000, 48)).toHaveLength(48);
      for (const time of ['00:00', '00:30', '01:30', '01:45', '02:00', '02:15', '03:00', '23:30']) {
        const now = Date.parse(change) - 2 * 86_400_000;
        const { timing } = readSchedule(`every day at ${time}`, now, zone);
        const days = timesFrom(timing, nextAfter(timing, now), 5).map(
          (at) => Date.parse(localText(at, zone).slice(4, 14)) / 86_400_000,
        );
        expect(
          days.map((day) => day - days[0]),
          `${change} ${time}`,
        ).toEqual([0, 1, 2, 3, 4]);
      }
    }
  });
});

describe('fuzzing', () => {
  const words =
    'every each other day days weekday Monday fri mon-fri at on in of the and , 0 1 2 9 15 31 99999999999999999999 9am 5pm 17:30 noon midnight minutes hour weeks month last 1st March tomorrow tonight next morning between from to UTC CST Europe/Berlin * */5 @daily 2027-03-05 - / . constructor'.split(
      ' ',
    );
  const sound = [
    'every day at 9am',
    'every Monday at 17:30',
    'every 15 minutes',
    'in 10 minutes',
    'March 5 at noon',
    '0 9 * * *',
    'every 2 hours from 9am to 5pm',
  ];
  const mutated = fc
    .tuple(
      fc.constantFrom(...sound),
      fc.nat(7),
      fc.nat(2),
      fc.array(fc.constantFrom(...words), { maxLength: 3 }),
    )
    .map(([text, at, dropped, added]) =>
      text
        .split(' ')
        .toSpliced(at, dropped, ...added)
        .join(' '),
    );

  test('any text is refused with a cause, or gives times that lie ahead and rise', () => {
    fc.assert(
      fc.property(fc.oneof({ weight: 5, arbitrary: mutated }, fc.string({ unit: 'binary' })), (text) => {
        let timing;
        try {
          ({ timing } = readSchedule(text, NOW));
        } catch (error) {
          expect(error).toBeInstanceOf(GovernorError);
          return;
        }
        const times = timesFrom(timing, firstAfter(timing, NOW), 3);
        expect(times[0]).toBeGreaterThanOrEqual(NOW);
        expect(times).toEqual([...new Set(times)].sort((left, right) => left - right));
      }),
      { seed: 5, numRuns: 1_500 },
    );
  });

  test('a word that means nothing is never passed over', () => {
    for (const text of sound) {
      const parts = text.split(' ');
      for (let at = 0; at <= parts.length; at++)
        expect(() => readSchedule(parts.toSpliced(at, 0, 'banana').join(' '), NOW)).toThrow(GovernorError);
    }
  });
});
