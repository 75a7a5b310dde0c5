// Evaluates one guard for one purchase.
import { GovernorError } from '../../../shared/errors.ts';
import type { Guard } from '../../core/ledger/records.ts';
import type { History } from '../logic/ledger/history.ts';
import { isLedgerPredicate, LEDGER_PREDICATES, type LedgerName } from '../logic/ledger/predicates.ts';
import type { Logic } from '../logic/logic.ts';
import { ownerNamed } from '../logic/owners.ts';
import type { Fact, Pool, Source } from '../logic/types.ts';
import {
  GUARD_NAMESPACE,
  localTimeFact,
  proposedChainFact,
  proposedFact,
  VERDICT_GOAL,
} from './vocabulary.ts';
import type { Proposal } from '../../core/ledger/ruling.ts';

export type GuardTerms = Pick<Guard, 'rule' | 'time_zone' | 'look_back_minutes'>;

export interface Finding {
  verdict: 'deny' | 'require_approval';
  reason: string;
  facts: Fact[];
}

export interface Evaluation {
  proposal: Proposal;
  now: number;
  pool: Pool;
  asker: string;
  deadlineMs?: number;
  /** Null only for a guard that reads nothing of the ledger. */
  history: History | null;
}

export type Evaluator = Awaited<ReturnType<typeof createEvaluator>>;

/**
 * An agent's guard reads that agent's namespace in the fact store. The operator's never touches the store: it reads
 * `operatorFacts`, which come from the ledger.
 */
export async function createEvaluator(
  logic: Logic,
  guard: GuardTerms,
  ownerId: string | null,
  operatorFacts: Fact[],
) {
  const program: Source[] = [{ rules: guard.rule }];
  if (ownerId !== null) program.push({ world: { owner: ownerNamed(ownerId), namespace: GUARD_NAMESPACE } });
  const reads = await logic.dependencies(VERDICT_GOAL, program);
  const fromLedger = [...reads].filter(isLedgerPredicate);
  const ownFacts = operatorFacts.filter(({ name, args }) => reads.has(`${name}/${args.length}`));

  function ledgerSource(predicate: LedgerName, history: History, { proposal, now }: Evaluation): Source {
    if (predicate === 'budget/7') return { facts: history.budgetBefore(proposal) };
    // Refusals are free to cause, so a guard sees only the buyer's own. One agent's flood then cannot affect another's
    // purchases.
    const agentId = predicate === 'refusal/7' ? proposal.agent_id : ownerId;
    const scope = { agentId, network: proposal.network };
    const inScope = history.factIndex.within(predicate, scope);
    if (predicate === 'hold/7') {
      const holds = inScope.flatMap((list) => list.all());
      return { facts: holds.filter(({ key }) => key !== proposal.id).map(({ fact }) => fact) };
    }

    const { keptMs, most } = LEDGER_PREDICATES[predicate];
    const lookBackMs = Math.min((guard.look_back_minutes ?? Infinity) * 60_000, keptMs ?? 0);
    if (!inScope.every((list) => list.isCompleteAfter(now - lookBackMs))) {
      throw new GovernorError(
        'HISTORY_INCOMPLETE',
        `An agent has more than ${most} facts of ${predicate} in the time that this guard looks back.`,
      );
    }
    if (keptMs === null || lookBackMs === keptMs)
      return { factFeed: history.factIndex.factFeed(predicate, scope) };
    return { factFeed: history.factIndex.recent(predicate, scope, now, lookBackMs) };
  }

  return {
    readsLedger: fromLedger.length > 0,

    /** Returns null if the guard allows the purchase. Throws if the guard fails or times out. */
    async ask(input: Evaluation): Promise<Finding | null> {
      const { proposal, now, pool, asker, deadlineMs, history } = input;
      const facts = [proposedFact(proposal, now), ...ownFacts];
      if (reads.has('proposed_chain/1')) facts.push(proposedChainFact(proposal));
      if (reads.has('local_time/3')) facts.push(localTimeFact(guard.time_zone, now));
      const past = history ? fromLedger.map((predicate) => ledgerSource(predicate, history, input)) : [];

      // An undefined predicate fails, so that forgetting its last fact does not stop every purchase. Typos are caught
      // when the guard is set.
      const { answers } = await logic.query({
        pool,
        asker,
        deadlineMs,
        sources: [...program, { facts }, ...past],
        reads,
        goal: VERDICT_GOAL,
        now,
        support: true,
      });
      if (!answers[0]) return null;
      const { bindings, support = [] } = answers[0];
      return {
        verdict: bindings.Verdict === 'deny' ? 'deny' : 'require_approval',
        reason: typeof bindings.Reason === 'string' ? bindings.Reason : '',
        facts: support,
      };
    },
  };
}
