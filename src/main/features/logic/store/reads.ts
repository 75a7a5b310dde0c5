import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import { anywhere } from '../../../core/ledger/sql/letter-case.ts';
import {
  type Entry,
  EVERY_AGENT,
  type Filter,
  type PredicateChange,
  type World,
  type WorldSummary,
} from '../types.ts';
import { entryOf, type Row } from './rows.ts';
import { type FactTables, inChunks } from './tables.ts';

/** `after` and `before` are values of `seq`, and exclusive. */
export interface Page {
  after?: number;
  before?: number;
  limit?: number;
  isOldestFirst?: boolean;
}

const UNLIMITED = Number.MAX_SAFE_INTEGER;
const ROWS_PER_PAGE = 1000;
/** A text search over this many entries takes a few milliseconds. */
const ROWS_PER_SEARCH = 5000;

/** A world's row, and the store's clock. */
export async function findWorld(db: FactTables, { owner, namespace }: World) {
  const found = await sql<{ id: number | null; changed_seq: number; rules_seq: number; clock: number }>`
    SELECT id, coalesce(changed_seq, 0) AS changed_seq, coalesce(rules_seq, 0) AS rules_seq, seq AS clock
    FROM clock LEFT JOIN worlds ON owner = ${owner} AND namespace = ${namespace}`.execute(db);
  return found.rows[0] ?? { id: null, changed_seq: 0, rules_seq: 0, clock: 0 };
}

const idOf = ({ owner, namespace }: World) =>
  sql<number>`(SELECT id FROM worlds WHERE owner = ${owner} AND namespace = ${namespace})`;

/** The index is named because SQLite has no statistics here, and would often scan a whole world. */
function indexFor({ handles, subject, kind, status, tag, predicate }: Filter): string {
  if (handles) return 'sqlite_autoindex_entries_1';
  if (kind === 'rule') return 'entries_that_are_rules';
  if (subject !== undefined) return 'entries_by_subject';
  if (status === 'quarantined') return 'entries_in_quarantine';
  if (tag !== undefined) return 'entries_by_tag';
  return predicate === undefined ? 'entries_by_world' : 'entries_by_predicate';
}

function selection(world: World, filter: Filter, { after = 0, before = UNLIMITED }: Page) {
  const { handles, kind, status, predicate, subject, tag, containing } = filter;
  const conditions = [
    sql`world = ${idOf(world)} AND seq > ${after} AND seq < ${before}`,
    handles && sql`handle IN (${sql.join(handles)})`,
    // A partial index is used only if the condition is a literal.
    kind && sql`kind = ${sql.lit(kind)}`,
    status && sql`status = ${sql.lit(status)}`,
    predicate !== undefined && sql`predicate = ${predicate}`,
    subject !== undefined &&
      sql`substr(subject, 1, 200) = substr(${subject}, 1, 200) AND subject = ${subject}`,
    tag !== undefined && sql`tag = ${tag}`,
    containing && sql`predicate || ' ' || body LIKE ${anywhere(containing)} ESCAPE '\\'`,
  ].filter(Boolean);
  return sql`FROM entries INDEXED BY ${sql.raw(indexFor(filter))} WHERE ${sql.join(conditions, sql` AND `)}`;
}

/** Returns every matching row unless the page has a limit. */
export async function selectRows(
  db: FactTables,
  world: World,
  filter: Filter,
  page: Page = {},
): Promise<Row[]> {
  const { isOldestFirst, limit = UNLIMITED } = page;
  const select = (part: Filter) =>
    sql<Row>`SELECT seq, handle, kind, predicate, subject, body, tag, status, created_at ${selection(world, part, page)}
      ORDER BY seq ${sql.raw(isOldestFirst ? 'ASC' : 'DESC')} LIMIT ${limit}`.execute(db);
  if (!filter.handles) return (await select(filter)).rows;

  const rows: Row[] = [];
  for (const handles of inChunks([...new Set(filter.handles)]))
    rows.push(...(await select({ ...filter, handles })).rows);
  return rows.sort((one, other) => (one.seq - other.seq) * (isOldestFirst ? 1 : -1)).slice(0, limit);
}

/** The same rows, `size` at a time. Purchases can run between the pages. */
export async function* pagesOf(
  db: FactTables,
  world: World,
  filter: Filter,
  whole: Page,
  size = ROWS_PER_PAGE,
) {
  const page = { ...whole };
  for (let left = whole.limit ?? UNLIMITED; ; await setImmediate()) {
    const rows = await selectRows(db, world, filter, { ...page, limit: Math.min(size, left) });
    yield rows;
    left -= rows.length;
    if (rows.length < size || left === 0) return;
    page[page.isOldestFirst ? 'after' : 'before'] = rows.at(-1)?.seq;
  }
}

