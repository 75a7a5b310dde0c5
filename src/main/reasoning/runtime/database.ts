// The connection to loop.sqlite3, which is opened on first use.
import { existsSync } from 'node:fs';
import { LRUCache } from 'lru-cache';
import type { z } from 'zod';
import { shuttingDown } from '../../../shared/errors.ts';
import type { Database, Format } from '../../plumbing/storage/database.ts';
import type { Home } from '../../plumbing/storage/home.ts';

export interface LoopDatabase {
  /** Opens the database for writing, and creates the file if necessary. */
  open(): Database;
  /** Null until something has been written, so that a read creates nothing. */
  existing(): Database | null;
  /** The rows of a query, or none if there is no file yet. */
  select<Row extends z.ZodType>(row: Row, query: string, ...values: unknown[]): z.output<Row>[];
  isOpen(): boolean;
  close(): void;
}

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

export function createLoopDatabase(home: Home, path: string, format: Format): LoopDatabase {
  let database: Database | undefined;
  let closed = false;

  function open(): Database {
    if (closed) throw shuttingDown();
    return (database ??= reusingStatements(home.openDatabase(path, format)));
  }

  const existing = () => (database || existsSync(path) ? open() : null);

  return {
    open,
    existing,
    select: (row, query, ...values) =>
      (
        existing()
          ?.prepare(query)
          .all(...values) ?? []
      ).map((one) => row.parse(one)),
    isOpen: () => database !== undefined,
    close() {
      closed = true;
      database?.close();
    },
  };
}
