// Keeps rarely read data on disk, so that memory does not grow with the journal. The file is private to this process,
// is created on first use, and is deleted when closed.
import { type Format, openScratchDatabase, storageError } from '../../../platform/storage/database.ts';

const FORMAT: Format = {
  name: "scratch copy of the ledger's facts",
  applicationId: 0x476f7643, // "GovC"
  migrations: [],
};

export type SpillStore = ReturnType<typeof createSpillStore>;

function open() {
  const database = openScratchDatabase(FORMAT);
  // The transaction is never committed. A rollback therefore drops the table too, and later reads fail instead of
  // returning stale data.
  database.exec('BEGIN; CREATE TABLE kept (key TEXT PRIMARY KEY, json TEXT NOT NULL) STRICT');
  return {
    database,
    put: database.prepare<[string, string]>('REPLACE INTO kept VALUES (?, ?)'),
    get: database.prepare<[string], string>('SELECT json FROM kept WHERE key = ?').pluck(),
    remove: database.prepare<[string]>('DELETE FROM kept WHERE key = ?'),
  };
}

export function createSpillStore() {
  let opened: ReturnType<typeof open> | undefined;
  let lastKey = 0;

  function onDisk<Result>(work: (statements: ReturnType<typeof open>) => Result): Result {
    try {
      return work((opened ??= open()));
    } catch (error) {
      throw storageError(error, "the system's temporary folder", FORMAT);
    }
  }

  return {
    freshKey: () => String(++lastKey),
    put: (key: string, json: string) => void onDisk(({ put }) => put.run(key, json)),
    get: (key: string) => opened && onDisk(({ get }) => get.get(key)),
    remove: (key: string) => void onDisk(({ remove }) => remove.run(key)),
    close: () => void opened?.database.close(),
  };
}
