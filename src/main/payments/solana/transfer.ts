import { base58 } from '@scure/base';
import { ACCOUNT_SIZE, createAssociatedTokenAccountIdempotentInstruction } from '@solana/spl-token';
import { MessageV0, PublicKey, SystemProgram, type TransactionInstruction } from '@solana/web3.js';
import { formatSol } from '../../../shared/amount.ts';
import type { Payment } from '../../../shared/commerce.ts';
import { GovernorError, invalid, messageOf } from '../../../shared/errors.ts';
import type { Chain } from '../../../shared/networks.ts';
import { quoted } from '../../../shared/quoted.ts';
import type { Balances, Sending, TransferPlan } from '../../core/chain/family.ts';
import { notReady, refusedRecipient, tooLittleUsdc } from '../preflight.ts';
import { readBalances, readUsdcAccount } from './balances.ts';
import { readFromChain } from './identity.ts';
import { readLifetime } from './lifetime.ts';
import type { Rpc } from './rpc.ts';
import { isAddress } from './keys.ts';
import { fromPayment, toPayment } from './payment.ts';
import { tokenAccountOf, usdcTransferInstruction } from './token-account.ts';
import { encodeMessage, memoInstruction, wireOf } from './wire-transaction.ts';

const FEE_LAMPORTS = 5_000n;

interface Wallet {
  rpc: Rpc;
  chain: Chain;
  address: string;
  balances: Balances;
  /** The least that an account may hold, unless it holds nothing. */
  leastLamports: bigint;
}

interface Plan {
  instructions: TransactionInstruction[];
  /** What leaves the wallet besides the fee. */
  lamports: bigint;
}

/**
 * A withdrawal, or the creation of the wallet's own USDC account, with the wallet paying the fee.
 * Throws INVALID_ARGUMENTS, PAYMENT_SETUP_REQUIRED, RPC_UNAVAILABLE or WRONG_CHAIN.
 */
export async function prepareTransfer(
  rpc: Rpc,
  chain: Chain,
  payer: string,
  transfer: TransferPlan,
): Promise<Payment> {
  const balances = await readBalances(rpc, chain, payer);
  const leastLamports = await rpc.getMinimumBalanceForRentExemption(0);
  const wallet = { rpc, chain, address: payer, balances, leastLamports };
  const plan = await planTransfer(wallet, transfer);
  if ('reference' in transfer && transfer.reference) {
    // The token and system programs ignore an extra account.
    const pubkey = new PublicKey(transfer.reference);
    plan.instructions.at(-1)?.keys.push({ pubkey, isSigner: false, isWritable: false });
  }
  checkLamports(wallet, plan.lamports + FEE_LAMPORTS, transfer.kind === 'sol');

  const { chainId, value } = await readFromChain(rpc, chain, () => readLifetime(rpc));
  const { blockhash, ...span } = value;
  const instructions = [...plan.instructions, memoInstruction(transfer.id)];
  const message = MessageV0.compile({
    payerKey: new PublicKey(payer),
    recentBlockhash: blockhash,
    instructions,
  });
  return toPayment({ chainId, payer, message: encodeMessage(message), ...span });
}

/** Sends a signed transfer, and may be repeated. Never throws: even after a problem, only a search says if it landed. */
export async function broadcast(
  rpc: Rpc,
  payment: Payment,
  signature: Uint8Array,
): Promise<{ id: string; problem: string | null }> {
  const sent = rpc.sendTransaction(wireOf(fromPayment(payment).message, [signature]));
  return { id: base58.encode(signature), problem: await sent.then(() => null, messageOf) };
}

