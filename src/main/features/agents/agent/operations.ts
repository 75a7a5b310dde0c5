import { z } from 'zod';
import { amountText, smallest } from '../../../../shared/amount.ts';
import { GEMINI_AGENT } from '../../../../shared/built-in-agents.ts';
import { messageOf } from '../../../../shared/errors.ts';
import { boundedText, identifier } from '../../../../shared/fields.ts';
import { networkName } from '../../../../shared/networks.ts';
import { ok } from '../../../../shared/reply.ts';
import { runLimitsSchema } from '../../../../shared/run-limits.ts';
import type { Limits } from '../../../core/ledger/inputs.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { type AuthorizedCall, operationNeeding } from '../../../platform/operations/operation.ts';
import { requireMaySpend } from '../../access/ownership.ts';
import { limitsInput, newSessionName } from '../../access/session-fields.ts';
import { forecastOf } from '../../runway/budget-and-runway.ts';
import { taskListInput } from '../../runway/task-list.ts';
import { taskListEntries } from '../../runway/tasks.ts';
import { sessionReply, sessionView } from '../../spending/session-views.ts';
import type { Configuration } from '../gemini/configuration.ts';
import { environmentField } from '../gemini/operations.ts';
import type { Demo } from './demo-scripts.ts';
import { GEMINI_RUNNER, planFor, SCENARIOS } from './plans.ts';
import { runResultSchema } from './result.ts';
import type { Launched, Runs } from './runs.ts';
import { getTranscript, syncTranscript } from './transcript-operations.ts';

interface Needs {
  ledger: Ledger;
  runs: Runs;
  configuration: Configuration;
  ambientLimits: Limits;
  log: (message: string) => void;
}

const operation = operationNeeding<Needs>();

const limitFields = {
  limits: limitsInput.default({}),
  run_limits: runLimitsSchema.partial().default({}).describe('Limits on turns, tool calls, tokens and time'),
};

const resumeInput = z.strictObject({
  session_id: identifier,
  discover_vendors: z.boolean().default(false).describe('Have the scout search for sellers beside the agent'),
  ...limitFields,
  ...environmentField,
});

const taskInput = resumeInput.extend({
  session_id: identifier.optional().describe('A name for the session; one is made up otherwise'),
  task: boundedText(20_000),
  network: networkName.default('sandbox'),
  task_list: taskListInput.optional(),
});

async function launchTask(input: z.output<typeof taskInput>, needs: Needs, call: AuthorizedCall) {
  const { session_id: id = newSessionName('run-'), task, network, task_list, limits } = input;
  return needs.runs.launch(call, {
    sessionId: id,
    plan: await planFor(
      { runner: GEMINI_RUNNER, id },
      { ...input, listedTasks: task_list?.length },
      needs.configuration,
      call,
    ),
    async open() {
      const { ledger, ambientLimits } = needs;
      await requireMaySpend(ledger, call, network);
      const agent = { agent_id: GEMINI_AGENT, agentKind: 'built_in' } as const;
      const session = { id, ...agent, network, task, runner: GEMINI_RUNNER, limits, ambientLimits };
      return ledger.startSession({ ...session, entries: taskListEntries(task_list) }, call.seal);
    },
  });
}

async function launchResume(input: z.output<typeof resumeInput>, needs: Needs, call: AuthorizedCall) {
  const state = await needs.ledger.sessionState(input.session_id);
  const { session } = state;
  const listedTasks = forecastOf(state).runway.tasksRemaining ?? 0;
  return needs.runs.launch(call, {
    sessionId: input.session_id,
    plan: await planFor(session, { ...input, listedTasks }, needs.configuration, call),
    async open() {
      await requireMaySpend(needs.ledger, call, session.network);
      return needs.ledger.resumeSession({ id: input.session_id, limits: input.limits }, call.seal);
    },
  });
}

