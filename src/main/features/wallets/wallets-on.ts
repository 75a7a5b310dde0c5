import { type ChainNetwork, chainsOn, isPublic, refOf } from '../../../shared/networks.ts';
import type { WalletRef } from '../../core/ledger/inputs.ts';
import type { Chains } from './chains.ts';

/** A network's wallets, whether or not their chains are on. It starts no chain and asks no node. */
export async function walletsOn(chains: Chains, network: ChainNetwork): Promise<WalletRef[]> {
  if (!isPublic(network))
    return chainsOn(network).map((row) => ({ ...refOf(row), wallet: chains.signerOn(refOf(row)) }));
  return (await chains.setupsOn(network)).flatMap(({ chain, wallet }) =>
    wallet ? { network, chain, wallet } : [],
  );
}
