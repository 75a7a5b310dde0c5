// History is read in short steps with a pause between them, so that no search holds up a payment.
import { setImmediate as pause } from 'node:timers/promises';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import type { Span } from '../../../core/ledger/store.ts';

/** How much of the journal one step covers: a few milliseconds of work. */
export const STEP = 4096;

export const headOf = async (ledger: Ledger) => (await ledger.head()).seq;

export async function timeOf(ledger: Pick<Ledger, 'lists'>, seq: number): Promise<number | undefined> {
  return (await ledger.lists.entries({}, { after: seq - 1, limit: 1 }))[0]?.at;
}

/** The first entry dated `at` or later, or the one after `head`. Entries are in the order of time, so it bisects. */
export async function firstSince(ledger: Pick<Ledger, 'lists'>, at: number, head: number): Promise<number> {
  let [low, high] = [1, head + 1];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (((await timeOf(ledger, middle)) ?? Infinity) < at) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Newest first, until it has `limit` rows or its time is up. `next` is the `before` that goes on from there. */
export async function scan<Row extends { seq: number }>(
  { after, before }: Span,
  { limit, budgetMs }: { limit: number; budgetMs: number },
  find: (span: Span, limit: number) => Promise<Row[]>,
  keep: (row: Row) => boolean,
): Promise<{ rows: Row[]; next: number | null }> {
  const deadline = performance.now() + budgetMs;
  const rows: Row[] = [];
  for (let edge = before; edge > after + 1; await pause()) {
    const step = { after: Math.max(after, edge - STEP - 1), before: edge };
    const wanted = limit - rows.length;
    const found = await find(step, wanted);
    rows.push(...found.filter(keep));
    edge = found[wanted - 1]?.seq ?? step.after + 1;
    if (edge <= after + 1) break;
    if (rows.length === limit || performance.now() >= deadline) return { rows, next: edge };
  }
  return { rows, next: null };
}
