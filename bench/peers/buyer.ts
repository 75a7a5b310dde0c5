// What the comparison asks of each buyer.

/** In atomic USDC: the seller's price, and a budget with room for five purchases. */
export const PRICE = 2000n;
export const BUDGET = 5n * PRICE;

/** Base stands in for Base Sepolia, so there Governor also has a vault, and checks each signature against the journal. */
export const NETWORK_OF = { solana: 'local', base: 'devnet' } as const;
export type ChainName = keyof typeof NETWORK_OF;
export const PASSPHRASE = 'only for this benchmark';

export const BUYERS = {
  governor: { title: 'Governor', writes: 'two synced commits' },
  fetch: { title: '@x402/fetch', writes: 'nothing' },
  cdp: { title: 'CDP, default store', writes: 'nothing' },
  cdpDurable: { title: 'CDP, SQLite store', writes: 'one synced commit' },
};
export type BuyerName = keyof typeof BUYERS;

/** The seller, by way of the front that can lose replies, and without it. */
export type Urls = Record<'front' | 'direct', string>;

export interface Setup {
  name: BuyerName;
  chain: ChainName;
  dataDir: string;
  rpcUrl: string;
  payTo: string;
  urls: Urls;
  /** A peer's play key, in hex. Governor's is in its data directory. */
  seed: string;
}

/** Processes that are given the same id spend from one budget. */
export interface Budget {
  id: string;
  /** Atomic USDC, in digits. */
  cap: string;
}

/** Asks once for the answer to a text. False if it was refused, or did not come. */
export type Buy = (route: keyof Urls, text: string) => Promise<boolean>;

export interface Buyer {
  address: string;
  under(budget: Budget): Promise<Buy>;
}

export interface Job {
  budget: Budget;
  route: keyof Urls;
  count: number;
  inFlight: number;
  /** How often each purchase is asked for, until its answer comes. */
  tries: number;
}

export interface JobResult {
  answers: number;
  cpuMs: number;
}
