import { CronExpressionParser } from 'cron-parser';
import cronstrue from 'cronstrue';
import { messageOf } from '../../../../../shared/errors.ts';
import { type Schedule, invalidSchedule } from './timing.ts';
import { zoneLabel } from './zones.ts';

/** Null unless the text is meant as cron. */
export function readCron(text: string, zone: string): Schedule | null {
  const isMacro = /^@[a-z]+$/.test(text);
  const looksLikeCron = /^[\d*][\d*,/-]* [\d*][\d*,/-]* /.test(text) || /^[\d*,/ -]*\*[\d*,/ -]*$/.test(text);
  if (!isMacro && !looksLikeCron) return null;

  const written = isMacro ? text : text.toUpperCase();
  const fields = written.split(' ').length;
  // The library would fill in missing fields, and pick a new random time for each H.
  if (!isMacro && (fields < 5 || fields > 6 || /\bH\b/.test(written))) {
    throw invalidSchedule(
      'A cron expression has five fields (minute, hour, day, month, weekday), or six with seconds first, and no H.',
    );
  }
  try {
    const parsed = CronExpressionParser.parse(written);
    const cron = isMacro ? parsed.stringify(true) : written;
    const words = cronstrue.toString(cron, { use24HourTimeFormat: true });
    const { dayOfMonth, dayOfWeek } = parsed.fields;
    const either = dayOfMonth.isWildcard || dayOfWeek.isWildcard ? '' : ', either day being enough';
    const understood = `${words.charAt(0).toLowerCase()}${words.slice(1)}${either} (${zoneLabel(zone)})`;
    return { timing: { type: 'calendar', zone, crons: [cron] }, understood };
  } catch (error) {
    const cause = messageOf(error).replace(/.*\bNaN\b.*/, 'a range needs a number at each end, as in 1-5');
    throw invalidSchedule(`This is not a valid cron expression: ${cause.replace(/\.$/, '')}.`);
  }
}
