// Makes the features' tables in PostgreSQL. Rows of version 1 go through SQLite, so that each migration is written once.
import { type Database, type Format, migrate, openScratchDatabase } from '../database.ts';
import { COMMITS_TABLE } from './backend.ts';
import { copyToPostgres, createTables, insertRow, pagesOf } from './copy-tables.ts';
import type { Query } from './server.ts';

/** Version 1 kept each row of every feature as JSON, in one table. */
async function loadSharedRows(query: Query, store: string, database: Database): Promise<void> {
  const decoded = (_: string, value: unknown) =>
    value instanceof Object && 'bytes' in value ? Buffer.from(String(value.bytes), 'base64') : value;
  const isOurs = `FROM shared_rows WHERE store = '${store}' AND fields IS NOT NULL`;
  // The counters are first, because any other row would add one.
  const tables = await query<[string]>(
    `SELECT name ${isOurs} GROUP BY name ORDER BY name <> 'sqlite_sequence'`,
  );
  database.pragma('foreign_keys = OFF');
  database.exec('BEGIN');
  for (const [name] of tables) {
    const insert = insertRow(database, name);
    database.exec(`DELETE FROM ${name}`);
    // In the order of their keys, so that rows which have no id of their own keep their order.
    const select = `SELECT fields ${isOurs} AND name = '${name}' ORDER BY length(key), key COLLATE "C"`;
    for await (const page of pagesOf<{ fields: string }>(query, select))
      for (const { fields } of page) insert.run(JSON.parse(fields, decoded));
  }
  database.exec('COMMIT');
  database.pragma('foreign_keys = ON');
}

/** Runs in the transaction that takes the ledger from version `from`, which is 0 for a new database. */
export async function upgradeTables(
  query: Query,
  from: number,
  formats: Record<string, Format>,
): Promise<void> {
  // Large tables take longer than a statement may. The lock waits for older instances' writes, and ends them.
  await query('SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0');
  if (from === 1) await query('LOCK TABLE shared_rows');
  for (const [store, format] of Object.entries(formats)) {
    const database = openScratchDatabase({
      ...format,
      migrations: format.migrations.slice(0, 1),
      afterMigrating: undefined,
    });
    try {
      if (from === 1) await loadSharedRows(query, store, database);
      migrate(database, format);
      await createTables(query, database);
      await copyToPostgres(database, query);
    } finally {
      database.close();
    }
  }
  await query(`${COMMITS_TABLE}; DROP TABLE IF EXISTS shared_rows, shared_commits`);
}
