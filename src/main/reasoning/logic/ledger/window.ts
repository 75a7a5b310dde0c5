// The facts of some shelves that are later than a moving time. Prolog is told only what comes and goes.
import type { Fact, Supply } from '../types.ts';
import type { Shelf } from './shelf.ts';

export type Window = ReturnType<typeof createWindow>;

export function createWindow(supply: Supply, shelves: () => readonly Shelf[]) {
  let edge = Infinity;

  return {
    hear(key: string, slot?: { fact: Fact; at: number }): void {
      if (slot && slot.at > edge) supply.put(key, slot.fact);
      else supply.remove(key);
    },

    /** The time goes back on first use, and when the clock was set back. */
    after(time: number): Supply {
      // Reading may fail, so it comes before any change.
      const gone = shelves().flatMap((shelf) => shelf.between(edge, time));
      const come = shelves().flatMap((shelf) => shelf.between(time, edge));
      for (const { key } of gone) supply.remove(key);
      for (const { key, fact } of come) supply.put(key, fact);
      edge = time;
      return supply;
    },

    close: () => supply.close(),
  };
}
