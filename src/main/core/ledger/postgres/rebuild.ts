import type { OnUpgrade } from '../../../platform/storage/database.ts';
import type { Query } from '../../../platform/storage/postgres/server.ts';
import { EMPTY_JOURNAL, type Head } from '../journal.ts';
import type { Projection } from '../projection.ts';
import { listsOf } from '../sql/lists.ts';
import { ENTRIES_PER_PAGE, rowsFrom } from '../sql/rebuild.ts';
import { openScratchStore } from '../sqlite/sqlite-store.ts';
import { postgresReader } from './reader.ts';
import { load, write } from './statements.ts';

/** Replays the journal into empty tables. Rules read rows without waiting, so a scratch store keeps a copy. */
export async function rebuildRows(
  query: Query,
  projections: readonly Projection[],
  onUpgrade?: OnUpgrade,
): Promise<void> {
  const lists = listsOf(postgresReader(query));
  const { head: end } = await load(query);
  const copy = openScratchStore(Date.now, projections, { isListed: false });
  try {
    for (let head: Head = EMPTY_JOURNAL; ;) {
      const page = await lists.entries({}, { after: head.seq, limit: ENTRIES_PER_PAGE });
      const last = page.at(-1);
      if (!last) return;
      const writes = { rows: rowsFrom(page, head, copy.source().load, projections), entries: [] };
      await copy.transact(() => writes);
      await write(query, writes, end);
      head = last;
      onUpgrade?.(head.seq / end.seq);
    }
  } finally {
    await copy.close();
  }
}
