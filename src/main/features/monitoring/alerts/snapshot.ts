// All that alerts and the tray know. It comes from operations alone, so the core may be on another machine.
import { z } from 'zod';
import { freezeView } from '../../access/policy-operations.ts';
import type { Dispatch } from '../../../platform/operations/dispatch.ts';
import { attemptView } from '../../spending/purchase-views.ts';
import { nodeProblemView } from '../../wallets/node-problems.ts';
import { gaugesView } from './operations.ts';

const attentionView = z.object({
  count: z.int(),
  freeze: freezeView,
  locked_wallets: z.array(z.string()),
  suspended_agents: z.array(z.string()),
  node_problems: z.array(nodeProblemView),
  approvals: z.array(attemptView),
  holds: z.array(attemptView.extend({ why_open: z.string() })),
  undelivered: z.array(attemptView),
});

const stalledView = z.object({ stalled: z.array(z.unknown()) });

export type Snapshot = z.output<typeof gaugesView> &
  z.output<typeof attentionView> &
  z.output<typeof stalledView>;
export type Gauge = Snapshot['gauges'][number];

export async function readSnapshot(dispatch: Dispatch, after: number | undefined): Promise<Snapshot> {
  async function ask(name: string, input: object): Promise<unknown> {
    // Not attended, so that looking never counts as the operator being there.
    const reply = await dispatch(name, input, { caller: { role: 'operator' }, isPoll: true });
    if (!reply.ok) throw new Error(reply.message, { cause: reply.code });
    return reply.data;
  }
  const [gauges, attention, stalled] = await Promise.all([
    ask('get_gauges', { after }),
    ask('get_attention', {}),
    ask('list_stalled', {}),
  ]);
  return { ...gaugesView.parse(gauges), ...attentionView.parse(attention), ...stalledView.parse(stalled) };
}

/** Rounded down, and above 100 once a cap is lowered under what was spent. A cap of nothing is not filling. */
export const percentUsed = ({ used, cap }: Gauge) => (cap === 0n ? 0 : Number((used * 100n) / cap));

export const fullness = (gauge: Gauge) => (gauge.refusing ? 100 : percentUsed(gauge));
