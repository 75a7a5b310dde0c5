// The rows of the replicated databases, as PostgreSQL stores them: each with the commit that last changed it.
import { NOTHING_YET, type Position, type SharedRow } from './replica-rows.ts';
import { type Query, together } from './server.ts';

export const SHARED_TABLES = `
  CREATE TABLE shared_rows (
    store text NOT NULL, name text NOT NULL, key text NOT NULL, version bigint NOT NULL, fields text,
    PRIMARY KEY (store, name, key)
  );
  CREATE INDEX shared_rows_by_version ON shared_rows (store, version);
  CREATE INDEX shared_rows_removed ON shared_rows (store, version) WHERE fields IS NULL;
  CREATE TABLE shared_commits (store text, version bigint, id text NOT NULL, PRIMARY KEY (store, version));`;

/** A copy that is further behind than this is made afresh, so removals need be remembered no longer. */
export const COMMITS_KEPT = 10_000;
const TIDY_EVERY = 100;
const ROWS_PER_TRIP = 2_000;

export async function latestOf(query: Query, stores: readonly string[]): Promise<Position[]> {
  const rows = await query<[version: string | null, id: string | null]>({
    name: 'latest',
    text: `SELECT version, id FROM unnest($1::text[]) WITH ORDINALITY AS asked (store, place) LEFT JOIN LATERAL
      (SELECT version, id FROM shared_commits WHERE store = asked.store ORDER BY version DESC LIMIT 1) AS latest ON true
      ORDER BY place`,
    values: [stores],
  });
  return rows.map(([version, id]) => (id === null ? NOTHING_YET : { version: Number(version), id }));
}

/** False for a copy that is too old, or of another history, as after the server was restored from a backup. */
export async function isInHistory(query: Query, store: string, { version, id }: Position): Promise<boolean> {
  const text = 'SELECT FROM shared_commits WHERE store = $1 AND version = $2 AND id = $3';
  return (await query({ text, values: [store, version, id] })).length > 0;
}

/** Needs a transaction. */
export async function* changesAfter(
  query: Query,
  store: string,
  version: number,
): AsyncGenerator<SharedRow[]> {
  await query({
    text: 'DECLARE changes NO SCROLL CURSOR FOR SELECT name, key, fields FROM shared_rows WHERE store = $1 AND version > $2',
    values: [store, version],
  });
  for (let page; page === undefined || page.length === ROWS_PER_TRIP;) {
    yield (page = await query<SharedRow>(`FETCH ${ROWS_PER_TRIP} FROM changes`));
  }
  await query('CLOSE changes');
}

/** Needs a transaction that holds the store's lock. */
export async function storeChanges(query: Query, store: string, to: Position, rows: Iterable<SharedRow>) {
  const send = (page: SharedRow[]) =>
    query({
      name: 'share',
      text: `INSERT INTO shared_rows SELECT $1, name, key, $2, fields FROM unnest($3::text[], $4::text[], $5::text[])
        AS changed (name, key, fields)
        ON CONFLICT (store, name, key) DO UPDATE SET version = excluded.version, fields = excluded.fields`,
      values: [store, to.version, ...[0, 1, 2].map((index) => page.map((row) => row[index]))],
    });
  const page: SharedRow[] = [];
  for (const row of rows) if (page.push(row) === ROWS_PER_TRIP) await send(page.splice(0));

  const values = [store, to.version - COMMITS_KEPT];
  const tidying = [
    'DELETE FROM shared_commits WHERE store = $1 AND version < $2',
    'DELETE FROM shared_rows WHERE store = $1 AND version < $2 AND fields IS NULL',
  ];
  await together(
    send(page),
    query({ text: 'INSERT INTO shared_commits VALUES ($1, $2, $3)', values: [store, to.version, to.id] }),
    ...(to.version % TIDY_EVERY === 0 ? tidying.map((text) => query({ text, values })) : []),
  );
}
