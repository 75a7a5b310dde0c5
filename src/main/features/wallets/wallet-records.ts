// What the ledger knows of one wallet, for its chain's outflow check.
import { z } from 'zod';
import type { Payment } from '../../../shared/commerce.ts';
import { DEFAULT_CHAIN } from '../../../shared/networks.ts';
import type { WalletRecords } from '../../core/chain/wallet-check.ts';
import { parseChange } from '../../core/ledger/changes.ts';
import type { WalletRef } from '../../core/ledger/inputs.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { Purchase, Transfer } from '../../core/ledger/records.ts';
import type { Range } from '../../core/ledger/store.ts';
import { expiringCache } from '../../platform/storage/expiring-cache.ts';

const PAGE_ROWS = 200;
const EVERY_ROW = { after: 0, limit: Number.MAX_SAFE_INTEGER };
/** How much older than its block a row can be, with the error of our clock. A row that is missed costs one fetch. */
const LANDING_MS = 30 * 60_000;
const MOST_MEMOS = 100_000;
const MEMO_KEPT_MS = 24 * 3_600_000;

const unknownOutflow = z.object({ receipt: z.string(), amount: z.string().transform(BigInt) });

async function* newestFirst<Row extends { seq: number }>(list: (range: Range) => Promise<Row[]>) {
  for (let before: number | undefined; ;) {
    const rows = await list({ before, limit: PAGE_ROWS });
    yield rows;
    if (rows.length < PAGE_ROWS) return;
    before = rows.at(-1)?.seq;
    // SQLite answers without yielding, and purchases must go on meanwhile.
    await new Promise((resume) => setImmediate(resume));
  }
}

export function walletRecords(ledger: Ledger, { network, chain, wallet }: WalletRef): WalletRecords {
  const of = { network, chain, wallet };
  const { lists } = ledger;
  const usedMemos = expiringCache<true>(MOST_MEMOS, MEMO_KEPT_MS);
  const holds = async () =>
    (await lists.holds()).filter((hold) => hold.network === network && hold.chain === chain);
  const settled = () => newestFirst((range) => lists.purchases({ network, chain, status: 'SETTLED' }, range));
  const transfers = () => newestFirst((range) => lists.transfers({ network, chain, kind: 'usdc' }, range));
  /** A payment of format 1 names no chain. Nor does a model call's, which has no message either. */
  const isOnChain = (payment: Payment) =>
    (payment.chain ?? ('message' in payment && DEFAULT_CHAIN)) === chain;

  return {
    cursor: () => ledger.outflowCursor(of),

    async save(scan) {
      const agents = scan.outflows.length === 0 ? [] : await lists.agents({}, EVERY_ROW);
      return ledger.recordOutflows({ ...scan, ...of, agents: agents.map(({ name }) => name) });
    },

    async known(ids, since) {
      const amounts = new Map<string, bigint>();
      const unmatched = new Set(ids);
      if (unmatched.size === 0) return { amounts, withoutReceipt: [] };
      // One transaction can carry several payments.
      const note = (id: string, amount: bigint) =>
        (unmatched.delete(id) || amounts.has(id)) && amounts.set(id, (amounts.get(id) ?? 0n) + amount);

      // Holds are read first, so that one which settles meanwhile is in either list.
      const held = await holds();
      const open: (Purchase | Transfer)[] = [];
      async function noteReceipts(pages: AsyncIterable<(Purchase | Transfer)[]>): Promise<void> {
        for await (const rows of pages) {
          const before = unmatched.size;
          for (const row of rows) {
            if (row.receipt !== null) note(row.receipt, row.amount);
            else if (row.status !== 'RELEASED') open.push(row);
          }
          const isPast = unmatched.size === before && (rows.at(-1)?.created_at ?? 0) < since - LANDING_MS;
          if (unmatched.size === 0 || isPast) return;
        }
      }
      await noteReceipts(settled());
      await noteReceipts(transfers());
      // A metered hold has a receipt before it is final, though a reorg may since have moved its payment.
      const seen = held.filter(({ receipt }) => unmatched.has(receipt ?? ''));
      for (const { receipt, seen_amount } of seen) note(receipt ?? '', seen_amount ?? 0n);
      open.push(...held);
      if (unmatched.size === 0) return { amounts, withoutReceipt: [] };

      const reported = { session_id: null, kind: 'UNKNOWN_OUTFLOW' };
      for await (const page of newestFirst((range) => lists.entries(reported, range))) {
        for (const { data } of page) {
          const { receipt, amount } = unknownOutflow.parse(JSON.parse(data));
          note(receipt, amount);
        }
      }
      return {
        amounts,
        withoutReceipt: open.flatMap(({ payment, amount }) => (payment ? { payment, amount } : [])),
      };
    },

    async spentSince(isAfter) {
      const counted = new Map((await holds()).map(({ id, amount }) => [id, amount]));
      for (const pages of [settled(), transfers()]) {
        for await (const rows of pages) {
          const isLater = await Promise.all(
            rows.map(async ({ receipt, status }) =>
              receipt === null ? status === 'AUTHORIZING' : isAfter(receipt),
            ),
          );
          for (const [index, { id, amount }] of rows.entries()) if (isLater[index]) counted.set(id, amount);
          if (!isLater.includes(true)) break;
        }
      }
      return counted.values().reduce((sum, amount) => sum + amount, 0n);
    },

    async forgottenMemos(memos, memoOf) {
      const unseen = memos.filter((memo) => !usedMemos.has(memo));
      const forgotten = new Set(await ledger.unplacedMemos(network, unseen));
      if (forgotten.size === 0) return forgotten;
      // A purchase's row drops its payment once it is delivered. The journal keeps it.
      for await (const page of newestFirst((range) => lists.entries({ kind: 'AUTHORIZING' }, range))) {
        for (const change of page.map(parseChange)) {
          const payment = change?.kind === 'AUTHORIZING' ? change.data.payment : null;
          const memo = payment && isOnChain(payment) ? memoOf(payment) : null;
          if (memo !== null && forgotten.delete(memo)) usedMemos.set(memo, true);
        }
        if (forgotten.size === 0) break;
      }
      return forgotten;
    },

    async restoreWait() {
      const wait = await ledger.restoreWait(of);
      return (
        wait && {
          until: wait.until,
          setUntil: (until) => ledger.setRestoreWait({ wait, until }),
          end: () => ledger.endRestoreWait(wait),
        }
      );
    },
  };
}
