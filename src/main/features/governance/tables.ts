// Governance's tables, as queries see them. They are declared with the fact store's.
import { type Generated, type Insertable, sql } from 'kysely';
import type { Logic } from '../logic/logic.ts';
import { type FactSchema, inChunks } from '../logic/store/tables.ts';

interface Schema extends FactSchema {
  schema_versions: {
    seq: Generated<number>;
    name: string;
    hash: string;
    content: string;
    declaration: string;
    declared_at: number;
  };
  baselines: { name: string; context: string; hash: string };
  drift_reports: {
    seq: Generated<number>;
    name: string;
    context: string;
    hash: string;
    baseline: string | null;
    captured_at: number;
    drift: string;
  };
  context_drift: {
    context: string;
    checked_at: number;
    checked_seq: number;
    checked_hash: string;
    drift: string;
  };
  drift_schedule: { id: number; every_minutes: number | null };
  unfinished_sweeps: { context: string; plan: string; after_seq: number; counts: string };
}

export const tablesOf = ({ database }: Logic) => database.tables<Schema>();

/** Inserts rows, or updates those that have the same `key`. Every row gives the same columns, and the others stay. */
export async function upsert<Table extends keyof Schema>(
  { database }: Logic,
  table: Table,
  key: (keyof Schema[Table] & string)[],
  all: Insertable<Schema[Table]>[],
): Promise<void> {
  const given = Object.fromEntries(
    Object.keys(all[0] ?? {}).map((column) => [column, sql.ref(`excluded.${column}`)]),
  );
  const insert = database.tables<Record<string, Record<string, unknown>>>().insertInto<string>(table);
  for (const rows of inChunks(all))
    await insert
      .values(rows)
      .onConflict((conflict) => conflict.columns(key).doUpdateSet(given))
      .execute();
}
