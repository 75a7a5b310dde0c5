import type { NewEntry } from './rules/draft.ts';
import { TABLES } from './sql/codec.ts';
import { pagesOf, type Snapshot, type Store } from './store.ts';

const ROWS_PER_COMMIT = 1000;
const BYTES_PER_COMMIT = 8 * 1024 * 1024;
const CONTENTS_AT_ONCE = 16;

/** Copies a whole ledger into an empty store, a bounded piece at a time. It checks nothing: audit the copy. */
export async function copyLedger(
  { lists }: Snapshot,
  to: Store,
  onProgress?: (seq: number) => void,
): Promise<void> {
  for await (const page of pagesOf((range) => lists.hashedEntries(range))) {
    let [entries, bytes]: [NewEntry[], number] = [[], 0];
    while (page.length > 0) {
      const some = page.splice(0, CONTENTS_AT_ONCE).map(async (entry) => {
        const content = entry.content_digest === null ? null : ((await lists.content(entry.seq)) ?? null);
        bytes += entry.data.length + (content?.length ?? 0);
        return { ...entry, content };
      });
      entries.push(...(await Promise.all(some)));
      if (bytes < BYTES_PER_COMMIT && page.length > 0) continue;
      const writes = { rows: [], entries };
      await to.transact(() => writes);
      onProgress?.(entries.at(-1)?.seq ?? 0);
      [entries, bytes] = [[], 0];
    }
  }

  for (const table of TABLES) {
    for (let page = await lists.rows(table, null, ROWS_PER_COMMIT); page.length > 0;) {
      const rows = page.map(([key, after]) => ({ table, key, before: undefined, after }));
      await to.transact(() => ({ rows, entries: [] }));
      page = await lists.rows(table, page.at(-1)?.[0] ?? null, ROWS_PER_COMMIT);
    }
  }
}
