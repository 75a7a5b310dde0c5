// What a chain says of a wallet's past, for statements. A node may have pruned any of it, so each part can be missing.

/** What one transaction did to the wallet's USDC. */
export interface Movement {
  receipt: string;
  at: number;
  /** Negative if the money left. */
  amount: bigint;
  counterparty: string | null;
}

export interface HistoryQuery {
  since: number;
  /** Null is the moment at which the history was opened. */
  until: number | null;
  /** The transactions that the caller has booked in the period, which need not be read. Null asks for no listing. */
  receipts: ReadonlySet<string> | null;
  /** A transaction of the wallet's that landed soon after this time, from which a search may start. */
  receiptAfter(at: number): Promise<string | undefined>;
  /** Awaited between calls to the node. False once the time for listing is up. */
  mayGoOn(): Promise<boolean>;
}

export interface Listing {
  /** Those of the query's receipts that landed in the period. */
  found: Set<string>;
  others: Movement[];
  /** False if the node, the time or the limit on `others` cut it short. */
  isWhole: boolean;
}

/** Each costs a call, and anyone can send a wallet dust. */
export const MOST_OTHERS = 500;

/** A wallet's history up to the moment at which it was opened. Its calls go after those of purchases. */
export interface WalletHistory {
  /** A balance is null if the node cannot say it. */
  read(query: HistoryQuery): Promise<{ opening: bigint | null; closing: bigint | null; listing: Listing }>;
  /** What a transaction cost the wallet in the chain's coin, besides `coinSent`. Null if the node no longer has it. */
  feeOf(receipt: string, coinSent: bigint): Promise<bigint | null>;
}
