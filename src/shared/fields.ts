import { z } from 'zod';

/** The name of an agent, session or service. Safe in a file name, a URL and a terminal. */
export const identifier = z.string().regex(/^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$/, {
  error: 'must be 1 to 64 letters, digits, "_" or "-", starting with a letter or digit',
});

export const attemptId = z
  .string()
  .regex(/^[0-9a-f]{32}$/, { error: 'must be the 32 hex digits that purchase_service gave as attempt_id' });

export const jsonObject = z.record(z.string(), z.unknown());

export const timeText = (ms: number) => new Date(ms).toISOString();

export const timeOrNull = (ms: number | null) => (ms === null ? null : timeText(ms));

/** ISO 8601 outside, milliseconds since 1970 inside. */
export const instant = z.codec(
  z.iso.datetime({ offset: true, error: 'must be a time with its zone, like 2027-01-31T09:00:00Z' }),
  z.number(),
  { decode: (text) => Date.parse(text), encode: timeText },
);

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const DURATION = /^([1-9]\d{0,3}) ?(s|m|h|d|w|(?:sec(?:ond)?|min(?:ute)?|hour|day|week)s?)$/;

/** "12h" or "30 days" outside, milliseconds inside. */
export const duration = z
  .string()
  .regex(DURATION, { error: 'must be a whole number and a unit, such as 90m, 12h, 30d or 2w' })
  .transform((text) => {
    const [, count, unit = ''] = DURATION.exec(text) ?? [];
    return Number(count) * (UNIT_MS[unit.charAt(0)] ?? 0);
  });

export function boundedText(most: number) {
  const error = `must be 1 to ${most} characters, and not blank`;
  return z
    .string({ error })
    .min(1, { error, abort: true })
    .max(most, { error, abort: true })
    .regex(/\S/, { error });
}

export function boundedInteger(least: number, most: number) {
  const error = `must be a whole number from ${least} to ${most}`;
  return z.int({ error }).min(least, { error }).max(most, { error });
}

export const MAX_PAGE = 1000;

/** Lists run newest first; `next` in a reply is the `before` of the following page. */
export const pageFields = {
  before: boundedInteger(1, Number.MAX_SAFE_INTEGER).optional().describe('The `next` of the previous page'),
  limit: boundedInteger(1, MAX_PAGE).default(100).describe('How many at most'),
};

export function nextPage(rows: readonly { seq: number }[], limit: number): number | null {
  return rows.length < limit ? null : (rows.at(-1)?.seq ?? null);
}

export const SHORTEST_PASSPHRASE = 12;
