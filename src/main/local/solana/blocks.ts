import { hash } from 'node:crypto';
import { base58 } from '@scure/base';
import type { ChainStore } from './store.ts';

const BLOCK_MS = 400;
const BLOCKS_PER_SKIPPED_SLOT = 19;
const TAG_BYTES = 24;

export const BLOCKHASH_LIFETIME_BLOCKS = 150;
export const FINALITY_BLOCKS = 32;
/** High enough that slots and heights are thousands apart, so code that mixes them up fails at once. */
export const FIRST_HEIGHT = 100_000;

export type Commitment = 'processed' | 'confirmed' | 'finalized';

/** One slot in twenty has no block. */
export function slotOf(height: number): number {
  return height + Math.floor(height / BLOCKS_PER_SKIPPED_SLOT);
}

export type Blocks = ReturnType<typeof createBlocks>;

/** Block production, with no timer: the height follows from the clock whenever someone asks. */
export function createBlocks(store: ChainStore, chainId: string, now: () => number) {
  /** A height is stored before anyone learns it, so neither a crash nor the clock can bring a blockhash back. */
  function tipHeight(): number {
    const { height, beganMs } = store.tip();
    const nowMs = Math.floor(now());
    const due = Math.floor((nowMs - beganMs) / BLOCK_MS);
    if (due < 0) store.setTip({ height, beganMs: nowMs });
    if (due <= 0) return height;
    store.setTip({ height: height + due, beganMs: beganMs + due * BLOCK_MS });
    return height + due;
  }

  /** Each blockhash ends in its height, so none has to be stored. The rest ties it to this chain. */
  function blockhashAt(height: number): string {
    const bytes = hash('sha256', `${chainId}:${height}`, 'buffer');
    bytes.writeBigUInt64BE(BigInt(height), TAG_BYTES);
    return base58.encode(bytes);
  }

  return {
    blockhashAt,
    height: (commitment: Commitment) => tipHeight() - (commitment === 'finalized' ? FINALITY_BLOCKS : 0),
    unixTime: () => Math.floor(now() / 1000),

    /** False also for a blockhash that is newer than `height`. */
    isRecent(blockhash: string, height: number): boolean {
      const born = Number(Buffer.from(base58.decode(blockhash)).readBigUInt64BE(TAG_BYTES));
      return born <= height && height <= born + BLOCKHASH_LIFETIME_BLOCKS && blockhashAt(born) === blockhash;
    },

    skip(count: number): void {
      if (!Number.isSafeInteger(count) || count < 0) throw new RangeError(`Cannot skip ${count} blocks.`);
      const height = tipHeight() + count;
      store.setTip({ ...store.tip(), height });
    },
  };
}
