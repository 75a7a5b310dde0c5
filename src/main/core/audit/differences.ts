// Where the stored rows are not the ones that the journal replays to.
import { isDeepStrictEqual } from 'node:util';
import { inBothUnits } from '../../../shared/amount.ts';
import type { RowWrite } from '../ledger/rules/draft.ts';
import { toJson } from '../ledger/journal.ts';
import { type Rows, type Table, UNJOURNALLED } from '../ledger/records.ts';
import { TABLES } from '../ledger/sql/codec.ts';
import type { Lists } from '../ledger/store.ts';

const PAGE = 250;

/** Each difference as the write that would repair it: `before` is stored, and `after` is what the journal gives. */
export async function* differences(
  stored: Lists,
  replayed: Lists,
  afterPage?: (rowsCompared: number) => Promise<void>,
): AsyncGenerator<RowWrite> {
  let compared = 0;
  for (const table of TABLES.filter((one) => !UNJOURNALLED.includes(one))) {
    const [left, right] = [rowsOf(stored, table), rowsOf(replayed, table)];
    let [before, after] = [(await left.next()).value, (await right.next()).value];
    while (before || after) {
      // Both stores order keys by their UTF-8 bytes.
      const order =
        before && after ? (before[0] === after[0] ? 0 : byBytes(before[0], after[0])) : before ? -1 : 1;
      const [key = '', storedRow] = (order <= 0 && before) || [after?.[0]];
      const write = { table, key, before: storedRow, after: order >= 0 ? after?.[1] : undefined };
      if (differs(write)) yield write;
      if (++compared % PAGE === 0) await afterPage?.(compared);
      if (order <= 0) before = (await left.next()).value;
      if (order >= 0) after = (await right.next()).value;
    }
  }
}

export function differs({ before, after }: RowWrite): boolean {
  return before && after ? changedField(before, after) !== undefined : before !== after;
}

export function describe({ table, key, before, after }: RowWrite): string {
  const row = `The row "${key}" of ${table}`;
  if (!before) return `${row} was removed.`;
  if (!after) return `${row} was added: no journal entry made it.`;
  const [field, stored, replayed] = changedField(before, after) ?? [];
  function shown(value: unknown): string {
    if (field?.endsWith('url')) return 'a URL that is not shown';
    // A transfer may be in the chain's coin.
    const isUsdc = typeof value === 'bigint' && value >= 0n && table !== 'transfers';
    return isUsdc ? inBothUnits(value) : toJson(value).slice(0, 80);
  }
  return `${row} was changed: ${field} is ${shown(stored)}, and the journal gives ${shown(replayed)}.`;
}

function changedField(
  stored: object,
  replayed: object,
): [field: string, stored: unknown, replayed: unknown] | undefined {
  for (const field in stored) {
    const value: unknown = Reflect.get(stored, field);
    const other: unknown = Reflect.get(replayed, field);
    if (value !== other && !isDeepStrictEqual(asStored(value), asStored(other))) return [field, value, other];
  }
  return undefined;
}

/** A row may come from a cache, and storing text replaces any half of a surrogate pair. */
function asStored(value: unknown): unknown {
  return typeof value === 'string' ? value.toWellFormed() : value;
}

async function* rowsOf(lists: Lists, table: Table): AsyncGenerator<[string, Rows[Table]], undefined> {
  let afterKey: string | null = null;
  do {
    const page: [string, Rows[Table]][] = await lists.rows(table, afterKey, PAGE);
    yield* page;
    afterKey = page[PAGE - 1]?.[0] ?? null;
  } while (afterKey !== null);
}

function byBytes(left: string, right: string): number {
  return Buffer.compare(Buffer.from(left), Buffer.from(right));
}
