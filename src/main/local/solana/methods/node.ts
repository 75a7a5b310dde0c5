import { base58 } from '@scure/base';
import { z } from 'zod';
import type { WalletKey } from '../../../core/chain/family.ts';
import type { Processor } from '../processor.ts';
import { type Blocks, slotOf } from '../blocks.ts';
import { JsonRpcError } from '../../json-rpc.ts';
import type { Vm } from '../vm.ts';
import type { ChainStore } from '../store.ts';

export const SOLANA_VERSION = '3.1.0';

/** What the RPC methods work on. */
export interface LocalNode {
  /** Names the chain, and pays for airdrops. */
  identity: WalletKey;
  store: ChainStore;
  blocks: Blocks;
  vm: Vm;
  processor: Processor;
}

function base58Of(bytes: number) {
  return z
    .string()
    .regex(/^[1-9A-HJ-NP-Za-km-z]{1,88}$/, { error: 'Invalid', abort: true })
    .refine((text) => base58.decode(text).length === bytes, { error: 'WrongSize' });
}

/** An address or a blockhash. */
export const keyParam = base58Of(32);
export const signatureParam = base58Of(64);
export const commitmentParam = z.enum(['processed', 'confirmed', 'finalized']);

/** Which state of the chain a call is about. */
export const configParam = z.object({
  commitment: commitmentParam.nullish(),
  minContextSlot: z.int().nonnegative().nullish(),
});

/** The height that a call sees: the finalized one unless it asks for another. */
export function heightFor(
  { blocks }: LocalNode,
  config: z.output<typeof configParam> | null | undefined,
): number {
  const height = blocks.height(config?.commitment ?? 'finalized');
  const contextSlot = slotOf(height);
  if (contextSlot < (config?.minContextSlot ?? 0)) {
    throw new JsonRpcError(-32016, 'Minimum context slot has not been reached', { contextSlot });
  }
  return height;
}

export function inContext(height: number, value: unknown) {
  return { context: { apiVersion: SOLANA_VERSION, slot: slotOf(height) }, value };
}
