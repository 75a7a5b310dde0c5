import { z } from 'zod';
import { MAX_PAGE } from '../../../../shared/fields.ts';
import { ok } from '../../../../shared/reply.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { operationNeeding } from '../../../platform/operations/operation.ts';
import type { Loop } from './loop.ts';

const operation = operationNeeding<{ ledger: Ledger; loop: Loop }>();

const stalledView = z.object({
  kind: z.enum(['task', 'trigger']),
  id: z.string(),
  agent_id: z.string(),
  name: z.string(),
  status: z.string(),
  reason: z.string().nullable(),
});

export const stalledOperation = operation({
  name: 'list_stalled',
  description:
    "Lists every agent's tasks and triggers that Governor paused because something went wrong, and the triggers that have failed firings.",
  roles: ['operator'],
  effect: 'read',
  command: 'loop stalled',
  input: z.strictObject({}),
  output: z.object({ stalled: z.array(stalledView) }),
  async run(_input, { ledger, loop }) {
    const tasks = (await loop.scheduler.list({ status: 'paused' }, { limit: MAX_PAGE }))
      .filter(({ kind, paused_by }) => kind !== 'sensor' && paused_by === 'failures')
      .map((task) => ({ ...task, kind: 'task', name: task.name ?? task.schedule }));
    const triggers = await Promise.all(
      (await loop.triggers.stalled()).map(async (trigger) => ({
        ...trigger,
        ...(await loop.triggers.view(trigger)),
        kind: 'trigger',
      })),
    );
    const revoked = await ledger.revokedAmong([...tasks, ...triggers].map(({ agent_id }) => agent_id));
    const all = [...tasks, ...triggers].filter(({ agent_id }) => !revoked.includes(agent_id));
    return ok({ stalled: all.map((one) => stalledView.parse(one)) });
  },
});
