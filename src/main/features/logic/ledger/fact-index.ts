import { LRUCache } from 'lru-cache';
import type { Network } from '../../../../shared/networks.ts';
import type { Logic } from '../logic.ts';
import type { FactFeed } from '../types.ts';
import { LEDGER_PREDICATES, type LedgerName } from './predicates.ts';
import { openFactTable, type FactList, type FactTable } from './fact-table.ts';
import { createWindow, type Window } from './window.ts';

/** Selects facts by agent and network. Null matches all. */
export interface Scope {
  agentId: string | null;
  network: Network | null;
}

export type FactIndex = ReturnType<typeof createFactIndex>;

/** The limit for one predicate and scope. Each window copies its facts, here and in a child. */
const MOST_WINDOWS = 4;

const keyOf = (predicate: LedgerName, { agentId, network }: Scope) =>
  `${predicate} ${agentId ?? '*'} ${network ?? '*'}`;

/** Indexes the ledger's facts by predicate, agent and network, and creates fact feeds over them on demand. */
export function createFactIndex(
  logic: Pick<Logic, 'factFeed'>,
  onChange: (agentId: string, predicate: LedgerName) => void = () => {},
) {
  let opened: FactTable | undefined;
  const table = () => (opened ??= openFactTable());
  const all: FactList[] = [];
  const byScope = new Map<string, FactList[]>();
  const factFeeds = new Map<string, FactFeed>();
  const windows = new Map<string, LRUCache<number, Window>>();

  const within = (predicate: LedgerName, scope: Scope) => byScope.get(keyOf(predicate, scope)) ?? [];

  function add(predicate: LedgerName, agentId: string, network: Network, isChild: boolean): FactList {
    // A child's facts are its root's too, and must count once among everybody's.
    const scopes = (isChild ? [agentId] : [agentId, null]).flatMap((agent) =>
      [network, null].map((net) => keyOf(predicate, { agentId: agent, network: net })),
    );
    const list = table().list(LEDGER_PREDICATES[predicate], (key, slot) => {
      for (const scope of scopes) {
        if (slot) factFeeds.get(scope)?.put(key, slot.fact);
        else factFeeds.get(scope)?.remove(key);
        for (const window of windows.get(scope)?.values() ?? []) window.onChange(key, slot);
      }
      onChange(agentId, predicate);
    });
    all.push(list);
    for (const scope of scopes) byScope.set(scope, [...(byScope.get(scope) ?? []), list]);
    return list;
  }

  return {
    sessions: () => table().sessions,
    within,
    of(predicate: LedgerName, agentId: string, network: Network, isChild = false): FactList {
      return within(predicate, { agentId, network })[0] ?? add(predicate, agentId, network, isChild);
    },

    factFeed(predicate: LedgerName, scope: Scope): FactFeed {
      let factFeed = factFeeds.get(keyOf(predicate, scope));
      if (factFeed) return factFeed;
      const slots = within(predicate, scope).flatMap((list) => list.all());
      factFeeds.set(keyOf(predicate, scope), (factFeed = logic.factFeed(predicate)));
      for (const { key, fact } of slots) factFeed.put(key, fact);
      return factFeed;
    },

    /** A feed of the last `spanMs` of facts. Use it at once, because asking for another span may close it. */
    recent(predicate: LedgerName, scope: Scope, now: number, spanMs: number): FactFeed {
      const key = keyOf(predicate, scope);
      const bySpan =
        windows.get(key) ??
        new LRUCache<number, Window>({ max: MOST_WINDOWS, dispose: (window) => window.close() });
      windows.set(key, bySpan);
      const window =
        bySpan.get(spanMs) ?? createWindow(logic.factFeed(predicate), () => within(predicate, scope));
      bySpan.set(spanMs, window);
      return window.after(now - spanMs);
    },

    expire(now: number): void {
      for (const list of all) list.expire(now);
    },
    close(): void {
      for (const factFeed of factFeeds.values()) factFeed.close();
      factFeeds.clear();
      for (const bySpan of windows.values()) bySpan.clear();
      opened?.close();
    },
  };
}
