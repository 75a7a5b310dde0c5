// What Governor's own calls have asked of a model in a session, and what that cost.
import { z } from 'zod';
import { amountText } from '../../../shared/amount.ts';
import type { SessionState } from '../../core/ledger/inputs.ts';
import { type Projection, stateIn } from '../../core/ledger/projection.ts';

export const usageSchema = z.object({
  requests: z.int(),
  input_tokens: z.int(),
  output_tokens: z.int(),
  thought_tokens: z.int(),
  cost: amountText.nullish(),
  /** Those that went through a provider, and so under the caps. */
  capped_requests: z.int().optional(),
});
export type Usage = z.output<typeof usageSchema>;

export const NO_USAGE: Usage = { requests: 0, input_tokens: 0, output_tokens: 0, thought_tokens: 0 };

export function addUsage(one: Usage, other: Usage, sign: 1 | -1 = 1): Usage {
  const isPriced = typeof (one.cost ?? other.cost) === 'string';
  const capped_requests = (one.capped_requests ?? 0) + sign * (other.capped_requests ?? 0);
  return {
    ...(isPriced && { cost: `${BigInt(one.cost ?? 0) + BigInt(sign) * BigInt(other.cost ?? 0)}` }),
    ...(capped_requests > 0 && { capped_requests }),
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
  cost: amountText.nullable().describe('With a dollar as one USDC. Null if the model has no price'),
  outside_allowance: z
    .boolean()
    .describe('True on a bare key, whose cost no cap counts. False through a provider'),
});

export function viewUsage(usage: Usage): z.input<typeof usageView> {
  const { cost = null, capped_requests = 0, requests } = usage;
  return {
    ...usage,
    cost,
    total_tokens: tokensIn(usage),
    outside_allowance: capped_requests === 0 || capped_requests < requests,
  };
}
