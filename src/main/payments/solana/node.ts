import type { Chain } from '../../../shared/networks.ts';
import type { ChainNode } from '../../core/chain/family.ts';
import { digestOf } from '../../platform/digest.ts';
import { type Clock, systemClock } from '../../platform/timing/clock.ts';
import { readBalances } from './balances.ts';
import { checkGenesis } from './identity.ts';
import type { RpcTransport } from './rpc-call.ts';
import { createRpc, type Rpc } from './rpc.ts';
import { createHistorySearch } from './search.ts';
import { broadcast, prepareTransfer } from './transfer.ts';
import { confirmPayment, verdictOf } from './verdict.ts';

export interface SolanaNode extends ChainNode {
  rpc: Rpc;
  clock: Clock;
}

export function connectNode(
  chain: Chain,
  url: string | RpcTransport,
  clock: Clock = systemClock,
): SolanaNode {
  const rpc = createRpc(url, clock);
  const search = createHistorySearch(rpc, chain.network);
  return {
    chain,
    rpc,
    clock,
    check: async () => void (await checkGenesis(rpc, chain.network)),
    balances: (address) => readBalances(rpc, chain.network, address),
    async prepareTransfer(from, plan) {
      const payment = await prepareTransfer(rpc, chain.network, from, plan);
      return { id: digestOf(payment.message), ...payment };
    },
    signTransfer: ({ message }, key) => key.sign(Buffer.from(message, 'base64')),
    sendTransfer: (transfer, signature) => broadcast(rpc, transfer, signature),
    confirmTransfer: (transfer, id) => confirmPayment({ rpc, search, clock }, transfer, id),
    resolveTransfers: async (transfers) => (await search.fatesOf(transfers)).map(verdictOf),
  };
}
