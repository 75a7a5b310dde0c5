// Connects to each network's chain on first use.
import type { Service } from '../../../shared/commerce.ts';
import { type ChainNetwork, chainOn } from '../../../shared/networks.ts';
import type { Auditor } from '../../core/audit/auditor.ts';
import type { ChainNode } from '../../core/chain/family.ts';
import type { Keyring } from '../../core/custody/keyring.ts';
import { refusalError, setupRefusal } from '../../core/ledger/refusal.ts';
import { connect } from '../../payments/families.ts';
import type { LocalNetwork } from '../local-network/local-network.ts';

/** A chain's node, and our wallet on that chain. It is the same object for as long as neither changes. */
export interface Connection {
  network: ChainNetwork;
  node: ChainNode;
  wallet: string;
  /** Known without asking only for the local chain. */
  localId: string | null;
  builtIn: readonly Service[];
}

export type Chains = ReturnType<typeof createChains>;

export function createChains(localNetwork: LocalNetwork, auditor: Auditor, keyring: Keyring) {
  const connected = new Map<ChainNetwork, { identity: string; connection: Promise<Connection> }>();

  async function locate(
    network: ChainNetwork,
  ): Promise<Omit<Connection, 'network' | 'node'> & { url: string }> {
    if (network === 'local') {
      const { chainUrl, chainId, services } = await localNetwork.start();
      return { url: chainUrl, wallet: keyring.keyFor(network).address, localId: chainId, builtIn: services };
    }
    // A network that has been turned off can still be read, so that its holds end.
    const setup = await auditor.verified.networkSetup(network);
    if (!setup?.wallet) throw refusalError(setupRefusal(network, setup));
    return { url: setup.rpc_url, wallet: setup.wallet, localId: null, builtIn: [] };
  }

  return {
    async open(network: ChainNetwork): Promise<Connection> {
      const { url, ...place } = await locate(network);
      const identity = [url, place.wallet, place.localId, place.builtIn[0]?.endpoint?.url].join(' ');
      let current = connected.get(network);
      if (current?.identity !== identity) {
        const connection = connect(chainOn(network), url).then((node) => ({ ...place, network, node }));
        connected.set(network, (current = { identity, connection }));
      }
      return current.connection;
    },
    isConnected: (network: ChainNetwork) => connected.has(network),
  };
}
