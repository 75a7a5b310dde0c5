import type { Network } from './networks.ts';

/** The most that a paid request is waited for. Whatever calls Governor should wait a little longer. */
export const LONGEST_WAIT_SECONDS = 15 * 60;

/** Something that agents may buy, with the terms that the operator pinned. */
export interface Service {
  id: string;
  network: Network;
  description: string;
  payTo: string;
  /** The advertised or approved price. A quote above it is refused. */
  maxAmount: bigint;
  /** A JSON Schema for the input, where the seller has one. */
  inputSchema: Record<string, unknown> | null;
  /** Null in the sandbox, which has no wire. */
  endpoint: Endpoint | null;
}

export interface Endpoint {
  url: string;
  method: 'GET' | 'POST';
  /** True only for a loopback or private address that the operator typed. */
  allowPrivate: boolean;
}

/** A seller's price for one purchase, parsed once. Policy, approval, ledger and signer all use this value. */
export interface Quote {
  readonly amount: bigint;
  readonly payTo: string;
  /** What else the rail needs to pay it, now or after a restart. Only that rail reads it. */
  readonly terms: string;
}

/** An unsigned transaction, and what it takes to learn its fate from the chain alone. */
export interface Payment {
  id?: string;
  /** The one chain that it is for: a public cluster's genesis hash, or a local chain's own identity. */
  chainId: string;
  /** The wallet that signs it. */
  payer: string;
  /** The serialised message, in base64. */
  message: string;
  /** The last block height at which it can land. */
  expiryHeight: number;
  /** A slot from before it could have been signed: where a search for it may stop. */
  earliestSlot: number;
}

/** What a seller delivered. */
export interface Goods {
  mediaType: string;
  body: Uint8Array;
}

/** The chain's word on a payment. */
export type Verdict =
  | { state: 'settled'; receipt: string }
  | { state: 'released'; code: 'PAYMENT_FAILED' | 'PAYMENT_EXPIRED'; reason: string }
  | {
      state: 'open';
      /** SETTLEMENT_MISMATCH when the seller's receipt is for some other transaction. */
      code: 'PAYMENT_UNCERTAIN' | 'SETTLEMENT_MISMATCH';
      reason: string;
      /** Finalized blocks until absence could be proven. Null when the chain could not say. */
      blocksLeft: number | null;
    };
