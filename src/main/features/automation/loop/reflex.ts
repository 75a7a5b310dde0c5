// Decides which triggers a new fact or a tick can affect. It runs only in the process that drives.
import { OPERATOR_AGENT } from '../../../../shared/built-in-agents.ts';
import { isLedgerPredicate } from '../../logic/ledger/predicates.ts';
import { agentOfWorld } from '../runtime/agents.ts';
import { LOOP_PREDICATES } from './enrichment.ts';
import { createWatch, type Watch } from './watch.ts';
import type { TriggerParts } from './firing.ts';

export function createReflex(parts: TriggerParts) {
  const { logic, sessions, store, feed, ledgerFacts } = parts;
  const watches = new Map<string, Watch>();
  let stopListening: (() => void)[] = [];
  let cursor = 0;
  let isRunning = false;

  function onFactsChanged(): void {
    const news = logic.changesSince(cursor);
    cursor = news.cursor;
    for (const change of news.changes) {
      // The oldest of these facts are dropped constantly, so the full check for ended matches waits for the next tick.
      const isRolling = LOOP_PREDICATES.includes(change.predicate);
      const needsAll = change.kind === 'rule' || (change.removed && !isRolling);
      const watch = watches.get(agentOfWorld(change));
      if (change.kind === 'rule') watch?.rearm();
      for (const one of watch?.armed() ?? []) {
        if (!one.predicates.has(change.predicate) || one.trigger.namespace !== change.namespace) continue;
        one.isStale ||= change.removed;
        watch?.checkSoon(one, needsAll ? 'all facts' : 'new facts');
      }
    }
  }

  function touch(watch: Watch, predicates: readonly string[], mayHaveRemoved: boolean): void {
    for (const one of watch.armed()) {
      if (!predicates.some((predicate) => one.predicates.has(predicate))) continue;
      one.isStale ||= mayHaveRemoved;
      watch.checkSoon(one, 'new facts');
    }
  }

  /** Reads the journal only if some trigger depends on it. Reading it emits the changes that mark triggers as due. */
  function onLedgerChanged(): void {
    const armed = [...watches.values()].flatMap((watch) => [...watch.armed()]);
    if (!armed.some(({ predicates }) => predicates.values().some(isLedgerPredicate))) return;
    // The next check hits the same error and reports it.
    ledgerFacts.catchUp().catch(() => {});
  }

  ledgerFacts.onChange((agentId, predicate) => {
    for (const watch of [watches.get(agentId), watches.get(OPERATOR_AGENT)])
      if (watch) touch(watch, [predicate], true);
  });

  function listen(): void {
    if (watches.size === 0) for (const stop of stopListening.splice(0)) stop();
    else if (stopListening.length === 0) {
      cursor = logic.changesSince(cursor).cursor;
      stopListening = [logic.subscribe(onFactsChanged), feed.subscribe(onLedgerChanged)];
    }
  }

  /** Call this when an agent's session or triggers have changed. */
  function refresh(agentId: string): void {
    if (!isRunning) return;
    if (sessions.modeOf(agentId) === 'full' && store.of(agentId).some(({ status }) => status === 'active')) {
      const watch = watches.get(agentId) ?? createWatch(parts, agentId);
      watches.set(agentId, watch);
      watch.rearm();
    } else {
      void watches.get(agentId)?.close();
      watches.delete(agentId);
    }
    listen();
  }

  /** Picks up changes that other processes made. */
  function syncOtherProcesses(): void {
    const agents = new Set([...watches.keys(), ...sessions.open().map(({ agent_id }) => agent_id)]);
    for (const agentId of agents) refresh(agentId);
    if (watches.size > 0) onFactsChanged();
  }

  parts.driver.whileDriving(() => {
    isRunning = true;
    return async () => {
      isRunning = false;
      const closing = [...watches.values()].map((watch) => watch.close());
      watches.clear();
      listen();
      await Promise.all(closing);
    };
  });

  return {
    refresh,
    syncOtherProcesses,

    /** Called when an agent's calls have produced facts, which may not be on disk yet. */
    onActivity: (agentId: string, predicates: readonly string[]): void => {
      const watch = watches.get(agentId);
      if (watch) touch(watch, predicates, false);
    },

    /** Picks up other processes' changes, and fully checks the triggers that are stale or read the clock. */
    tick(): void {
      syncOtherProcesses();
      onLedgerChanged();
      for (const watch of watches.values()) {
        for (const one of watch.armed()) {
          if (one.isStale || one.predicates.has('now/1')) watch.checkSoon(one, 'all facts');
        }
      }
    },

    settled: async (): Promise<void> => {
      for (const watch of watches.values()) await watch.settled();
    },
  };
}
