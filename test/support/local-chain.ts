import {
  createBurnInstruction,
  createCloseAccountInstruction,
  createTransferCheckedInstruction,
} from '@solana/spl-token';
import {
  ComputeBudgetProgram,
  Connection,
  Keypair,
  PublicKey,
  TransactionInstruction,
  TransactionMessage,
  VersionedTransaction,
} from '@solana/web3.js';
import { type LocalChain, startLocalChain } from '../../src/main/local/solana/local-chain.ts';
import { tokenAccountOf } from '../../src/main/payments/solana/token-account.ts';
import { chainOn } from '../../src/shared/networks.ts';
import { scratchDirectory } from './scratch.ts';
import { onTestFinished } from './teardown.ts';

export const USDC = new PublicKey(chainOn('local').usdc);
export const SOL = 1_000_000_000n;

/** In whole seconds, as a block's time is. */
export const STARTED_AT = Math.floor(Date.now() / 1000) * 1000;

/** A chain that is closed when the test ends. Unless given a clock, it makes blocks only by `skipBlocks`. */
export async function startTestChain({
  directory = scratchDirectory(),
  now = (): number => STARTED_AT,
} = {}) {
  const chain = await startLocalChain({ directory, port: { port: 0 }, now });
  onTestFinished(() => chain.close());
  return { ...chain, directory, connection: new Connection(chain.url, 'confirmed') };
}

export function fundedWallet(chain: LocalChain, funds: Parameters<LocalChain['fund']>[1]) {
  const wallet = Keypair.generate();
  chain.fund(wallet.publicKey.toBase58(), funds);
  return wallet;
}

export function usdcAccount(owner: PublicKey | string) {
  return new PublicKey(tokenAccountOf(owner.toString(), USDC.toBase58()));
}

export async function usdcBalance(connection: Connection, owner: PublicKey | string) {
  return BigInt((await connection.getTokenAccountBalance(usdcAccount(owner))).value.amount);
}

/** Burns what the account holds, since only an empty one can be closed. */
export async function closeUsdcAccount(chain: LocalChain & { connection: Connection }, owner: Keypair) {
  const [{ connection }, { publicKey }] = [chain, owner];
  const account = usdcAccount(publicKey);
  const closing = [
    createBurnInstruction(account, USDC, publicKey, await usdcBalance(connection, publicKey)),
    createCloseAccountInstruction(account, publicKey, publicKey),
  ];
  chain.fund(publicKey.toBase58(), { lamports: SOL });
  await connection.sendTransaction(await signedTransaction(connection, publicKey, closing, [owner]));
}

/** The four instructions of an x402 payment. */
export function paymentInstructions(
  from: PublicKey,
  to: PublicKey | string,
  amount: bigint,
  memo: string = crypto.randomUUID(),
) {
  return [
    ComputeBudgetProgram.setComputeUnitLimit({ units: 20_000 }),
    ComputeBudgetProgram.setComputeUnitPrice({ microLamports: 1 }),
    createTransferCheckedInstruction(usdcAccount(from), USDC, usdcAccount(to), from, amount, 6),
    new TransactionInstruction({
      programId: new PublicKey('MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr'),
      keys: [],
      data: Buffer.from(memo),
    }),
  ];
}

/** A version 0 transaction on the newest blockhash. */
export async function signedTransaction(
  connection: Connection,
  feePayer: PublicKey | string,
  instructions: TransactionInstruction[],
  signers: Keypair[],
) {
  const { blockhash } = await connection.getLatestBlockhash();
  const payerKey = new PublicKey(feePayer);
  const message = new TransactionMessage({ payerKey, recentBlockhash: blockhash, instructions });
  const transaction = new VersionedTransaction(message.compileToV0Message());
  transaction.sign(signers);
  return transaction;
}
