// What the stores have in common.
import { type Generated, type SelectQueryBuilder, sql } from 'kysely';

/** A row as it is stored, with objects and lists as JSON. The database fills in the `Defaulted` columns. */
export type Stored<Row, Defaulted = 'seq'> = {
  [Column in keyof Row]: Column extends Defaulted
    ? Generated<Row[Column]>
    : Row[Column] extends string | number | null
      ? Row[Column]
      : string | Extract<Row[Column], null>;
};

export interface Page {
  before?: number;
  limit: number;
}

export const newestFirst = <Tables, Table extends keyof Tables, Row>(
  query: SelectQueryBuilder<Tables, Table, Row>,
  { before = Number.MAX_SAFE_INTEGER, limit }: Page,
) =>
  query
    .where(sql<boolean>`seq < ${before}`)
    .orderBy(sql`seq`, 'desc')
    .limit(limit);
