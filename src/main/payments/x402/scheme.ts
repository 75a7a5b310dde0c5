// One kind of x402 payment on one family of chains. The wire knows a scheme only through this file.
import type { Payment, Verdict } from '../../../shared/commerce.ts';
import { GovernorError } from '../../../shared/errors.ts';
import type { Chain } from '../../../shared/networks.ts';
import type { ChainFamily, ChainNode, SentTransfer, WalletKey } from '../../core/chain/family.ts';
import type { Order } from '../../core/gate/rail.ts';
import type { SignInMethod } from './sign-in-text.ts';
import type { OfferV2 } from './wire.ts';

type Fields = Record<string, unknown>;

export interface PaymentFamily extends ChainFamily {
  schemes: readonly Scheme[];
  signIn: SignInMethod;
}

/** `Node` is what the scheme's own family connects to. Only `buyer` and `seller` load a heavy library. */
export interface Scheme<Node extends ChainNode = ChainNode> {
  /** As offers name it. */
  name: string;
  /** An offer's amount is only a maximum. */
  metered?: true;
  /** Gives what the buyer must keep of an offer's `extra`, or what is wrong with it. */
  readExtra(extra: Fields, chain: Chain, payer?: string): Fields | string;
  /** What a seller's offers must repeat of a facilitator's `extra`. Null if the facilitator cannot be used. */
  readSupport(extra: Fields): Fields | null;
  buyer(node: Node, payer: string): Promise<SchemeBuyer>;
  /** `chainId` is the chain's identity, which its payments are stored with. */
  seller(node: Node, address: string, chainId: string): Promise<SchemeSeller>;
}

/** One scheme on one chain. */
export interface PaymentMethod {
  chain: Chain;
  family: ChainFamily;
  scheme: Scheme;
}

/** `extensions` is no part of the payload. It has what to add to the `info` of those that the seller declared. */
export type SchemePayload = Fields & { extensions?: Record<string, Fields> };

/** The buyer's side, for one wallet. Each method keeps the promises of the `Rail` method that calls it. */
export interface SchemeBuyer {
  /** `terms` has what `readExtra` gave. */
  prepare(order: Order, terms: Fields): Promise<Payment>;
  sign(payment: Payment, key: WalletKey): Uint8Array;
  /** The `payload` of x402's payment, once all that it needs is on the chain. */
  payload(payment: Payment, signature: Uint8Array): SchemePayload | Promise<SchemePayload>;
  /** Unless `isPatient`, it looks once and never sleeps, because a seller's error is waiting for it. */
  confirm(payment: Payment, claimedId: string | null, isPatient: boolean): Promise<Verdict>;
  resolve(payments: readonly Payment[]): Promise<Verdict[]>;
}

/** What the chain says of a payment. Only `unknown` can still change. */
export type TransactionStatus =
  | { state: 'succeeded'; id: string }
  | { state: 'failed'; id: string }
  | { state: 'expired' }
  | { state: 'unknown'; reason: string; msLeft: number | null };

/** A payment that must not be settled. `reason` is x402's name for the fault. */
export class PaymentRefused extends GovernorError {
  readonly reason: string;

  constructor(reason: string, message: string) {
    super('PAYMENT_REFUSED', message);
    this.reason = reason;
  }
}

export const malformedPayment = () =>
  new GovernorError('INVALID_PAYMENT', 'PAYMENT-SIGNATURE must be an x402 v2 payment, as JSON in base64.');

/** A buyer's payment that is well formed. */
export interface ReceivedPayment {
  /** The same for every copy of a payment that can land only once. */
  hash: string;
  payer: string;
  /** The buyer's payload, with only the fields that the scheme knows. */
  payload: Fields;
  /** The offer's `extra`, as the payment has it. Only the facilitator can check it. */
  extra: Fields;
  /** Throws `PaymentRefused` unless the payment is exactly what the offer asks. */
  verify(offer: OfferV2): void;
  /** Asks the node for what it takes to find the payment later. */
  track(): Promise<Payment>;
  /** Where a payment can be signed again: what to track in place of an earlier copy, or null if that lasts as long. */
  renew?(tracked: Payment): Promise<Payment | null>;
}

/** A sale as the seller's database has it, which anyone who can write the disk could have edited. */
export interface Sale {
  orderId: string;
  /** The `hash` of the payment that was received. */
  hash: string;
  receipt: string | null;
  payer: string;
  amount: bigint;
  /** A refund of a sale that was stored in format 1 may have been sent with no reference. */
  isFormat1: boolean;
}

export const saleNotFound = () =>
  new GovernorError(
    'RPC_UNAVAILABLE',
    "The RPC node does not have this order's payment, so no refund was sent. If the order is new, try again shortly. If not, use a node with longer history.",
  );

export const saleTampered = (orderId: string) =>
  new GovernorError(
    'ORDER_TAMPERED',
    `Order ${orderId} differs from its payment on the chain, so no refund was sent. The order book has been edited.`,
  );

/** The seller's side. It runs one search at a time, so work that must not wait for other work takes its own. */
export interface SchemeSeller {
  /** Checks all that needs neither the chain nor the offer. Throws `PaymentRefused`, or INVALID_PAYMENT. */
  read(payload: Fields): ReceivedPayment;
  /** Looks first at the transaction that the facilitator claims. Never throws. */
  find(payment: Payment, claimedId?: string): Promise<TransactionStatus>;
  /** One status each, in order. Never throws. */
  findAll(payments: readonly Payment[]): Promise<TransactionStatus[]>;
  /**
   * Proves from the chain that the sale was paid to this wallet, and looks there for a refund with this transfer id.
   * Throws ORDER_TAMPERED or RPC_UNAVAILABLE.
   */
  checkRefund(sale: Sale, key: WalletKey, transferId: string): Promise<SentTransfer>;
}
