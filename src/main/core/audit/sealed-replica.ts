// A replay that is kept on disk, so that the next start goes on from it. Its rows are in a hash tree, whose root is
// sealed with a key that only an unlocked wallet gives. So nothing is believed for being in the file.
import { createHmac } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { connect } from '../../platform/storage/connect.ts';
import type { Database } from '../../platform/storage/database.ts';
import { toJson } from '../ledger/journal.ts';
import type { Projection } from '../ledger/projection.ts';
import type { Table } from '../ledger/records.ts';
import type { RowWrite } from '../ledger/rules/draft.ts';
import { codecOf, valuesOf } from '../ledger/sql/codec.ts';
import { type Column, LAYOUTS } from '../ledger/sql/layouts.ts';
import { MIGRATIONS } from '../ledger/sql/schema.ts';
import { openHashTree, type Pages, type TreeChange } from './hash-tree.ts';
import { type Progress, replayOn, type ReplayRows } from './replay.ts';

export const SEALED_REPLICA_NAME = 'checkpoint.sqlite3';

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS pages (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL) STRICT;
  CREATE TABLE IF NOT EXISTS header (text TEXT NOT NULL, seal TEXT NOT NULL) STRICT;`;

interface Header {
  root: string | null;
  progress: Progress;
}

export type SealedReplica = ReturnType<typeof replicaIn>;

export function removeSealedReplica(dataDir: string): void {
  for (const end of ['', '-journal']) rmSync(join(dataDir, SEALED_REPLICA_NAME + end), { force: true });
}

/** Null while another process has the file. If its seal is not true, it starts from an empty journal. */
export function openSealedReplica(
  dataDir: string,
  secretsKey: Uint8Array,
  now: () => number,
  projections: readonly Projection[],
): SealedReplica | null {
  const path = join(dataDir, SEALED_REPLICA_NAME);
  // Another format replays to other rows, so its seals must not count.
  const format = toJson([MIGRATIONS, projections.map(({ name }) => name)]);
  const key = createHmac('sha256', secretsKey).update(`Governor sealed replica\n${format}`).digest();
  writeFileSync(path, '', { flag: 'a', mode: 0o600 });
  let database: Database | undefined;
  try {
    database = connect(path, { timeout: 0 });
    // A transaction is always open, and only `save` commits it. So a crash goes back to the last seal.
    database.exec(`PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ${SCHEMA}`);
    return replicaIn(database, key, now, projections);
  } catch (error) {
    database?.close();
    if (error instanceof Sqlite.SqliteError && error.code.startsWith('SQLITE_BUSY')) return null;
    throw error;
  }
}

function replicaIn(database: Database, key: Buffer, now: () => number, projections: readonly Projection[]) {
  const sealOf = (text: string) => createHmac('sha256', key).update(text).digest('base64');
  const stored = database.prepare<[], { text: string; seal: string }>('SELECT text, seal FROM header').get();
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the seal shows that `save` wrote it
  const header = stored && stored.seal === sealOf(stored.text) ? (JSON.parse(stored.text) as Header) : null;
  if (!header) database.exec('DELETE FROM pages');
  const tree = openHashTree(pagesIn(database), header?.root ?? null);
  let savedSeq = header?.progress.head.seq;
  let failure: GovernorError | null = null;

  /** After one failure, nothing more is read or sealed. */
  function guarded<Result>(work: () => Result): Result {
    if (failure) throw failure;
    try {
      return work();
    } catch (error) {
      failure = new GovernorError('STORAGE_CORRUPT', `${database.name} cannot be used: ${messageOf(error)}.`);
      throw failure;
    }
  }

  const rows: ReplayRows = {
    load(table, rowKey) {
      const text = guarded(() => tree.get(keyOf(table, rowKey)));
      // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- rows are filed by their table
      return (
        text === undefined ? undefined : codecOf(table).rowFrom(JSON.parse(text) as unknown[])
      ) as never;
    },
    write: async (writes) => guarded(() => tree.change(writes.map(changeOf))),
    close: async () => void database.close(),
  };
  const replay = replayOn(rows, now, projections, header?.progress);

  return {
    ...replay,
    /** Why the file cannot be used. That says nothing about the ledger. */
    failure: () => failure,

    async save(): Promise<void> {
      if (replay.head().seq === savedSeq) return;
      await replay.flush();
      const text = JSON.stringify({ root: tree.root(), progress: replay.progress() } satisfies Header);
      guarded(() => {
        database.exec('DELETE FROM header');
        database.prepare('INSERT INTO header VALUES (?, ?)').run(text, sealOf(text));
        database.exec('COMMIT; BEGIN');
      });
      savedSeq = replay.head().seq;
    },
  };
}

const keyOf = (table: Table, key: string) => `${table}/${key.toWellFormed()}`;

/** A row is kept as the ledger's columns keep it, so that it comes back the same. */
function changeOf({ table, key, after }: RowWrite): TreeChange {
  const columns = Object.entries<Column>(LAYOUTS[table].columns);
  return [keyOf(table, key), after ? toJson([...valuesOf(columns, { ...after }), null]) : null];
}

function pagesIn(database: Database): Pages {
  const select = database.prepare<[number], Buffer>('SELECT bytes FROM pages WHERE id = ?').pluck();
  const insert = database.prepare('INSERT INTO pages (bytes) VALUES (?)');
  const remove = database.prepare('DELETE FROM pages WHERE id = ?');
  return {
    read: (id) => select.get(id),
    add: (bytes) => Number(insert.run(bytes).lastInsertRowid),
    remove: (id) => void remove.run(id),
  };
}
