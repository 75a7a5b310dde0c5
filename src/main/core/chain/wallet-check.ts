// How a chain family compares a wallet's history with the ledger, to find money that left without a hold.
import type { Payment } from '../../../shared/commerce.ts';
import type { OutflowScan } from '../ledger/inputs.ts';

export interface WalletCheck {
  /**
   * Shows that the balance is at least the last one less the ledger's own payments. That takes a few calls however
   * many transactions strangers have added, so a purchase can wait for it. False until `scan` has got further.
   */
  reconcile(priority: 'foreground' | 'background'): Promise<boolean>;
  /**
   * Reads the transactions that the ledger does not know, oldest first, and so also finds a theft that a deposit has
   * masked. `most` is how many to read, and may fall as the node turns out to be limited.
   */
  scan(most: () => number): Promise<void>;
  /** Whether `scan` has more to read. */
  isBehind(): boolean;
  /** Takes one call. */
  hasBalanceMoved(): Promise<boolean>;
  /** Throws unless the node answers what a payment would ask of it. */
  checkPaying(): Promise<void>;
}

/** After a restore, a wallet pays nothing until it has been checked past the expiry of any forgotten payment. */
export interface WaitAfterRestore {
  /** A point on the chain, in the family's own text. Null until the family has set it. */
  until: string | null;
  setUntil(until: string): Promise<void>;
  end(): Promise<void>;
}

/** All that the check needs of the ledger, for one wallet. */
export interface WalletRecords {
  /** How far the wallet has been checked, in the family's own text. */
  cursor(): Promise<string | null>;
  /** False if another process has moved the cursor first. */
  save(scan: Pick<OutflowScan, 'from' | 'to' | 'outflows' | 'historyMissing'>): Promise<boolean>;
  /**
   * What those of the transactions that the ledger knows took from the wallet, by id, and the payments that the
   * others could be. `since` is the time of the oldest.
   */
  known(
    ids: readonly string[],
    since: number,
  ): Promise<{ amounts: Map<string, bigint>; withoutReceipt: { payment: Payment; amount: bigint }[] }>;
  /** The most that the ledger's payments can have taken since some point, given which receipts are from after it. */
  spentSince(isAfter: (receipt: string) => Promise<boolean>): Promise<bigint>;
  /** Those of the memos that Governor wrote, and of which this ledger has no payment. */
  forgottenMemos(memos: readonly string[], memoOf: (payment: Payment) => string | null): Promise<Set<string>>;
  restoreWait(): Promise<WaitAfterRestore | null>;
}
