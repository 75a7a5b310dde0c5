import type { Database, Format } from '../../../platform/storage/database.ts';
import { EMPTY_JOURNAL, type Entry, type Head } from '../journal.ts';
import type { Projection } from '../projection.ts';
import { ENTRY_COLUMNS } from '../sql/lists.ts';
import { ENTRIES_PER_PAGE, rowsFrom } from '../sql/rebuild.ts';
import { MIGRATIONS } from '../sql/schema.ts';
import { tablesOf } from './tables.ts';

/** An upgrade replays the journal, so it needs the features that follow it. */
export const ledgerFormat = (projections: readonly Projection[]): Format => ({
  name: 'ledger',
  applicationId: 0x476f764c, // "GovL"
  // A commit changes a little of many pages, and syncs each whole.
  pageBytes: 2048,
  cacheKilobytes: 16_000,
  migrations: MIGRATIONS,
  afterMigrating: (database) => rebuildRows(database, projections),
});

function* rebuildRows(database: Database, projections: readonly Projection[]): Generator<number> {
  const tables = tablesOf(database);
  const total = Number(database.prepare('SELECT seq FROM journal_head').pluck().get());
  const pageAfter = database.prepare<[number], Entry>(
    `SELECT ${ENTRY_COLUMNS} FROM journal WHERE seq > ? ORDER BY seq LIMIT ${ENTRIES_PER_PAGE}`,
  );
  let head: Head = EMPTY_JOURNAL;
  for (let page = pageAfter.all(0); page.length > 0; page = pageAfter.all(head.seq)) {
    for (const { table, key, before, after } of rowsFrom(
      page,
      head,
      (name, at) => tables(name).load(at),
      projections,
    ))
      tables(table).write(key, before, after);
    head = page.at(-1) ?? head;
    yield head.seq / total;
  }
}