/** A background run outlives its call, so it must not stop when the caller disconnects. */
const withoutSignal = (call: AuthorizedCall): AuthorizedCall => ({ ...call, signal: undefined });

async function replyAtOnce({ session, ended }: Launched, { ledger, log }: Needs) {
  ended.catch((error: unknown) => log(`The run of session ${session.id} failed: ${messageOf(error)}`));
  return sessionReply(await ledger.sessionState(session.id));
}

export const runOperations = [
  operation({
    name: 'run_task',
    description: 'Has the Gemini agent do a task in a new session, and waits for its end. Leaving stops it.',
    roles: ['operator'],
    effect: 'spend',
    input: taskInput,
    output: runResultSchema,
    run: async (input, needs, call) => (await launchTask(input, needs, call)).ended,
  }),

  operation({
    name: 'start_run',
    description:
      'As run_task, but answers at once. get_transcript follows the run, and stop_session stops it.',
    roles: ['operator'],
    effect: 'spend',
    input: taskInput,
    output: sessionView,
    run: async (input, needs, call) =>
      replyAtOnce(await launchTask(input, needs, withoutSignal(call)), needs),
  }),

  operation({
    name: 'get_run_caps',
    description: 'Gives the caps that a new run of the Gemini agent would have on a network, in atomic USDC.',
    roles: ['operator'],
    effect: 'read',
    input: z.strictObject({ network: networkName }),
    output: z.object({
      session_cap: amountText,
      per_call_cap: amountText,
      approval_above: amountText.nullable(),
    }),
    async run({ network }, { ledger, ambientLimits }) {
      const limits = await ledger.agentLimits(network, GEMINI_AGENT);
      const least = (cap: keyof Limits) => smallest(limits[cap], ambientLimits[cap]).toString();
      return ok({
        session_cap: least('session_cap'),
        per_call_cap: least('per_call_cap'),
        approval_above: limits.policy.approval_above?.toString() ?? null,
      });
    },
  }),

  operation({
    name: 'resume_run',
    description:
      'Runs a built-in session again from its ledger. What was paid is reused, and what is held stays held.',
    roles: ['operator'],
    effect: 'spend',
    input: resumeInput,
    output: runResultSchema,
    run: async (input, needs, call) => (await launchResume(input, needs, call)).ended,
  }),

  operation({
    name: 'start_resume',
    description: 'As resume_run, but answers at once.',
    roles: ['operator'],
    effect: 'spend',
    input: resumeInput,
    output: sessionView,
    run: async (input, needs, call) =>
      replyAtOnce(await launchResume(input, needs, withoutSignal(call)), needs),
  }),

  operation({
    name: 'run_demo',
    description:
      'Runs a scripted agent to its end. "demo" meets every kind of refusal in the sandbox; "vendor-demo" pays the vendor on the local chain until its cap; ' +
      '"runway-demo" is warned of a shortfall and changes course.',
    roles: ['operator'],
    effect: 'spend',
    input: z.strictObject({
      scenario: z.enum(['demo', 'vendor-demo', 'runway-demo']).default('demo'),
      session_id: identifier.optional(),
      ...limitFields,
    }),
    output: runResultSchema,
    async run({ scenario: runner, session_id: id = newSessionName(`${runner}-`), ...input }, needs, call) {
      const { network, task, task_list }: Demo = SCENARIOS[runner];
      const { ended } = await needs.runs.launch(call, {
        sessionId: id,
        plan: await planFor({ runner, id }, input, needs.configuration, call),
        open() {
          // Each demo gets a new agent, so that its holds and spending never affect the next demo.
          const agent = { agent_id: newSessionName('demo-agent-'), agentKind: 'demo' } as const;
          const caps = { limits: input.limits, ambientLimits: needs.ambientLimits };
          return needs.ledger.startSession(
            { id, ...agent, network, task, runner, ...caps, entries: taskListEntries(task_list) },
            call.seal,
          );
        },
      });
      return ended;
    },
  }),

  getTranscript,
  syncTranscript,
];