/** No index covers text, so a search for it is split into short ranges, newest first. Any other filter gets one. */
async function* rangesOf(db: FactTables, world: World, { containing, subject }: Filter, before?: number) {
  const isSearch = containing !== undefined && subject === undefined;
  for (let range: Page = { before }; ; await setImmediate()) {
    const query = sql<{ seq: number }>`
      SELECT seq ${selection(world, {}, range)} ORDER BY seq DESC LIMIT 1 OFFSET ${ROWS_PER_SEARCH}`;
    const after = isSearch ? (await query.execute(db)).rows[0]?.seq : undefined;
    yield { ...range, after };
    if (after === undefined) return;
    range = { before: after + 1 };
  }
}

/** Newest first. */
export async function listEntries(
  db: FactTables,
  world: World,
  filter: Filter = {},
  { before, limit = 100 }: Pick<Page, 'before' | 'limit'> = {},
): Promise<Entry[]> {
  const entries: Entry[] = [];
  for await (const range of rangesOf(db, world, filter, before)) {
    for await (const rows of pagesOf(db, world, filter, { ...range, limit: limit - entries.length }))
      entries.push(...rows.map((row) => entryOf(world, row)));
    if (entries.length === limit) break;
  }
  return entries;
}

export async function countRows(db: FactTables, world: World, filter: Filter = {}): Promise<number> {
  if (filter.handles) return (await selectRows(db, world, filter)).length;
  const { kind = null, predicate = null, status, ...others } = filter;
  if (Object.values<unknown>(others).every((value) => value === undefined)) {
    const { rows } = await sql<{ total: number | null }>`
      SELECT sum(${status ? sql.ref(status) : sql`active + quarantined`}) AS total FROM predicates
      WHERE world = ${idOf(world)} AND kind = coalesce(${kind}, kind) AND predicate = coalesce(${predicate}, predicate)`.execute(
      db,
    );
    return rows[0]?.total ?? 0;
  }
  let total = 0;
  for await (const range of rangesOf(db, world, filter)) {
    const query = sql<{ count: number }>`SELECT count(*) AS count ${selection(world, filter, range)}`;
    total += (await query.execute(db)).rows[0]?.count ?? 0;
  }
  return total;
}

/** Lists the worlds that are not empty. */
export async function summarize(db: FactTables, owner: string | null = null): Promise<WorldSummary[]> {
  const query = sql<WorldSummary>`
    SELECT owner, namespace, sum(CASE kind WHEN 'fact' THEN active ELSE 0 END) AS facts,
      sum(CASE kind WHEN 'rule' THEN active ELSE 0 END) AS rules, sum(quarantined) AS quarantined, updated_at
    FROM worlds CROSS JOIN predicates WHERE world = id AND owner = coalesce(${owner}, owner)
    GROUP BY owner, namespace, updated_at HAVING sum(active + quarantined) > 0 ORDER BY owner, namespace`;
  return (await query.execute(db)).rows;
}

export const predicatesOf = (db: FactTables, world: World) =>
  db
    .selectFrom('predicates')
    .select(['predicate', 'kind', 'active as count'])
    .where('world', '=', idOf(world))
    .where('active', '>', 0)
    .orderBy('predicate')
    .orderBy('kind')
    .execute();

/** The predicates that any process has changed since a cursor. The first cursor is 0. */
export async function changesAfter(db: FactTables, after: number, only?: World) {
  const rows = await db
    .selectFrom('worlds')
    .crossJoin('predicates')
    .select(['owner', 'namespace', 'predicate', 'kind', 'added_seq', 'removed_seq', 'changed_seq'])
    .whereRef('world', '=', 'id')
    .where('changed_seq', '>', after)
    .where(sql<boolean>`(added_seq > ${after} OR removed_seq > ${after})`)
    .where(only ? sql<boolean>`id = ${idOf(only)}` : sql.lit(true))
    .orderBy('world')
    .orderBy('predicate')
    .execute();
  const changes = rows.map(({ added_seq, removed_seq, changed_seq: _, ...change }): PredicateChange => ({
    ...change,
    added: added_seq > after,
    removed: removed_seq > after,
    seq: Math.max(added_seq, removed_seq),
  }));
  return { cursor: rows.reduce((latest, row) => Math.max(latest, row.changed_seq), after), changes };
}

export async function readersOf(db: FactTables, world: World): Promise<string[]> {
  const shares = db.selectFrom('shares').select('reader').where('world', '=', idOf(world));
  return (await shares.orderBy('reader').execute()).map(({ reader }) => reader);
}

export const worldsSharedWith = (db: FactTables, agent: string): Promise<World[]> =>
  db
    .selectFrom('shares')
    .innerJoin('worlds', 'id', 'world')
    .select(['owner', 'namespace'])
    .distinct()
    .where('reader', 'in', [agent, EVERY_AGENT])
    .where('owner', '<>', agent)
    .orderBy('owner')
    .orderBy('namespace')
    .execute();
