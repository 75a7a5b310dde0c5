import { z } from 'zod';
import { boundedInteger, boundedText, identifier, nextPage, pageFields } from '../../../../shared/fields.ts';
import { ok, refused, type Reply } from '../../../../shared/reply.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { operationNeeding } from '../../../platform/operations/operation.ts';
import { OPERATOR_AGENT } from '../../../../shared/built-in-agents.ts';
import { agentIdField, agentMeant } from '../runtime/agents.ts';
import { actionFields } from '../steps/action.ts';
import { firstAfter } from './schedule/timing.ts';
import type { Scheduler } from './scheduler.ts';
import { type Task, taskStatus } from './tasks.ts';
import { firingView, taskView, timesView, viewFiring, viewTimes } from './views.ts';
import { holds } from './schedule/condition.ts';
import { requireMaySpend } from '../../access/ownership.ts';
import { scheduleFields } from './create-task.ts';

const operation = operationNeeding<{ scheduler: Scheduler; ledger: Ledger }>();

const roles = ['agent', 'operator'] as const;
const oneTask = z.strictObject({ id: identifier.describe("The task's id, from scheduler_list") });
const next = z.int().nullable().describe('Pass as `before` for older ones; null at the end');

export async function replyWith(scheduler: Scheduler, task: Task): Promise<Reply<z.input<typeof taskView>>> {
  await scheduler.changed();
  const { status, watch, value } = task;
  const isPast = watch && value !== null && holds(watch.test, watch.amount, value);
  const notes = [
    isPast && `It reads ${value} already, and fires only when it next crosses that level.`,
    !scheduler.isDaemon &&
      'Governor is not running. The task is stored, and fires only while the app or `governor serve` runs.',
  ].filter(Boolean);
  return {
    ...ok(await scheduler.view(task)),
    ...(status === 'active' && notes.length > 0 && { message: notes.join(' ') }),
  };
}

function controlOperation<const Verb extends 'cancel' | 'pause' | 'resume'>(verb: Verb, description: string) {
  return operation({
    name: `scheduler_${verb}` as const,
    description,
    roles,
    effect: 'write',
    command: `schedule ${verb} <id>`,
    input: oneTask,
    output: taskView,
    run: async ({ id }, { scheduler }, call) => replyWith(scheduler, await scheduler[verb](id, call)),
  });
}

export const schedulerOperations = [
  operation({
    name: 'scheduler_create',
    description:
      'Schedules a tool or a plan, for a time or an event. It runs as you, under your caps, and each firing is a new purchase. ' +
      'The reply says how the schedule was understood and gives its next three times: check them. Ambiguous text is refused.',
    roles,
    effect: 'write',
    command: 'schedule create <schedule> [tool]',
    input: z.strictObject({
      ...scheduleFields,
      ...actionFields,
      max_fires: boundedInteger(1, 1_000_000_000)
        .optional()
        .describe('Ends after this many firings, failed ones included'),
      name: boundedText(200).optional().describe('What it is for, shown to the operator'),
      ...agentIdField,
    }),
    output: taskView,
    async run(request, { scheduler, ledger }, call) {
      const agentId = await agentMeant(ledger, call, request.agent_id);
      if (agentId === OPERATOR_AGENT && call.caller.role !== 'agent') {
        const { network = 'sandbox' } = request;
        await requireMaySpend(ledger, call, network);
        await ledger.ensureAgent({ name: agentId, network }, call.seal);
      }
      return replyWith(scheduler, await scheduler.create(agentId, request, call));
    },
  }),

  operation({
    name: 'scheduler_preview',
    description: 'Says how a schedule would be understood, with its next three times. Creates nothing.',
    roles,
    effect: 'read',
    command: 'schedule preview <schedule>',
    input: z.strictObject({ ...scheduleFields, ...agentIdField }),
    output: timesView,
    async run(request, { scheduler, ledger }, call) {
      const read = await scheduler.parseSchedule(await agentMeant(ledger, call, request.agent_id), request);
      const timing = 'timing' in read ? read.timing : null;
      return ok(viewTimes(read.understood, timing, timing && firstAfter(timing, scheduler.now())));
    },
  }),

  operation({
    name: 'scheduler_list',
    description:
      "Lists scheduled tasks, newest first. Each has its next times and its last firing's outcome.",
    roles,
    effect: 'read',
    command: 'schedule list',
    input: z.strictObject({
      status: taskStatus.optional(),
      agent_id: identifier.optional().describe("For the operator: one agent's, rather than all"),
      ...pageFields,
    }),
    output: z.object({ tasks: z.array(taskView), next }),
    async run({ status, agent_id: named, ...page }, { scheduler, ledger }, call) {
      const isEveryones = call.caller.role === 'operator' && named === undefined;
      const agent_id = isEveryones ? undefined : await agentMeant(ledger, call, named);
      await scheduler.endRevoked();
      const tasks = await scheduler.list({ agent_id, status }, page);
      return ok({ tasks: await Promise.all(tasks.map(scheduler.view)), next: nextPage(tasks, page.limit) });
    },
  }),

  operation({
    name: 'scheduler_history',
    description:
      'Gives a task with its last 100 firings, newest first. Each has its outcome and what its steps gave.',
    roles,
    effect: 'read',
    command: 'schedule history <id>',
    input: oneTask.extend(pageFields),
    output: z.object({ task: taskView, firings: z.array(firingView), next }),
    async run({ id, ...page }, { scheduler }, call) {
      await scheduler.endRevoked();
      const task = await scheduler.find(id, call);
      const firings = await scheduler.history(task.id, page);
      return ok({
        task: await scheduler.view(task),
        firings: firings.map(viewFiring),
        next: nextPage(firings, page.limit),
      });
    },
  }),

  controlOperation(
    'cancel',
    'Ends a task for good, and its sensor with it. A firing under way stops before its next step.',
  ),

  controlOperation(
    'pause',
    'Pauses a task until scheduler_resume. Only the operator resumes one that the operator paused.',
  ),

  controlOperation(
    'resume',
    'Resumes a paused task from its next time. One that runs once, and whose time has passed, fires now.',
  ),

  operation({
    name: 'scheduler_run_now',
    description:
      'Fires a task now and gives the outcome. Each call is a new firing, with new purchases, and counts towards max_fires. ' +
      'A repeating schedule stays as it is. A task that runs once runs now instead, and is then over.',
    roles,
    effect: 'spend',
    command: 'schedule run <id>',
    input: oneTask,
    output: firingView,
    async run({ id }, { scheduler }, call) {
      const firing = await scheduler.runNow(id, call);
      await scheduler.changed();
      if (!firing) return refused('STOPPED', 'The task was paused or cancelled before this firing began.');
      const data = viewFiring(firing);
      if (data.status === 'succeeded') return ok(data);
      const rest =
        firing.ended_at === null ? ' It goes on: see scheduler_history, and do not run it again.' : '';
      const message = `${firing.message ?? 'The firing has not ended yet.'}${rest}`;
      return { ok: false, code: firing.code ?? 'FIRING_PENDING', data, message };
    },
  }),
];
