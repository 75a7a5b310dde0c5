import { z } from 'zod';
import { CLUSTERS } from '../../../../shared/networks.ts';
import { BLOCKHASH_LIFETIME_BLOCKS, slotOf } from '../blocks.ts';
import { method, type Methods } from '../json-rpc.ts';
import { type ChainNode, heightFor, inContext, keyParam, SOLANA_VERSION, viewParam } from './node.ts';

const SLOTS_IN_EPOCH = 432_000;

const nothing = z.tuple([]);
const onlyView = z.tuple([viewParam.nullish()]);

export function latestBlockhash({ blocks }: ChainNode, height: number) {
  return { blockhash: blocks.blockhashAt(height), lastValidBlockHeight: height + BLOCKHASH_LIFETIME_BLOCKS };
}

/** What the chain is, and how far it has come. */
export function clusterMethods(node: ChainNode): Methods {
  return {
    getGenesisHash: method(nothing, () => CLUSTERS.local.genesisHash),
    getIdentity: method(nothing, () => ({ identity: node.identity.address })),
    getHealth: method(nothing, () => 'ok'),
    getVersion: method(nothing, () => ({ 'solana-core': SOLANA_VERSION, 'feature-set': 0 })),
    // History is never pruned.
    getFirstAvailableBlock: method(nothing, () => 0),
    minimumLedgerSlot: method(nothing, () => 0),

    getSlot: method(onlyView, ([view]) => slotOf(heightFor(node, view))),
    getBlockHeight: method(onlyView, ([view]) => heightFor(node, view)),
    getEpochInfo: method(onlyView, ([view]) => {
      const blockHeight = heightFor(node, view);
      const absoluteSlot = slotOf(blockHeight);
      return {
        absoluteSlot,
        blockHeight,
        epoch: Math.floor(absoluteSlot / SLOTS_IN_EPOCH),
        slotIndex: absoluteSlot % SLOTS_IN_EPOCH,
        slotsInEpoch: SLOTS_IN_EPOCH,
      };
    }),

    getLatestBlockhash: method(onlyView, ([view]) => {
      const height = heightFor(node, view);
      return inContext(height, latestBlockhash(node, height));
    }),
    isBlockhashValid: method(z.tuple([keyParam, viewParam.nullish()]), ([blockhash, view]) => {
      const height = heightFor(node, view);
      return inContext(height, node.blocks.isRecent(blockhash, height));
    }),
  };
}
