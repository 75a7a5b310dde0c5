import { chainOn } from '../../../shared/networks.ts';
import { tokenAccountOf } from '../../payments/solana/token-account.ts';
import { type Vm, NO_ACCOUNT } from './vm.ts';
import type { Account, ChainStore } from './store.ts';
import { withMoreSupply, withMoreTokens } from './tokens.ts';

export interface Funds {
  /** Atomic USDC. */
  usdc?: bigint;
  lamports?: bigint;
}

/**
 * Adds play money to a wallet and opens its USDC account. This is no transaction: the money is written into
 * every stored version of the accounts, as if it had always been there, so it is final at once.
 */
export function addFunds(
  store: ChainStore,
  vm: Vm,
  owner: string,
  { usdc = 0n, lamports = 0n }: Funds,
): void {
  function rewrite(address: string, change: (account: Account | undefined) => Account): void {
    // Newest first, so that no version is read after the one beneath it has changed.
    const heights = [...new Set([0, ...store.versionHeights(address)])].sort((one, other) => other - one);
    for (const height of heights) store.setAccount(address, height, change(store.account(address, height)));
  }

  function withRent(state: Omit<Account, 'lamports'>, held = 0n): Account {
    const rent = vm.rentExemptLamports(state.data.length);
    return { ...state, lamports: held > rent ? held : rent };
  }

  const mint = chainOn('local').usdc;
  rewrite(owner, (wallet = NO_ACCOUNT) => ({ ...wallet, lamports: wallet.lamports + lamports }));
  rewrite(mint, (account) => withRent(withMoreSupply(account, usdc), account?.lamports));
  rewrite(tokenAccountOf(owner, mint), (account) =>
    withRent(withMoreTokens(account, { mint, owner, amount: usdc }), account?.lamports),
  );
}
