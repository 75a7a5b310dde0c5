import {
  ACCOUNT_SIZE,
  AccountLayout,
  AccountState,
  createTransferCheckedInstruction,
  getAssociatedTokenAddressSync,
  TOKEN_PROGRAM_ID,
} from '@solana/spl-token';
import { PublicKey, type TransactionInstruction } from '@solana/web3.js';
import { LRUCache } from 'lru-cache';
import type { Account } from './rpc.ts';

export const USDC_DECIMALS = 6;

const CACHED_ADDRESSES = 1_000;
const TOKEN_PROGRAM = TOKEN_PROGRAM_ID.toBase58();

// Deriving an address takes several hashes and curve checks, which cost more than the rest of a payment.
const derived = new LRUCache<string, string>({ max: CACHED_ADDRESSES });

/** The associated token account of an owner, who may be a program's address such as a multisig vault. */
export function tokenAccountOf(owner: string, mint: string): string {
  const key = `${owner} ${mint}`;
  let address = derived.get(key);
  if (address === undefined) {
    address = getAssociatedTokenAddressSync(new PublicKey(mint), new PublicKey(owner), true).toBase58();
    derived.set(key, address);
  }
  return address;
}

export interface TokenAccount {
  mint: string;
  owner: string;
  amount: bigint;
  frozen: boolean;
}

/** Null when no token account is there. Anyone can put bare lamports at its address before it is created. */
export function decodeTokenAccount(account: Account | null): TokenAccount | null {
  if (account?.owner !== TOKEN_PROGRAM || account.data.length !== ACCOUNT_SIZE) return null;
  const { mint, owner, amount, state } = AccountLayout.decode(account.data);
  if (state === AccountState.Uninitialized) return null;
  return { mint: mint.toBase58(), owner: owner.toBase58(), amount, frozen: state === AccountState.Frozen };
}

/** Moves USDC between the associated token accounts of two owners. */
export function usdcTransferInstruction(
  mint: string,
  from: string,
  to: string,
  amount: bigint,
): TransactionInstruction {
  return createTransferCheckedInstruction(
    new PublicKey(tokenAccountOf(from, mint)),
    new PublicKey(mint),
    new PublicKey(tokenAccountOf(to, mint)),
    new PublicKey(from),
    amount,
    USDC_DECIMALS,
  );
}
