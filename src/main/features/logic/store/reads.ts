import { anywhere } from '../../../core/ledger/sql/letter-case.ts';
import {
  EVERY_AGENT,
  type Entry,
  type Filter,
  type PredicateChange,
  type World,
  type WorldSummary,
} from '../types.ts';
import type { Row } from './rows.ts';
import { clockOf, type Statements } from './statements.ts';

export interface Page {
  before?: number;
  /** If this is given, the page is oldest first. */
  after?: number;
  limit?: number;
}

/** The index is named because SQLite has no statistics here, and would often scan a whole world. */
function indexFor({ handles, subject, kind, status, tag, predicate }: Filter): string {
  if (handles) return 'sqlite_autoindex_entries_1';
  if (kind === 'rule') return 'entries_that_are_rules';
  if (subject !== undefined) return 'entries_by_subject';
  if (status === 'quarantined') return 'entries_in_quarantine';
  if (tag !== undefined) return 'entries_by_tag';
  return predicate === undefined ? 'entries_by_world' : 'entries_by_predicate';
}

function selection(world: number, filter: Filter): [sql: string, values: object] {
  const { handles, kind, status, containing, within } = filter;
  const conditions = [
    'world = @world',
    handles && 'handle IN (SELECT value FROM json_each(@handles))',
    // SQLite uses a partial index only if the condition is a literal.
    kind && (kind === 'rule' ? "kind = 'rule'" : "kind = 'fact'"),
    status && (status === 'quarantined' ? "status = 'quarantined'" : "status = 'active'"),
    ...(['predicate', 'subject', 'tag'] as const).map(
      (name) => filter[name] !== undefined && `${name} = @${name}`,
    ),
    within && 'seq BETWEEN @first AND @last',
    containing && `predicate || ' ' || body LIKE @pattern ESCAPE '\\'`,
  ];
  return [
    `FROM entries INDEXED BY ${indexFor(filter)} WHERE ${conditions.filter(Boolean).join(' AND ')}`,
    {
      ...filter,
      world,
      handles: JSON.stringify(handles ?? []),
      pattern: anywhere(containing ?? ''),
      first: within?.[0],
      last: within?.[1],
    },
  ];
}

/** Returns every matching row unless the page has a limit. */
export function selectRows(sql: Statements, world: number, filter: Filter, page: Page = {}): Row[] {
  const [from, values] = selection(world, filter);
  const { after, limit = -1 } = page;
  const before = Math.min(page.before ?? Number.MAX_SAFE_INTEGER, (filter.within?.[1] ?? Infinity) + 1);
  const onward = after === undefined ? 'seq < @edge ORDER BY seq DESC' : 'seq > @edge ORDER BY seq';
  return sql.all<Row>(`SELECT * ${from} AND ${onward} LIMIT @limit`, {
    ...values,
    edge: after ?? before,
    limit,
  });
}

export function countRows(sql: Statements, world: number, filter: Filter): number {
  const { kind = null, predicate = null, status = null, ...others } = filter;
  if (Object.values<unknown>(others).some((value) => value !== undefined)) {
    const [from, values] = selection(world, filter);
    return sql.get<{ count: number }>(`SELECT count(*) AS count ${from}`, values)?.count ?? 0;
  }
  const total = sql.get<{ count: number }>(
    `SELECT total(active * (@status IS NOT 'quarantined') + quarantined * (@status IS NOT 'active')) AS count
     FROM predicates WHERE world = @world AND kind = ifnull(@kind, kind) AND predicate = ifnull(@predicate, predicate)`,
    { world, kind, predicate, status },
  );
  return total?.count ?? 0;
}

/** A text search over this many entries takes a few milliseconds. */
const STEP = 5000;

/** The `seq` that lies `STEP` entries before `before`, or undefined if fewer are left. */
export function stepBack(sql: Statements, world: number, before: number): number | undefined {
  return sql.get<{ seq: number }>(
    `SELECT seq FROM entries INDEXED BY entries_by_world WHERE world = ? AND seq < ?
     ORDER BY seq DESC LIMIT 1 OFFSET ${STEP}`,
    world,
    before,
  )?.seq;
}

export function summarize(sql: Statements, owner: string | null): WorldSummary[] {
  return sql.all<WorldSummary>(
    `SELECT owner, namespace, sum(active * (kind = 'fact')) AS facts, sum(active * (kind = 'rule')) AS rules,
       sum(quarantined) AS quarantined, updated_at
     FROM worlds CROSS JOIN predicates ON world = id WHERE owner = ifnull(?, owner)
     GROUP BY owner, namespace HAVING sum(active + quarantined) > 0 ORDER BY owner, namespace`,
    owner,
  );
}

export function predicatesOf(sql: Statements, world: number) {
  return sql.all<Pick<Entry, 'predicate' | 'kind'> & { count: number }>(
    'SELECT predicate, kind, active AS count FROM predicates WHERE world = ? AND active > 0 ORDER BY predicate, kind',
    world,
  );
}

export function changesAfter(sql: Statements, after: number): { cursor: number; changes: PredicateChange[] } {
  // The clock is read first, so that another process's commit in between is reported twice rather than never.
  const cursor = clockOf(sql);
  const rows = sql.all<
    Omit<PredicateChange, 'added' | 'removed'> & { added_seq: number; removed_seq: number }
  >(
    `SELECT owner, namespace, predicate, kind, added_seq, removed_seq FROM worlds CROSS JOIN predicates ON world = id
     WHERE changed_seq > @after AND max(added_seq, removed_seq) > @after`,
    { after },
  );
  const changes = rows.map(({ added_seq, removed_seq, ...change }) => ({
    ...change,
    added: added_seq > after,
    removed: removed_seq > after,
  }));
  return { cursor, changes };
}

export function readersOf(sql: Statements, world: number): string[] {
  return sql
    .all<{ reader: string }>('SELECT reader FROM shares WHERE world = ? ORDER BY reader', world)
    .map(({ reader }) => reader);
}

export function worldsSharedWith(sql: Statements, agent: string): World[] {
  return sql.all<World>(
    `SELECT DISTINCT owner, namespace FROM shares JOIN worlds ON id = world
     WHERE reader IN (@agent, @every) AND owner <> @agent ORDER BY owner, namespace`,
    { agent, every: EVERY_AGENT },
  );
}
