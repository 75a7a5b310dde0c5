import { z } from 'zod';
import { timeText } from '../../../shared/fields.ts';
import { networkName } from '../../../shared/networks.ts';
import { budgetSchema } from '../../../shared/reply.ts';
import { runwaySchema } from '../../../shared/runway.ts';
import type { BooksView } from '../../core/ledger/rules/books.ts';
import { scopes } from '../../core/ledger/rules/keys.ts';
import { usageOf, usageView, viewUsage } from '../../core/ledger/rules/model-usage.ts';
import { policyDigest, policyOf } from '../../core/ledger/rules/policy.ts';
import type { Session } from '../../core/ledger/records.ts';
import { standingOf } from '../../core/ledger/rules/sessions.ts';
import { totalsOf } from '../../core/ledger/rules/totals.ts';

export const sessionView = z.object({
  session_id: z.string(),
  agent_id: z.string(),
  network: networkName,
  task: z.string(),
  runner: z.string().describe('"client" for an outside agent, or the built-in run that drives it'),
  status: z.string().describe('OPEN, or how it ended: COMPLETED, STOPPED, TURN_LIMIT and so on'),
  answer: z.string().nullable(),
  created_at: z.iso.datetime(),
  policy_changed: z.boolean().describe('Resuming needs the operator to accept the new policy'),
  budget: budgetSchema,
  runway: runwaySchema,
  model_usage: usageView.describe('Tokens that the built-in agent and its scout used, over all runs'),
  authorizations: z.int(),
  purchases: z.int(),
  refusals: z.int(),
});

export function viewSession(books: BooksView, session: Session): z.input<typeof sessionView> {
  const { id, agent_id, network, task, runner, status, answer } = session;
  const { authorizations, purchases, refusals } = totalsOf(books, scopes.session(id));
  return {
    session_id: id,
    agent_id,
    network,
    task,
    runner,
    status,
    answer,
    created_at: timeText(session.created_at),
    policy_changed: session.policy_digest !== policyDigest(policyOf(books, network)),
    ...standingOf(books, session),
    model_usage: viewUsage(usageOf(books, id)),
    authorizations,
    purchases,
    refusals,
  };
}
