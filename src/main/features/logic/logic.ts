// The fact store and the Prolog engine, behind one interface. Who may read or write a world is the caller's to decide.
import { LRUCache } from 'lru-cache';
import { createEngine } from './engine/engine.ts';
import { admitGoal, cachedRulesOf, reachableFrom, rulesOf, type Rules } from './language/admit.ts';
import { BUILT_IN } from './language/built-ins.ts';
import { factsPath } from './store/format.ts';
import { findWorld, ruleTextsOf } from './store/statements.ts';
import { createStore, type StoreOptions } from './store/store.ts';
import type { Goal, Source, World } from './types.ts';

export interface LogicOptions extends StoreOptions {
  /** The heap limit of each child process. */
  heapMegabytes?: number;
}

export type Logic = ReturnType<typeof createLogic>;

/** Opens no file and starts no process until one is needed. */
export function createLogic(options: LogicOptions) {
  const store = createStore(options);
  const { read } = store;
  const engine = createEngine({
    ...options,
    factsPath: factsPath(options.featureStorage.directory),
    flushRecords: () => read(null, () => null),
  });
  const storedRules = new LRUCache<string, Rules>({ max: 100 });

  function rulesIn(world: World): Rules | null {
    return read(null, (sql) => {
      const found = findWorld(sql, world);
      if (!found) return null;
      const version = `${found.id} ${found.rules_seq}`;
      const rules = storedRules.get(version) ?? rulesOf(ruleTextsOf(sql, found.id));
      storedRules.set(version, rules);
      return rules;
    });
  }

  return {
    ...store,
    query: engine.query,
    check: engine.check,
    /** Creates a fact feed for the given predicates, such as "payment/7". */
    factFeed: engine.factFeeds.create,

    /** Every predicate of facts or rules that a goal can reach in these sources, and "now/1" if it reads the clock. */
    dependencies(goal: Goal['goal'], sources: readonly Source[]): Set<string> {
      const all = sources.map((source) =>
        'world' in source ? rulesIn(source.world) : 'rules' in source ? cachedRulesOf(source.rules) : null,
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
      store.close();
    },
  };
}
