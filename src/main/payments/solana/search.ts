import { LRUCache } from 'lru-cache';
import type { Payment } from '../../../shared/commerce.ts';
import { messageOf } from '../../../shared/errors.ts';
import type { Chain } from '../../../shared/networks.ts';
import { oneAtATime } from '../../../shared/one-at-a-time.ts';
import { OTHER_CHAIN } from '../../core/chain/uncertain.ts';
import type { TransactionStatus } from '../x402/scheme.ts';
import { batched } from '../rpc/batch.ts';
import { msUntilProvable } from './lifetime.ts';
import { createMessageMatcher, pendingOf, type PendingPayment } from './message-matcher.ts';
import type { ListedSignature, Rpc } from './rpc.ts';
import { advanceScan, beginScan, hasCovered, type HistoryScan } from './history-scan.ts';

const RECENT_ENTRIES = 200;
const WAITING_PAYMENTS = 10_000;

/** By message digest. */
type Statuses = Map<string, TransactionStatus>;

export type HistorySearch = ReturnType<typeof createHistorySearch>;

/** Finds messages in the history of the wallet that signed them, which lists them whatever they did. */
export function createHistorySearch(rpc: Rpc, chain: Chain) {
  const matcher = createMessageMatcher(rpc.background);
  const tools = { rpc: rpc.background, chain, matcher };
  /** Scans left unfinished, by the digest of each payment that waits for one. */
  const unfinished = new LRUCache<string, HistoryScan>({ max: WAITING_PAYMENTS });
  const serially = oneAtATime();

  /** Payments that are confirmed together share one listing of each wallet. */
  const latestOf = batched(Infinity, async (payers: string[]) => {
    const lists = [...new Set(payers)].map(async (payer) => [payer, await listRecent(rpc, payer)] as const);
    return new Map(await Promise.all(lists));
  });

  /** The ids of those that succeeded, by digest. The list has blocks not yet final, so it proves no absence. */
  async function findAmong(
    recent: ListedSignature[],
    pending: readonly PendingPayment[],
  ): Promise<Map<string, string>> {
    const ids = new Map<string, string>();
    for (const entry of recent) {
      const { is } = await matcher.match(entry, entry.err === null ? pending : []);
      if (is) ids.set(is.digest, entry.signature);
    }
    return ids;
  }

  /** Payments of one wallet that share a scan, or need a new one. */
  async function searchFinalized(
    payer: string,
    pending: PendingPayment[],
    resumed: HistoryScan | undefined,
    statuses: Statuses,
  ) {
    let scan = resumed;
    let obstacle: string | null = null;
    try {
      scan ??= await beginScan(tools, payer, pending);
      await advanceScan(tools, scan);
    } catch (error) {
      obstacle = messageOf(error);
    }
    for (const one of pending) {
      const concluded = scan ? conclude(scan, one) : null;
      if (concluded) unfinished.delete(one.digest);
      else if (scan) unfinished.set(one.digest, scan);
      statuses.set(one.digest, concluded ?? interrupted(obstacle, scan, one));
    }
  }

  async function searchWallet(payer: string, pending: PendingPayment[], statuses: Statuses) {
    for (const [scan, group] of Map.groupBy(pending, ({ digest }) => unfinished.get(digest))) {
      await searchFinalized(payer, group, scan, statuses);
    }
    // A time left means that the node answered, and from the payment's own chain.
    const open = pending.filter(({ digest }) => {
      const status = statuses.get(digest);
      return status?.state === 'unknown' && status.msLeft !== null;
    });
    if (open.length === 0) return;
    // This only settles sooner. If it fails, the scan's reason stands.
    const recent = await findAmong(await listRecent(rpc.background, payer).catch(() => []), open);
    for (const { digest } of open) {
      const id = recent.get(digest);
      if (id !== undefined) statuses.set(digest, { state: 'succeeded', id });
    }
  }

  async function runPass(payments: readonly Payment[]): Promise<TransactionStatus[]> {
    const statuses: Statuses = new Map();
    const pending = payments.map(pendingIfReadable);
    const readable = pending.filter((one) => one !== null);
    for (const [payer, group] of Map.groupBy(readable, ({ payment }) => payment.payer)) {
      await searchWallet(payer, group, statuses);
    }
    return pending.map((one) => (one && statuses.get(one.digest)) ?? unknown(DAMAGED, null));
  }

  return {
    /** One status each, in order. Never throws. Passes take turns, as each goes on from where the last stopped. */
    statusesOf: (payments: readonly Payment[]) => serially(() => runPass(payments)),

    /** The payment's id if it is among the wallet's latest confirmed transactions and succeeded. */
    async findRecentSuccess(payment: Payment): Promise<string | null> {
      const pending = pendingOf(payment);
      const { answer } = await latestOf(payment.payer);
      return (await findAmong(answer.get(payment.payer) ?? [], [pending])).get(pending.digest) ?? null;
    },
  };
}

function listRecent(rpc: Rpc, payer: string): Promise<ListedSignature[]> {
  return rpc.getSignaturesForAddress(payer, { commitment: 'confirmed', limit: RECENT_ENTRIES });
}

/** The rule that ends a hold. Null while this scan may yet say more. */
function conclude(scan: HistoryScan, one: PendingPayment): TransactionStatus | null {
  if (scan.chainId !== one.payment.chainId) return unknown(OTHER_CHAIN, null);

  const found = scan.found.get(one.digest);
  if (found) return { state: found.succeeded ? 'succeeded' : 'failed', id: found.id };

  const msLeft = msUntilProvable(one.payment, scan.tip.blockHeight);
  if (!hasCovered(scan, one)) return scan.ended ? unknown(PRUNED, msLeft) : null;
  if (scan.withheld.has(one.digest)) return unknown(WITHHELD, msLeft);
  return msLeft > 0 ? unknown(NOT_EXPIRED, msLeft) : { state: 'expired' };
}

function interrupted(
  obstacle: string | null,
  scan: HistoryScan | undefined,
  { payment }: PendingPayment,
): TransactionStatus {
  const msLeft = scan ? msUntilProvable(payment, scan.tip.blockHeight) : null;
  return unknown(obstacle === null ? LONG_HISTORY : `${obstacle} The search will be tried again.`, msLeft);
}

function unknown(reason: string, msLeft: number | null): TransactionStatus {
  return { state: 'unknown', reason, msLeft };
}

function pendingIfReadable(payment: Payment): PendingPayment | null {
  try {
    return pendingOf(payment);
  } catch {
    return null;
  }
}

const NOT_EXPIRED =
  'The chain does not show this payment as final yet, and it could still arrive. The money stays held until it does, or until it has expired.';
const PRUNED =
  'The RPC node no longer keeps history from when the payment was signed. Use a node with longer history.';
const WITHHELD =
  'The RPC node lists a transaction that could be the payment, but does not give it. If this lasts, use another node.';
const LONG_HISTORY =
  "The wallet's history is long, and the search has not reached the payment yet. It will go on.";
const DAMAGED = "The payment's stored message cannot be read. Check the ledger with `governor audit verify`.";
