import { formatUsdc } from './amount.ts';
import type { Network } from './networks.ts';

/** The most that a paid request is waited for. Whatever calls Governor should wait a little longer. */
export const LONGEST_WAIT_SECONDS = 15 * 60;

/** The largest body of a request, and the largest goods. */
export const MOST_TRANSFER_BYTES = 512 * 1024 * 1024;

/** Something that agents may buy, with the terms that the operator pinned. */
export interface Service {
  id: string;
  network: Network;
  description: string;
  payTo: string;
  /** Its addresses on other kinds of chain. */
  otherPayees?: readonly string[];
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
  /** The amount is only a maximum, and the verdict says what was taken. */
  readonly metered?: true;
  readonly payTo: string;
  /** What else the rail needs to pay it, now or after a restart. Only that rail reads it. */
  readonly terms: string;
  /** The name of the chain that it would be paid on. */
  readonly chain?: string;
  /** The seller's other offers, to be tried in order if no wallet can pay this one. They are never stored. */
  readonly alternatives?: readonly Quote[];
  /** Another offer is still to be tried, so `prepare` may throw `FundsPromised`. */
  readonly hasFallback?: boolean;
}

/** An unsigned payment. Its other fields are its scheme's own, and say how to sign it and find it on the chain. */
export interface Payment {
  /** No two payments that could both land share one. */
  id: string;
  /** The wallet that signs it. */
  payer: string;
  /** The names of its chain and its scheme. A transfer has neither, nor has a payment of format 1. */
  chain?: string;
  scheme?: string;
  /** How often its time window was replaced. Only a payment that keeps its id through that has a count. */
  renewals?: number;
}

/** A reply's status and headers. Names are in lower case. */
export interface ReplyHead {
  status: number;
  headers: Record<string, string | string[] | undefined>;
}

export interface GoodsFile {
  name: string;
  size: number;
  sha256: string;
}

/** What a seller delivered. */
export interface Goods {
  mediaType: string;
  /** With a `file`, only its beginning. */
  body: Uint8Array;
  /** Left out of a service's plain 200. */
  head?: ReplyHead;
  /** Where large goods are. */
  file?: GoodsFile;
}

/** What the chain shows of a payment. */
export type Verdict =
  | {
      state: 'settled';
      receipt: string;
      /** What was really taken, if that is not the price that was held. */
      amount?: bigint;
    }
  | { state: 'released'; code: 'PAYMENT_FAILED' | 'PAYMENT_EXPIRED'; reason: string }
  | {
      state: 'open';
      /** SETTLEMENT_MISMATCH when the seller's receipt is for some other transaction. */
      code: 'PAYMENT_UNCERTAIN' | 'SETTLEMENT_MISMATCH';
      reason: string;
      /** About how long until its absence could be proven. Null when the chain could not say. */
      msLeft: number | null;
      /** What a metered payment has taken, in a block that is not final yet. */
      seen?: { receipt: string; amount: bigint };
    };

export const meteredText = (most: bigint, taken: bigint) =>
  `Up to ${formatUsdc(most)} USDC, took ${taken === 0n ? 'nothing' : formatUsdc(taken)}`;

/** The goods that a window can draw. */
export const PICTURE_TYPE = /^image\/(png|jpeg|gif|webp)(;|$)/i;
