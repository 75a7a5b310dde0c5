import { z } from 'zod';
import { chainOn } from '../../../../shared/networks.ts';
import { BLOCKHASH_LIFETIME_BLOCKS, slotOf } from '../blocks.ts';
import { method, type Methods } from '../../json-rpc.ts';
import { type LocalNode, heightFor, inContext, keyParam, SOLANA_VERSION, configParam } from './node.ts';

const SLOTS_IN_EPOCH = 432_000;

const nothing = z.tuple([]);
const onlyConfig = z.tuple([configParam.nullish()]);

export function latestBlockhash({ blocks }: LocalNode, height: number) {
  return { blockhash: blocks.blockhashAt(height), lastValidBlockHeight: height + BLOCKHASH_LIFETIME_BLOCKS };
}

/** What the chain is, and how far it has come. */
export function clusterMethods(node: LocalNode): Methods {
  return {
    getGenesisHash: method(nothing, () => chainOn('local').nodeId),
    getIdentity: method(nothing, () => ({ identity: node.identity.address })),
    getHealth: method(nothing, () => 'ok'),
    getVersion: method(nothing, () => ({ 'solana-core': SOLANA_VERSION, 'feature-set': 0 })),
    // History is never pruned.
    getFirstAvailableBlock: method(nothing, () => 0),
    minimumLedgerSlot: method(nothing, () => 0),

    getSlot: method(onlyConfig, ([config]) => slotOf(heightFor(node, config))),
    getBlockHeight: method(onlyConfig, ([config]) => heightFor(node, config)),
    getEpochInfo: method(onlyConfig, ([config]) => {
      const blockHeight = heightFor(node, config);
      const absoluteSlot = slotOf(blockHeight);
      return {
        absoluteSlot,
        blockHeight,
        epoch: Math.floor(absoluteSlot / SLOTS_IN_EPOCH),
        slotIndex: absoluteSlot % SLOTS_IN_EPOCH,
        slotsInEpoch: SLOTS_IN_EPOCH,
      };
    }),

    getLatestBlockhash: method(onlyConfig, ([config]) => {
      const height = heightFor(node, config);
      return inContext(height, latestBlockhash(node, height));
    }),
    isBlockhashValid: method(z.tuple([keyParam, configParam.nullish()]), ([blockhash, config]) => {
      const height = heightFor(node, config);
      return inContext(height, node.blocks.isRecent(blockhash, height));
    }),
  };
}
