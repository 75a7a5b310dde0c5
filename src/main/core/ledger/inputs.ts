// What the ledger's commands and queries take and give, besides rows. It is all plain data.
import type { ChainNetwork, PublicNetwork } from '../../../shared/networks.ts';
import type { Budget } from '../../../shared/reply.ts';
import type { Session } from './records.ts';

/** Signs an entry's hash with the key that only the passphrase opens. */
export type Seal = (digest: string) => string;

/** An entry of a feature's own: one that its projection declares, or a note, which changes no row. */
export interface FeatureEntry {
  kind: Uppercase<string>;
  data: object;
  /** It is hashed with the entry, and left out of lists and reports. */
  content?: Uint8Array;
}

export interface SessionState {
  session: Session;
  budget: Budget;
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
  wallets: Partial<Record<PublicNetwork, string>>;
}

/** After a restore that lost payments, a wallet pays nothing until it has been checked past their expiry. */
export interface RestoreWait {
  network: PublicNetwork;
  wallet: string;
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
export interface OutflowScan {
  network: ChainNetwork;
  wallet: string;
  from: string | null;
  to: string;
  outflows: readonly Outflow[];
  /** The node no longer had part of the stretch. */
  historyMissing: boolean;
  /** The names of the agents that a memo may stand for. */
  agents: readonly string[];
}
