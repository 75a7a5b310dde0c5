import { hash } from 'node:crypto';
import type { BaseStore, StoredBlock } from './store.ts';

const BLOCK_SECONDS = 2;
const HEIGHT_DIGITS = 12;

export type Blocks = ReturnType<typeof createBlocks>;

/**
 * Block production, with no timer. A transaction gets a block of its own at once, and an empty block follows from
 * the clock every two seconds. Empty blocks are not stored or run, so an idle chain costs nothing.
 */
export function createBlocks(store: BaseStore, now: () => number) {
  /** The last common height of each reorganisation. */
  const forks: number[] = [];
  let announcedTip = store.tip;

  const seconds = () => Math.floor(now() / 1000);

  /** A height is stored before anyone learns it, so neither a crash nor the clock can take a block back. */
  function tip(): number {
    const last = store.atOrBefore(Number.MAX_SAFE_INTEGER);
    if (!last) throw new Error('The local Base has no first block.');
    const due = last.height + Math.floor((seconds() - last.time) / BLOCK_SECONDS);
    if (due > Math.max(announcedTip, last.height)) {
      store.setTip(due);
      announcedTip = due;
    }
    return Math.max(announcedTip, last.height);
  }

  function timeOf(height: number): number {
    const [before, [after]] = [store.atOrBefore(height), store.after(height, 1)];
    const from = before ?? after;
    if (!from) throw new Error('The local Base has no first block.');
    return Math.min(from.time + (height - from.height) * BLOCK_SECONDS, after?.time ?? Infinity);
  }

  /** Each hash ends in its height, so none has to be stored. The rest ties it to this chain and this fork. */
  function hashOf(height: number): string {
    const fork = forks.filter((common) => common < height).length;
    const tag = hash('sha256', `${store.id}:${fork}:${height}`).slice(HEIGHT_DIGITS);
    return `0x${tag}${height.toString(16).padStart(HEIGHT_DIGITS, '0')}`;
  }

  return {
    tip,
    timeOf,
    hashOf,
    /** Null for a hash that is not on this chain. */
    heightOf(blockHash: string): number | null {
      const height = Number.parseInt(blockHash.slice(-HEIGHT_DIGITS), 16);
      return height <= tip() && hashOf(height) === blockHash.toLowerCase() ? height : null;
    },
    /** An empty block, `count` above the tip. */
    next(count = 1): StoredBlock {
      const height = tip();
      return { height: height + count, time: Math.max(seconds(), timeOf(height)), signed: null, admin: null };
    },
    forkAbove: (height: number) => void forks.push(height),
  };
}
