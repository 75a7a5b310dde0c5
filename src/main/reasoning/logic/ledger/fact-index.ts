import { LRUCache } from 'lru-cache';
import type { Network } from '../../../../shared/networks.ts';
import type { Logic } from '../logic.ts';
import type { FactFeed } from '../types.ts';
import { createSpillStore } from './spill-store.ts';
import { LEDGER_PREDICATES, type LedgerName } from './predicates.ts';
import { createFactPages, type FactPages } from './fact-pages.ts';
import { createWindow, type Window } from './window.ts';

/** Whose facts. Null stands for every agent, or every network. */
export interface Scope {
  agentId: string | null;
  network: Network | null;
}

export type FactIndex = ReturnType<typeof createFactIndex>;

/** For one predicate and scope. Each is a copy of its facts, here and in a child. */
const MOST_WINDOWS = 4;

const keyOf = (predicate: LedgerName, { agentId, network }: Scope) =>
  `${predicate} ${agentId ?? '*'} ${network ?? '*'}`;

/** Every shelf, and the supplies that show them to Prolog. A supply is made when it is first asked for. */
export function createFactIndex(
  logic: Pick<Logic, 'factFeed'>,
  onChange: (agentId: string, predicate: LedgerName) => void = () => {},
) {
  const spillStore = createSpillStore();
  const all: FactPages[] = [];
  /** Nested, since each journal entry asks several times, and a joined key would have to be built and hashed. */
  const byAgent = new Map<string, Partial<Record<Network, Partial<Record<LedgerName, FactPages>>>>>();
  const byScope = new Map<string, FactPages[]>();
  const factFeeds = new Map<string, FactFeed>();
  const windows = new Map<string, LRUCache<number, Window>>();

  const within = (predicate: LedgerName, scope: Scope) => byScope.get(keyOf(predicate, scope)) ?? [];

  function add(predicate: LedgerName, agentId: string, network: Network): FactPages {
    const scopes = [agentId, null].flatMap((agent) =>
      [network, null].map((net) => keyOf(predicate, { agentId: agent, network: net })),
    );
    const factPages = createFactPages(LEDGER_PREDICATES[predicate], spillStore, (key, slot) => {
      for (const scope of scopes) {
        if (slot) factFeeds.get(scope)?.put(key, slot.fact);
        else factFeeds.get(scope)?.remove(key);
        for (const window of windows.get(scope)?.values() ?? []) window.onChange(key, slot);
      }
      onChange(agentId, predicate);
    });
    all.push(factPages);
    for (const scope of scopes) byScope.set(scope, [...(byScope.get(scope) ?? []), factPages]);
    return factPages;
  }

  return {
    spillStore,
    within,
    of(predicate: LedgerName, agentId: string, network: Network): FactPages {
      let byNetwork = byAgent.get(agentId);
      if (!byNetwork) byAgent.set(agentId, (byNetwork = {}));
      return ((byNetwork[network] ??= {})[predicate] ??= add(predicate, agentId, network));
    },

    factFeed(predicate: LedgerName, scope: Scope): FactFeed {
      let factFeed = factFeeds.get(keyOf(predicate, scope));
      if (factFeed) return factFeed;
      const slots = within(predicate, scope).flatMap((factPages) => factPages.all());
      factFeeds.set(keyOf(predicate, scope), (factFeed = logic.factFeed([predicate])));
      for (const { key, fact } of slots) factFeed.put(key, fact);
      return factFeed;
    },

    /** Only the facts of the last `spanMs`. Use it before asking for another span of the same scope. */
    recent(predicate: LedgerName, scope: Scope, now: number, spanMs: number): FactFeed {
      const key = keyOf(predicate, scope);
      const bySpan =
        windows.get(key) ??
        new LRUCache<number, Window>({ max: MOST_WINDOWS, dispose: (window) => window.close() });
      windows.set(key, bySpan);
      const window =
        bySpan.get(spanMs) ?? createWindow(logic.factFeed([predicate]), () => within(predicate, scope));
      bySpan.set(spanMs, window);
      return window.after(now - spanMs);
    },

    expire(now: number, onlySealed = false): void {
      for (const factPages of all) factPages.expire(now, onlySealed);
    },
    close(): void {
      for (const factFeed of factFeeds.values()) factFeed.close();
      factFeeds.clear();
      for (const bySpan of windows.values()) bySpan.clear();
      spillStore.close();
    },
  };
}
