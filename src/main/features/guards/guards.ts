// Evaluates the guards for a purchase that every cap allows, and commits their ruling. A stale ruling is evaluated
// again.
import { messageOf, shuttingDown } from '../../../shared/errors.ts';
import type { Guard, GuardSet } from '../../core/ledger/records.ts';
import { createKeyedLock } from '../../platform/timing/keyed-lock.ts';
import type { Shares } from '../../platform/operations/shares.ts';
import type { TrustedRead } from '../../core/gate/catalogue.ts';
import type { UnderGuards } from '../../core/gate/gate.ts';
import type { History } from '../logic/ledger/history.ts';
import type { LedgerFacts } from '../logic/ledger/ledger-facts.ts';
import type { Logic } from '../logic/logic.ts';
import { explainFailure, explainFinding } from './explain.ts';
import { createGuardPools } from './guard-pools.ts';
import { factsOf } from './guard-facts.ts';
import { createEvaluator, type Evaluator } from './evaluator.ts';
import { NO_RULING, type Proposal, type Ruling, RulingNeeded } from '../../core/ledger/ruling.ts';

export interface GuardParts {
  logic: Logic;
  ledgerFacts: LedgerFacts;
  trusted: TrustedRead;
  shares: Pick<Shares, 'isClosed' | 'refusal'>;
  now: () => number;
  log: (message: string) => void;
}

/** A ruling goes stale only if a guard changes meanwhile, or another process buys. */
const MOST_RULINGS = 20;

const LONGEST_WAIT_MS = 30_000;
/** A purchase that has waited this long is asked whether it is still wanted. */
const SHORT_WAIT_MS = 100;

/** A purchase that waits for its guards, of which nothing is committed yet. */
interface Queued {
  proposal: Proposal;
  rootId: string;
  since: number;
  lookedAt: number;
}

/** Takes a purchase out of the queue. Its `cause` is thrown. With none, the ledger has a refusal of its own. */
class Dequeued extends Error {}

const denying = (reason: string): Ruling => ({ ...NO_RULING, refusal: { code: 'RULE_DENIED', reason } });

