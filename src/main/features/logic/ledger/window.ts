// A sliding time window over lists of facts. Only the facts that enter or leave it are sent to Prolog.
import type { Fact, FactFeed } from '../types.ts';
import type { FactList } from './fact-table.ts';

export type Window = ReturnType<typeof createWindow>;

export function createWindow(factFeed: FactFeed, inScope: () => readonly FactList[]) {
  let cutoff = Infinity;

  return {
    onChange(key: string, slot?: { fact: Fact; at: number }): void {
      if (slot && slot.at > cutoff) factFeed.put(key, slot.fact);
      else factFeed.remove(key);
    },

    /** Moves the window's start. It moves backwards on first use, and when the clock was set back. */
    after(time: number): FactFeed {
      // Reading may fail, so it comes before any change.
      const expired = inScope().flatMap((list) => list.between(cutoff, time));
      const entered = inScope().flatMap((list) => list.between(time, cutoff));
      for (const { key } of expired) factFeed.remove(key);
      for (const { key, fact } of entered) factFeed.put(key, fact);
      cutoff = time;
      return factFeed;
    },

    close: () => factFeed.close(),
  };
}
