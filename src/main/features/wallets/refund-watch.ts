// Finds refunds on the chain. A wallet's history is read only when its balance is more than the ledger explains.
import { z } from 'zod';
import { amount } from '../../../shared/amount.ts';
import { GovernorError } from '../../../shared/errors.ts';
import {
  CHAIN_NETWORKS,
  chainKey,
  chainsOn,
  type ChainRef,
  isPublic,
  type Network,
  refOf,
} from '../../../shared/networks.ts';
import { oneAtATime } from '../../../shared/one-at-a-time.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { Purchase } from '../../core/ledger/records.ts';
import { jsonOf } from '../../platform/http/json.ts';
import type { FeatureStorage } from '../../platform/storage/feature-storage.ts';
import type { LocalNetwork } from '../local-network/local-network.ts';
import type { Chains, Connection } from './chains.ts';
import { purchaseRefundedBy } from './refund-match.ts';

/** A wallet is watched for this long after its last purchase. */
const WATCHED_MS = 30 * 86_400_000;
/** How far a block's time may be from ours. */
const CLOCK_MARGIN_MS = 2 * 60_000;
/** For an hour after a purchase was not delivered, its refund is looked for more often. */
const AWAITED_MS = 3_600_000;
const AWAITED_PAUSE_MS = 15_000;
const LISTING_MS = 30_000;
const PAGE_ROWS = 200;
const MOST_RECEIPTS = 100_000;

/** How often the balance is read, and how often the history is when the balance says nothing certain. */
const PACE = {
  local: { balanceMs: 3000, historyMs: 60_000 },
  public: { balanceMs: 2 * 60_000, historyMs: 30 * 60_000 },
};

/** When the wallet last had nothing unexplained, with its balance and newest purchase then. It may be lost at no cost. */
const markSchema = z.object({ at: z.number(), balance: amount, seq: z.int() });
type Mark = z.output<typeof markSchema>;

interface Parts {
  ledger: Ledger;
  chains: Chains;
  localNetwork: LocalNetwork;
  featureStorage: FeatureStorage;
  now: () => number;
}

export type RefundWatch = ReturnType<typeof createRefundWatch>;

