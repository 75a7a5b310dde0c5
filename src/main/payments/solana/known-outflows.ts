// Which of the transactions in a wallet's history the ledger already accounts for. None of this asks the node.
import { z } from 'zod';
import { createMessageMatcher, seek } from './message-matcher.ts';
import type { ListedSignature } from './rpc.ts';
import { memoIn } from './wire-transaction.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { marks } from '../../core/ledger/rules/keys.ts';
import { isOwnMemo, transferIdIn } from '../../core/ledger/rules/memos.ts';
import type { Purchase, Transfer } from '../../core/ledger/records.ts';
import type { Range } from '../../core/ledger/store.ts';
import { fadingCache } from '../../platform/storage/fading-cache.ts';
import type { Chain } from '../../features/wallets/chains.ts';

const PAGE_ROWS = 200;
/** Between the making of a row and its block's time, with the error of our clock. A row that is missed costs a fetch. */
const LANDING_MS = 30 * 60_000;
const MOST_MEMOS = 100_000;
const MEMO_KEPT_MS = 24 * 3_600_000;

const unknownOutflow = z.object({ receipt: z.string(), amount: z.string().transform(BigInt) });
const authorization = z.object({ payment: z.object({ chainId: z.string(), message: z.string() }) });

/** Newest first, a page at a time. */
async function* pagesOf<Row extends { seq: number }>(list: (range: Range) => Promise<Row[]>) {
  for (let before: number | undefined; ;) {
    const rows = await list({ before, limit: PAGE_ROWS });
    yield rows;
    if (rows.length < PAGE_ROWS) return;
    before = rows.at(-1)?.seq;
    // SQLite answers without yielding, and purchases must go on meanwhile.
    await new Promise((resume) => setImmediate(resume));
  }
}

export function createKnownOutflows(ledger: Ledger, { network, rpc }: Chain) {
  const { lists } = ledger;
  const matcher = createMessageMatcher(rpc);
  const usedMemos = fadingCache<true>(MOST_MEMOS, MEMO_KEPT_MS);

  return {
    /** What each transaction that the ledger knows took from the wallet, by its id. */
    async amountsAmong(entries: readonly ListedSignature[]): Promise<Map<string, bigint>> {
      const amounts = new Map<string, bigint>();
      const unmatched = new Map(entries.map((entry) => [entry.signature, entry]));
      if (unmatched.size === 0) return amounts;
      const since = (entries[0]?.blockTime ?? 0) * 1000 - LANDING_MS;
      const note = (id: string | null, amount: bigint) =>
        id && unmatched.delete(id) && amounts.set(id, amount);

      // Holds are read first, so that one which settles meanwhile is in either list.
      const withoutReceipt: (Purchase | Transfer)[] = (await lists.holds()).filter(
        (hold) => hold.network === network,
      );
      async function noteReceipts(pages: AsyncIterable<(Purchase | Transfer)[]>): Promise<void> {
        for await (const rows of pages) {
          const before = unmatched.size;
          for (const row of rows) {
            if (row.receipt !== null) note(row.receipt, row.amount);
            else if (row.status !== 'RELEASED') withoutReceipt.push(row);
          }
          const isPast = unmatched.size === before && (rows.at(-1)?.created_at ?? 0) < since;
          if (unmatched.size === 0 || isPast) return;
        }
      }
      await noteReceipts(pagesOf((range) => lists.purchases({ network, status: 'SETTLED' }, range)));
      await noteReceipts(pagesOf((range) => lists.transfers({ network, kind: 'usdc' }, range)));
      if (unmatched.size === 0) return amounts;

      const reported = { session_id: null, kind: 'UNKNOWN_OUTFLOW' };
      for await (const page of pagesOf((range) => lists.entries(reported, range))) {
        for (const { data } of page) {
          const { receipt, amount } = unknownOutflow.parse(JSON.parse(data));
          note(receipt, amount);
        }
      }

      const sought = withoutReceipt.flatMap(({ payment, amount }) =>
        payment ? { ...seek(payment), amount } : [],
      );
      for (const entry of unmatched.values()) {
        const { is } = await matcher.match(entry, sought);
        const payment = sought.find((one) => one === is);
        if (payment) note(entry.signature, payment.amount);
      }
      return amounts;
    },

    /** Those of the memos that Governor wrote, and of which this ledger has no payment. */
    async forgottenAmong(memos: readonly string[], chainId: string): Promise<Set<string>> {
      const unplaced = await ledger.read((books) =>
        memos.filter(
          (memo) =>
            isOwnMemo(books, memo) &&
            !usedMemos.has(memo) &&
            !books.get('marks', marks.rebuilt(network, memo)) &&
            !books.get('transfers', transferIdIn(memo)),
        ),
      );
      const forgotten = new Set(unplaced);
      if (forgotten.size === 0) return forgotten;
      // A purchase's row drops its message once it is delivered. The journal keeps it.
      for await (const page of pagesOf((range) => lists.entries({ kind: 'AUTHORIZING' }, range))) {
        for (const { data } of page) {
          const { payment } = authorization.parse(JSON.parse(data));
          const memo = payment.chainId === chainId ? memoIn(payment.message) : null;
          if (memo !== null && forgotten.delete(memo)) usedMemos.set(memo, true);
        }
        if (forgotten.size === 0) break;
      }
      return forgotten;
    },
  };
}
