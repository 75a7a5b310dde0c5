// Setting, removing and showing guards, for the guard operations and the logic tools alike.
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import { timeText } from '../../../shared/fields.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { type Guard, guardSchema } from '../../core/ledger/records.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';
import type { Logic } from '../logic/logic.ts';
import { assertMayActFor, ownerNamed } from '../logic/owners.ts';
import { OPERATOR } from '../logic/types.ts';
import { requireAddressesAsShown } from './addresses.ts';
import { admitGuard } from './admit-guard.ts';
import { factsOf } from './guard-facts.ts';
import { createEvaluator, type Evaluator, type GuardTerms } from './evaluator.ts';
import { GUARD_NAMESPACE } from './vocabulary.ts';
import type { Proposal } from '../../core/ledger/ruling.ts';
import { agentCalling } from '../access/ownership.ts';

export interface GuardNeeds {
  ledger: Ledger;
  logic: Logic;
}

export const guardView = guardSchema.extend({
  agent_id: z.string().nullable().describe("Whose own guard it is; null for the operator's"),
  set_at: z.iso.datetime(),
});

export function viewGuard(
  { seq: _seq, set_at, ...guard }: Guard,
  agent_id: string | null,
): z.input<typeof guardView> {
  return { ...guard, agent_id, set_at: timeText(set_at) };
}

/** Throws a PrologError for a rule that could not be a guard of this owner's. */
export async function validatedEvaluator(
  { ledger, logic }: GuardNeeds,
  ownerId: string | null,
  guard: GuardTerms,
) {
  const facts = ownerId === null ? factsOf(await ledger.guards(null)) : [];
  const stored =
    ownerId === null
      ? facts.map(({ name, args }) => `${name}/${args.length}`)
      : (await logic.predicates({ owner: ownerNamed(ownerId), namespace: GUARD_NAMESPACE })).map(
          ({ predicate }) => predicate,
        );
  admitGuard(guard.rule, stored);
  requireAddressesAsShown(guard.rule);
  return createEvaluator(logic, guard, ownerId, facts);
}

/** Runs a guard on a made-up purchase with no history. Returns a warning if it throws, and otherwise null. */
export async function trialWarning(
  evaluator: Evaluator,
  ownerId: string | null,
  now: number,
): Promise<string | null> {
  const proposal: Proposal = {
    id: 'trial',
    agent_id: ownerId ?? 'trial',
    session_id: 'trial',
    network: 'sandbox',
    chain: null,
    service_id: 'summary',
    pay_to: 'sandbox-seller',
    amount: 2000n,
  };
  try {
    await evaluator.ask({ proposal, now, pool: 'queries', asker: ownerId ?? OPERATOR, history: null });
    return null;
  } catch (error) {
    if (!(error instanceof GovernorError)) throw error;
    return `It failed on a trial purchase, and a guard that fails refuses. ${error.message}`;
  }
}

export async function saveGuard(
  needs: GuardNeeds,
  call: AuthorizedCall,
  guard: z.output<typeof guardSchema>,
) {
  const ownerId = agentCalling(call);
  const evaluator = await validatedEvaluator(needs, ownerId, guard);
  const kept = await needs.ledger.setGuard({ ownerId, guard }, call.seal);
  return { ...viewGuard(kept, ownerId), warning: await trialWarning(evaluator, ownerId, kept.set_at) };
}

export async function deleteGuard(
  { ledger }: GuardNeeds,
  call: AuthorizedCall,
  ownerId: string | null,
  name: string,
) {
  if (ownerId !== null) await assertMayActFor(ledger, call, ownerId);
  await ledger.removeGuard({ ownerId, name }, call.seal);
}
