import { z } from 'zod';
import { timeText } from '../../../shared/fields.ts';
import { networkName } from '../../../shared/networks.ts';
import { budgetSchema, ok } from '../../../shared/reply.ts';
import { runwaySchema } from '../../../shared/runway.ts';
import type { SessionState } from '../../core/ledger/inputs.ts';
import { budgetAndRunway } from '../runway/budget-and-runway.ts';
import { usageOf, usageView, viewUsage } from './model-usage.ts';

export const sessionView = z.object({
  session_id: z.string(),
  agent_id: z.string(),
  network: networkName,
  task: z.string(),
  runner: z.string().describe('"client" for an outside agent, or the built-in run that drives it'),
  status: z.string().describe('OPEN, or how it ended: COMPLETED, STOPPED, TURN_LIMIT and so on'),
  answer: z.string().nullable(),
  created_at: z.iso.datetime(),
  policy_changed: z
    .boolean()
    .describe('A cap was lowered, so resuming needs the operator to accept the new policy'),
  budget: budgetSchema,
  runway: runwaySchema,
  model_usage: usageView.describe('Tokens that the built-in agent and its scout used, over all runs'),
  authorizations: z.int(),
  purchases: z.int(),
  refusals: z.int(),
});

export function viewSession(state: SessionState): z.input<typeof sessionView> {
  const { session, totals } = state;
  const { id, agent_id, network, task, runner, status, answer } = session;
  const { authorizations, purchases, refusals } = totals;
  return {
    session_id: id,
    agent_id,
    network,
    task,
    runner,
    status,
    answer,
    created_at: timeText(session.created_at),
    policy_changed: state.isPolicyTighter,
    ...budgetAndRunway(state),
    model_usage: viewUsage(usageOf(state)),
    authorizations,
    purchases,
    refusals,
  };
}

export function sessionReply(state: SessionState) {
  const view = viewSession(state);
  return ok(view, { budget: view.budget, runway: view.runway });
}
