import type { Database } from '../../../platform/storage/database.ts';
import type { RowSource, Writes } from '../rules/draft.ts';
import { EMPTY_JOURNAL, type Head } from '../journal.ts';
import type { Rows, Table } from '../records.ts';
import { HEAD_DATE } from '../sql/schema.ts';
import type { Tables } from './tables.ts';

/** For each table. More than the purchases of one commit touch. */
const MOST_ROWS = 4096;

/**
 * The rows that recent transactions loaded or wrote, absent ones included: each step of a purchase asks for much
 * the same dozen. It is emptied whenever another connection has committed, so it never differs from the file.
 */
export function createRowCache(database: Database, tables: Tables) {
  const dataVersion = database.prepare('PRAGMA data_version').pluck();
  const storedHead = database.prepare<[], Head>(`SELECT seq, hash, ${HEAD_DATE} AS at FROM journal_head`);
  const byTable = new Map<Table, Map<string, Rows[Table] | null>>();
  let head: Head | undefined;
  let version: unknown;

  function rowsOf(table: Table) {
    let rows = byTable.get(table);
    if (!rows || rows.size > MOST_ROWS) byTable.set(table, (rows = new Map<string, Rows[Table] | null>()));
    return rows;
  }

  const currentHead = () => (head ??= storedHead.get() ?? EMPTY_JOURNAL);

  function load<Name extends Table>(table: Name, key: string): Rows[Name] | undefined {
    const rows = rowsOf(table);
    let row = rows.get(key);
    if (row === undefined) rows.set(key, (row = tables(table).load(key) ?? null));
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- rows are filed by their table
    return (row ?? undefined) as Rows[Name] | undefined;
  }

  function forget(): void {
    byTable.clear();
    head = undefined;
  }

  return {
    /** Call at the start of each transaction. The cache is then true until that ends. */
    revalidate(): void {
      const current = dataVersion.get();
      if (current !== version) forget();
      version = current;
    },
    sourceAt: (now: number): RowSource => ({ now, head: currentHead, load }),
    committed({ rows, entries }: Writes): void {
      for (const { table, key, after } of rows) rowsOf(table).set(key, after ?? null);
      head = entries.at(-1) ?? head;
    },
    /** After a commit that failed, which may or may not have reached the file. */
    forget,
  };
}
