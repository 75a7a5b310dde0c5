// Which alerts a desktop or a webhook is given. They never change what an agent may do.
import { z } from 'zod';

/** The most pressing first. */
export const ALERT_KINDS = [
  'alarm',
  'approval',
  'stopped',
  'hold',
  'disk',
  'budget',
  'daily_cap',
  'shortfall',
  'session_cap',
  'asked',
  'model',
  'drift',
  'webhook',
  'share',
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

const DEFAULT_THRESHOLDS = [50, 80, 100];

export const alertPreferencesSchema = z.object({
  /** Percentages of a cap. */
  thresholds: thresholdsSchema.default(DEFAULT_THRESHOLDS),
  muted: z.array(z.enum(ALERT_KINDS)).max(ALERT_KINDS.length).default([]),
});
export type AlertPreferences = z.output<typeof alertPreferencesSchema>;

/** An order is the vendor's news, and a webhook is the buyer's. */
export const webhookKind = z.enum(ALERT_KINDS).exclude(['order']);

export const webhookSettings = z.object({
  kinds: z
    .array(webhookKind)
    .min(1)
    .max(ALERT_KINDS.length)
    // Sessions can be many, and one whose cap refuses a purchase raises `stopped` anyway.
    .default(webhookKind.options.filter((kind) => kind !== 'session_cap'))
    .describe(`The alerts that it gets, of ${webhookKind.options.join(', ')}`),
  thresholds: z
    .array(z.coerce.number(RULE).int(RULE).min(1, RULE).max(100, RULE))
    .min(1, RULE)
    .max(MOST_THRESHOLDS, RULE)
    .default(DEFAULT_THRESHOLDS)
    .describe('The percentages of a budget or cap that it hears of'),
});
