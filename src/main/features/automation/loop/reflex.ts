// Decides which triggers a new fact or a tick can affect. It runs only in the process that drives.
import { OPERATOR_AGENT } from '../../../../shared/built-in-agents.ts';
import { messageOf } from '../../../../shared/errors.ts';
import { withoutRepeats } from '../../../platform/without-repeats.ts';
import type { PredicateChange } from '../../logic/types.ts';
import { agentOfWorld } from '../runtime/agents.ts';
import { createChains } from './chain-depth.ts';
import { type Checker, createChecker } from './checker.ts';
import { LOOP_PREDICATES } from './enrichment.ts';
import type { TriggerParts } from './matches.ts';

export function createReflex(parts: TriggerParts) {
  const { database, driver, logic, sessions, feed, ledgerFacts } = parts;
  const checkers = new Map<string, Checker>();
  const chains = createChains();
  const logOnce = withoutRepeats(parts.log);
  let isRunning = false;
  let cursor = 0;
  /** The moments of the first change of facts that has not been read, and of the ledger's latest commit. */
  let [unreadSince, committedAt]: [number | null, number] = [null, 0];
  let reading = Promise.resolve();

  function onPredicateChanged(change: PredicateChange, since: number): void {
    const { namespace, predicate, kind, removed, seq } = change;
    const agentId = agentOfWorld(change);
    const checker = checkers.get(agentId);
    if (kind === 'rule') checker?.reload();
    // The oldest of these facts are dropped constantly, so the full check for ended matches waits for the next tick.
    const isRolling = LOOP_PREDICATES.includes(predicate);
    const isFull = kind === 'rule' || (removed && !isRolling);
    // The loop stores these itself, so the calls that run at the time are not their cause.
    const depth = isRolling || predicate === 'percept/2' ? Infinity : chains.depthSince(agentId, since);
    const cause = { isFull, depth, seq, removed };
    checker?.checkSoon((one) => one.predicates.has(predicate) && one.trigger.namespace === namespace, cause);
  }

  async function readChanges(): Promise<void> {
    const since = unreadSince ?? 0;
    unreadSince = null;
    const news = await logic.changesSince(cursor);
    cursor = news.cursor;
    for (const change of news.changes) onPredicateChanged(change, since);
  }

  function onFactsChanged(): void {
    if (unreadSince !== null || checkers.values().every((checker) => checker.isIdle())) return;
    unreadSince = chains.moment();
    reading = reading
      .then(readChanges)
      .catch((error: unknown) => logOnce(`New facts wait for the next tick: ${messageOf(error)}`));
  }

  /** Reads the journal only if some trigger depends on it. Reading it emits the changes that mark triggers as due. */
  function onLedgerChanged(): void {
    committedAt = chains.moment();
    // The next check hits the same error and reports it.
    if (checkers.values().some((checker) => checker.readsLedger())) ledgerFacts.catchUp().catch(() => {});
  }

  /** Call this when an agent's session or triggers have changed. */
  function refresh(agentId: string, isLoopOn = sessions.modeOf(agentId) === 'full'): void {
    if (isLoopOn && isRunning) {
      const checker = checkers.get(agentId) ?? createChecker(parts, agentId, () => reading);
      checkers.set(agentId, checker);
      checker.reload();
    } else {
      void checkers.get(agentId)?.close();
      checkers.delete(agentId);
    }
  }

  /** Reads which loops are on, and their triggers. Another process may have changed either. */
  async function reload(): Promise<void> {
    const on = (await sessions.open()).filter(({ mode }) => mode === 'full').map(({ agent_id }) => agent_id);
    for (const agentId of new Set([...checkers.keys(), ...on]))
      refresh(agentId, on.includes(agentId) || sessions.modeOf(agentId) === 'full');
  }

  ledgerFacts.onChange((spender, predicate) => {
    for (const agentId of [spender, OPERATOR_AGENT]) {
      const cause = { depth: chains.depthSince(agentId, committedAt), removed: true };
      checkers.get(agentId)?.checkSoon((one) => one.predicates.has(predicate), cause);
    }
  });
  sessions.onChange((agentId) => refresh(agentId));
  // If this fails, the next tick does it again and reports why.
  database.onRemoteChange(() => void (isRunning && reload().catch(() => {})));

  driver.whileDriving(() => {
    isRunning = true;
    const unsubscribes = [logic.subscribe(onFactsChanged), feed.subscribe(onLedgerChanged)];
    return async () => {
      isRunning = false;
      for (const unsubscribe of unsubscribes) unsubscribe();
      const closing = [...checkers.values()].map((checker) => checker.close());
      checkers.clear();
      await Promise.all([...closing, reading]);
    };
  });

  return {
    chains,
    refresh,

    /** Call this when an agent's call has produced facts, which may not be on disk yet. */
    onCallFacts: (agentId: string, added: string[], depth: number) =>
      checkers
        .get(agentId)
        ?.checkSoon(({ predicates }) => added.some((one) => predicates.has(one)), { depth }),

    /** Picks up other processes' changes, and fully checks the triggers that are stale or read the clock. */
    async tick(): Promise<void> {
      onFactsChanged();
      await reload();
      onLedgerChanged();
      for (const checker of checkers.values())
        checker.checkSoon((one) => one.isStale || one.predicates.has('now/1'), { isFull: true });
    },

    async settled(this: void): Promise<void> {
      await reading;
      for (const checker of checkers.values()) await checker.settled();
    },
  };
}
