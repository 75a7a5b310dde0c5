import { z } from 'zod';
import { boundedInteger, boundedText, identifier, nextPage, pageFields } from '../../../../shared/fields.ts';
import { ok, refused, type Reply } from '../../../../shared/reply.ts';
import { OPERATOR_AGENT } from '../../../../shared/built-in-agents.ts';
import { operationNeeding } from '../../../platform/operations/operation.ts';
import { requireMaySpend } from '../../access/ownership.ts';
import { firingView, viewFiring } from '../runs/views.ts';
import { agentIdField, agentMeant, roles } from '../runtime/agents.ts';
import { actionFields } from '../steps/action.ts';
import { cancelTask, findTask, pauseTask, resumeTask, runTaskNow } from './controls.ts';
import { createTask, parseSchedule, scheduleFields } from './create-task.ts';
import type { TaskParts } from './lifecycle.ts';
import { holds } from './schedule/condition.ts';
import { firstAfter } from './schedule/timing.ts';
import { type Task, taskStatus } from './store.ts';
import { taskView, timesView, viewTask, viewTimes } from './views.ts';

const operation = operationNeeding<{ scheduler: TaskParts }>();

const CONTROLS = { cancel: cancelTask, pause: pauseTask, resume: resumeTask };

const oneTask = z.strictObject({ id: identifier.describe("The task's id, from scheduler_list") });
const next = z.int().nullable().describe('Pass as `before` for older ones; null at the end');

export async function replyWith(scheduler: TaskParts, task: Task): Promise<Reply<z.input<typeof taskView>>> {
  await scheduler.firings.retired();
  const { status, watch, value } = task;
  const isPast = watch && value !== null && holds(watch.test, watch.amount, value);
  const notes = [
    isPast && `It reads ${value} already, and fires only when it next crosses that level.`,
    !scheduler.isDaemon &&
      'Governor is not running. The task is stored, and fires only while the app or `governor serve` runs.',
  ].filter(Boolean);
  return {
    ...ok(await viewTask(scheduler, task)),
    ...(status === 'active' && notes.length > 0 && { message: notes.join(' ') }),
  };
}

function controlOperation<const Verb extends keyof typeof CONTROLS>(verb: Verb, description: string) {
  return operation({
    name: `scheduler_${verb}` as const,
    description,
    roles,
    effect: 'write',
    command: `schedule ${verb} <id>`,
    input: oneTask,
    output: taskView,
    run: async ({ id }, { scheduler }, call) =>
      replyWith(scheduler, await CONTROLS[verb](scheduler, id, call)),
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
    async run(request, { scheduler }, call) {
      const { ledger } = scheduler;
      const agentId = await agentMeant(ledger, call, request.agent_id);
      if (agentId === OPERATOR_AGENT && call.caller.role !== 'agent') {
        const { network = 'sandbox' } = request;
        await requireMaySpend(ledger, call, network);
        await ledger.ensureAgent({ name: agentId, network }, call.seal);
      }
      return replyWith(scheduler, await createTask(scheduler, agentId, request, call));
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
    async run(request, { scheduler }, call) {
      const agentId = await agentMeant(scheduler.ledger, call, request.agent_id);
      const read = await parseSchedule(scheduler, agentId, request);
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
    async run({ status, agent_id: named, ...page }, { scheduler }, call) {
      const isEveryones = call.caller.role === 'operator' && named === undefined;
      const agent_id = isEveryones ? undefined : await agentMeant(scheduler.ledger, call, named);
      await scheduler.lifecycle.cancelRevoked();
      const tasks = await scheduler.tasks.list({ agent_id, status }, page);
      const views = await Promise.all(tasks.map((task) => viewTask(scheduler, task)));
      return ok({ tasks: views, next: nextPage(tasks, page.limit) });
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
      await scheduler.lifecycle.cancelRevoked();
      const task = await findTask(scheduler, id, call);
      const firings = await scheduler.firings.history(task.id, page);
      return ok({
        task: await viewTask(scheduler, task),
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
      const firing = await runTaskNow(scheduler, id, call);
      await scheduler.firings.retired();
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