export function createRefundWatch({ ledger, chains, localNetwork, featureStorage, now }: Parts) {
  const serially = oneAtATime();
  const lookedAt = new Map<string, number>();
  const known = new Map<string, { after: number; page: Purchase[] }>();
  const startedAt = now();
  const msSince = (time = -Infinity) => Math.abs(now() - time);

  const settledOn = ({ network, chain }: ChainRef, before?: number) =>
    ledger.lists.purchases({ network, chain, status: 'SETTLED' }, { before, limit: PAGE_ROWS });

  /** The receipts of our purchases since a time, and that time moved up to the wallet's first purchase. */
  async function receiptsSince(on: ChainRef, since: number) {
    const receipts = new Set<string>();
    let oldest: Purchase | undefined;
    do {
      const page = await settledOn(on, oldest?.seq);
      for (const { receipt } of page) if (receipt) receipts.add(receipt);
      oldest = page.at(-1) ?? oldest;
      if (page.length < PAGE_ROWS)
        return { receipts, since: Math.max(since, (oldest?.created_at ?? 0) - CLOCK_MARGIN_MS) };
    } while (oldest && oldest.created_at >= since && receipts.size < MOST_RECEIPTS);
    return { receipts, since };
  }

  /** False if something may still turn out to be the refund of a purchase that is unresolved. */
  async function readHistory(on: Connection, from: number): Promise<boolean> {
    const deadline = performance.now() + LISTING_MS;
    const payees = (await ledger.lists.holds()).map(({ pay_to }) => pay_to);
    const history = await on.node.openHistory(on.wallet);
    const { listing } = await history.read({
      ...(await receiptsSince(on, from - CLOCK_MARGIN_MS)),
      until: null,
      receiptAfter: async () => undefined,
      mayGoOn: async () => performance.now() < deadline,
    });
    let isFinished = true;
    for (const credit of listing.others
      .filter((one) => one.amount > 0n)
      .toSorted((one, other) => one.at - other.at)) {
      const attempt_id = await purchaseRefundedBy(ledger, on, credit);
      if (attempt_id)
        await ledger.recordRefund({
          attempt_id,
          amount: credit.amount,
          receipt: credit.receipt,
          refunded_at: credit.at,
        });
      else if (credit.at >= from && credit.counterparty && payees.includes(credit.counterparty))
        isFinished = false;
    }
    return isFinished;
  }

  /** A chain's newest purchases. Only rows that may have changed are read, since other chains may have millions. */
  async function newestOn(ref: ChainRef) {
    const { network, chain } = ref;
    const { after, page } = known.get(chainKey(ref)) ?? { after: 0, page: [] };
    const { seq: head } = await ledger.head();
    const holds = (await ledger.lists.holds()).filter((hold) => hold.network === network);
    const where = { network, chain, status: 'SETTLED' };
    const later = await (after === 0
      ? settledOn(ref)
      : ledger.lists.matching('purchases', { where }, { after, before: Number.MAX_SAFE_INTEGER }, PAGE_ROWS));
    const newest = [...later, ...page.filter(({ seq }) => seq <= after)].slice(0, PAGE_ROWS);
    known.set(chainKey(ref), { after: holds[0] ? holds[0].seq - 1 : head, page: newest });
    return { newest, hasHolds: holds.some((hold) => hold.chain === chain) };
  }

  async function look(ref: ChainRef, historyMs: number): Promise<void> {
    const { newest, hasHolds } = await newestOn(ref);
    if (!newest[0] || msSince(newest[0].created_at) > WATCHED_MS) return;
    const file = featureStorage.file(`refunds/${ref.network}-${ref.chain}.json`);
    const last: Mark | undefined = markSchema.safeParse(jsonOf((await file.read()) ?? Buffer.of())).data;
    const on = await chains.open(ref);
    const mark = { at: now(), seq: newest[0].seq, balance: (await on.node.balances(on.wallet)).usdc };

    const later = newest.filter(({ seq }) => seq > (last?.seq ?? 0));
    const surplus =
      last && later.length < PAGE_ROWS
        ? later.reduce((sum, one) => sum + one.amount, mark.balance - last.balance)
        : null;
    // A withdrawal can hide a refund, and so can a payment that has landed and is still held.
    const isExplained = surplus === 0n && !hasHolds;
    const isLikely = surplus !== null && surplus > 0n;
    const isNews = isLikely || (isExplained && later.length > 0);
    if (last && !isNews && msSince(last.at) < (isExplained ? PACE.public.historyMs : historyMs)) return;
    if (!isExplained && !(await readHistory(on, Math.max(last?.at ?? 0, now() - WATCHED_MS)))) return;
    await file.write(JSON.stringify(markSchema.encode(mark)));
  }

  /** The wallet's own check tells the operator of a node that fails. */
  function lookOn(network: Network, historyMs: number) {
    lookedAt.set(network, now());
    return serially(async () => {
      for (const chain of chainsOn(network))
        await look(refOf(chain), historyMs).catch((error: unknown) =>
          error instanceof GovernorError ? null : Promise.reject(error),
        );
    });
  }

  return {
    /** Looks now, on one network or on all. */
    async check(network?: Network): Promise<void> {
      for (const one of network ? [network] : CHAIN_NETWORKS) await lookOn(one, 0);
    },

    /** Does the looking that is due, and gives how long to wait. It does not start the local network. */
    async tend(): Promise<number> {
      const awaited = (await ledger.lists.undelivered(20)).filter(
        ({ refund, created_at }) => !refund && msSince(created_at) < AWAITED_MS,
      );
      for (const network of CHAIN_NETWORKS) {
        const { balanceMs, historyMs } = PACE[isPublic(network) ? 'public' : 'local'];
        const pauseMs = awaited.some((one) => one.network === network) ? AWAITED_PAUSE_MS : balanceMs;
        const isDue = isPublic(network)
          ? msSince(lookedAt.get(network) ?? startedAt) >= pauseMs
          : localNetwork.isJoined();
        if (isDue) await lookOn(network, historyMs);
      }
      return PACE.local.balanceMs;
    },
  };
}
