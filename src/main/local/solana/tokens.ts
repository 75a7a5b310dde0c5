import {
  ACCOUNT_SIZE,
  AccountLayout,
  AccountState,
  MINT_SIZE,
  MintLayout,
  TOKEN_PROGRAM_ID,
} from '@solana/spl-token';
import { PublicKey } from '@solana/web3.js';
import { USDC_DECIMALS } from '../../payments/solana/token-account.ts';
import type { Account } from './store.ts';

const TOKEN_PROGRAM = TOKEN_PROGRAM_ID.toBytes();
const TOKEN_PROGRAM_ADDRESS = TOKEN_PROGRAM_ID.toBase58();

/** An account of the token program, before its rent is added. */
type TokenState = Omit<Account, 'lamports'>;

function holds(account: Account | undefined, size: number): account is Account {
  return account?.data.length === size && Buffer.compare(account.owner, TOKEN_PROGRAM) === 0;
}

/** What a token account holds, as the RPC shows it. Null for any other account. */
export function tokenBalanceOf(account: Account | undefined, read: (address: string) => Account | undefined) {
  if (!holds(account, ACCOUNT_SIZE)) return null;
  const { mint, owner, amount } = AccountLayout.decode(account.data);
  const mintAddress = mint.toBase58();
  const mintAccount = read(mintAddress);
  if (!holds(mintAccount, MINT_SIZE)) return null;

  const { decimals } = MintLayout.decode(mintAccount.data);
  const digits = amount.toString().padStart(decimals + 1, '0');
  const point = digits.length - decimals;
  const uiAmountString = `${digits.slice(0, point)}.${digits.slice(point)}`.replace(/\.?0*$/, '');
  return {
    mint: mintAddress,
    owner: owner.toBase58(),
    programId: TOKEN_PROGRAM_ADDRESS,
    uiTokenAmount: { amount: amount.toString(), decimals, uiAmount: Number(uiAmountString), uiAmountString },
  };
}

/** USDC's mint with more supply. It has no authority, so no transaction can mint. */
export function withMoreSupply(mint: Account | undefined, amount: bigint): TokenState {
  const data = Buffer.alloc(MINT_SIZE);
  const current = MintLayout.decode(holds(mint, MINT_SIZE) ? mint.data : data);
  const supply = current.supply + amount;
  MintLayout.encode({ ...current, supply, decimals: USDC_DECIMALS, isInitialized: true }, data);
  return { owner: TOKEN_PROGRAM, data };
}

/** A token account with more tokens, opened if it was not there. */
export function withMoreTokens(
  account: Account | undefined,
  { mint, owner, amount }: { mint: string; owner: string; amount: bigint },
): TokenState {
  const data = Buffer.alloc(ACCOUNT_SIZE);
  const current = holds(account, ACCOUNT_SIZE)
    ? AccountLayout.decode(account.data)
    : {
        ...AccountLayout.decode(data),
        mint: new PublicKey(mint),
        owner: new PublicKey(owner),
        state: AccountState.Initialized,
      };
  AccountLayout.encode({ ...current, amount: current.amount + amount }, data);
  return { owner: TOKEN_PROGRAM, data };
}
