import { type Blocks, FINALITY_BLOCKS, slotOf } from './blocks.ts';
import type { Change, Execution, Vm } from './vm.ts';
import type { ChainStore } from './store.ts';
import { memosOf, type Submitted } from './submitted.ts';
import { tokenBalanceOf } from './tokens.ts';
import type { TransactionError } from './transaction-error.ts';

export type Processor = ReturnType<typeof createProcessor>;

/** A cluster's rules for what may run and what lands, around the VM. */
export function createProcessor(store: ChainStore, blocks: Blocks, vm: Vm) {
  /** What would happen to the state at `height`. Changes nothing. */
  function simulate(transaction: Submitted, height: number, verifySignatures: boolean): Execution {
    const execution = vm.execute(transaction, {
      stored: (address) => store.account(address, height),
      slot: slotOf(height),
      unixTime: blocks.unixTime(),
      verifySignatures,
    });
    const error = execution.error === 'SignatureFailure' ? null : refusalOf(transaction, height);
    if (error === null) return execution;
    return { error, logs: [], unitsConsumed: 0, innerInstructions: [], changes: [] };
  }

  function refusalOf({ message, messageHash }: Submitted, height: number): TransactionError | null {
    if (!blocks.isRecent(message.recentBlockhash, height)) return 'BlockhashNotFound';
    return (store.landingHeight(messageHash) ?? Infinity) <= height ? 'AlreadyProcessed' : null;
  }

  function admit(transaction: Submitted, preflightHeight: number | null): Execution | null {
    const preflight = preflightHeight === null ? null : simulate(transaction, preflightHeight, true);
    if (preflight && preflight.error !== null) return preflight;
    const height = blocks.height('confirmed');
    // A preflight at the tip is the run itself. Signatures are checked once, by whichever run is first.
    const isRun = preflight && preflightHeight === height;
    land(transaction, height, isRun ? preflight : simulate(transaction, height, !preflight));
    return null;
  }

  function land(transaction: Submitted, height: number, execution: Execution): void {
    // A transaction lands exactly when it pays its fee, whether or not it then fails.
    const feePayer = execution.changes[0];
    if (!feePayer || (execution.error !== null && feePayer.after.lamports === feePayer.before.lamports))
      return;

    for (const { address, before, after } of execution.changes) {
      if (after !== before && store.setAccount(address, height, after))
        store.forgetVersions(address, height - FINALITY_BLOCKS);
    }
    store.append(
      {
        signature: transaction.id,
        height,
        blockTime: blocks.unixTime(),
        error: JSON.stringify(execution.error),
        memo: memosOf(transaction),
        meta: JSON.stringify(metaOf(execution, height)),
        bytes: transaction.bytes,
      },
      transaction.messageHash,
      transaction.accounts.map(({ address }) => address),
    );
  }

  function metaOf({ error, logs, unitsConsumed, innerInstructions, changes }: Execution, height: number) {
    const balances = (side: keyof Omit<Change, 'address'>) =>
      changes.map((change) => Number(change[side].lamports));
    const tokenBalances = (side: keyof Omit<Change, 'address'>) =>
      changes.flatMap((change, accountIndex) => {
        const balance = tokenBalanceOf(change[side], (mint) => store.account(mint, height));
        return balance ? [{ accountIndex, ...balance }] : [];
      });
    return {
      err: error,
      status: error === null ? { Ok: null } : { Err: error },
      fee: Number(changes.reduce((burnt, { before, after }) => burnt + before.lamports - after.lamports, 0n)),
      preBalances: balances('before'),
      postBalances: balances('after'),
      preTokenBalances: tokenBalances('before'),
      postTokenBalances: tokenBalances('after'),
      innerInstructions,
      logMessages: logs,
      rewards: [],
      loadedAddresses: { writable: [], readonly: [] },
      computeUnitsConsumed: unitsConsumed,
    };
  }

  return {
    simulate,
    /**
     * Gives the preflight, if there is one and it fails. Otherwise it answers once the transaction is on disk,
     * or has been silently dropped as a cluster would.
     */
    submit: (transaction: Submitted, preflightHeight: number | null) =>
      store.commit(() => admit(transaction, preflightHeight)),
  };
}
