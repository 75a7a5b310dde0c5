// A node keeps no past balances, but each transaction records the balance that it left. So the balance at a time is
// read from the last transaction before it, and the list of signatures says which that is.
import type { Chain } from '../../../shared/networks.ts';
import {
  type HistoryQuery,
  type Listing,
  MOST_OTHERS,
  type WalletHistory,
} from '../../core/chain/history.ts';
import { readUsdcAccounts } from './balances.ts';
import { checkGenesis } from './identity.ts';
import { readEffect } from './outflows.ts';
import type { Rpc } from './rpc.ts';
import { tokenAccountOf } from './token-account.ts';

const PAGE = { commitment: 'confirmed', limit: 1000 } as const;

export async function openHistory(rpc: Rpc, chain: Chain, wallet: string): Promise<WalletHistory> {
  const [tip] = await Promise.all([readUsdcAccounts(rpc, chain, [wallet]), checkGenesis(rpc, chain)]);
  const present = tip.accounts[0]?.amount ?? 0n;
  const account = tokenAccountOf(wallet, chain.usdc);
  const effectOf = (id: string) => readEffect(rpc, { chain, wallet }, id, 'confirmed');

  /** The transactions that succeeded, newest first, from some point after `at`. It gives null if it is cut short. */
  async function* listBack(at: number | null, query: HistoryQuery) {
    const start = at === null ? undefined : await query.receiptAfter(at);
    let page = start ? await rpc.getSignaturesForAddress(account, { ...PAGE, before: start }) : [];
    // A node gives an empty page for a signature that it does not know.
    if (page.length === 0)
      page = await rpc.getSignaturesForAddress(account, { ...PAGE, minContextSlot: tip.slot });
    let time = Infinity;
    while (page.length > 0) {
      for (const { signature: id, slot, err, blockTime } of page) {
        if (typeof blockTime === 'number') time = blockTime * 1000;
        if (err === null && slot <= tip.slot) yield { id, at: time };
      }
      if (!(await query.mayGoOn())) yield null;
      page = await rpc.getSignaturesForAddress(account, { ...PAGE, before: page.at(-1)?.signature });
    }
  }

  async function balanceAt(at: number, query: HistoryQuery): Promise<bigint | null> {
    let oldest: string | undefined;
    for await (const entry of listBack(at, query)) {
      if (!entry) return null;
      if (entry.at < at) return (await effectOf(entry.id)).after;
      oldest = entry.id;
    }
    // Nothing is listed before that time: either the account had not been used, or the node has forgotten.
    const firstKept = await rpc.getFirstAvailableBlock();
    if (firstKept === 0) return 0n;
    const first = oldest ? await effectOf(oldest) : null;
    if (first?.isNew) return 0n;
    const keptSince = await rpc.getBlockTime(firstKept).catch(() => null);
    return keptSince !== null && keptSince * 1000 < at ? (first?.before ?? present) : null;
  }

  async function list(query: HistoryQuery): Promise<Listing> {
    const { since, until, receipts } = query;
    const listing: Listing = { found: new Set(), others: [], isWhole: false };
    if (!receipts) return listing;
    let readsLeft = MOST_OTHERS;
    for await (const entry of listBack(until, query)) {
      if (!entry) return listing;
      const { id, at } = entry;
      if (at < since) break;
      if (until !== null && at >= until) continue;
      if (receipts.has(id)) {
        listing.found.add(id);
        continue;
      }
      if (readsLeft-- === 0 || !(await query.mayGoOn())) return listing;
      const { before, after, counterparty } = await effectOf(id);
      if (after !== before) listing.others.push({ receipt: id, at, amount: after - before, counterparty });
    }
    return { ...listing, isWhole: true };
  }

  return {
    async read(query) {
      const closing = query.until === null ? present : await balanceAt(query.until, query);
      const opening = await balanceAt(query.since, query);
      const listing = await list(query);
      return { opening, closing, listing: { ...listing, isWhole: listing.isWhole && opening !== null } };
    },

    /** The wallet pays the fee of its own transfers, so it is their first account. Rent for a new account counts too. */
    async feeOf(receipt, coinSent) {
      const { preBalances, postBalances } = (await rpc.getTransaction(receipt, 'confirmed'))?.meta ?? {};
      const [before, after] = [preBalances?.[0], postBalances?.[0]];
      return before === undefined || after === undefined ? null : before - after - coinSent;
    },
  };
}
