import type { Readable } from 'node:stream';
import type {
  Endpoint,
  Goods,
  Payment,
  Quote,
  ReplyHead,
  Service,
  Verdict,
} from '../../../shared/commerce.ts';
import { GovernorError } from '../../../shared/errors.ts';
import type { WalletKey } from '../chain/family.ts';
import type { SignIn } from './sign-in.ts';

/** Who is asked: a service, or the seller at a permitted URL, whose payee only its quote names. */
export interface Seller extends Omit<Service, 'payTo' | 'endpoint'> {
  payTo: string | null;
  endpoint: (Omit<Endpoint, 'method'> & { method: string }) | null;
  /** Whether its permits allow an offer, in place of `maxAmount`. It only guides the choice: the ledger decides. */
  allows?: (offer: Pick<Quote, 'amount' | 'payTo'>) => boolean;
}

/** A caller's own HTTP request. Any part of it may hold the buyer's credentials, so it is never stored. */
export interface SellerRequest {
  url: URL;
  method: string;
  /** Names are in lower case. */
  headers: Record<string, string>;
  /** A function gives a new stream of the same bytes each time. */
  body: string | Uint8Array | (() => Readable) | null;
}

/** What a purchase has only while it is under way. */
export interface Channel {
  /** Sent in place of the request that a service's input makes. */
  request?: SellerRequest;
  /** Without it, a seller that offers a sign-in gets none. */
  signIn?: SignIn;
  /** One of these is aborted once nobody wants the reply. */
  signals?: readonly (AbortSignal | undefined)[];
  /** Takes the body of a reply that is not an error, as it arrives. */
  receive(head: ReplyHead): GoodsSink;
}

export interface GoodsSink {
  /** A promise asks the writer to wait. */
  write(chunk: Buffer): Promise<unknown> | undefined;
  end(): Promise<Pick<Goods, 'body' | 'file'>>;
  discard(): void;
}

/** The seller answered an unpaid request with something other than a price. */
export class NoQuote extends GovernorError {
  readonly reply: Goods;
  /** It did what was asked, for nothing. */
  readonly isFree: boolean;

  constructor(message: string, reply: Goods, isFree: boolean) {
    super('QUOTE_UNAVAILABLE', message);
    this.reply = reply;
    this.isFree = isFree;
  }
}

/** One purchase, as a rail sees it. Everything here is in the ledger, so it can be rebuilt after a crash. */
export interface Order {
  /** 32 hex digits, unique everywhere: fit for a payment identifier, so it stays off the chain. */
  attemptId: string;
  service: Seller;
  /** A JSON object, in canonical text. For a caller's own request, it only describes it. */
  input: string;
  /** What the payment says on the chain, unless the seller fixes that. Null leaves it to the rail. */
  memo: string | null;
  /** The process that is paying it, if a retry in another process may need to know. */
  process?: string;
  /** The payment of an earlier try, which is to get a new time window. */
  earlier?: Payment;
  /** Resolves when this try is over, however it ends, so that a rail can give back what it kept for it. */
  whenOver?: () => Promise<void>;
  quote: Quote;
}

/** What came of sending a signed payment. None of it proves whether money moved. */
export interface SellerAnswer {
  goods: Goods | null;
  /** The transaction that the seller says it settled: a place to look first, and no more. */
  claimedReceipt: string | null;
  /** Why there are no goods, in our own words. */
  problem: string | null;
  /** What the seller sent in place of goods. */
  errorReply?: Goods;
}

/** A way to pay on one network. A rail stores no key and no record. */
export interface Rail {
  /** Asks the price. Throws `NoQuote`, QUOTE_UNAVAILABLE, INVALID_CHALLENGE or INVALID_ARGUMENTS. */
  quote(service: Seller, input: string, channel?: Channel): Promise<Quote>;
  /**
   * Builds the unsigned payment. Orders with different memos give different ids.
   * Throws PAYMENT_SETUP_REQUIRED, naming what is missing.
   */
  prepare(order: Order): Promise<Payment>;
  /** Only the signer calls this, and never in the sandbox, which has no key. */
  sign(payment: Payment, key: WalletKey): Uint8Array;
  /** Hands the signed payment to the seller, once. The same arguments send the same bytes. Never throws. */
  send(order: Order, payment: Payment, signature: Uint8Array, channel?: Channel): Promise<SellerAnswer>;
  /** Looks for the payment just after sending it. Only after goods or a receipt does it wait briefly. Never throws. */
  confirm(payment: Payment, answer: SellerAnswer): Promise<Verdict>;
  /** Searches the chain's history, with no help from the seller. One verdict each, in order. Never throws. */
  resolve(payments: readonly Payment[]): Promise<Verdict[]>;
}
