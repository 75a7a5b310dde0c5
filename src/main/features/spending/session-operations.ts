import { z } from 'zod';
import { positiveAmount } from '../../../shared/amount.ts';
import { boundedText, identifier, nextPage, pageFields } from '../../../shared/fields.ts';
import { networkName } from '../../../shared/networks.ts';
import { budgetSchema, ok } from '../../../shared/reply.ts';
import { freeExpiredHolds } from '../../core/gate/reconciler.ts';
import { eventView, viewEvent } from '../../core/ledger/event-view.ts';
import type { Limits } from '../../core/ledger/inputs.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { type FundedParts, withFreshFunds } from '../access/funded-state.ts';
import { agentCalling, requireMaySpend, sessionOwner } from '../access/ownership.ts';
import { limitsInput, newSessionName, sessionId } from '../access/session-fields.ts';
import { budgetAndRunway } from '../runway/budget-and-runway.ts';
import { taskListInput } from '../runway/task-list.ts';
import { taskListEntries } from '../runway/tasks.ts';
import { defaultNetworkOf } from './implied-sessions.ts';
import { attemptView, viewAttempt } from './purchase-views.ts';
import { sessionReply, sessionView, viewSession } from './session-views.ts';

const operation = operationNeeding<
  FundedParts & {
    /** Limits from the environment, under which every session that this process opens is kept. */
    ambientLimits: Limits;
    runs: { stop(sessionId: string): Promise<void> };
  }
>();

const page = { next: z.int().nullable().describe('Pass as `before` for older ones; null at the end') };

export const sessionOperations = [
  operation({
    name: 'start_session',
    description:
      'Opens a session with a budget of its own. Repeating a request that named its session_id rejoins that session.',
    roles: ['agent', 'operator'],
    effect: 'write',
    input: z.strictObject({
      task: boundedText(20_000).describe('What the session is for, shown to the operator'),
      session_id: identifier.optional().describe('A name for it; one is made up otherwise'),
      network: networkName.optional().describe('Leave it out for your default'),
      task_list: taskListInput.optional(),
      limits: limitsInput.optional(),
    }),
    output: sessionView,
    async run(input, needs, call) {
      const { task, session_id: id = newSessionName(), network: named, task_list, limits = {} } = input;
      const { ledger, ambientLimits } = needs;
      const agentId = agentCalling(call);
      const network = named ?? (agentId === null ? 'sandbox' : defaultNetworkOf(await ledger.agent(agentId)));
      await requireMaySpend(ledger, call, network);
      const request = { id, ...sessionOwner(call), network, task, runner: 'client', limits, ambientLimits };
      const state = await ledger.startOrRejoinSession(
        { ...request, entries: taskListEntries(task_list) },
        call.seal,
      );
      return sessionReply(await withFreshFunds(needs, state));
    },
  }),

  operation({
    name: 'get_budget',
    description:
      "Gives what is really left to spend (`spendable`), and the session's own figures, in atomic USDC (1 USDC is 1000000).",
    roles: ['agent', 'operator'],
    effect: 'read',
    input: z.strictObject({ session_id: sessionId }),
    output: budgetSchema,
    async run({ session_id }, needs, call) {
      const state = await withFreshFunds(
        needs,
        await needs.ledger.sessionState(session_id, agentCalling(call)),
      );
      return ok(state.budget, budgetAndRunway(state));
    },
  }),

  operation({
    name: 'get_session',
    description: 'Gives a session, with its purchase attempts and the reason for each, newest first.',
    roles: ['agent', 'operator'],
    effect: 'read',
    command: 'session show <session_id>',
    input: z.strictObject({ session_id: sessionId, ...pageFields }),
    output: sessionView.extend({ attempts: z.array(attemptView), ...page }),
    async run({ session_id, before, limit }, { ledger }, call) {
      const view = viewSession(await ledger.sessionState(session_id, agentCalling(call)));
      const summary = { budget: view.budget, runway: view.runway };
      const attempts = await ledger.lists.purchases({ session_id }, { before, limit });
      return ok({ ...view, attempts: attempts.map(viewAttempt), next: nextPage(attempts, limit) }, summary);
    },
  }),

  operation({
    name: 'finish_session',
    description:
      'Ends the session with its answer. The first ending stands, and open holds stay until the chain ends them.',
    roles: ['agent', 'operator'],
    effect: 'write',
    input: z.strictObject({
      session_id: sessionId,
      answer: boundedText(20_000).optional().describe('The result, for the operator to read'),
      status: z.enum(['COMPLETED', 'STOPPED']).default('COMPLETED'),
    }),
    output: sessionView,
    run: async ({ session_id: id, answer, status }, { ledger }, call) =>
      sessionReply(await ledger.finishSession({ id, ownerId: agentCalling(call), status, answer })),
  }),

  operation({
    name: 'list_sessions',
    description: 'Lists sessions, newest first.',
    roles: ['operator'],
    effect: 'read',
    command: 'session list',
    input: z.strictObject({
      agent_id: identifier.optional(),
      network: networkName.optional(),
      ...pageFields,
    }),
    output: z.object({ sessions: z.array(sessionView), ...page }),
    async run({ before, limit, ...filter }, { ledger }) {
      const sessions = await ledger.lists.sessions(filter, { before, limit });
      const views = (await ledger.sessionStates(sessions.map(({ id }) => id))).map(viewSession);
      return ok({ sessions: views, next: nextPage(sessions, limit) });
    },
  }),

  operation({
    name: 'stop_session',
    description: 'Stops a session: it buys nothing more, its run ends, and what waits for approval is freed.',
    roles: ['operator'],
    effect: 'write',
    command: 'session stop <session_id>',
    input: z.strictObject({ session_id: sessionId }),
    output: sessionView,
    async run({ session_id }, { ledger, runs }, { seal }) {
      await ledger.finishSession({ id: session_id, status: 'STOPPED' }, seal);
      await Promise.all([runs.stop(session_id), freeExpiredHolds(ledger)]);
      return sessionReply(await ledger.sessionState(session_id));
    },
  }),

  operation({
    name: 'set_session_cap',
    description: "Changes one session's cap. The rolling caps above it still apply.",
    roles: ['operator'],
    effect: 'write',
    command: 'session set-cap <session_id> <session_cap>',
    input: z.strictObject({ session_id: sessionId, session_cap: positiveAmount.describe('In atomic USDC') }),
    output: sessionView,
    run: async ({ session_id: id, session_cap }, { ledger }, { seal }) =>
      sessionReply(await ledger.setSessionCap({ id, session_cap }, seal)),
  }),

  operation({
    name: 'accept_policy',
    description:
      'Lets a session be resumed under a policy that has changed since it began. Its own cap stays.',
    roles: ['operator'],
    effect: 'write',
    command: 'session accept-policy <session_id>',
    input: z.strictObject({ session_id: sessionId }),
    output: sessionView,
    run: async ({ session_id }, { ledger }, { seal }) =>
      sessionReply(await ledger.acceptPolicy(session_id, seal)),
  }),

  operation({
    name: 'list_events',
    description: 'Lists journal entries, newest first.',
    roles: ['operator'],
    effect: 'read',
    command: 'audit events',
    input: z.strictObject({ session_id: identifier.optional(), ...pageFields }),
    output: z.object({ events: z.array(eventView), ...page }),
    async run({ session_id, before, limit }, { ledger }) {
      const entries = await ledger.lists.entries({ session_id }, { before, limit });
      return ok({ events: entries.map(viewEvent), next: nextPage(entries, limit) });
    },
  }),
];
