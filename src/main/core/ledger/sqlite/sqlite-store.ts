import { chmodSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { connect } from '../../../platform/storage/connect.ts';
import {
  checkPagesInWorker,
  type Database,
  openDatabase,
  openScratchDatabase,
  storageError,
} from '../../../platform/storage/database.ts';
import { usingReserve } from '../../../platform/storage/reserve.ts';
import type { Projection } from '../projection.ts';
import type { RowSource, Writes } from '../rules/draft.ts';
import { listsOf } from '../sql/lists.ts';
import type { Snapshot, Store, StoreOptions } from '../store.ts';
import { ledgerFormat } from './format.ts';
import { movedAway, moveOf } from './moved.ts';
import { type Guard, sqliteReader } from './reader.ts';
import { createRowCache } from './row-cache.ts';
import { tablesOf } from './tables.ts';

export interface SqliteStore extends Store {
  /** Copies one consistent state to a new file, while purchases go on. */
  copyTo(path: string): Promise<void>;
}

export const ledgerPath = (dataDir: string) => join(dataDir, 'ledger.sqlite3');

/** Every open connection holds a shared lock, which an exclusive one cannot get past. */
export function isLedgerInUse(path: string): boolean {
  let database: Database | undefined;
  try {
    database = new Sqlite(path, { fileMustExist: true, timeout: 0 });
    database.exec('PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT');
    return false;
  } catch (error) {
    return error instanceof Sqlite.SqliteError && error.code.startsWith('SQLITE_BUSY');
  } finally {
    database?.close();
  }
}

export function openSqliteStore(path: string, now: () => number, options: StoreOptions): SqliteStore {
  const database = openDatabase(path, ledgerFormat(options.projections), options);
  const move = moveOf(database);
  if (!move) return storeOn(database, now, options.projections);
  database.close();
  throw movedAway(path, move);
}

/**
 * An empty ledger that is gone once closed. Nobody else can see it, so its rows may be read outside a transaction.
 * One that is only read by key is spared the indexes that lists use.
 */
export function openScratchStore(
  now: () => number,
  projections: readonly Projection[],
  { isListed = true } = {},
): Store & { source(): RowSource } {
  const database = openScratchDatabase(ledgerFormat(projections));
  const indexes = database.prepare<[], string>(
    "SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE INDEX%'",
  );
  for (const name of isListed ? [] : indexes.pluck().all()) database.exec(`DROP INDEX ${name}`);
  return storeOn(database, now, projections);
}

function storeOn(
  database: Database,
  now: () => number,
  projections: readonly Projection[],
): SqliteStore & { source(): RowSource } {
  const { tables, cache, guard, endViewing, reader } = readerOn(database, now, projections);
  const appendEntry = database.prepare('INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)');
  const removeContent = database.prepare(
    'UPDATE journal SET content_digest = digest(content), content = NULL WHERE seq = ? AND content IS NOT NULL',
  );
  const moveHead = database.prepare('UPDATE journal_head SET seq = ?, hash = ?');

  const transact = database.transaction((work: (source: RowSource) => Writes) => {
    cache.revalidate();
    const writes = work(cache.sourceAt(now()));
    const { rows, entries, expired = [] } = writes;
    for (const { table, key, before, after } of rows) tables(table).write(key, before, after);
    for (const entry of entries) {
      const { seq, at, kind, agent_id, session_id, data, hash, seal, content } = entry;
      const digest = content ? null : entry.content_digest;
      appendEntry.run(seq, at, kind, agent_id, session_id, data, hash, seal, content, digest);
    }
    for (const seq of expired) removeContent.run(seq);
    const last = entries.at(-1);
    if (last) moveHead.run(last.seq, last.hash);
    return writes;
  });

  function commit(work: (source: RowSource) => Writes): void {
    endViewing();
    try {
      cache.committed(transact.immediate(work));
    } catch (error) {
      cache.forget();
      throw error;
    }
  }

  return {
    ...reader,
    source: () => cache.sourceAt(now()),
    transact: (work, options) =>
      guard(() =>
        options?.mayUseReserve ? usingReserve(dirname(database.name), () => commit(work)) : commit(work),
      ),
    snapshot: () => guard(() => snapshotOf(database, reader, now)),
    checkIntegrity: () => checkPagesInWorker(database.name, ledgerFormat(projections)),
    async copyTo(path) {
      const copy = snapshotConnection(database);
      try {
        await copy.backup(path);
        chmodSync(path, 0o600);
      } finally {
        copy.close();
      }
    },
  };
}

function readerOn(database: Database, now: () => number, projections: readonly Projection[]) {
  const tables = tablesOf(database);
  const cache = createRowCache(database, tables);
  const [begin, end] = [database.prepare('BEGIN'), database.prepare('COMMIT')];
  let viewing = false;

  const guard: Guard = (read) => {
    try {
      return Promise.resolve(read());
    } catch (error) {
      return Promise.reject(storageError(error, database.name, ledgerFormat(projections)));
    }
  };

  /** Reads that follow each other with no I/O between them share one transaction: none could have learnt of a newer state. */
  function beginViewing(): void {
    if (viewing) return;
    if (!database.inTransaction) begin.run();
    process.nextTick(endViewing);
    cache.revalidate();
    viewing = true;
  }

  /** A snapshot's connection is read-only, and keeps its transaction until it is closed. */
  function endViewing(): void {
    viewing = false;
    if (database.open && database.inTransaction && !database.readonly) end.run();
  }

  const reader: Snapshot = {
    view: (work) =>
      guard(() => {
        beginViewing();
        return work(cache.sourceAt(now()));
      }),
    projections,
    lists: listsOf(sqliteReader(database, guard)),
    close: () => guard(() => void database.close()),
  };
  return { tables, cache, guard, endViewing, reader };
}

function snapshotOf(database: Database, reader: Snapshot, now: () => number): Snapshot {
  // A scratch database has one connection and one user, so it stands still by itself.
  if (database.memory) return { ...reader, close: () => Promise.resolve() };
  return readerOn(snapshotConnection(database), now, reader.projections).reader;
}

/** An open read transaction pins the state at its first read. */
function snapshotConnection(database: Database): Database {
  const connection = connect(database.name, { readonly: true });
  connection.exec('BEGIN; SELECT 1 FROM journal_head');
  return connection;
}
