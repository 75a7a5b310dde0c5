// An agent hands over a workflow and its inputs as text. Only the operations in file-operations.ts take a path.
import { z } from 'zod';
import {
  boundedInteger,
  boundedText,
  identifier,
  MAX_PAGE,
  nextPage,
  pageFields,
} from '../../../../shared/fields.ts';
import { ok, type Reply } from '../../../../shared/reply.ts';
import { operationNeeding } from '../../../platform/operations/operation.ts';
import { replyWith as replyWithTask } from '../scheduler/operations.ts';
import type { TaskParts } from '../scheduler/lifecycle.ts';
import { taskView } from '../scheduler/views.ts';
import type { OpenNetwork } from '../../../core/gate/payment-network.ts';
import { createTask, scheduleFields } from '../scheduler/create-task.ts';
import { fileOperations, oneRun } from './file-operations.ts';
import { resultStatus } from '../runs/records.ts';
import { roles } from '../runtime/agents.ts';
import { authorizeJob, content, jobFields, loadParser, withJob } from './job.ts';
import { startRun } from './start.ts';
import { checkView, priceView, resultsView, type RunView, runView, viewOutline } from './views.ts';
import type { Workflows } from './workflows.ts';

const operation = operationNeeding<{
  workflows: Workflows;
  openNetwork: OpenNetwork;
  scheduler: TaskParts;
}>();

const LONGEST_WAIT_SECONDS = 86_400;
const STOP_WAIT_SECONDS = 30;

const waitFor = (seconds: number) =>
  boundedInteger(0, LONGEST_WAIT_SECONDS)
    .default(seconds)
    .describe('How long to wait for its end before answering. The run goes on either way');

const peek = z.boolean().default(false).describe('This reply does not count as showing it completed');

/** `ok` is false only if the run failed or was stopped. The code says whether it has ended. */
function replyWith(run: RunView, { isDaemon }: Workflows): Reply<RunView> {
  const { status, code, message, budget, steps } = run;
  if (status === 'failed' || status === 'stopped')
    return {
      ok: false,
      code: `WORKFLOW_${status.toUpperCase()}`,
      data: run,
      message: `${message} (${code})`,
      budget,
    };
  const failed = steps.reduce((sum, step) => sum + step.failed, 0);
  const goesOn = isDaemon
    ? 'It goes on by itself: see workflow_status, and do not start another.'
    : 'It goes on when it is resumed, or when the app or `governor serve` runs.';
  const notes = [
    message,
    status === 'completed' ? failed > 0 && `Calls that failed and were passed over: ${failed}.` : goesOn,
  ];
  const note = notes.filter(Boolean).join(' ');
  return { ok: true, code: status.toUpperCase(), data: run, budget, ...(note && { message: note }) };
}

