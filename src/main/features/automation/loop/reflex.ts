// Decides which triggers a new fact or a tick can affect. It runs only in the process that drives.
import { OPERATOR_AGENT } from '../../../../shared/built-in-agents.ts';
import { messageOf } from '../../../../shared/errors.ts';
import { withoutRepeats } from '../../../platform/without-repeats.ts';
import { isLedgerPredicate } from '../../logic/ledger/predicates.ts';
import type { PredicateChange } from '../../logic/types.ts';
import { agentOfWorld } from '../runtime/agents.ts';
import { LOOP_PREDICATES } from './enrichment.ts';
import { createWatch, type Watch } from './watch.ts';
import type { TriggerParts } from './firing.ts';

export function createReflex(parts: TriggerParts) {
  const { logic, sessions, feed, ledgerFacts, chains } = parts;
  const watches = new Map<string, Watch>();
  const logOnce = withoutRepeats(parts.log);
  let isRunning = false;
  let cursor = 0;
  /** The moments of the first change of facts that has not been read, and of the ledger's latest commit. */
  let [unreadSince, committedAt]: [number | null, number] = [null, 0];
  let reading = Promise.resolve();

  function onPredicateChanged(change: PredicateChange, since: number): void {
    const agentId = agentOfWorld(change);
    const watch = watches.get(agentId);
    if (change.kind === 'rule') watch?.rearm();
    // The oldest of these facts are dropped constantly, so the full check for ended matches waits for the next tick.
    const isRolling = LOOP_PREDICATES.includes(change.predicate);
    const isFull = change.kind === 'rule' || (change.removed && !isRolling);
    // The loop stores these itself, so the calls that run at the time are not their cause.
    const depth =
      isRolling || change.predicate === 'percept/2' ? Infinity : chains.depthSince(agentId, since);
    for (const one of watch?.armed() ?? []) {
      if (!one.predicates.has(change.predicate) || one.trigger.namespace !== change.namespace) continue;
      one.isStale ||= change.removed;
      watch?.checkSoon(one, { isFull, depth, seq: change.seq });
    }
  }

  async function readChanges(): Promise<void> {
    const since = unreadSince ?? 0;
    unreadSince = null;
    const news = await logic.changesSince(cursor);
    cursor = news.cursor;
    for (const change of news.changes) onPredicateChanged(change, since);
  }

  function onFactsChanged(): void {
    if (unreadSince !== null || watches.values().every((watch) => watch.isIdle())) return;
    unreadSince = chains.moment();
    reading = reading
      .then(readChanges)
      .catch((error: unknown) => logOnce(`New facts wait for the next tick: ${messageOf(error)}`));
  }

  function touch(
    agentId: string,
    predicates: readonly string[],
    depth: number,
    mayHaveRemoved = false,
  ): void {
    const watch = watches.get(agentId);
    for (const one of watch?.armed() ?? []) {
      if (!predicates.some((predicate) => one.predicates.has(predicate))) continue;
      one.isStale ||= mayHaveRemoved;
      watch?.checkSoon(one, { depth });
    }
  }

  /** Reads the journal only if some trigger depends on it. Reading it emits the changes that mark triggers as due. */
  function onLedgerChanged(): void {
    committedAt = chains.moment();
    const armed = watches.values().flatMap((watch) => watch.armed());
    if (!armed.some(({ predicates }) => predicates.values().some(isLedgerPredicate))) return;
    // The next check hits the same error and reports it.
    ledgerFacts.catchUp().catch(() => {});
  }

  ledgerFacts.onChange((agentId, predicate) => {
    for (const watcher of [agentId, OPERATOR_AGENT])
      touch(watcher, [predicate], chains.depthSince(watcher, committedAt), true);
  });

  function setWatched(agentId: string, isWatched: boolean): void {
    if (isWatched && isRunning) {
      const watch = watches.get(agentId) ?? createWatch(parts, agentId, () => reading);
      watches.set(agentId, watch);
      watch.rearm();
    } else {
      void watches.get(agentId)?.close();
      watches.delete(agentId);
    }
  }

  /** Reads which loops are on, and their triggers. Another process may have changed either. */
  async function reload(): Promise<void> {
    const on = (await sessions.open()).filter(({ mode }) => mode === 'full').map(({ agent_id }) => agent_id);
    for (const agentId of new Set([...watches.keys(), ...on]))
      setWatched(agentId, on.includes(agentId) || sessions.modeOf(agentId) === 'full');
  }

  parts.driver.whileDriving(() => {
    isRunning = true;
    const unsubscribes = [logic.subscribe(onFactsChanged), feed.subscribe(onLedgerChanged)];
    return async () => {
      isRunning = false;
      for (const unsubscribe of unsubscribes) unsubscribe();
      const closing = [...watches.values()].map((watch) => watch.close());
      watches.clear();
      await Promise.all([...closing, reading]);
    };
  });

  return {
    reload,

    /** Call this when an agent's session or triggers have changed. */
    refresh: (agentId: string) => setWatched(agentId, sessions.modeOf(agentId) === 'full'),

    /** Call this when an agent's call has produced facts, which may not be on disk yet. */
    touch,

    /** Picks up other processes' changes, and fully checks the triggers that are stale or read the clock. */
    async tick(): Promise<void> {
      onFactsChanged();
      await reload();
      onLedgerChanged();
      for (const watch of watches.values()) {
        for (const one of watch.armed())
          if (one.isStale || one.predicates.has('now/1')) watch.checkSoon(one, { isFull: true });
      }
    },

    async settled(this: void): Promise<void> {
      await reading;
      for (const watch of watches.values()) await watch.settled();
    },
  };
}
