// The fact store and the Prolog engine, behind one interface. Who may read or write a world is the caller's to decide.
import { LRUCache } from 'lru-cache';
import { createEngine, type EngineOptions } from './engine/engine.ts';
import { admitGoal, cachedRulesOf, reachableFrom, rulesOf, type Rules } from './language/admit.ts';
import { BUILT_IN } from './language/built-ins.ts';
import { findWorld, selectRows } from './store/reads.ts';
import { createStore, type StoreOptions } from './store/store.ts';
import type { Goal, Source, World } from './types.ts';

export type LogicOptions = StoreOptions & EngineOptions;
export type Logic = ReturnType<typeof createLogic>;

/** Opens no file and starts no process until one is needed. */
export function createLogic(options: LogicOptions) {
  const store = createStore(options);
  const engine = createEngine(store, options);
  const storedRules = new LRUCache<string, Rules>({ max: 100 });

  async function rulesIn(world: World): Promise<Rules> {
    const { id, rules_seq } = await findWorld(store.db, world);
    const version = `${id} ${rules_seq}`;
    const cached = storedRules.get(version);
    if (cached) return cached;
    const rows = await selectRows(
      store.db,
      world,
      { kind: 'rule', status: 'active' },
      { isOldestFirst: true },
    );
    const rules = rulesOf(rows.map(({ body }) => body));
    storedRules.set(version, rules);
    return rules;
  }

  return {
    ...store,
    ...engine,

    /** Every predicate of facts or rules that a goal can reach in these sources, and "now/1" if it reads the clock. */
    async dependencies(goal: Goal['goal'], sources: readonly Source[]): Promise<Set<string>> {
      const all = await Promise.all(
        sources.map(async (source) =>
          'world' in source ? rulesIn(source.world) : 'rules' in source ? cachedRulesOf(source.rules) : null,
        ),
      );
      const reached = reachableFrom(admitGoal(goal).calls, (predicate) =>
        all.flatMap((rules) => rules?.get(predicate) ?? []),
      );
      return new Set(
        reached.values().filter((predicate) => predicate === 'now/1' || !BUILT_IN.has(predicate)),
      );
    },

    async close(): Promise<void> {
      await engine.close();
      await store.close();
    },
  };
}
