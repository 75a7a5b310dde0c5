// Fact feeds: facts that callers keep in memory, and the changes that each child has not received yet.
import { isDeepStrictEqual } from 'node:util';
import { termProblem } from '../language/terms.ts';
import type { FactFeed } from '../types.ts';
import type { FeedUpdate } from './protocol.ts';

/** When a child's unsent keys outnumber the facts by this many, it is sent the whole feed instead. */
const SPARE_KEYS = 1000;

interface FeedState {
  predicates: readonly string[];
  facts: Map<string, FeedUpdate['added'][number]>;
  removedAt: number;
  unsent: Map<KnownFeeds, Set<string>>;
}

/** The ids of the feeds that one child has a copy of. The set's identity stands for the child. */
export type KnownFeeds = Set<number>;

export function createFactFeeds() {
  const factFeeds = new Map<number, FeedState>();
  let clock = 0;

  function create(predicates: readonly string[]): FactFeed {
    const id = ++clock;
    const state: FeedState = { predicates, facts: new Map(), removedAt: 0, unsent: new Map() };
    const { facts, unsent } = state;
    factFeeds.set(id, state);

    function invalidate(key: string): void {
      clock++;
      if (facts.delete(key)) state.removedAt = clock;
      for (const [known, keys] of unsent) {
        // The key moves to the end, so that additions are sent in the order of their stamps.
        keys.delete(key);
        if (keys.add(key).size > facts.size + SPARE_KEYS) unsent.delete(known);
      }
    }

    return {
      id,
      put(key, { name, args }) {
        const problem = predicates.includes(`${name}/${args.length}`)
          ? termProblem(args)
          : 'It was not declared.';
        if (problem) throw new Error(`${name}/${args.length} cannot be supplied. ${problem}`);
        const old = facts.get(key);
        if (old?.name === name && isDeepStrictEqual(old.args, args)) return;
        invalidate(key);
        facts.set(key, { key, stamp: clock, name, args });
      },
      remove(key) {
        if (facts.has(key)) invalidate(key);
      },
      close: () => void factFeeds.delete(id),
    };
  }

  function stateOf({ id }: FactFeed): FeedState {
    const state = factFeeds.get(id);
    if (!state) throw new Error('A fact feed was read after it was closed.');
    return state;
  }

  return {
    create,
    clock: () => clock,
    predicatesOf: (factFeed: FactFeed) => stateOf(factFeed).predicates,

    /** Returns the changes that this child lacks, and marks them as sent. */
    updateFor(known: KnownFeeds, factFeed: FactFeed): FeedUpdate | null {
      const { predicates, facts, removedAt, unsent } = stateOf(factFeed);
      const keys = unsent.get(known);
      if (keys?.size === 0) return null;
      unsent.set(known, new Set());
      known.add(factFeed.id);
      if (!keys) return { predicates, removedAt, removed: [], added: [...facts.values()] };
      return {
        removedAt,
        removed: [...keys].filter((key) => !facts.has(key)),
        added: [...keys].flatMap((key) => facts.get(key) ?? []),
      };
    },

    closedFor: (known: KnownFeeds) => [...known].filter((id) => !factFeeds.has(id) && known.delete(id)),

    forget(known: KnownFeeds): void {
      for (const { unsent } of factFeeds.values()) unsent.delete(known);
    },
  };
}
