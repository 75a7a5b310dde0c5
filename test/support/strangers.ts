// What anyone can do to a wallet's history on a test's own chain, and what someone with its key can.
import { readFileSync } from 'node:fs';
import {
  ACCOUNT_SIZE,
  AuthorityType,
  createCloseAccountInstruction,
  createInitializeAccount3Instruction,
  createSetAuthorityInstruction,
  createTransferInstruction,
  TOKEN_PROGRAM_ID,
} from '@solana/spl-token';
import { Keypair, PublicKey, SystemProgram, type TransactionInstruction } from '@solana/web3.js';
import { memoInstruction } from '../../src/main/payments/solana/wire-transaction.ts';
import {
  fundedWallet,
  signedTransaction,
  SOL,
  type startTestChain,
  USDC,
  usdcAccount,
} from './local-chain.ts';

type TestChain = Awaited<ReturnType<typeof startTestChain>>;

/** The longest that fits beside a transfer. JSON writes each of these characters as six. */
export const hugeMemo = (index: number) => String(index).padEnd(930, '\u0001');

export const keypairIn = (path: string) =>
  Keypair.fromSecretKey(Uint8Array.from(JSON.parse(readFileSync(path, 'utf8')) as number[]));

export function createStranger(chain: TestChain, victim: string) {
  const { connection } = chain;
  const stranger = fundedWallet(chain, { usdc: 10n ** 9n, lamports: 100n * SOL });
  const me = stranger.publicKey;
  const send = async (instructions: TransactionInstruction[], ...signers: Keypair[]) =>
    connection.sendTransaction(await signedTransaction(connection, me, instructions, [stranger, ...signers]));
  const deposit = (amount: bigint) =>
    createTransferInstruction(usdcAccount(me), usdcAccount(victim), me, amount);
  /** Keeps apart two transactions that are otherwise the same. */
  let sent = 0;
  const serial = () => SystemProgram.transfer({ fromPubkey: me, toPubkey: me, lamports: ++sent });

  return {
    send,
    deposit: (amount: bigint) => send([deposit(amount), serial()]),
    dust: (memo: string) =>
      send([deposit(1n), memoInstruction(memo), ...(memo.length < 500 ? [serial()] : [])]),

    /** Names the wallet itself, so that it is in the history that holds are searched in. */
    mention: (memo: string) =>
      send([
        SystemProgram.transfer({ fromPubkey: me, toPubkey: new PublicKey(victim), lamports: ++sent }),
        memoInstruction(memo),
      ]),

    /** Hands the wallet an empty USDC account, and closes it in a transaction that touches the wallet's own. */
    async handOverAndClose() {
      const account = Keypair.generate();
      const at = account.publicKey;
      const lamports = await connection.getMinimumBalanceForRentExemption(ACCOUNT_SIZE);
      const creation = { fromPubkey: me, newAccountPubkey: at, lamports, space: ACCOUNT_SIZE };
      const handOver = [
        SystemProgram.createAccount({ ...creation, programId: TOKEN_PROGRAM_ID }),
        createInitializeAccount3Instruction(at, USDC, me),
        createSetAuthorityInstruction(at, me, AuthorityType.CloseAccount, me),
        createSetAuthorityInstruction(at, me, AuthorityType.AccountOwner, new PublicKey(victim)),
      ];
      await send(handOver, account);
      return send([createCloseAccountInstruction(at, me, me), deposit(0n)]);
    },

    /** For a stranger who has the wallet's key. */
    steal: (key: Keypair, amount: bigint) =>
      send(
        [createTransferInstruction(usdcAccount(victim), usdcAccount(me), key.publicKey, amount), serial()],
        key,
      ),
  };
}
