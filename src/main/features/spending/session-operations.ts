import { z } from 'zod';
import { positiveAmount } from '../../../shared/amount.ts';
import { boundedText, identifier, nextPage, pageFields } from '../../../shared/fields.ts';
import { networkName } from '../../../shared/networks.ts';
import { budgetSchema, ok } from '../../../shared/reply.ts';
import { taskListInput } from '../runway/task-list.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { BooksView } from '../../core/ledger/rules/books.ts';
import type { Session } from '../../core/ledger/records.ts';
import {
  acceptPolicy,
  finishSession,
  type Limits,
  sessionNamed,
  setSessionCap,
  standingOf,
  startOrRejoinSession,
} from '../../core/ledger/rules/sessions.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { freeLapsedHolds } from '../../core/gate/reconciler.ts';
import { attemptView, viewAttempt } from './purchase-views.ts';
import { limitsInput, newSessionName, sessionId } from '../access/session-fields.ts';
import { agentFor, sessionFor } from '../access/ownership.ts';
import { sessionView, viewSession } from './session-views.ts';
import { eventView, viewEvent } from '../../core/ledger/event-view.ts';

const operation = operationNeeding<{
  ledger: Ledger;
  /** Limits from the environment, under which every session that this process opens is kept. */
  ambientLimits: Limits;
  runs: { stop(sessionId: string): Promise<void> };
}>();

const page = { next: z.int().nullable().describe('Pass as `before` for older ones; null at the end') };

function replyWith(books: BooksView, session: Session) {
  const view = viewSession(books, session);
  return ok(view, { budget: view.budget, runway: view.runway });
}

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
      network: networkName.default('sandbox'),
      task_list: taskListInput.optional(),
      limits: limitsInput.optional(),
    }),
    output: sessionView,
    run: (
      { task, session_id = newSessionName(), network, task_list, limits = {} },
      { ledger, ambientLimits },
      call,
    ) =>
      ledger.commit((books) => {
        const agent_id = agentFor(books, call, network);
        const request = { id: session_id, agent_id, network, task, runner: 'client', limits, ambientLimits };
        return replyWith(books, startOrRejoinSession(books, { ...request, task_list }));
      }, call.seal),
  }),

  operation({
    name: 'get_budget',
    description:
      "Gives the session's caps and what is settled, held and available, in atomic USDC (1 USDC is 1000000).",
    roles: ['agent', 'operator'],
    effect: 'read',
    input: z.strictObject({ session_id: sessionId }),
    output: budgetSchema,
    run: ({ session_id }, { ledger }, call) =>
      ledger.read((books) => {
        const standing = standingOf(books, sessionFor(books, call, session_id));
        return ok(standing.budget, standing);
      }),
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
      const view = await ledger.read((books) => viewSession(books, sessionFor(books, call, session_id)));
      const standing = { budget: view.budget, runway: view.runway };
      const attempts = await ledger.lists.purchases({ session_id }, { before, limit });
      return ok({ ...view, attempts: attempts.map(viewAttempt), next: nextPage(attempts, limit) }, standing);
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
    run: ({ session_id, answer, status }, { ledger }, call) =>
      ledger.commit((books) =>
        replyWith(books, finishSession(books, sessionFor(books, call, session_id), status, answer ?? null)),
      ),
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
      const views = await ledger.read((books) => sessions.map((session) => viewSession(books, session)));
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
    async run({ session_id }, { ledger, runs }) {
      await ledger.commit((books) => finishSession(books, sessionNamed(books, session_id), 'STOPPED', null));
      await Promise.all([runs.stop(session_id), freeLapsedHolds(ledger)]);
      return ledger.read((books) => replyWith(books, sessionNamed(books, session_id)));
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
    run: ({ session_id, session_cap }, { ledger }, { seal }) =>
      ledger.commit(
        (books) => replyWith(books, setSessionCap(books, sessionNamed(books, session_id), session_cap)),
        seal,
      ),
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
    run: ({ session_id }, { ledger }, { seal }) =>
      ledger.commit((books) => replyWith(books, acceptPolicy(books, sessionNamed(books, session_id))), seal),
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
