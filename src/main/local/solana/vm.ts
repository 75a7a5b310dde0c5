import { base58 } from '@scure/base';
import type { Account as NativeAccount, TransactionMetadata } from 'litesvm/dist/internal.js';
import { GovernorError } from '../../../shared/errors.ts';
import type { Account } from './store.ts';
import type { Submitted } from './submitted.ts';
import { readTransactionError, type TransactionError } from './transaction-error.ts';

export const NO_ACCOUNT: Account = { lamports: 0n, owner: new Uint8Array(32), data: new Uint8Array() };

/** One account of a transaction, before and after it ran. */
export interface Change {
  address: string;
  before: Account;
  after: Account;
}

export interface Execution {
  error: TransactionError | null;
  logs: string[];
  unitsConsumed: number;
  innerInstructions: ReturnType<typeof innerInstructionsOf>;
  /** In the order of the message's accounts. `after` is `before` itself where nothing could be written. */
  changes: Change[];
}

interface ExecutionContext {
  /** Undefined for an account that the chain has never written. */
  stored(address: string): Account | undefined;
  slot: number;
  unixTime: number;
  verifySignatures: boolean;
}

export type Vm = Awaited<ReturnType<typeof loadVm>>;

/**
 * The Solana VM as a pure function: it is handed a transaction's accounts, and gives back what became of them.
 * So there is no second copy of the state to roll back or restore, and any height can be simulated.
 */
export async function loadVm() {
  const native = await importNative();
  const pristine = new native.LiteSvm();
  const scratch = new native.LiteSvm();
  // LiteSVM honours only its own newest blockhash, so the processor checks age and repeats instead.
  scratch.setBlockhashCheck(false);
  scratch.setTransactionHistory(0n);

  function load({ address, key }: Submitted['accounts'][number], context: ExecutionContext) {
    const builtInLamports = pristine.getBalance(key);
    if (builtInLamports !== null) {
      return { builtIn: true, before: { ...NO_ACCOUNT, lamports: builtInLamports } };
    }
    const before = context.stored(address) ?? NO_ACCOUNT;
    scratch.setAccount(key, new native.Account(before.lamports, before.data, before.owner, false, 0n));
    return { builtIn: false, before };
  }

  return {
    rentExemptLamports: (dataBytes: number) => pristine.minimumBalanceForRentExemption(BigInt(dataBytes)),

    /** A program or sysvar that the VM comes with. */
    builtIn(address: string): (Account & { executable: boolean }) | undefined {
      const account = pristine.getAccount(base58.decode(address));
      return account ? { ...accountOf(account), executable: account.executable() } : undefined;
    },

    execute(transaction: Submitted, context: ExecutionContext): Execution {
      const loaded = transaction.accounts.map((account) => ({ ...account, ...load(account, context) }));
      scratch.setClock(new native.Clock(BigInt(context.slot), 0n, 0n, 0n, BigInt(context.unixTime)));
      scratch.setSigverify(context.verifySignatures);

      const result = scratch.sendVersionedTransaction(transaction.bytes);
      const failed = result instanceof native.FailedTransactionMetadata;
      const meta = failed ? result.meta() : result;
      return {
        error: failed ? readTransactionError(result.toString()) : null,
        logs: meta.logs(),
        unitsConsumed: Number(meta.computeUnitsConsumed()),
        innerInstructions: innerInstructionsOf(meta),
        changes: loaded.map(({ address, key, writable, builtIn, before }) => ({
          address,
          before,
          after: writable && !builtIn ? accountOf(scratch.getAccount(key)) : before,
        })),
      };
    },

    /** The VM works out the fee before it reads any account, and tells it only in its debug text. */
    feeFor(transaction: Submitted): number {
      scratch.setSigverify(false);
      const debugText = scratch.simulateVersionedTransaction(transaction.bytes).meta().toString();
      return Number(/fee: (\d+),[^"]*$/.exec(debugText)?.[1]);
    },
  };
}

/** The package's byte-level binding. Its main entry adds a second @solana/kit and turns each key into text. */
async function importNative() {
  try {
    return await import('litesvm/dist/internal.js');
  } catch (cause) {
    throw new GovernorError(
      'LOCAL_CHAIN_UNAVAILABLE',
      `LiteSVM's binary for ${process.platform} on ${process.arch} did not load.`,
      { cause },
    );
  }
}

function accountOf(account: NativeAccount | null): Account {
  if (!account || account.lamports() === 0n) return NO_ACCOUNT;
  return { lamports: account.lamports(), owner: account.owner(), data: account.data() };
}

function innerInstructionsOf(meta: TransactionMetadata) {
  return meta
    .innerInstructions()
    .map((calls, index) => ({
      index,
      instructions: calls.map((call) => ({
        programIdIndex: call.instruction().programIdIndex(),
        accounts: [...call.instruction().accounts()],
        data: base58.encode(call.instruction().data()),
        stackHeight: call.stackHeight(),
      })),
    }))
    .filter(({ instructions }) => instructions.length > 0);
}
