// What each agent's model calls have really cost. A call with no usage or no price is no measurement.
import { z } from 'zod';
import { amountText } from '../../../shared/amount.ts';
import { aboutAgent } from '../../core/ledger/journal.ts';
import { type Projection, stateIn } from '../../core/ledger/projection.ts';
import type { Queries } from '../../core/ledger/queries.ts';

export interface Measured {
  calls: number;
  tokens: number;
  /** Atomic USDC. */
  cost: string;
}

const callSchema = z.object({ tokens: z.int(), cost: amountText });
type Call = z.output<typeof callSchema>;

const withCall = ({ calls, tokens, cost }: Measured, call: Call): Measured => ({
  calls: calls + 1,
  tokens: tokens + call.tokens,
  cost: `${BigInt(cost) + BigInt(call.cost)}`,
});

/** Its own entry is for a call on a bare key, which is no purchase. */
export const measuredProjection: Projection<Measured, { kind: 'MODEL_CALL_MEASURED'; data: Call }> = {
  name: 'model_costs',
  scope: 'agent',
  isAdvisory: true,
  entries: { MODEL_CALL_MEASURED: callSchema },
  follows: ['SETTLED'],
  initial: { calls: 0, tokens: 0, cost: '0' },
  reduce(measured, { kind, data }) {
    if (kind === 'MODEL_CALL_MEASURED') return withCall(measured, data);
    if (kind !== 'SETTLED' || !data.usage) return measured;
    return withCall(measured, {
      tokens: data.usage.input_tokens + data.usage.output_tokens,
      cost: `${data.amount}`,
    });
  },
};

export async function measuredCostsOf(queries: Queries, agent_id: string): Promise<Measured> {
  const { states } = await queries.projectionStates('agent', aboutAgent(agent_id));
  return stateIn(measuredProjection, states);
}
