// What a session has asked of a model. Its provider bills that apart, so no cap here counts it.
import { z } from 'zod';
import type { SessionState } from '../../core/ledger/inputs.ts';
import { type Projection, stateIn } from '../../core/ledger/projection.ts';

export const usageSchema = z.object({
  requests: z.int(),
  input_tokens: z.int(),
  output_tokens: z.int(),
  thought_tokens: z.int(),
});
export type Usage = z.output<typeof usageSchema>;

export const NO_USAGE: Usage = { requests: 0, input_tokens: 0, output_tokens: 0, thought_tokens: 0 };

export function addUsage(one: Usage, other: Usage, sign: 1 | -1 = 1): Usage {
  return {
    requests: one.requests + sign * other.requests,
    input_tokens: one.input_tokens + sign * other.input_tokens,
    output_tokens: one.output_tokens + sign * other.output_tokens,
    thought_tokens: one.thought_tokens + sign * other.thought_tokens,
  };
}

export const tokensIn = (usage: Usage) => usage.input_tokens + usage.output_tokens + usage.thought_tokens;

/** What the built-in agent and its scout have used in each session. */
export const usageProjection: Projection<Usage, { kind: 'MODEL_USED'; data: Usage }> = {
  name: 'model_usage',
  scope: 'session',
  isAdvisory: true,
  entries: { MODEL_USED: usageSchema },
  initial: NO_USAGE,
  reduce: (usage, { kind, data }) => (kind === 'MODEL_USED' ? addUsage(usage, data) : usage),
};

export const usageOf = ({ projections }: SessionState) => stateIn(usageProjection, projections);

export const usageView = usageSchema.extend({
  total_tokens: z.int(),
  outside_allowance: z
    .literal(true)
    .describe("The model's provider bills tokens apart: no USDC cap counts them"),
});

export function viewUsage(usage: Usage): z.input<typeof usageView> {
  return { ...usage, total_tokens: tokensIn(usage), outside_allowance: true };
}
