// The state that alerts and the tray are made from. It is read only through operations, so the core may be remote.
import { z } from 'zod';
import type { Dispatch } from '../../../platform/operations/dispatch.ts';
import { attentionView } from '../attention-operations.ts';
import { gaugesView } from './operations.ts';

const stalledView = z.object({ stalled: z.array(z.unknown()) });

export type Snapshot = z.output<typeof gaugesView> &
  z.output<typeof attentionView> &
  z.output<typeof stalledView>;
export type Gauge = Snapshot['gauges'][number];

export async function readSnapshot(dispatch: Dispatch, after: number | undefined): Promise<Snapshot> {
  async function ask(name: string, input: object): Promise<unknown> {
    // The call is not `attended`, so that polling never keeps the controls unlocked.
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

/** The result is rounded down. It is over 100 if the cap was lowered below what was spent, and 0 for a cap of zero. */
export const percentUsed = ({ used, cap }: Gauge) => (cap === 0n ? 0 : Number((used * 100n) / cap));

export const fullness = (gauge: Gauge) => (gauge.refusing ? 100 : percentUsed(gauge));
