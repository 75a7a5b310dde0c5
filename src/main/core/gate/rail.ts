import type { Goods, Payment, Quote, Service, Verdict } from '../../../shared/commerce.ts';
import type { WalletKey } from '../chain/family.ts';

/** One purchase, as a rail sees it. Everything here is in the ledger, so it can be rebuilt after a crash. */
export interface Order {
  /** 32 hex digits, unique everywhere: fit for a payment identifier, so it stays off the chain. */
  attemptId: string;
  service: Service;
  /** A JSON object, in canonical text. */
  input: string;
  /** What the payment says on the chain, unless the seller fixes that. Null leaves it to the rail. */
  memo: string | null;
  quote: Quote;
}

/** What came of sending a signed payment. None of it proves whether money moved. */
export interface SellerAnswer {
  goods: Goods | null;
  /** The transaction that the seller says it settled: a place to look first, and no more. */
  claimedReceipt: string | null;
  /** Why there are no goods, in our own words. */
  problem: string | null;
}

/** A way to pay on one network. A rail stores no key and no record. */
export interface Rail {
  /** Asks the price. Throws QUOTE_UNAVAILABLE, INVALID_CHALLENGE or INVALID_ARGUMENTS. */
  quote(service: Service, input: string): Promise<Quote>;
  /**
   * Builds the unsigned payment. Orders with different memos give different ids.
   * Throws PAYMENT_SETUP_REQUIRED, naming what is missing.
   */
  prepare(order: Order): Promise<Payment>;
  /** Only the signer calls this, and never in the sandbox, which has no key. */
  sign(payment: Payment, key: WalletKey): Uint8Array;
  /** Hands the signed payment to the seller, once. The same arguments send the same bytes. Never throws. */
  send(order: Order, payment: Payment, signature: Uint8Array): Promise<SellerAnswer>;
  /** Looks for the payment just after sending it, waiting briefly for it to land. Never throws. */
  confirm(payment: Payment, answer: SellerAnswer): Promise<Verdict>;
  /** Searches the chain's history, with no help from the seller. One verdict each, in order. Never throws. */
  resolve(payments: readonly Payment[]): Promise<Verdict[]>;
}
