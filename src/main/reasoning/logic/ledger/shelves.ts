import { LRUCache } from 'lru-cache';
import type { Network } from '../../../../shared/networks.ts';
import type { Logic } from '../logic.ts';
import type { Supply } from '../types.ts';
import { createCellar } from './cellar.ts';
import { LEDGER_PREDICATES, type LedgerName } from './predicates.ts';
import { createShelf, type Shelf } from './shelf.ts';
import { createWindow, type Window } from './window.ts';

/** Whose facts. Null stands for every agent, or every network. */
export interface Scope {
  agentId: string | null;
  network: Network | null;
}

export type Shelves = ReturnType<typeof createShelves>;

/** For one predicate and scope. Each is a copy of its facts, here and in a child. */
const MOST_WINDOWS = 4;

const keyOf = (predicate: LedgerName, { agentId, network }: Scope) =>
  `${predicate} ${agentId ?? '*'} ${network ?? '*'}`;

/** Every shelf, and the supplies that show them to Prolog. A supply is made when it is first asked for. */
export function createShelves(
  logic: Pick<Logic, 'supply'>,
  onChange: (agentId: string, predicate: LedgerName) => void = () => {},
) {
  const cellar = createCellar();
  const all: Shelf[] = [];
  /** Nested, since each journal entry asks several times, and a joined key would have to be built and hashed. */
  const byAgent = new Map<string, Partial<Record<Network, Partial<Record<LedgerName, Shelf>>>>>();
  const byScope = new Map<string, Shelf[]>();
  const supplies = new Map<string, Supply>();
  const windows = new Map<string, LRUCache<number, Window>>();

  const within = (predicate: LedgerName, scope: Scope) => byScope.get(keyOf(predicate, scope)) ?? [];

  function add(predicate: LedgerName, agentId: string, network: Network): Shelf {
    const scopes = [agentId, null].flatMap((agent) =>
      [network, null].map((net) => keyOf(predicate, { agentId: agent, network: net })),
    );
    const shelf = createShelf(LEDGER_PREDICATES[predicate], cellar, (key, slot) => {
      for (const scope of scopes) {
        if (slot) supplies.get(scope)?.put(key, slot.fact);
        else supplies.get(scope)?.remove(key);
        for (const window of windows.get(scope)?.values() ?? []) window.hear(key, slot);
      }
      onChange(agentId, predicate);
    });
    all.push(shelf);
    for (const scope of scopes) byScope.set(scope, [...(byScope.get(scope) ?? []), shelf]);
    return shelf;
  }

  return {
    cellar,
    within,
    of(predicate: LedgerName, agentId: string, network: Network): Shelf {
      let byNetwork = byAgent.get(agentId);
      if (!byNetwork) byAgent.set(agentId, (byNetwork = {}));
      return ((byNetwork[network] ??= {})[predicate] ??= add(predicate, agentId, network));
    },

    supply(predicate: LedgerName, scope: Scope): Supply {
      let supply = supplies.get(keyOf(predicate, scope));
      if (supply) return supply;
      const slots = within(predicate, scope).flatMap((shelf) => shelf.all());
      supplies.set(keyOf(predicate, scope), (supply = logic.supply([predicate])));
      for (const { key, fact } of slots) supply.put(key, fact);
      return supply;
    },

    /** Only the facts of the last `spanMs`. Use it before asking for another span of the same scope. */
    recent(predicate: LedgerName, scope: Scope, now: number, spanMs: number): Supply {
      const key = keyOf(predicate, scope);
      const bySpan =
        windows.get(key) ??
        new LRUCache<number, Window>({ max: MOST_WINDOWS, dispose: (window) => window.close() });
      windows.set(key, bySpan);
      const window =
        bySpan.get(spanMs) ?? createWindow(logic.supply([predicate]), () => within(predicate, scope));
      bySpan.set(spanMs, window);
      return window.after(now - spanMs);
    },

    expire(now: number, onlySealed = false): void {
      for (const shelf of all) shelf.expire(now, onlySealed);
    },
    close(): void {
      for (const supply of supplies.values()) supply.close();
      supplies.clear();
      for (const bySpan of windows.values()) bySpan.clear();
      cellar.close();
    },
  };
}
