import { z } from 'zod';
import { amountText } from '../../../../shared/amount.ts';
import { timeOrNull, timeText } from '../../../../shared/fields.ts';
import type { Firing } from './firings.ts';
import { shortened } from './records.ts';

const time = z.iso.datetime();

const stepResult = z.object({
  id: z.string(),
  tool: z.string(),
  ok: z.boolean(),
  code: z.string(),
  attempt_id: z.string().optional(),
  data: z.unknown().describe('What the tool gave. A long one is cut to its beginning'),
});

export const firingView = z.object({
  id: z.string(),
  cause: z.string(),
  status: z.enum(['queued', 'running', 'waiting', 'succeeded', 'failed', 'stopped', 'skipped']),
  code: z.string().nullable(),
  message: z.string().nullable(),
  due_at: time,
  started_at: time.nullable(),
  ended_at: time.nullable(),
  match: z.record(z.string(), z.unknown()).describe('What set it off, if an event or a trigger did'),
  amount: amountText.describe('What its steps paid'),
  steps: z.array(stepResult),
});

function statusOf({ status, started_at }: Firing) {
  if (status === 'running' || status === 'stopping') return started_at === null ? 'queued' : 'running';
  return status === 'completed' ? 'succeeded' : status;
}

export function viewFiring(firing: Firing) {
  const { status, code, results, tallies } = firing;
  return firingView.encode({
    ...firing,
    status: statusOf(firing),
    code: status === 'completed' ? (results.at(-1)?.code ?? null) : code,
    due_at: timeText(firing.created_at),
    started_at: timeOrNull(firing.started_at),
    ended_at: timeOrNull(firing.ended_at),
    match: firing.bindings,
    amount: results.reduce((sum, { amount }) => sum + BigInt(amount), 0n).toString(),
    steps: results.map((result) => ({
      id: tallies[result.step]?.id ?? '',
      tool: tallies[result.step]?.tool ?? '',
      ok: result.status === 'done',
      code: result.code ?? '',
      attempt_id: result.attempt_id ?? undefined,
      data: shortened(result.value),
    })),
  });
}
