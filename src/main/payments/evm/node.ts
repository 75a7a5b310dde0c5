import type { Chain } from '../../../shared/networks.ts';
import type { ChainNode } from '../../core/chain/family.ts';
import { type Clock, systemClock } from '../../platform/timing/clock.ts';
import { readRefundMark } from './refund-mark.ts';
import { allowanceOf } from './permit2.ts';
import { createRpc, readChainId, type Rpc } from './rpc.ts';
import { createTransfers } from './transfer.ts';
import { readBalances } from './usdc.ts';
import { createWalletCheck } from './wallet-check.ts';
import { openHistory } from './wallet-history.ts';

export interface EvmNode extends ChainNode {
  rpc: Rpc;
  clock: Clock;
}

export const connectNode = (chain: Chain, url: string, clock: Clock = systemClock) =>
  nodeOver(createRpc(url, clock), chain, clock);

export function nodeOver(rpc: Rpc, chain: Chain, clock: Clock): EvmNode {
  return {
    chain,
    rpc,
    clock,
    check: () => readChainId(rpc, chain),
    async balances(address) {
      const on = { rpc: rpc.background, chain };
      return { ...(await readBalances(on, address)), allowance: await allowanceOf(on, address) };
    },
    isLimited: rpc.isLimited,
    openHistory: (wallet) => openHistory({ rpc: rpc.background, chain }, wallet),
    checkWallet: (wallet, records) => createWalletCheck({ rpc, chain }, wallet, records),
    readRefundMark: (credit) => readRefundMark({ rpc: rpc.background, chain }, credit),
    ...createTransfers({ rpc, chain, clock }),
  };
}
