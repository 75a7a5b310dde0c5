// What the rest of Governor may know of a kind of chain. `payments/families.ts` lists the implementations.
import type { Payment, Verdict } from '../../../shared/commerce.ts';
import type { Chain } from '../../../shared/networks.ts';
import type { Clock } from '../../platform/timing/clock.ts';
import type { Movement, WalletHistory } from './history.ts';
import type { WalletCheck, WalletRecords } from './wallet-check.ts';

/** A key that can sign and nothing else: the secret cannot be read back from it. */
export interface WalletKey {
  address: string;
  sign(message: Uint8Array): Uint8Array;
}

/** A row of the chain table, and for a local chain the one instance of it that is meant. */
export interface KnownChain extends Chain {
  /** Every local chain poses as the same test network, so a node with any other identity is refused. */
  localId?: string;
}

/** Chains that share their addresses, keys and node protocol. Only `connect` loads a heavy library. */
export interface ChainFamily {
  name: string;
  /** As users know it: "a Solana address". */
  title: string;
  /** The one form in which an address is stored and compared. Null if the text is not an address. */
  canonicalAddress(text: string): string | null;
  /** A seed is 32 random bytes. */
  keyFromSeed(seed: Uint8Array): WalletKey;
  /** The key as the family's own wallets write it. */
  exportKey(seed: Uint8Array): string;
  /** Gives the seed. Throws INVALID_KEYPAIR, naming `source` and never quoting the text. */
  importKey(text: string, source: string): Uint8Array;
  /** Makes no call to the node. */
  connect(chain: KnownChain, url: string, clock?: Clock): Promise<ChainNode>;
}

export interface Balances {
  usdc: bigint;
  /** The coin that pays fees, in its smallest unit. */
  native: bigint;
  /** False while the wallet has still to open the account that holds its USDC. */
  hasTokenAccount: boolean;
  /** By the issuer of USDC. */
  frozen: boolean;
  /** How much USDC the wallet's signed permits may move, on a chain where that takes an allowance. */
  allowance?: bigint;
}

export interface Sending {
  to: string;
  /** In atomic USDC, or in the smallest unit of the coin. */
  amount: bigint;
  /** False refuses, with RECIPIENT_ACCOUNT_MISSING, to pay for opening the recipient's USDC account. */
  mayOpenAccount?: boolean;
  /** Its recipient and amount cannot be changed, so no refusal may advise that. */
  isRefund?: boolean;
  /** From a `SentTransfer`. It marks the transfer so that the chain can be searched for it. */
  reference?: string;
  /** For USDC from a wallet that cannot pay the fee, on a chain where another can. */
  relay?: Relay;
}

/** `id` is written on the chain, which makes the transfer unique. */
export type TransferPlan = { id: string } & (
  ({ kind: 'usdc' | 'sol' } & Sending) | { kind: 'token-account' } | { kind: 'revocation' }
);

/** How to mark a transfer so that the chain remembers it, and the one that was sent with that mark, if any was. */
export interface SentTransfer {
  reference: string;
  earlier: { payment: Payment; receipt: string } | null;
}

/** A facilitator's `/settle`, which pays the fee of a transfer for a wallet that has none of the chain's coin. */
export type Relay = (request: {
  x402Version: 2;
  paymentPayload: { x402Version: 2; accepted: RelayedOffer; payload: Record<string, unknown> };
  paymentRequirements: RelayedOffer;
}) => Promise<{ success: boolean; transaction: string; errorReason?: string | null }>;

type RelayedOffer = Record<'scheme' | 'network' | 'asset' | 'amount' | 'payTo', string> & {
  maxTimeoutSeconds: number;
  extra: Record<string, unknown>;
};

/** One node of one chain. Methods that ask it throw RPC_UNAVAILABLE or WRONG_CHAIN, unless they say otherwise. */
export interface ChainNode {
  chain: Chain;
  /** Throws unless the node answers and is on this chain. Gives the chain's identity. */
  check(): Promise<string>;
  /** Whether the node is known to limit calls, so that they are being paced. */
  isLimited(): boolean;
  checkWallet(address: string, records: WalletRecords): WalletCheck;
  /** Never a false zero. Under a rate limit, it waits for purchases. */
  balances(address: string): Promise<Balances>;
  openHistory(address: string): Promise<WalletHistory>;
  /** For a transfer that Governor sent, a test of whether it is a payment's refund. Null for any other. */
  readRefundMark(credit: Movement): Promise<((payment: Payment) => boolean) | null>;
  /** Looks on the chain for a transfer that this key has sent with this id and its reference. */
  findTransfer(key: WalletKey, transferId: string): Promise<SentTransfer>;
  /** Builds an unsigned transfer whose fee the wallet pays, or else the plan's relay. Also throws INVALID_ARGUMENTS or PAYMENT_SETUP_REQUIRED. */
  prepareTransfer(from: string, plan: TransferPlan): Promise<Payment>;
  /** Call it only once the transfer is committed, and never for one that was read from storage. */
  signTransfer(transfer: Payment, key: WalletKey): Uint8Array;
  /** May be repeated. Never throws: even after a problem, only the chain says whether the transfer landed. */
  sendTransfer(transfer: Payment, signature: Uint8Array): Promise<{ id: string; problem: string | null }>;
  /** Waits briefly for a transfer that was just sent under this id. Never throws. */
  confirmTransfer(transfer: Payment, id: string): Promise<Verdict>;
  /** Searches the chain's history. One verdict each, in order. Never throws. */
  resolveTransfers(transfers: readonly Payment[]): Promise<Verdict[]>;
}