export function createGuards({ logic, ledgerFacts, trusted, shares, now, log }: GuardParts): UnderGuards {
  const lock = createKeyedLock();
  const inPoolOf = createGuardPools();
  const operatorEvaluators = new WeakMap<GuardSet, Map<Guard, Evaluator>>();

  /**
   * Only the operator's evaluators are cached, because an agent can change the rules in its namespace without touching
   * the ledger.
   */
  async function evaluatorOf(guard: Guard, set: GuardSet, ownerId: string | null): Promise<Evaluator> {
    if (ownerId !== null) return createEvaluator(logic, guard, ownerId, []);
    const evaluators = operatorEvaluators.get(set) ?? new Map<Guard, Evaluator>();
    const evaluator = evaluators.get(guard) ?? (await createEvaluator(logic, guard, null, factsOf(set)));
    operatorEvaluators.set(set, evaluators.set(guard, evaluator));
    return evaluator;
  }

  /** Gives the lock, unless the wait for it has made the purchase pointless. So a queue empties at once when it must. */
  async function lockFor(queued: Queued, key: string): Promise<() => void> {
    const { proposal, rootId, since } = queued;
    const unlock = await lock(key);
    if (Math.abs(now() - queued.lookedAt) < SHORT_WAIT_MS) return unlock;
    try {
      if (shares.isClosed()) throw shuttingDown();
      if (now() - since > LONGEST_WAIT_MS) throw shares.refusal(rootId, 'guards', LONGEST_WAIT_MS / 1000);
      if (await trusted(proposal.network).isStopped(proposal.agent_id)) throw new Dequeued();
      queued.lookedAt = now();
      return unlock;
    } catch (error) {
      unlock();
      throw error instanceof Dequeued ? error : new Dequeued('', { cause: error });
    }
  }

  /**
   * Adds one owner's guards to the ruling so far. They see the purchase as `subject`'s, so that an agent cannot escape
   * a guard through a child. `beforeCounting` is awaited before the ledger's facts are read.
   */
  async function applyGuards(
    queued: Queued,
    subject: string,
    [ownerId, set]: readonly [string | null, GuardSet],
    ruling: Ruling,
    beforeCounting?: () => Promise<void>,
  ): Promise<Ruling> {
    const { proposal, rootId } = queued;
    const queries = trusted(proposal.network);
    const pool = ownerId === null ? 'operator-guards' : 'agent-guards';
    let history: History | null = null;
    for (const guard of set.guards) {
      try {
        const evaluator = await evaluatorOf(guard, set, ownerId);
        if (evaluator.readsLedger && !history) {
          await beforeCounting?.();
          // The count is read before the facts. If the facts are newer, the commit sees a stale count and evaluates
          // again, which is safe.
          const count = await queries.countSeenBy(ownerId, proposal.network);
          ruling = { ...ruling, counted: [...ruling.counted, count] };
          history = await ledgerFacts.catchUp(queries);
        }
        const asked = { proposal: { ...proposal, agent_id: subject }, asker: proposal.agent_id, history };
        // An agent and all its children have one place in Prolog's queue.
        const unlock = await lockFor(queued, `${pool}:${rootId}`);
        const finding = await (
          ownerId === null
            ? evaluator.ask({ ...asked, now: now(), pool })
            : inPoolOf(rootId, (where) => evaluator.ask({ ...asked, now: now(), ...where }))
        ).finally(unlock);
        if (!finding) continue;
        const reason = explainFinding(guard.name, ownerId, finding, proposal.agent_id);
        if (finding.verdict === 'deny') return denying(reason);
        ruling = { ...ruling, approval: ruling.approval ?? reason };
      } catch (error) {
        if (error instanceof Dequeued) throw error;
        if (ownerId === null) log(`The guard "${guard.name}" could not be checked. ${messageOf(error)}`);
        return denying(explainFailure(guard.name, ownerId, error, proposal.agent_id));
      }
    }
    return ruling;
  }

  /**
   * Purchases that a guard counts are evaluated and committed one at a time. An agent's own guards run before it takes
   * an ancestor's lock or the network's, so a slow one delays no agent above it or beside it.
   */
  async function commitRuled<Result>(proposal: Proposal, commit: (ruling: Ruling) => Promise<Result>) {
    const { agent_id, network } = proposal;
    const since = now();
    const queued = { proposal, rootId: await trusted(network).rootIdOf(agent_id), since, lookedAt: since };
    const unlocks: (() => void)[] = [];
    async function take(...keys: string[]): Promise<void> {
      for (const key of keys) unlocks.push(await lockFor(queued, key));
    }
    let ruling: Ruling;
    try {
      await take(`${network}/${agent_id}`);
      const { seq, lineage, operators } = await trusted(network).guardsFor(agent_id);
      ruling = { ...NO_RULING, seq };
      for (const [owner, set] of lineage) {
        const share = owner === agent_id ? undefined : () => take(`${network}/${owner}`);
        if (!ruling.refusal) ruling = await applyGuards(queued, owner, [owner, set], ruling, share);
      }
      if (!ruling.refusal) {
        ruling = await applyGuards(queued, queued.rootId, [null, operators], ruling, () =>
          take(`${network}:${queued.rootId}`, network),
        );
      }
      if (ruling.counted.length > 0) return await commit(ruling);
    } catch (error) {
      if (!(error instanceof Dequeued)) throw error;
      if (error.cause instanceof Error) throw error.cause;
      ruling = NO_RULING;
    } finally {
      for (const unlock of unlocks) unlock();
    }
    return commit(ruling);
  }

  function retryWithRuling<Result>(
    error: unknown,
    commit: (ruling: Ruling) => Promise<Result>,
    tries = 0,
  ): Promise<Result> {
    if (!(error instanceof RulingNeeded)) throw error;
    if (tries === MOST_RULINGS) {
      return commit(denying('The guards could not be checked, because the ledger kept changing. Try again.'));
    }
    return commitRuled(error.proposal, commit).catch((again: unknown) =>
      retryWithRuling(again, commit, tries + 1),
    );
  }

  return (commit) => commit(NO_RULING).catch((error: unknown) => retryWithRuling(error, commit));
}
