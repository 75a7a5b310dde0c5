import type { Chain } from '../../../shared/networks.ts';
import type { ChainNode } from '../../core/chain/family.ts';
import { type Clock, systemClock } from '../../platform/timing/clock.ts';
import { readBalances } from './balances.ts';
import { readChainId } from './identity.ts';
import { messageBytesOf } from './payment.ts';
import { readRefundMark } from './refund-mark.ts';
import { createRpc, type Rpc } from './rpc.ts';
import { createHistorySearch } from './search.ts';
import { findSent, referenceFor } from './sent-transfers.ts';
import { broadcast, prepareTransfer } from './transfer.ts';
import { confirmPayment, verdictOf } from './verdict.ts';
import { createWalletCheck } from './wallet-check.ts';
import { openHistory } from './wallet-history.ts';

export interface SolanaNode extends ChainNode {
  rpc: Rpc;
  clock: Clock;
}

export const connectNode = (chain: Chain, url: string, clock: Clock = systemClock) =>
  nodeOver(createRpc(url, clock), chain, clock);

export function nodeOver(rpc: Rpc, chain: Chain, clock: Clock): SolanaNode {
  const search = createHistorySearch(rpc, chain);
  return {
    chain,
    rpc,
    clock,
    check: () => readChainId(rpc, chain),
    balances: (address) => readBalances(rpc, chain, address),
    isLimited: rpc.isLimited,
    checkWallet: (wallet, records) => createWalletCheck(rpc, chain, wallet, records),
    openHistory: (wallet) => openHistory(rpc.background, chain, wallet),
    readRefundMark: (credit) => readRefundMark(rpc.background, credit),
    async findTransfer(key, transferId) {
      const reference = referenceFor(key, 'transfer', transferId);
      const wallet = { rpc, chain, address: key.address };
      return { reference, earlier: await findSent(wallet, reference, transferId, 0, 'transfer') };
    },
    prepareTransfer: (from, plan) => prepareTransfer(rpc, chain, from, plan),
    signTransfer: (transfer, key) => key.sign(messageBytesOf(transfer)),
    sendTransfer: (transfer, signature) => broadcast(rpc, transfer, signature),
    confirmTransfer: (transfer, id) => confirmPayment({ rpc, search, clock }, transfer, id),
    resolveTransfers: async (transfers) => (await search.statusesOf(transfers)).map(verdictOf),
  };
}
