// Connects to each chain on first use.
import { chainKey, type ChainNetwork, chainOf, type ChainRef, isPublic } from '../../../shared/networks.ts';
import type { Auditor } from '../../core/audit/auditor.ts';
import type { ChainNode } from '../../core/chain/family.ts';
import type { Keyring } from '../../core/custody/keyring.ts';
import type { WalletRef } from '../../core/ledger/inputs.ts';
import { refusalError, setupRefusal } from '../../core/ledger/refusal.ts';
import { connect } from '../../payments/families.ts';
import type { LocalNetwork } from '../local-network/local-network.ts';

/** A chain's node, and our wallet on that chain. It is the same object for as long as neither changes. */
export interface Connection extends WalletRef {
  node: ChainNode;
}

export type Chains = ReturnType<typeof createChains>;

export function createChains(localNetwork: LocalNetwork, auditor: Auditor, keyring: Keyring) {
  const connected = new Map<string, { on: ChainRef; identity: string; connection: Promise<Connection> }>();

  async function locate({ network, chain }: ChainRef) {
    if (!isPublic(network)) {
      const { url, id } = await localNetwork.nodeOf(chainOf({ network, chain }));
      return { url, wallet: keyring.keyFor({ network, chain }).address, localId: id };
    }
    // A chain that has been turned off can still be read, so that its holds end.
    const setup = await auditor.verified.networkSetup({ network, chain });
    if (!setup?.wallet)
      throw refusalError(setupRefusal({ network, chain }, await auditor.verified.networkSetups(network)));
    return { url: setup.rpc_url, wallet: setup.wallet };
  }

  return {
    async open({ network, chain }: ChainRef): Promise<Connection> {
      const on = { network, chain };
      const { url, wallet, localId } = await locate(on);
      const identity = [url, wallet, localId].join(' ');
      let current = connected.get(chainKey(on));
      if (current?.identity !== identity) {
        const connection = connect({ ...chainOf(on), localId }, url).then((node) => ({
          ...on,
          wallet,
          node,
        }));
        connected.set(chainKey(on), (current = { on, identity, connection }));
      }
      return current.connection;
    },
    /** Those that this process has used. */
    connectedOn: (network: ChainNetwork) =>
      [...connected.values()].map(({ on }) => on).filter((on) => on.network === network),
    /** The local chains that run, if this process has joined them. It starts none. */
    async runningLocally(): Promise<ChainRef[]> {
      const running = localNetwork.isJoined() ? (await localNetwork.start()).chains : {};
      return Object.keys(running).map((chain) => ({ network: 'local', chain }));
    },
    setupsOn: (network: ChainNetwork) => auditor.verified.networkSetups(network),
    restoreWaitsOn: (network: ChainNetwork) => auditor.verified.restoreWaits(network),
    /** Throws WALLET_LOCKED. */
    signerOn: (on: ChainRef) => keyring.keyFor(on).address,
    builtInOn: async (network: ChainNetwork) =>
      isPublic(network) ? [] : (await localNetwork.start()).services,
  };
}
