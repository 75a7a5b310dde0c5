// What a statement needs of the buyer's ledger, or of the vendor's orders.
import { GovernorError } from '../../../shared/errors.ts';
import type { Chain, Network } from '../../../shared/networks.ts';
import type { Grouping, Side, Total } from '../../../shared/statement.ts';
import { failedTransactionOf } from '../../../shared/withdrawal.ts';
import type { ChainNode } from '../../core/chain/family.ts';
import type { WalletHistory } from '../../core/chain/history.ts';

/** One payment, as the books have it. */
export interface Line {
  /** A `fee` is a transaction that moves no USDC. */
  type: 'purchase' | 'model_call' | 'sale' | 'refund' | 'withdrawal' | 'fee';
  id: string;
  /** Null if no wallet pays it. */
  chain: string | null;
  /** In atomic USDC, and negative if it leaves. Zero if it came to nothing. */
  amount: bigint;
  /** What was set aside while it was unresolved. */
  held: bigint;
  /** For a transaction of the wallet's own, which costs it a fee: how much of the chain's coin it sends. */
  coinSent?: bigint;
  startedAt: number;
  /** Null while it is unresolved. */
  endedAt: number | null;
  isPaid: boolean;
  receipt: string | null;
  counterparty: string | null;
  agent: string | null;
  sessionId: string | null;
  task: string | null;
  seller: string | null;
  item: string | null;
  note: string | null;
}

export interface Sums {
  count: number;
  paid: bigint;
  models: bigint;
  refunded: bigint;
}

export interface SourceWallet {
  chain: Chain;
  address: string;
  history: WalletHistory | GovernorError;
}

/** A node that fails leaves the books' own figures standing. */
export const asProblem = (error: unknown) =>
  error instanceof GovernorError && error.code !== 'INTERRUPTED' ? error : Promise.reject(error);

/** Open the wallets before the books, so that the books know of every payment of ours that the chain has. */
export async function openWallet(
  chain: Chain,
  address: string,
  node: Promise<ChainNode>,
): Promise<SourceWallet> {
  return { chain, address, history: await node.then((one) => one.openHistory(address)).catch(asProblem) };
}

export interface StatementSource {
  side: Side;
  network: Network;
  wallets: SourceWallet[];
  /** That of a payment which was started soon after this time. */
  receiptAfter(chain: string, at: number): Promise<string | undefined>;
  /** Pages of the payments that began before `until` and had not ended by `since`, oldest first, with the share read. */
  payments(since: number, until: number): AsyncIterable<{ lines: Line[]; share: number }>;
  /** The same for refunds and transfers, which are few. */
  transfers(since: number, until: number): Promise<Line[]>;
  /** What a payment or its refund is summed under. */
  groups: Partial<Record<Grouping, (line: Line) => string | null>>;
  /** Totals that follow from those sums, and take the place of theirs. */
  regroup?(sums: Partial<Record<Grouping, Map<string, Sums>>>): Promise<Partial<Record<Grouping, Total[]>>>;
}

export const noSums = (): Sums => ({ count: 0, paid: 0n, models: 0n, refunded: 0n });

/** Adds the group if it is new. */
export function sumsFor(groups: Map<string, Sums>, name: string): Sums {
  let sums = groups.get(name);
  if (!sums) groups.set(name, (sums = noSums()));
  return sums;
}

export function addSums(into: Sums, { count, paid, models, refunded }: Sums): void {
  into.count += count;
  into.paid += paid;
  into.models += models;
  into.refunded += refunded;
}

export const netOf = ({ paid, models, refunded }: Sums) => paid + models - refunded;

export const viewTotal = (name: string, sums: Sums): Total => ({
  name,
  count: sums.count,
  paid: String(sums.paid),
  models: String(sums.models),
  refunded: String(sums.refunded),
  total: String(netOf(sums)),
});

/** The largest first. */
export const ranked = (sums: ReadonlyMap<string, Sums>) =>
  [...sums].toSorted(
    ([name, one], [next, other]) => Number(netOf(other) - netOf(one)) || (name < next ? -1 : 1),
  );

export const totalsOf = (groups: ReadonlyMap<string, Sums>) => ranked(groups).map((one) => viewTotal(...one));

interface StoredTransfer {
  id: string;
  chain: string;
  kind: string;
  destination: string;
  amount: bigint;
  status: string;
  receipt: string | null;
  reason: string | null;
  created_at: number;
}

export const NO_DETAILS = { agent: null, sessionId: null, task: null, seller: null, item: null, note: null };

/** A transfer lands within moments, so it is booked when it was sent. */
export function lineOfTransfer(transfer: StoredTransfer): Line {
  const { id, chain, kind, destination, amount, status, receipt, created_at } = transfer;
  const type = kind === 'refund' ? kind : kind === 'usdc' || kind === 'sol' ? 'withdrawal' : 'fee';
  const usdc = type === 'fee' || kind === 'sol' ? 0n : amount;
  const line: Line = {
    ...NO_DETAILS,
    type,
    id,
    chain,
    amount: -usdc,
    held: usdc,
    coinSent: kind === 'sol' ? amount : 0n,
    startedAt: created_at,
    endedAt: status === 'AUTHORIZING' ? null : created_at,
    isPaid: status === 'SETTLED',
    receipt,
    counterparty: destination,
    note: type === 'fee' ? kind.replaceAll('_', ' ') : null,
  };
  const failed = status === 'RELEASED' && failedTransactionOf(transfer.reason);
  if (!failed) return line;
  const note = `A ${line.note ?? type} that failed`;
  return { ...line, type: 'fee', amount: 0n, coinSent: 0n, isPaid: true, receipt: failed, note };
}
