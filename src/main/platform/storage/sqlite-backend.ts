// A feature's tables in a SQLite file, which is opened on first use. Only a write creates it.
import { existsSync } from 'node:fs';
import { SqliteDialect } from 'kysely';
import { LRUCache } from 'lru-cache';
import { connect } from './connect.ts';
import { type Database, type Format, openDatabase, openScratchDatabase, storageError } from './database.ts';
import type { Backend, Execute } from './feature-database.ts';

/** The text of the cached statements. One that inserts many rows is as large as hundreds of others. */
const CACHED_CHARACTERS = 200_000;
const POLL_MS = 500;

/** By path. SQLite blocks the thread while it waits for a lock, so writers in one process must take turns. */
const lastWrites = new Map<string, Promise<unknown>>();

export function sqliteBackend(path: string, format: Format): Backend {
  let [writer, reader, blank]: (ReturnType<typeof prepared> | undefined)[] = [];
  const timers: NodeJS.Timeout[] = [];

  /** V8 does not count a statement's native memory, so uncached ones would pile up between garbage collections. */
  function prepared(database: Database) {
    const statements = new LRUCache({
      maxSize: CACHED_CHARACTERS,
      sizeCalculation: (_, sql: string) => sql.length + 500,
      memoMethod: (sql: string) => database.prepare(sql),
    });
    const execute: Execute = async <Row>(sql: string, values: readonly unknown[] = []) => {
      try {
        const statement = statements.memo(sql);
        // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the caller wrote the statement
        if (statement.reader) return { rows: statement.all(values) as Row[] };
        return { rows: [], numAffectedRows: BigInt(statement.run(values).changes) };
      } catch (error) {
        throw storageError(error, path, format);
      }
    };
    return { database, execute };
  }

  const open = () => (writer ??= prepared(openDatabase(path, format)));
  const existing = () => writer ?? (existsSync(path) ? open() : undefined);

  async function write(work: (execute: Execute) => Promise<void>, isDurable: boolean): Promise<void> {
    const { database, execute } = open();
    if (!isDurable) database.pragma('synchronous = NORMAL');
    try {
      await execute('BEGIN IMMEDIATE');
      await work(execute);
      await execute('COMMIT');
    } finally {
      if (database.inTransaction) database.exec('ROLLBACK');
      if (!isDurable) database.pragma('synchronous = FULL');
    }
  }

  return {
    dialect: new SqliteDialect({ database: async () => open().database }),
    async read(sql, values) {
      if (!reader && existing()) reader = prepared(connect(path, { readonly: true }));
      return (reader ?? (blank ??= prepared(openScratchDatabase(format)))).execute(sql, values);
    },
    write(work, isDurable) {
      const written = Promise.allSettled([lastWrites.get(path)]).then(() => write(work, isDurable));
      lastWrites.set(path, written);
      return written;
    },
    onRemoteChange(listener) {
      let seen: unknown;
      async function look(): Promise<void> {
        // The writer's own commits do not change this number.
        const found = await existing()?.execute<{ data_version: number }>('PRAGMA data_version');
        const [before, version] = [seen, found?.rows[0]?.data_version];
        if ((seen = version) !== before) listener();
      }
      timers.push(setInterval(() => void look().catch(() => {}), POLL_MS).unref());
    },
    close() {
      timers.forEach(clearInterval);
      // The writer is last, because only it can fold the log into the file.
      for (const one of [blank, reader, writer]) one?.database.close();
    },
  };
}
