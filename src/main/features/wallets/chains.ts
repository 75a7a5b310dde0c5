// How each network is reached. Solana's libraries load on first use, so sandbox commands start fast.
import type { Service } from '../../../shared/commerce.ts';
import { type ChainNetwork, chainOn } from '../../../shared/networks.ts';
import type { ChainNode } from '../../core/chain/family.ts';
import type { Keyring } from '../../core/custody/keyring.ts';
import type { Rpc } from '../../payments/solana/rpc.ts';
import { setupBar } from '../../core/ledger/rules/controls.ts';
import { refusalError } from '../../core/ledger/rules/refusal.ts';
import type { Auditor } from '../../core/audit/auditor.ts';
import type { LocalNetwork } from '../local-network/local-network.ts';

/** A chain, and our wallet on it. The same object for as long as neither changes. */
export interface Chain {
  network: ChainNetwork;
  rpc: Rpc;
  node: ChainNode;
  wallet: string;
  /** Known without asking only for the local chain. */
  localId: string | null;
  builtIn: readonly Service[];
}

export type Chains = ReturnType<typeof createChains>;

export function createChains(localNetwork: LocalNetwork, auditor: Auditor, keyring: Keyring) {
  const connected = new Map<ChainNetwork, { identity: string; chain: Promise<Chain> }>();

  async function locate(network: ChainNetwork): Promise<Omit<Chain, 'rpc' | 'node'> & { url: string }> {
    if (network === 'local') {
      const { chainUrl, chainId, services } = await localNetwork.start();
      return {
        network,
        url: chainUrl,
        wallet: keyring.keyFor(network).address,
        localId: chainId,
        builtIn: services,
      };
    }
    // A network that has been turned off can still be read, so that its holds end.
    const setup = await auditor.replayed((books) => books.get('networks', network));
    if (!setup?.wallet) throw refusalError(setupBar(network, setup));
    return { network, url: setup.rpc_url, wallet: setup.wallet, localId: null, builtIn: [] };
  }

  return {
    async open(network: ChainNetwork): Promise<Chain> {
      const { url, ...place } = await locate(network);
      const identity = [url, place.wallet, place.localId, place.builtIn[0]?.endpoint?.url].join(' ');
      let connection = connected.get(network);
      if (connection?.identity !== identity) {
        const chain = import('../../payments/solana/node.ts').then(({ connectNode }) => {
          const node = connectNode(chainOn(network), url);
          return { ...place, node, rpc: node.rpc };
        });
        connected.set(network, (connection = { identity, chain }));
      }
      return connection.chain;
    },
    isConnected: (network: ChainNetwork) => connected.has(network),
  };
}
