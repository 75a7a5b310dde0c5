// What the ledger's commands and queries take and give, besides rows. It is all plain data.
import type { Goods, Payment } from '../../../shared/commerce.ts';
import type { ChainRef, Network } from '../../../shared/networks.ts';
import type { Budget, LimitName } from '../../../shared/reply.ts';
import type { Account, Policy, Purchase, Session, Totals } from './records.ts';
import type { Refusal } from './refusal.ts';

/** Signs an entry's hash with the key that only the passphrase opens. */
export type Seal = (digest: string) => string;

/** An entry of a feature's own: one that its projection declares, or a note, which changes no row. */
export interface FeatureEntry {
  kind: Uppercase<string>;
  data: object;
  /** It is hashed with the entry, and left out of lists and reports. */
  content?: Uint8Array;
}

export const APPROVAL_WAIT_MS = 15 * 60_000;

/** Limits asked for one session. They can only be at or under the operator's. */
export interface Limits {
  session_cap?: bigint;
  per_call_cap?: bigint;
}

/** What an agent asked for. */
export interface Intent {
  attemptId: string;
  sessionId: string;
  serviceId: string;
  fingerprint: string;
  idempotencyKey: string | null;
  /** The whole text, or the input's JSON where it has none. */
  preview: string;
  /** A label for the purchase, which the ledger never reads. */
  taskId?: string;
  /** If only the minute's cap is in its way, throw `MinuteFull` in place of refusing it. */
  mayWait?: boolean;
  /** For a request that names no service: the URL that a permit must cover. */
  permit?: { url: string };
  /** For a caller's own HTTP request. */
  request?: {
    /** The same for identical requests. */
    digest: string;
    /** The purchases that still have their callers, so that an identical request is not a retry of one. */
    attended: Pick<ReadonlySet<string>, 'has'>;
    /** The most that the caller will pay. */
    maxAmount: bigint | null;
  };
}

/** What the seller asks, and the transaction that would pay it, or why there is none. */
export interface Offer {
  amount: bigint;
  /** The amount is only a maximum, and less may be taken. */
  metered?: true;
  payTo: string;
  listedAmount: bigint;
  /** Part of Governor itself, so there is no permit to check it against. */
  builtIn: boolean;
  /** All that is needed to pay later, or to ask again for the goods. */
  order: Uint8Array;
  payment: Payment | Refusal;
}

export interface PurchaseCheck extends Omit<Intent, 'fingerprint'> {
  /** The agent that the session must belong to. Null for the operator. */
  ownerId: string | null;
  /** False for an operator who has not given the passphrase. */
  mayPayRealMoney: boolean;
  /** A JSON object, in canonical text. */
  input: string;
}

/** What came back from the seller: the goods, or why not. */
export interface Delivery {
  goods: Goods | null;
  problem: string | null;
  /** The caller of an HTTP request went away without the goods. */
  isUncollected?: boolean;
}

/** Whose money is spent, and on what. A part that is left out has no account. */
export interface Spend {
  network: Network;
  session_id?: string;
  agent_id?: string;
  permit_id?: string | null;
  pay_to?: string | null;
  host?: string | null;
}

export interface Limit {
  name: Exclude<LimitName, 'wallet_balance'> | 'minute_cap';
  account: Account;
  /** The code of a purchase that it refuses. */
  code:
    | 'BUDGET_EXCEEDED'
    | `${'SESSION' | 'AGENT' | 'MONTHLY' | 'PERMIT' | 'PAYEE' | 'WALLET' | 'RATE'}_CAP_EXCEEDED`;
  period: 'total' | 'month' | 'day' | 'minute';
  cap: bigint;
  used: bigint;
  /** The part of `used` that model calls hold. Nearly all of it will soon be given back. */
  modelHeld: bigint;
}

export interface AccountState {
  account: Account;
  totals: Totals;
  limits: Limit[];
}

export interface PurchaseState {
  purchase: Purchase;
  /** Of the session that asked, which may not be the one that bought. */
  state: SessionState;
}

export interface SessionState {
  session: Session;
  totals: Totals;
  budget: Budget;
  /** What a forecast counts on: `spendable`, before the holds of model calls. */
  remaining: bigint;
  policy: Policy;
  /** A cap has been lowered since the session began. */
  isPolicyTighter: boolean;
  /** The only services that its agent may buy; null for all. */
  services: string[] | null;
  /** The state of each projection whose scope is a session, by name. */
  projections: Record<string, unknown>;
}

/** What a key must be checked against before it signs. */
export interface KeyState {
  sealKey: string | undefined;
  /** The entry that last locked the wallet. Keys that were unlocked before it sign nothing. */
  lastLock: number;
  /** By `chainKey`. */
  wallets: Partial<Record<string, string>>;
}

/** One key may be the wallet of several chains. */
export interface WalletRef extends ChainRef {
  wallet: string;
}

/** After a restore that lost payments, a wallet pays nothing until it has been checked past their expiry. */
export interface RestoreWait extends WalletRef {
  restoredAt: number;
  /** The point on the chain that ends it, which only the chain's own code reads. Null until the chain is asked. */
  until: string | null;
}

export interface Outflow {
  /** The transaction's id, which is its receipt. */
  id: string;
  /** The id that its scheme would have given the payment. */
  paymentId: string;
  amount: bigint;
  /** The time of its block, if the node has one. */
  at: number | null;
  payTo: string | null;
  memo: string | null;
  /** The wallet paid the fee, as it does for a withdrawal and never for a purchase. */
  isTransfer: boolean;
}

/** A stretch of a wallet's history: every transaction in it that lowered the wallet's USDC. */
export interface OutflowScan extends WalletRef {
  from: string | null;
  to: string;
  outflows: readonly Outflow[];
  /** The node no longer had part of the stretch. */
  historyMissing: boolean;
  /** The names of the agents that a memo may stand for. */
  agents: readonly string[];
}
