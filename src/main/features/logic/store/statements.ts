import type Sqlite from 'better-sqlite3';
import type { Database } from '../../../platform/storage/database.ts';
import type { World } from '../types.ts';

export type Statements = ReturnType<typeof statementsOf>;

/** Caches prepared statements. Values are always bound as parameters, so the cache stays small. */
export function statementsOf(database: Database) {
  const prepared = new Map<string, Sqlite.Statement>();
  function statement<Row>(sql: string) {
    if (!prepared.has(sql)) prepared.set(sql, database.prepare(sql));
    return prepared.get(sql) as Sqlite.Statement<unknown[], Row>;
  }
  return {
    run: (sql: string, ...values: unknown[]) => statement(sql).run(...values),
    get: <Row>(sql: string, ...values: unknown[]) => statement<Row>(sql).get(...values),
    all: <Row>(sql: string, ...values: unknown[]) => statement<Row>(sql).all(...values),
    iterate: <Row>(sql: string, ...values: unknown[]) => statement<Row>(sql).iterate(...values),
  };
}

export const clockOf = (sql: Statements) => sql.get<{ seq: number }>('SELECT seq FROM clock')?.seq ?? 0;

export function findWorld(sql: Statements, { owner, namespace }: World) {
  return sql.get<{ id: number; changed_seq: number; rules_seq: number }>(
    'SELECT id, changed_seq, rules_seq FROM worlds WHERE owner = ? AND namespace = ?',
    owner,
    namespace,
  );
}

export function ruleTextsOf(sql: Statements, world: number): string[] {
  return sql
    .all<{ body: string }>(
      `SELECT body FROM entries INDEXED BY entries_that_are_rules
       WHERE world = ? AND kind = 'rule' AND status = 'active' ORDER BY seq`,
      world,
    )
    .map(({ body }) => body);
}

export const worldKey = ({ owner, namespace }: World) => JSON.stringify([owner, namespace]);
