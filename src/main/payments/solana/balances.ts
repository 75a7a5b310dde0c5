import type { Chain } from '../../../shared/networks.ts';
import type { Balances } from '../../core/chain/family.ts';
import { checkGenesis } from './identity.ts';
import type { Account, Commitment, Rpc } from './rpc.ts';
import { decodeTokenAccount, tokenAccountOf, type TokenAccount } from './token-account.ts';

/** Null when the owner has none, or it has been handed to someone else. */
function ownedBy(owner: string, account: Account | null = null): TokenAccount | null {
  const decoded = decodeTokenAccount(account);
  return decoded?.owner === owner ? decoded : null;
}

/** Each owner's USDC account or null, in one call. */
export async function readUsdcAccounts(
  rpc: Rpc,
  chain: Chain,
  owners: string[],
  commitment: Commitment = 'confirmed',
): Promise<{ slot: number; accounts: (TokenAccount | null)[] }> {
  const addresses = owners.map((owner) => tokenAccountOf(owner, chain.usdc));
  const { slot, value } = await rpc.getMultipleAccounts(addresses, { commitment });
  return { slot, accounts: owners.map((owner, index) => ownedBy(owner, value[index])) };
}

export async function readUsdcAccount(rpc: Rpc, chain: Chain, owner: string): Promise<TokenAccount | null> {
  return (await readUsdcAccounts(rpc, chain, [owner])).accounts[0] ?? null;
}

/**
 * Throws when the node fails or is on another network, either of which would otherwise read as zero. No purchase
 * waits on this, and windows and percepts ask often.
 */
export async function readBalances({ background: rpc }: Rpc, chain: Chain, owner: string): Promise<Balances> {
  const addresses = [owner, tokenAccountOf(owner, chain.usdc)];
  const [, { value }] = await Promise.all([
    checkGenesis(rpc, chain),
    rpc.getMultipleAccounts(addresses, { commitment: 'confirmed' }),
  ]);
  const usdc = ownedBy(owner, value[1]);
  return {
    usdc: usdc?.amount ?? 0n,
    native: value[0]?.lamports ?? 0n,
    hasTokenAccount: usdc !== null,
    frozen: usdc?.frozen ?? false,
  };
}
