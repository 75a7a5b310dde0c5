// One desktop's notification preferences. They never change what an agent may do.
import { z } from 'zod';

/** The most pressing first. */
export const ALERT_KINDS = [
  'alarm',
  'approval',
  'hold',
  'daily_cap',
  'shortfall',
  'session_cap',
  'drift',
  'order',
] as const;
export type AlertKind = (typeof ALERT_KINDS)[number];

const MOST_THRESHOLDS = 10;
const RULE = { error: `Give 1 to ${MOST_THRESHOLDS} whole numbers from 1 to 100, such as 50, 80, 100.` };

export const thresholdsSchema = z
  .array(z.int(RULE).min(1, RULE).max(100, RULE))
  .min(1, RULE)
  .max(MOST_THRESHOLDS, RULE)
  .transform((percents) => [...new Set(percents)].toSorted((a, b) => a - b));

export const alertPreferencesSchema = z.object({
  /** Percentages of a cap. */
  thresholds: thresholdsSchema.default([50, 80, 100]),
  muted: z.array(z.enum(ALERT_KINDS)).max(ALERT_KINDS.length).default([]),
});
export type AlertPreferences = z.output<typeof alertPreferencesSchema>;
