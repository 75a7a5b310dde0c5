// Operations that read a session's transcript, and append to it when the model runs in another program.
import { z } from 'zod';
import { GovernorError } from '../../../../shared/errors.ts';
import { boundedInteger, identifier, pageFields } from '../../../../shared/fields.ts';
import { ok } from '../../../../shared/reply.ts';
import { subjectOf } from '../../../core/ledger/journal.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { operationNeeding } from '../../../platform/operations/operation.ts';
import { agentCalling } from '../../access/ownership.ts';
import { sessionId } from '../../access/session-fields.ts';
import { budgetAndRunway } from '../../runway/budget-and-runway.ts';
import { usageOf, usageView, viewUsage } from '../../spending/model-usage.ts';
import { sessionView, viewSession } from '../../spending/session-views.ts';
import { isBuiltInRun } from './plans.ts';
import type { Runs } from './runs.ts';
import { callView, entryView, lineEntry, lineSchema, MOST_CHARACTERS, readTranscript } from './transcript.ts';

const operation = operationNeeding<{ ledger: Ledger; runs: Runs }>();

export const getTranscript = operation({
  name: 'get_transcript',
  description:
    'Gives what was said and done in a session, oldest first, with what a built-in run is doing now.',
  roles: ['operator'],
  effect: 'read',
  command: 'session transcript <session_id>',
  input: z.strictObject({
    session_id: identifier,
    after: boundedInteger(0, Number.MAX_SAFE_INTEGER)
      .optional()
      .describe('Entries after this seq; the latest otherwise'),
    before: pageFields.before,
    limit: boundedInteger(1, 200).default(100).describe('How many at most'),
  }),
  output: z.object({
    status: z.string().describe("The session's: OPEN, or how it ended"),
    running: z.boolean(),
    resumable: z.boolean(),
    model_usage: usageView,
    entries: z.array(entryView),
    next: z.int().nullable().describe('Pass as `before` for older ones; null at the start, or with `after`'),
    streaming_text: z.string().describe('The reply that is arriving now'),
    pending_call: callView.nullable().describe('The tool call that is under way'),
  }),
  async run({ session_id, after, before, limit }, { ledger, runs }) {
    const found = await ledger.session(session_id);
    const isBuiltIn = isBuiltInRun(found);
    if (isBuiltIn && found.status === 'OPEN') await runs.recover(session_id);
    const range = after === undefined ? { before, limit } : { after, limit };
    const transcript = await readTranscript(ledger, session_id, range);
    const state = await ledger.sessionState(session_id);
    const { session } = state;
    const live = runs.live(session_id);
    const running = live !== null || (isBuiltIn && session.status === 'OPEN');
    const data = {
      status: session.status,
      running,
      resumable: isBuiltIn && !running,
      model_usage: viewUsage(usageOf(state)),
      ...transcript,
      streaming_text: live?.text ?? '',
      pending_call: live?.call ?? null,
    };
    return ok(data, budgetAndRunway(state));
  },
});

/** The extra character is the ellipsis that ends a truncated text. */
const reportedLine = lineSchema.refine(
  (line) =>
    Object.values(line).every((field) => typeof field !== 'string' || field.length <= MOST_CHARACTERS + 1),
  { error: `each text in it must be at most ${MOST_CHARACTERS} characters` },
);

export const syncTranscript = operation({
  name: 'sync_transcript',
  description:
    'Adds a line to the conversation that the operator sees, and gives the session. Without a line it journals nothing, so it suits polling.',
  roles: ['agent'],
  effect: 'write',
  forHost: true,
  input: z.strictObject({ session_id: sessionId, line: reportedLine.optional() }),
  output: sessionView,
  async run({ session_id, line }, { ledger }, call) {
    const state = await ledger.sessionState(session_id, agentCalling(call));
    if (!line) return ok(viewSession(state));
    if (state.session.runner !== 'client')
      throw new GovernorError(
        'FORBIDDEN',
        `Governor runs session "${session_id}", and keeps its transcript itself.`,
      );
    await ledger.record({ entries: [lineEntry(line)], subject: subjectOf(state.session) });
    return ok(viewSession(state));
  },
});
