import { GovernorError } from '../../../shared/errors.ts';
import { CLUSTERS, type ChainNetwork } from '../../../shared/networks.ts';
import type { Rpc } from './rpc.ts';

/** Throws WRONG_CHAIN unless the node serves this network. Gives the genesis hash. */
export async function checkGenesis(rpc: Rpc, network: ChainNetwork): Promise<string> {
  const genesisHash = await rpc.getGenesisHash();
  if (genesisHash === CLUSTERS[network].genesisHash) return genesisHash;
  throw new GovernorError(
    'WRONG_CHAIN',
    `The RPC node is not on ${network}: its genesis hash is ${genesisHash}. Set an RPC URL for ${network}.`,
  );
}

/** Local chains share Devnet's genesis hash, so each is known by its identity instead. */
async function readChainId(rpc: Rpc, network: ChainNetwork): Promise<string> {
  const genesisHash = await checkGenesis(rpc, network);
  return network === 'local' ? rpc.getIdentity() : genesisHash;
}

/**
 * Reads something, and proves by asking before and after that it came from the chain named. `justSeen` is the id
 * that a reading gave a moment ago, which stands for the asking before.
 */
export async function readFromChain<Value>(
  rpc: Rpc,
  network: ChainNetwork,
  read: () => Promise<Value>,
  justSeen?: string,
): Promise<{ chainId: string; value: Value }> {
  const chainId = justSeen ?? (await readChainId(rpc, network));
  const value = await read();
  if ((await readChainId(rpc, network)) === chainId) return { chainId, value };
  if (justSeen) return readFromChain(rpc, network, read);
  throw new GovernorError('WRONG_CHAIN', 'The chain at the RPC URL changed while it was read. Try again.');
}
