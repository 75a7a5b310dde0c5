// When a task falls due, whatever words it was asked in.
import { CronExpressionParser } from 'cron-parser';
import { z } from 'zod';
import { GovernorError } from '../../../../../shared/errors.ts';
import { DAY_MS, instantOf, offsetMsAt, wallClockAt } from '../../../../../shared/time-zones.ts';

const MOST_DATES_TRIED = 800;

export const timingSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('once'), zone: z.string(), at: z.number() }),
  /** Counts elapsed time, so daylight saving does not move it. */
  z.object({
    type: z.literal('interval'),
    zone: z.string(),
    every_ms: z.number().min(1_000),
    from: z.number(),
  }),
  z.object({
    type: z.literal('calendar'),
    zone: z.string(),
    crons: z.array(z.string()),
    /** For "every other Monday": only the first `on_days` of each `days`, counted from a day since 1970. */
    cycle: z.object({ days: z.number(), on_days: z.number(), from_day: z.number() }).optional(),
  }),
]);

export type Timing = z.infer<typeof timingSchema>;
export type Calendar = Extract<Timing, { type: 'calendar' }>;

export interface Schedule {
  timing: Timing;
  /** How it was read, in words. */
  understood: string;
}

export function invalidSchedule(cause: string): GovernorError {
  return new GovernorError('INVALID_SCHEDULE', cause);
}

export const dayNumberAt = (at: number, zone: string) => Math.floor(wallClockAt(at, zone) / DAY_MS);

/** The first due time that is later than `after`, or null if there is none. */
export function nextAfter(timing: Timing, after: number): number | null {
  switch (timing.type) {
    case 'once':
      return timing.at > after ? timing.at : null;
    case 'interval': {
      const passed = Math.max(0, Math.floor((after - timing.from) / timing.every_ms));
      return timing.from + (passed + 1) * timing.every_ms;
    }
    case 'calendar':
      return nextInCycle(timing, after);
  }
}

/** The first due time of a new task. A task for "now" is due, although that moment has just passed. */
export const firstAfter = (timing: Timing, now: number) =>
  timing.type === 'once' ? timing.at : nextAfter(timing, now);

/** `first`, and those that follow it. */
export function timesFrom(timing: Timing, first: number | null, count: number): number[] {
  if (first === null || count <= 0) return [];
  return [first, ...timesFrom(timing, count > 1 ? nextAfter(timing, first) : null, count - 1)];
}

function nextInCycle({ crons, zone, cycle }: Calendar, after: number): number | null {
  for (let tries = 0, from = after; tries < MOST_DATES_TRIED; tries++) {
    const times = crons.flatMap((cron) => nextOfCron(cron, zone, from) ?? []);
    if (times.length === 0) return null;
    const next = Math.min(...times);
    if (!cycle) return next;
    const intoCycle = (dayNumberAt(next, zone) - cycle.from_day) % cycle.days;
    if (intoCycle < cycle.on_days) return next;
    // Goes to a day short of the next cycle, which no change of the clocks can overshoot.
    from = next + Math.max(0, cycle.days - intoCycle - 2) * DAY_MS;
  }
  return null;
}

/**
 * Computes in wall-clock time, because cron-parser finds no next time in a zone whose clocks change by half an hour.
 */
function nextOfCron(cron: string, zone: string, after: number): number | null {
  const wallTimes = (offsetMs: number) =>
    CronExpressionParser.parse(cron, { tz: 'UTC', currentDate: after + offsetMs });
  const expression = wallTimes(offsetMsAt(after, zone));

  // An expression that matches every hour keeps firing through a clock change, so the offsets on both sides are tried.
  if (expression.fields.hour.values.length === 24) {
    const offsets = new Set([after, after + DAY_MS].map((at) => offsetMsAt(at, zone)));
    const times = [...offsets].flatMap((offsetMs) =>
      wallTimes(offsetMs)
        .take(1)
        .map((wallClock) => wallClock.getTime() - offsetMs)
        .filter((at) => offsetMsAt(at, zone) === offsetMs),
    );
    if (times.length > 0) return Math.min(...times);
  }
  // This loops only during a repeated hour, to skip the times that have already passed.
  for (const wallClock of expression) {
    const at = instantOf(wallClock.getTime(), zone);
    if (at > after) return at;
  }
  return null;
}
