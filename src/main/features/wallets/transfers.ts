// The buyer's instances of the transfer service: one for each public chain, all stored in the ledger.
import { chainKey, chainOf, PUBLIC_CHAINS, type PublicChainRef } from '../../../shared/networks.ts';
import type { Relay, WalletKey } from '../../core/chain/family.ts';
import type { Seal } from '../../core/ledger/inputs.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { Transfer } from '../../core/ledger/records.ts';
import { refusalError } from '../../core/ledger/refusal.ts';
import {
  createTransferService,
  type TransferRequest,
  type TransferStore,
} from '../../core/transfers/transfer-service.ts';
import type { Chains } from './chains.ts';

interface SealedRequest extends TransferRequest<Transfer['kind']> {
  seal: Seal;
}

function ledgerStore(ledger: Ledger, on: PublicChainRef): TransferStore<Transfer, SealedRequest> {
  return {
    open: async () => [(await ledger.openTransfer(on)) ?? []].flat(),
    async under(key) {
      const { id, live } = await ledger.transferUnder(key);
      return { id, live, memo: await ledger.transferMemo(id) };
    },
    latestSettled: async (purpose) =>
      (await ledger.lists.transfers({ ...purpose, status: 'SETTLED' }, { before: undefined, limit: 1 }))[0],
    async refusal() {
      const frozen = await ledger.freezeRefusal();
      return frozen && refusalError(frozen);
    },
    start: (transfer_id, payment, { purpose, seal }) =>
      ledger.startTransfer({ transfer_id, ...purpose, payment }, seal),
    // The journal has only how a transfer ended.
    record: async (transfer, verdict) =>
      verdict.state === 'open'
        ? { ...transfer, reason: verdict.reason }
        : ledger.endTransfer({ transfer_id: transfer.id, verdict }),
  };
}

const relayAt =
  (url: string, on: PublicChainRef): Relay =>
  async (request) => {
    const { createFacilitatorClient } = await import('../../payments/facilitator-client.ts');
    const facilitator = createFacilitatorClient(url, chainOf(on));
    return facilitator.settle(request).finally(facilitator.close);
  };

export type BuyerTransfers = ReturnType<typeof createBuyerTransfers>;

export function createBuyerTransfers(ledger: Ledger, chains: Chains, now: () => number) {
  const services = new Map<string, ReturnType<typeof createTransferService<Transfer, SealedRequest>>>();
  function serviceOn(on: PublicChainRef) {
    let service = services.get(chainKey(on));
    service ??= createTransferService(ledgerStore(ledger, on), () => chains.open(on), now);
    services.set(chainKey(on), service);
    return service;
  }
  const all = PUBLIC_CHAINS.map(serviceOn);
  return {
    on: serviceOn,
    async withdraw(on: PublicChainRef, key: WalletKey, request: SealedRequest): Promise<Transfer> {
      const setup = (await chains.setupsOn(on.network)).find(({ chain }) => chain === on.chain);
      const url = setup?.facilitator_url ?? chainOf(on).defaultFacilitator;
      return serviceOn(on).send(key, url === null ? request : { ...request, relay: relayAt(url, on) });
    },
    /** A chain that cannot be reached leaves its transfer open, and does not hold up the others. */
    resolveOpen: () => Promise.allSettled(all.map((service) => service.resolveOpen())),
    start: (log: (message: string) => void) => all.forEach((service) => service.start(log)),
    wake: () => all.forEach((service) => service.wake()),
    close: () => Promise.all(all.map((service) => service.close())),
  };
}
