// What the gate needs, what it is asked for, and what it answers.
import type { Goods } from '../../../shared/commerce.ts';
import type { Clock } from '../../platform/timing/clock.ts';
import type { Intent, KeyState, PurchaseCheck, PurchaseState } from '../ledger/inputs.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Ruling } from '../ledger/ruling.ts';
import type { TrustedRead } from './catalogue.ts';
import type { HttpCall } from './channel.ts';
import type { GoodsStore } from './goods-store.ts';
import type { OpenNetwork } from './payment-network.ts';
import type { Presence } from './presence.ts';
import type { Seller } from './rail.ts';
import type { SignInFor } from './sign-in.ts';
import type { Signer } from './signer.ts';

/** Runs a commit. If that needs a ruling from the guards, gets one and runs it again. */
export type UnderGuards = <Result>(commit: (ruling: Ruling) => Promise<Result>) => Promise<Result>;

export interface GateParts {
  ledger: Ledger;
  trusted: TrustedRead;
  openNetwork: OpenNetwork;
  signer: Signer;
  signInFor?: SignInFor;
  goodsStore: GoodsStore;
  presence: Presence;
  underGuards: UnderGuards;
  newId: () => string;
  clock?: Clock;
  /** Drops this process's keys if any process has locked the wallet since they were opened. */
  obeyLock: (keys: KeyState) => void;
  /** Told when a purchase is left held or undelivered, so that reconciliation takes it up. */
  onUnfinished: () => void;
}

export interface PurchaseRequest extends Omit<
  PurchaseCheck,
  'attemptId' | 'input' | 'preview' | 'permit' | 'request'
> {
  input: Record<string, unknown>;
  http?: HttpPurchase;
}

/** A caller's own HTTP request. Its `input` is only what a service's schema checks. */
export interface HttpPurchase extends HttpCall, Omit<NonNullable<Intent['request']>, 'attended'> {
  /** What the journal may say of it. */
  preview: string;
  /** The seller at its URL, which a permit must cover. Without one, it is for the service. */
  seller?: Omit<Seller, 'network'>;
}

export interface Outcome extends PurchaseState {
  /** The request was answered by an earlier attempt, and nothing new was held or paid. */
  repeated: boolean;
  /** What the seller has just delivered. Earlier goods are in the ledger. */
  goods: Goods | null;
  /** What the seller has just sent in place of a price or of goods. */
  errorReply?: Goods;
}
