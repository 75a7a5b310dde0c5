import { z } from 'zod';
import { boundedInteger } from './fields.ts';

/** What ends one run of the built-in agent, apart from money. */
export const runLimitsSchema = z.strictObject({
  max_turns: boundedInteger(1, 100).describe("The model's turns in one run"),
  max_tool_calls: boundedInteger(1, 100).describe('Tool calls in one run'),
  max_tokens: boundedInteger(1, 100_000_000).describe("Tokens in one run, its scout's included"),
  run_timeout_seconds: boundedInteger(1, 3600).describe('For one run, apart from waits for a rate limit'),
  model_timeout_seconds: boundedInteger(1, 300).describe(
    'For one turn with its retries, apart from such waits',
  ),
});
export type RunLimits = z.output<typeof runLimitsSchema>;

/** Each task that is left on a list adds room for a purchase, and for an excerpt if that is refused. */
export const defaultRunLimits = (listedTasks = 0): RunLimits => ({
  max_turns: 8 + 2 * listedTasks,
  max_tool_calls: 16 + 2 * listedTasks,
  max_tokens: 500_000,
  run_timeout_seconds: 120 + 30 * listedTasks,
  model_timeout_seconds: 30,
});
