// The connection to loop.sqlite3, which is opened on first use.
import { existsSync } from 'node:fs';
import { LRUCache } from 'lru-cache';
import type { z } from 'zod';
import { shuttingDown } from '../../../../shared/errors.ts';
import { isObject } from '../../../../shared/json.ts';
import type { Database, Format } from '../../../platform/storage/database.ts';
import type { FeatureStorage } from '../../../platform/storage/feature-storage.ts';

export type LoopDatabase = ReturnType<typeof createLoopDatabase>;

const MOST_STATEMENTS = 200;

/**
 * Caches prepared statements. V8 does not count their native memory, so uncached ones would pile up between full
 * garbage collections. Always use a given SQL text in the same mode, such as `pluck`.
 */
function reusingStatements(database: Database): Database {
  const prepare = database.prepare.bind(database);
  const statements = new LRUCache({ max: MOST_STATEMENTS, memoMethod: (sql: string) => prepare(sql) });
  return Object.assign(database, { prepare: (sql: string) => statements.memo(sql) });
}

const valuesOf = (row: object) =>
  Object.values(row).map((value: unknown) => (isObject(value) ? JSON.stringify(value) : value));

export function createLoopDatabase(featureStorage: FeatureStorage, path: string, format: Format) {
  let database: Database | undefined;
  let closed = false;

  /** Opens the database for writing, and creates the file if necessary. */
  function open(): Database {
    if (closed) throw shuttingDown();
    return (database ??= reusingStatements(featureStorage.openDatabase(path, format)));
  }

  /** Null until something has been written, so that a read creates nothing. */
  const existing = () => (database || existsSync(path) ? open() : null);

  /** The rows of a query, or none if there is no file yet. */
  function all<Row>(query: string, ...values: unknown[]): Row[] {
    const statement = existing()?.prepare<unknown[], Row>(query);
    return statement?.all(...values) ?? [];
  }

  function run(statement: string, ...values: unknown[]) {
    const prepared = open().prepare(statement);
    return prepared.run(...values);
  }

  return {
    open,
    all,
    run,
    /** Like `all`, but parses each row. */
    select: <Row extends z.ZodType>(row: Row, query: string, ...values: unknown[]) =>
      all(query, ...values).map((one) => row.parse(one)),
    /** Each field of the row is a column. An object or a list is stored as JSON. */
    insert(table: string, row: object, onConflict: 'ABORT' | 'IGNORE' | 'REPLACE' = 'ABORT') {
      const values = valuesOf(row);
      const [columns, marks] = [Object.keys(row).join(), values.map(() => '?').join()];
      return run(`INSERT OR ${onConflict} INTO ${table} (${columns}) VALUES (${marks})`, ...values);
    },
    /** Sets these fields, as `insert` does, in the row whose `key` column has this value. */
    update(table: string, key: 'id' | 'seq', value: string | number, fields: object): void {
      const changes = Object.keys(fields).map((column) => `${column} = ?`);
      run(`UPDATE ${table} SET ${changes.join()} WHERE ${key} = ?`, ...valuesOf(fields), value);
    },
    transact: <Result>(work: () => Result): Result => open().transaction(work).immediate(),
    isOpen: () => database !== undefined,
    close() {
      closed = true;
      database?.close();
    },
  };
}
