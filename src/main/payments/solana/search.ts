import { LRUCache } from 'lru-cache';
import type { Payment } from '../../../shared/commerce.ts';
import { messageOf } from '../../../shared/errors.ts';
import type { ChainNetwork } from '../../../shared/networks.ts';
import { oneAtATime } from '../../../shared/one-at-a-time.ts';
import type { TransactionStatus } from '../x402/scheme.ts';
import { batched } from './batch.ts';
import { blocksUntilProvable } from './lifetime.ts';
import { createMessageMatcher, seek, type Sought } from './message-matcher.ts';
import type { ListedSignature, Rpc } from './rpc.ts';
import { advanceSweep, beginSweep, hasCovered, type Sweep } from './sweep.ts';

const RECENT_ENTRIES = 200;
const WAITING_PAYMENTS = 10_000;

export type Fate = TransactionStatus;

/** By message digest. */
type Fates = Map<string, Fate>;

export type HistorySearch = ReturnType<typeof createHistorySearch>;

/** Finds messages in the history of the wallet that signed them, which lists them whatever they did. */
export function createHistorySearch(rpc: Rpc, network: ChainNetwork) {
  const matcher = createMessageMatcher(rpc.background);
  const tools = { rpc: rpc.background, network, matcher };
  /** Sweeps left unfinished, by the digest of each payment that waits for one. */
  const unfinished = new LRUCache<string, Sweep>({ max: WAITING_PAYMENTS });
  const inTurn = oneAtATime();

  /** Payments that are confirmed together share one listing of each wallet. */
  const latestOf = batched(Infinity, async (payers: string[]) => {
    const lists = [...new Set(payers)].map(async (payer) => [payer, await listRecent(rpc, payer)] as const);
    return new Map(await Promise.all(lists));
  });

  /** The ids of those that succeeded, by digest. The list has blocks not yet final, so it proves no absence. */
  async function findAmong(
    recent: ListedSignature[],
    sought: readonly Sought[],
  ): Promise<Map<string, string>> {
    const ids = new Map<string, string>();
    for (const entry of recent) {
      const { is } = await matcher.match(entry, entry.err === null ? sought : []);
      if (is) ids.set(is.digest, entry.signature);
    }
    return ids;
  }

  /** Payments of one wallet that share a sweep, or need a new one. */
  async function searchFinalized(payer: string, sought: Sought[], resumed: Sweep | undefined, fates: Fates) {
    let sweep = resumed;
    let obstacle: string | null = null;
    try {
      sweep ??= await beginSweep(tools, payer, sought);
      await advanceSweep(tools, sweep);
    } catch (error) {
      obstacle = messageOf(error);
    }
    for (const one of sought) {
      const concluded = sweep ? conclude(sweep, one) : null;
      if (concluded) unfinished.delete(one.digest);
      else if (sweep) unfinished.set(one.digest, sweep);
      fates.set(one.digest, concluded ?? interrupted(obstacle, sweep, one));
    }
  }

  async function searchWallet(payer: string, sought: Sought[], fates: Fates) {
    for (const [sweep, group] of Map.groupBy(sought, ({ digest }) => unfinished.get(digest))) {
      await searchFinalized(payer, group, sweep, fates);
    }
    // A count of blocks means that the node answered, and from the payment's own chain.
    const open = sought.filter(({ digest }) => {
      const fate = fates.get(digest);
      return fate?.state === 'unknown' && fate.blocksLeft !== null;
    });
    if (open.length === 0) return;
    // This only settles sooner. If it fails, the sweep's reason stands.
    const recent = await findAmong(await listRecent(rpc.background, payer).catch(() => []), open);
    for (const { digest } of open) {
      const id = recent.get(digest);
      if (id !== undefined) fates.set(digest, { state: 'succeeded', id });
    }
  }

  async function runPass(payments: readonly Payment[]): Promise<Fate[]> {
    const fates: Fates = new Map();
    const sought = payments.map(seekIfReadable);
    const readable = sought.filter((one) => one !== null);
    for (const [payer, group] of Map.groupBy(readable, ({ payment }) => payment.payer)) {
      await searchWallet(payer, group, fates);
    }
    return sought.map((one) => (one && fates.get(one.digest)) ?? unknown(DAMAGED, null));
  }

  return {
    /** One fate each, in order. Never throws. Passes take turns, as each goes on from where the last stopped. */
    fatesOf: (payments: readonly Payment[]) => inTurn(() => runPass(payments)),

    /** The payment's id if it is among the wallet's latest confirmed transactions and succeeded. */
    async findRecentSuccess(payment: Payment): Promise<string | null> {
      const sought = seek(payment);
      const { answer } = await latestOf(payment.payer);
      return (await findAmong(answer.get(payment.payer) ?? [], [sought])).get(sought.digest) ?? null;
    },
  };
}

function listRecent(rpc: Rpc, payer: string): Promise<ListedSignature[]> {
  return rpc.getSignaturesForAddress(payer, { commitment: 'confirmed', limit: RECENT_ENTRIES });
}

/** The rule that ends a hold. Null while this sweep may yet say more. */
function conclude(sweep: Sweep, sought: Sought): Fate | null {
  if (sweep.chainId !== sought.payment.chainId) return unknown(OTHER_CHAIN, null);

  const sighting = sweep.sightings.get(sought.digest);
  if (sighting) return { state: sighting.succeeded ? 'succeeded' : 'failed', id: sighting.id };

  const blocksLeft = blocksUntilProvable(sought.payment, sweep.tip.blockHeight);
  if (!hasCovered(sweep, sought)) return sweep.ended ? unknown(PRUNED, blocksLeft) : null;
  if (sweep.doubted.has(sought.digest)) return unknown(WITHHELD, blocksLeft);
  return blocksLeft > 0 ? unknown(NOT_EXPIRED, blocksLeft) : { state: 'expired' };
}

function interrupted(obstacle: string | null, sweep: Sweep | undefined, { payment }: Sought): Fate {
  const blocksLeft = sweep ? blocksUntilProvable(payment, sweep.tip.blockHeight) : null;
  return unknown(
    obstacle === null ? LONG_HISTORY : `${obstacle} The search will be tried again.`,
    blocksLeft,
  );
}

function unknown(reason: string, blocksLeft: number | null): Fate {
  return { state: 'unknown', reason, blocksLeft };
}

function seekIfReadable(payment: Payment): Sought | null {
  try {
    return seek(payment);
  } catch {
    return null;
  }
}

const NOT_EXPIRED =
  'The payment is not in a finalized block, and could still be. It ends when it lands or is proven to have expired.';
const OTHER_CHAIN =
  'The payment was made for another chain than the one at the RPC URL. Only that chain can say what became of it.';
const PRUNED =
  'The RPC node no longer keeps history from when the payment was signed. Use a node with longer history.';
const WITHHELD =
  'The RPC node lists a transaction that could be the payment, but does not give it. If this lasts, use another node.';
const LONG_HISTORY =
  "The wallet's history is long, and the search has not reached the payment yet. It will go on.";
const DAMAGED = "The payment's stored message cannot be read. Check the ledger with `governor audit verify`.";