async function planTransfer(wallet: Wallet, transfer: TransferPlan): Promise<Plan> {
  if (transfer.kind === 'revocation')
    throw invalid('A Solana wallet gives no allowance, so it has none to revoke.');
  if (transfer.kind === 'token-account') {
    if (wallet.balances.hasTokenAccount) throw invalid('The wallet already has its USDC account.');
    return planTokenAccount(wallet, wallet.address);
  }
  const { kind, to, amount } = transfer;
  if (amount <= 0n) throw invalid('The amount to withdraw must be more than zero.');
  const heldLamports = await checkRecipient(wallet, transfer);
  if (kind === 'usdc') return planUsdc(wallet, transfer);

  if (heldLamports + amount < wallet.leastLamports) {
    throw invalid(
      `${to} is a new account, so it must be sent ${formatSol(wallet.leastLamports)} SOL or more.`,
    );
  }
  const parties = { fromPubkey: new PublicKey(wallet.address), toPubkey: new PublicKey(to) };
  return { instructions: [SystemProgram.transfer({ ...parties, lamports: amount })], lamports: amount };
}

/** Refuses an address that nobody could spend from. Gives the lamports that it holds. */
async function checkRecipient({ rpc, chain, address }: Wallet, sending: Sending): Promise<bigint> {
  const { to } = sending;
  if (!isAddress(to)) throw refusedRecipient(`${quoted(to)} is not a Solana address.`, sending);
  if (to === address) throw refusedRecipient(`${to} is this wallet's own address.`, sending);
  if (to === chain.usdc) throw refusedRecipient(`${to} is the USDC mint.`, sending);

  const { value: account } = await rpc.getAccountInfo(to, { commitment: 'confirmed' });
  // An unused address off the curve has no key: most likely it is a token account that is yet to be created.
  const isWallet = account ? account.owner === SystemProgram.programId.toBase58() : PublicKey.isOnCurve(to);
  if (!isWallet) throw refusedRecipient(`${to} is a token account or belongs to a program.`, sending);
  return account?.lamports ?? 0n;
}

async function planUsdc(wallet: Wallet, sending: Sending): Promise<Plan> {
  const { to, amount, mayOpenAccount = true } = sending;
  const { rpc, chain, address, balances } = wallet;
  if (balances.frozen) throw notReady("The wallet's USDC account is frozen by the issuer of USDC.");
  if (balances.usdc < amount) throw tooLittleUsdc(balances.usdc, sending);
  const theirs = await readUsdcAccount(rpc, chain, to);
  if (theirs?.frozen)
    throw refusedRecipient(`The USDC account of ${to} is frozen.`, sending, 'Give another address.');

  const mint = chain.usdc;
  const setUp = theirs ? { instructions: [], lamports: 0n } : await planTokenAccount(wallet, to);
  if (!theirs && !mayOpenAccount) {
    throw new GovernorError(
      'RECIPIENT_ACCOUNT_MISSING',
      `${to} has no USDC account, so nothing was sent. Opening one costs you ${formatSol(setUp.lamports)} SOL, which its owner can keep by closing the account. Wait until they have one, or choose to pay for opening it.`,
    );
  }
  const transfer = usdcTransferInstruction(mint, address, to, amount);
  return { ...setUp, instructions: [...setUp.instructions, transfer] };
}

async function planTokenAccount({ rpc, chain, address }: Wallet, owner: string): Promise<Plan> {
  const mint = chain.usdc;
  const create = createAssociatedTokenAccountIdempotentInstruction(
    new PublicKey(address),
    new PublicKey(tokenAccountOf(owner, mint)),
    new PublicKey(owner),
    new PublicKey(mint),
  );
  return { instructions: [create], lamports: await rpc.getMinimumBalanceForRentExemption(ACCOUNT_SIZE) };
}

function checkLamports({ address, balances, leastLamports }: Wallet, cost: bigint, sendsSol: boolean): void {
  const left = balances.native - cost;
  if (left === 0n || left >= leastLamports) return;
  throw notReady(
    `This takes ${formatSol(cost)} SOL, of which ${formatSol(FEE_LAMPORTS)} is the fee, and the wallet holds ` +
      `${formatSol(balances.native)}. It must be left with no SOL or at least ${formatSol(leastLamports)}. ` +
      `Add SOL: send at least ${formatSol(leastLamports - left)} to ${address}${sendsSol ? ', or change the amount' : ''}.`,
  );
}