export const workflowOperations = [
  operation({
    name: 'workflow_check',
    description:
      "Checks a workflow's text, and gives its inputs and each problem with its line, step and field. Runs nothing.",
    roles,
    effect: 'read',
    input: z.strictObject({ content }),
    output: checkView,
    async run(input, { workflows }) {
      const { inspectWorkflow } = await loadParser();
      const { workflow, problems } = inspectWorkflow(input.content, workflows.operations);
      return ok({ workflow: workflow && viewOutline(workflow), problems });
    },
  }),

  operation({
    name: 'workflow_price',
    description:
      'A dry run: gives the most that a workflow would cost at listed prices, step by step. Pays nothing.',
    roles,
    effect: 'read',
    input: z.strictObject(jobFields),
    output: priceView,
    async run(request, { workflows, openNetwork }, call) {
      const { priceJob } = await import('./price.ts');
      const parts = { ...workflows, openNetwork };
      return ok(await withJob(parts, request, call, (job) => priceJob(parts, job, call)));
    },
  }),

  operation({
    name: 'workflow_run',
    description:
      'Runs a workflow as you, in a session of its own and under your caps. Asking again while that run is unfinished ' +
      'goes on with it, and pays for nothing twice. A new run that would buy again what an earlier one bought is refused, with the cost, until you choose reuse or fresh, or name the run.',
    roles,
    effect: 'spend',
    input: z.strictObject({
      ...jobFields,
      run_id: identifier
        .optional()
        .describe('A name for the run. The same name never means other content or inputs'),
      idempotency_key: boundedText(200)
        .optional()
        .describe('Like run_id, but it never resumes a run that has ended'),
      fresh: z.boolean().default(false).describe('Starts a new run that buys everything anew'),
      reuse: z
        .boolean()
        .default(false)
        .describe(
          'For a corrected file or added rows: what an earlier run bought, in the same step with the same arguments, is not paid for again',
        ),
      wait_seconds: waitFor(20),
      peek,
    }),
    output: runView,
    async run(request, { workflows }, call) {
      const run = await withJob(workflows, request, call, async (job) => {
        await authorizeJob(workflows, job, request, call);
        return startRun(workflows, job, request, call);
      });
      // An idempotency key names one attempt, so a repeated scheduled call must not undo a stop.
      if (request.idempotency_key === undefined || run.ended_at === null) await workflows.resume(run, call);
      const reply = replyWith(
        await workflows.waitForRun(run.id, request.wait_seconds, call, request),
        workflows,
      );
      const note = 'This run had completed earlier, and nothing was bought now.';
      return run.status === 'completed'
        ? { ...reply, message: [note, reply.message].join(' ').trim() }
        : reply;
    },
  }),

  operation({
    name: 'workflow_resume',
    description:
      'Goes on with a run that was stopped, failed or was interrupted, with the file and inputs that it began with. ' +
      'It tries a failed step again, and pays for nothing twice.',
    roles,
    effect: 'spend',
    input: oneRun.extend({ wait_seconds: waitFor(20), peek }),
    output: runView,
    async run({ run_id, wait_seconds, ...options }, { workflows }, call) {
      await workflows.resume(await workflows.find(run_id, call), call);
      return replyWith(await workflows.waitForRun(run_id, wait_seconds, call, options), workflows);
    },
  }),

  operation({
    name: 'workflow_stop',
    description:
      'Stops a run. Payments under way finish, what waits for approval is freed, and it can be resumed.',
    roles,
    effect: 'write',
    command: 'workflows stop <run_id>',
    input: oneRun,
    output: runView,
    async run({ run_id }, { workflows }, call) {
      await workflows.stop(await workflows.find(run_id, call), call);
      return ok(await workflows.waitForRun(run_id, STOP_WAIT_SECONDS, call, { peek: true }));
    },
  }),

  operation({
    name: 'workflow_status',
    description:
      "Gives a run: its status, each step's progress, its budget and, once it has completed, its outputs.",
    roles,
    effect: 'read',
    command: 'workflows show <run_id>',
    input: oneRun.extend({ wait_seconds: waitFor(0), peek }),
    output: runView,
    run: async ({ run_id, wait_seconds, ...options }, { workflows }, call) =>
      ok(await workflows.waitForRun(run_id, wait_seconds, call, options)),
  }),

  operation({
    name: 'workflow_results',
    description: 'Gives what each step of a run gave for each item, in order.',
    roles,
    effect: 'read',
    command: 'workflows results <run_id>',
    input: oneRun.extend({
      status: resultStatus.optional(),
      from: z
        .string()
        .regex(/^\d{1,3}\.\d{1,9}$/, 'must be the `next` of the previous page')
        .optional()
        .describe('The `next` of the previous page'),
      limit: boundedInteger(1, MAX_PAGE).default(100).describe('How many at most'),
    }),
    output: resultsView,
    run: async ({ run_id, ...page }, { workflows }, call) =>
      ok(await workflows.results(await workflows.find(run_id, call), page)),
  }),

  operation({
    name: 'workflow_list',
    description: 'Lists workflow runs, newest first.',
    roles,
    effect: 'read',
    command: 'workflows list',
    input: z.strictObject(pageFields),
    output: z.object({
      runs: z.array(runView.omit({ outputs: true })),
      next: z.int().nullable().describe('Pass as `before` for older ones; null at the end'),
    }),
    async run(page, { workflows }, { caller }) {
      const found = await workflows.store.list(
        caller.role === 'agent' ? { agent_id: caller.agentId } : {},
        page,
      );
      const runs = [];
      for (const run of found) {
        const { outputs: _, ...brief } = await workflows.view(run);
        runs.push(brief);
      }
      return ok({ runs, next: nextPage(found, page.limit) });
    },
  }),

  operation({
    name: 'workflow_schedule',
    description:
      'Schedules a workflow, as its text and inputs now stand. Each firing is a new run with a budget of its own. ' +
      'The task is then managed like any other, with scheduler_list and scheduler_cancel.',
    roles,
    effect: 'write',
    input: z.strictObject({
      ...jobFields,
      ...scheduleFields,
      max_fires: boundedInteger(1, 1_000_000_000).optional(),
    }),
    output: taskView,
    run: (request, { workflows, scheduler }, call) =>
      withJob(workflows, request, call, async (job) => {
        await authorizeJob(workflows, job, request, call);
        // The scheduled call waits for its run, so that runs do not overlap and the scheduler sees a failure.
        const { content, inputs, schedule, timezone, sensor, max_fires } = request;
        const args = { content, inputs, network: job.network, wait_seconds: LONGEST_WAIT_SECONDS };
        const name = `Workflow: ${job.workflow.name}`;
        const task = { schedule, timezone, sensor, max_fires, name, tool: 'workflow_run', args };
        return replyWithTask(scheduler, await createTask(scheduler, job.agentId, task, call));
      }),
  }),

  ...fileOperations,
];
