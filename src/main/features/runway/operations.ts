import { z } from 'zod';
import { invalid } from '../../../shared/errors.ts';
import { identifier } from '../../../shared/fields.ts';
import { ok } from '../../../shared/reply.ts';
import { servicesOn } from '../../core/gate/catalogue.ts';
import type { OpenNetwork } from '../../core/gate/payment-network.ts';
import { eventView, viewEvent } from '../../core/ledger/event-view.ts';
import type { SessionState } from '../../core/ledger/inputs.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { type AuthorizedCall, operationNeeding } from '../../platform/operations/operation.ts';
import { filePath } from '../../platform/operations/paths.ts';
import { type FundedParts, withFreshFunds } from '../access/funded-state.ts';
import { agentCalling } from '../access/ownership.ts';
import { sessionId } from '../access/session-fields.ts';
import { budgetAndRunway } from './budget-and-runway.ts';
import { burnDownView, pastSteps, stepsAhead } from './burn-down.ts';
import { dropTasks, routeLocal } from './directions.ts';
import { estimateFor, estimateView } from './estimate.ts';
import { MOST_FILE_BYTES, parseTaskList, readTaskListFile } from './task-list-file.ts';
import { MOST_TASKS, taskListInput } from './task-list.ts';
import { runwayView, viewRunway } from './views.ts';

interface Needs extends FundedParts {
  openNetwork: OpenNetwork;
}

const operation = operationNeeding<Needs>();

const MOST_STATE_CHANGES = 20;

const outlookView = runwayView.extend({
  estimate: estimateView.nullable().describe('A rough guide while an open session has too few samples'),
});

const taskIds = z.array(identifier).min(1, { error: 'must name at least one task' }).max(MOST_TASKS);

async function outlookFor(needs: Needs, call: AuthorizedCall, session_id: string) {
  const state = await withFreshFunds(needs, await needs.ledger.sessionState(session_id, agentCalling(call)));
  const { session, budget } = state;
  const { forecast, task_list } = await viewRunway(needs.ledger.lists, state);
  let estimate = null;
  if (session.status === 'OPEN' && forecast.reason.startsWith('INSUFFICIENT_')) {
    const { builtIn, approved } = await servicesOn(needs, session.network);
    estimate = await estimateFor(needs.ledger, state, [...builtIn, ...approved]);
  }
  return { outlook: { forecast, estimate, task_list }, summary: { budget, runway: forecast } };
}

const replyAfter = async (ledger: Ledger, state: SessionState) =>
  ok(await viewRunway(ledger.lists, state), budgetAndRunway(state));

export const runwayOperations = [
  operation({
    name: 'get_runway',
    description:
      'Forecasts whether the budget will cover the remaining tasks, with options if it may not, and gives the task list ' +
      "with each task's status and route. Skip a DROPPED task, and use summarize_local where the route is local. It is advice only.",
    roles: ['agent', 'operator'],
    effect: 'read',
    command: 'runway show <session_id>',
    input: z.strictObject({ session_id: sessionId }),
    output: outlookView,
    async run({ session_id }, needs, call) {
      const { outlook, summary } = await outlookFor(needs, call, session_id);
      return ok(outlook, summary);
    },
  }),

  operation({
    name: 'get_runway_chart',
    description: 'Gives all that get_runway does, with the burn-down and the latest changes of state.',
    roles: ['operator'],
    effect: 'read',
    input: z.strictObject({ session_id: sessionId }),
    output: outlookView.extend({
      burn_down: burnDownView,
      state_changes: z.array(eventView).describe('Newest first'),
    }),
    async run({ session_id }, needs, call) {
      const { outlook, summary } = await outlookFor(needs, call, session_id);
      const ahead = stepsAhead(outlook.forecast, outlook.estimate, outlook.task_list);
      const snapshot = await needs.ledger.snapshot();
      try {
        const burn_down = { ...(await pastSteps(snapshot, session_id)), ...ahead };
        const changes = await snapshot.lists.entries(
          { session_id, kind: 'RUNWAY_STATE_CHANGED' },
          { before: undefined, limit: MOST_STATE_CHANGES },
        );
        return ok({ ...outlook, burn_down, state_changes: changes.map(viewEvent) }, summary);
      } finally {
        await snapshot.close();
      }
    },
  }),

  operation({
    name: 'route_tasks_local',
    description:
      'Sends pending tasks to the free local route. It allows that route for them, and tells the agent to take it.',
    roles: ['operator'],
    effect: 'write',
    command: 'runway go-local <session_id> [task_ids]',
    input: z.strictObject({
      session_id: sessionId,
      task_ids: taskIds.optional().describe('All pending tasks otherwise'),
    }),
    output: runwayView,
    run: async ({ session_id, task_ids }, { ledger }, { seal }) =>
      replyAfter(ledger, await routeLocal(ledger, await ledger.sessionState(session_id), task_ids, seal)),
  }),

  operation({
    name: 'drop_tasks',
    description:
      'Takes pending tasks out of the plan for good. They leave the forecast, and the agent is told to skip them.',
    roles: ['operator'],
    effect: 'write',
    command: 'runway drop <session_id> <task_ids>',
    input: z.strictObject({ session_id: sessionId, task_ids: taskIds.describe('Their ids') }),
    output: runwayView,
    run: async ({ session_id, task_ids }, { ledger }) =>
      replyAfter(ledger, await dropTasks(ledger, await ledger.sessionState(session_id), task_ids)),
  }),

  operation({
    name: 'preview_task_list',
    description:
      'Checks a task list in JSON, CSV or "type | text" lines. It gives the list as a session takes it.',
    roles: ['operator'],
    effect: 'read',
    command: 'runway preview [path]',
    input: z.strictObject({
      path: filePath.optional().describe('A file. Give this or text'),
      text: z.string().max(MOST_FILE_BYTES).optional().describe('The list as it was pasted'),
    }),
    output: z.object({ task_list: taskListInput }),
    async run({ path, text }) {
      if (path !== undefined && text === undefined) return ok({ task_list: await readTaskListFile(path) });
      if (text !== undefined && path === undefined) return ok({ task_list: parseTaskList(text) });
      throw invalid('Give exactly one of path and text.');
    },
  }),
];
