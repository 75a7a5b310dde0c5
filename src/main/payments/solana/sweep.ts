import type { ChainNetwork } from '../../../shared/networks.ts';
import { readHistoryPage, type HistoryPage } from './history.ts';
import { readFromChain } from './identity.ts';
import { blocksUntilProvable } from './lifetime.ts';
import type { MessageMatcher, Sighting, Sought } from './message-matcher.ts';
import type { Rpc } from './rpc.ts';

const PAGES_PER_PASS = 20;
const FETCHES_PER_PASS = 200;
/** With requests shared out at random, a pruned node gives every list and a full one every limit 4 times in a million. */
const READINGS_BEFORE_RELEASE = 8;

/** One walk back through a wallet's finalized history. It can stop at any point, and go on in a later pass. */
export interface Sweep {
  readonly chainId: string;
  readonly address: string;
  /** Fixed at the start: a payment that joined later would have missed the entries already passed. */
  readonly sought: readonly Sought[];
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
  readonly sightings: Map<string, Sighting>;
  /** The digests of payments that could be a transaction which the node listed and then did not give. */
  readonly doubted: Set<string>;
}

interface SweepTools {
  rpc: Rpc;
  network: ChainNetwork;
  matcher: MessageMatcher;
}

export async function beginSweep(
  { rpc, network }: SweepTools,
  address: string,
  wanted: readonly Sought[],
): Promise<Sweep> {
  const { chainId, value } = await readFromChain(rpc, network, async () => {
    const tip = await rpc.getEpochInfo({ commitment: 'finalized' });
    return { tip, page: await readHistoryPage(rpc, address, tip.absoluteSlot) };
  });
  const sought = wanted.filter(({ payment }) => payment.chainId === chainId);
  const progress = { link: null, oldestId: null, coveredFromSlot: Infinity, ended: false };
  return { chainId, address, sought, ...value, ...progress, sightings: new Map(), doubted: new Set() };
}

export function hasCovered(sweep: Sweep, { payment }: Sought): boolean {
  return sweep.coveredFromSlot <= payment.earliestSlot;
}

/** Walks on until every payment is sighted or covered, or the pass has used its share of calls. */
export async function advanceSweep(tools: SweepTools, sweep: Sweep): Promise<void> {
  const { rpc, matcher } = tools;
  let pages = 0;
  let fetches = 0;

  while (!sweep.ended && pages < PAGES_PER_PASS && fetches < FETCHES_PER_PASS) {
    const missing = sweep.sought.filter((one) => !sweep.sightings.has(one.digest) && !hasCovered(sweep, one));
    if (missing.length === 0) return;

    const [entry] = sweep.page.entries;
    if (entry) {
      const { is, mayBe } = await matcher.match(entry, missing);
      const candidates = is ? [is] : mayBe;
      if (is && entry.err === null) {
        sweep.sightings.set(is.digest, { id: entry.signature, digest: is.digest, succeeded: true });
      } else if (candidates.length > 0) {
        // A failure releases the hold, so the node's own record must agree with its list.
        fetches++;
        const sighting = await matcher.fetch(entry.signature, 'finalized', candidates);
        const agrees = sighting?.succeeded === (entry.err === null);
        if (sighting && agrees) sweep.sightings.set(sighting.digest, sighting);
        else for (const { digest } of candidates) sweep.doubted.add(digest);
      }
      sweep.page.entries.shift();
      sweep.oldestId = entry.signature;
      // The entry's own slot may hold more.
      sweep.coveredFromSlot = entry.slot + 1;
    } else if (sweep.page.next) {
      pages++;
      const link = sweep.page.next;
      sweep.page = await readHistoryPage(rpc, sweep.address, sweep.tip.absoluteSlot, link);
      sweep.link = link;
    } else {
      await endSweep(tools, sweep);
    }
  }
}

/**
 * A list that runs out is complete only as far back as the node keeps blocks. A pruned node and a full one may share
 * the URL, or follow each other there, so the end of the list is read again between askings of how far back that is.
 */
async function endSweep({ rpc, network }: SweepTools, sweep: Sweep): Promise<void> {
  const { address, tip, link } = sweep;
  const mayRelease = sweep.sought.some(({ payment }) => blocksUntilProvable(payment, tip.blockHeight) === 0);
  const { chainId, value } = await readFromChain(rpc, network, async () => {
    let firstKeptSlot = await rpc.getFirstAvailableBlock();
    let hasMore = false;
    for (let reading = 0; reading < (mayRelease ? READINGS_BEFORE_RELEASE : 1) && !hasMore; reading++) {
      const oldest = (await readHistoryPage(rpc, address, tip.absoluteSlot, link)).entries.at(-1);
      hasMore =
        oldest !== undefined && oldest.slot <= tip.absoluteSlot && oldest.signature !== sweep.oldestId;
      firstKeptSlot = Math.max(firstKeptSlot, await rpc.getFirstAvailableBlock());
    }
    return { hasMore, firstKeptSlot };
  });
  const { hasMore, firstKeptSlot } = value;
  // A Mainnet wallet was funded before it signed, so its whole history cannot have run out here. A claim to keep
  // every block then comes from another node than the list did, behind one load balancer.
  const isContradicted = hasMore || (network === 'mainnet' && firstKeptSlot <= 1);
  if (chainId === sweep.chainId && !isContradicted)
    sweep.coveredFromSlot = Math.min(sweep.coveredFromSlot, firstKeptSlot);
  sweep.ended = true;
}
