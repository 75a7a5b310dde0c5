import { type Chain, isRealMoney } from '../../../shared/networks.ts';
import { readHistoryPage, type HistoryPage } from './history.ts';
import { readFromChain } from './identity.ts';
import { msUntilProvable } from './lifetime.ts';
import type { MessageMatcher, FoundTransaction, PendingPayment } from './message-matcher.ts';
import type { Rpc } from './rpc.ts';

const PAGES_PER_PASS = 20;
const FETCHES_PER_PASS = 200;
/** With requests shared out at random, a pruned node gives every list and a full one every limit 4 times in a million. */
const READINGS_BEFORE_RELEASE = 8;

/** One walk back through a wallet's finalized history. It can stop at any point, and go on in a later pass. */
export interface HistoryScan {
  readonly chainId: string;
  readonly address: string;
  /** Fixed at the start: a payment that joined later would have missed the entries already passed. */
  readonly pending: readonly PendingPayment[];
  /** Read before the first page, so the walk sees every block up to this one. */
  readonly tip: { absoluteSlot: number; blockHeight: number };
  /** The entries still to be examined, and the way to older ones. */
  page: HistoryPage;
  /** How that page was asked for. Null for the first. */
  link: HistoryPage['next'];
  /** The oldest transaction examined so far. */
  oldestId: string | null;
  /** Every transaction from this slot up to the tip has been examined. */
  coveredFromSlot: number;
  /** The node lists nothing older. */
  ended: boolean;
  /** By message digest. */
  readonly found: Map<string, FoundTransaction>;
  /** The digests of payments that could be a transaction which the node listed and then did not give. */
  readonly withheld: Set<string>;
}

interface ScanTools {
  rpc: Rpc;
  chain: Chain;
  matcher: MessageMatcher;
}

export async function beginScan(
  { rpc, chain }: ScanTools,
  address: string,
  wanted: readonly PendingPayment[],
): Promise<HistoryScan> {
  const { chainId, value } = await readFromChain(rpc, chain, async () => {
    const tip = await rpc.getEpochInfo({ commitment: 'finalized' });
    return { tip, page: await readHistoryPage(rpc, address, tip.absoluteSlot) };
  });
  const pending = wanted.filter(({ payment }) => payment.chainId === chainId);
  const progress = { link: null, oldestId: null, coveredFromSlot: Infinity, ended: false };
  return { chainId, address, pending, ...value, ...progress, found: new Map(), withheld: new Set() };
}

export function hasCovered(scan: HistoryScan, { payment }: PendingPayment): boolean {
  return scan.coveredFromSlot <= payment.earliestSlot;
}

/** Walks on until every payment is found or covered, or the pass has used its share of calls. */
export async function advanceScan(tools: ScanTools, scan: HistoryScan): Promise<void> {
  const { rpc, matcher } = tools;
  let pages = 0;
  let fetches = 0;

  while (!scan.ended && pages < PAGES_PER_PASS && fetches < FETCHES_PER_PASS) {
    const missing = scan.pending.filter((one) => !scan.found.has(one.digest) && !hasCovered(scan, one));
    if (missing.length === 0) return;

    const [entry] = scan.page.entries;
    if (entry) {
      const { is, mayBe } = await matcher.match(entry, missing);
      const candidates = is ? [is] : mayBe;
      if (is && entry.err === null) {
        scan.found.set(is.digest, { id: entry.signature, digest: is.digest, succeeded: true });
      } else if (candidates.length > 0) {
        // A failure releases the hold, so the node's own record must agree with its list.
        fetches++;
        const transaction = await matcher.fetch(entry.signature, 'finalized', candidates);
        const agrees = transaction?.succeeded === (entry.err === null);
        if (transaction && agrees) scan.found.set(transaction.digest, transaction);
        else for (const { digest } of candidates) scan.withheld.add(digest);
      }
      scan.page.entries.shift();
      scan.oldestId = entry.signature;
      // The entry's own slot may hold more.
      scan.coveredFromSlot = entry.slot + 1;
    } else if (scan.page.next) {
      pages++;
      const link = scan.page.next;
      scan.page = await readHistoryPage(rpc, scan.address, scan.tip.absoluteSlot, link);
      scan.link = link;
    } else {
      await endScan(tools, scan);
    }
  }
}

/**
 * A list that runs out is complete only as far back as the node keeps blocks. A pruned node and a full one may share
 * the URL, or follow each other there, so the end of the list is read again between askings of how far back that is.
 */
async function endScan({ rpc, chain }: ScanTools, scan: HistoryScan): Promise<void> {
  const { address, tip, link } = scan;
  const mayRelease = scan.pending.some(({ payment }) => msUntilProvable(payment, tip.blockHeight) === 0);
  const { chainId, value } = await readFromChain(rpc, chain, async () => {
    let firstKeptSlot = await rpc.getFirstAvailableBlock();
    let hasMore = false;
    for (let reading = 0; reading < (mayRelease ? READINGS_BEFORE_RELEASE : 1) && !hasMore; reading++) {
      const oldest = (await readHistoryPage(rpc, address, tip.absoluteSlot, link)).entries.at(-1);
      // Even one that is newer than the tip counts, because it may have pushed older ones off the page.
      hasMore = oldest !== undefined && oldest.signature !== scan.oldestId;
      firstKeptSlot = Math.max(firstKeptSlot, await rpc.getFirstAvailableBlock());
    }
    return { hasMore, firstKeptSlot };
  });
  const { hasMore, firstKeptSlot } = value;
  // A Mainnet wallet was funded before it signed, so its whole history cannot have run out here. A claim to keep
  // every block then comes from another node than the list did, behind one load balancer.
  const isContradicted = hasMore || (isRealMoney(chain.network) && firstKeptSlot <= 1);
  if (chainId === scan.chainId && !isContradicted)
    scan.coveredFromSlot = Math.min(scan.coveredFromSlot, firstKeptSlot);
  scan.ended = true;
}
