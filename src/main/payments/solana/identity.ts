import { GovernorError } from '../../../shared/errors.ts';
import { type Chain, CHAINS } from '../../../shared/networks.ts';
import { chainChanged, checkedLocalId } from '../rpc/wrong-chain.ts';
import type { Rpc } from './rpc.ts';

/** Throws WRONG_CHAIN unless the node serves this network. Gives the genesis hash. */
export async function checkGenesis(rpc: Rpc, chain: Chain): Promise<string> {
  const genesisHash = await rpc.getGenesisHash();
  if (genesisHash === chain.nodeId) return genesisHash;
  const known = CHAINS.find(({ network, nodeId }) => network !== 'local' && nodeId === genesisHash);
  const found = known ? `it is on ${known.title}` : `its genesis hash is ${genesisHash}`;
  throw new GovernorError(
    'WRONG_CHAIN',
    `The RPC node is not on ${chain.network}: ${found}. Set an RPC URL for ${chain.network}.`,
  );
}

/** Local chains share Devnet's genesis hash, so each is known by its identity instead. */
export async function readChainId(rpc: Rpc, chain: Chain): Promise<string> {
  const genesisHash = await checkGenesis(rpc, chain);
  return chain.network === 'local' ? checkedLocalId(chain, await rpc.getIdentity()) : genesisHash;
}

/**
 * Reads something, and proves by asking before and after that it came from the chain named. `justSeen` is the id
 * that a reading gave a moment ago, which stands for the asking before.
 */
export async function readFromChain<Value>(
  rpc: Rpc,
  chain: Chain,
  read: () => Promise<Value>,
  justSeen?: string,
): Promise<{ chainId: string; value: Value }> {
  const chainId = justSeen ?? (await readChainId(rpc, chain));
  const value = await read();
  if ((await readChainId(rpc, chain)) === chainId) return { chainId, value };
  if (justSeen) return readFromChain(rpc, chain, read);
  throw chainChanged();
}
