// The ledger's lists, in the SQL that SQLite and PostgreSQL share. Columns are named in our own code, and values
// are bound, never spliced.
import type { Entry, HashedEntry } from '../journal.ts';
import { accountKey } from '../keys.ts';
import type { Rows, Table } from '../records.ts';
import {
  type BookedPurchase,
  HOUR_MS,
  type HourlySpend,
  type Lists,
  type Range,
  type Searchable,
} from '../store.ts';
import { codecOf } from './codec.ts';

/** Each "?" stands for the next parameter. */
export type Clause = [sql: string, ...parameters: unknown[]];

/** What a database does in its own way. */
export interface Reader {
  /** Each row as a list, with integers exact: as bigint, or as text. */
  values(...query: Clause): Promise<unknown[][]>;
  /** Each row by its columns' names, with integers as numbers. */
  objects<Row>(...query: Clause): Promise<Row[]>;
  /** The digest of the journal's `content`. It is worked out row by row, so a page never holds a page of goods. */
  contentDigest: string;
  oneOf(column: string, values: readonly unknown[]): Clause;
  containing(columns: readonly string[], word: string): Clause;
}

export const ENTRY_COLUMNS = 'seq, at, kind, agent_id, session_id, data, hash, seal';

/** With a bare `column = ?` on an index, SQLite compiles the statement again for each call. */
const TEXT = 'CAST(? AS TEXT)';

export function listsOf(reader: Reader): Lists {
  async function keyed<Name extends Table>(table: Name, [clause, ...parameters]: Clause, asStored = false) {
    const { selected, rowFrom } = codecOf(table);
    const rows = await reader.values(`SELECT ${selected.join()} FROM ${table} ${clause}`, ...parameters);
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- LAYOUTS is checked against each row's type
    return rows.map((values): [string, Rows[Name]] => [
      String(values.at(-1)),
      rowFrom(values, asStored) as never,
    ]);
  }
  const select = async <Name extends Table>(table: Name, clause: Clause) =>
    (await keyed(table, clause)).map(([, row]) => row);
  const journal = <Row>(columns: string, [clause, ...parameters]: Clause) =>
    reader.objects<Row>(`SELECT ${columns} FROM journal ${clause}`, ...parameters);

  const equal = (filter: object): Clause[] =>
    Object.entries<unknown>({ ...filter }).flatMap(([column, value]): Clause[] => {
      if (value === undefined) return [];
      if (value === null) return [[`${column} IS NULL`]];
      if (Array.isArray(value)) return [reader.oneOf(column, value)];
      return [[`${column} = ${typeof value === 'string' ? TEXT : '?'}`, value]];
    });
  const paged = (filter: object, range: Range, ...more: Clause[]) =>
    'after' in range
      ? ordered([...more, ...equal(filter), ['seq > ?', range.after]], 'ASC', range.limit)
      : ordered(
          [...more, ...equal(filter), ['seq < ?', range.before ?? Number.MAX_SAFE_INTEGER]],
          'DESC',
          range.limit,
        );

  return {
    matching(list, { where, text }, span, limit) {
      const name: keyof Searchable = list;
      const words = text?.words.map((word) => reader.containing(text.columns, word)) ?? [];
      const query = ordered(
        [['seq > ? AND seq < ?', span.after, span.before], ...equal(where), ...words],
        'DESC',
        limit,
      );
      const rows = name === 'journal' ? journal<Entry>(ENTRY_COLUMNS, query) : select(name, query);
      // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the list's name chose the reader
      return rows as Promise<Searchable[typeof list][]>;
    },
    async spending(network, offsetMs, { after, before }) {
      const rows = await reader.objects<Omit<HourlySpend, 'amount'> & { amount: string }>(
        `SELECT created_at - (created_at - CAST(? AS BIGINT)) % ${HOUR_MS} AS at, agent_id,
           coalesce(pay_to, service_id) AS pay_to, service_id,
           CAST(sum(amount) AS TEXT) AS amount
         FROM purchases WHERE seq > ? AND seq < ? AND network = ? AND status = 'SETTLED' GROUP BY 1, 2, 3, 4`,
        offsetMs,
        after,
        before,
        network,
      );
      return rows.map((row) => ({ ...row, amount: BigInt(row.amount) }));
    },
    async booked(network, { since, until }, { after, before }) {
      const rows = await reader.objects<
        Omit<BookedPurchase, 'amount' | 'max_amount'> & Record<'amount' | 'max_amount', string>
      >(
        `SELECT seq, id, session_id, agent_id, chain, service_id, task_id, url, pay_to, status, code, created_at, ended_at,
           receipt, CAST(amount AS TEXT) AS amount, CAST(max_amount AS TEXT) AS max_amount
         FROM purchases WHERE seq > ? AND seq < ? AND network = ? AND status != 'DENIED' AND created_at < ?
           AND (ended_at IS NULL OR ended_at >= ?) ORDER BY seq`,
        after,
        before,
        network,
        until,
        since,
      );
      return rows.map((row) =>
        Object.assign(row, { amount: BigInt(row.amount), max_amount: BigInt(row.max_amount) }),
      );
    },
    async tasks(ids, longest) {
      const [among, ...parameters] = reader.oneOf('id', ids);
      const rows =
        ids.length === 0
          ? []
          : await reader.values(`SELECT id, task FROM sessions WHERE ${among}`, ...parameters);
      return rows.map(([id, task]) => [String(id), String(task).slice(0, longest).toWellFormed()]);
    },
    entries: (filter, range) => journal<Entry>(ENTRY_COLUMNS, paged(filter, range)),
    hashedEntries: (range) =>
      journal<HashedEntry>(
        `${ENTRY_COLUMNS}, coalesce(${reader.contentDigest}, content_digest) AS content_digest`,
        paged({}, range),
      ),
    content: async (seq) =>
      (await journal<{ content: Uint8Array | null }>('content', ['WHERE seq = ?', seq]))[0]?.content,
    sessions: (filter, range) => select('sessions', paged(filter, range)),
    purchases(filter, range) {
      // A partial index is used only when the query repeats its condition.
      const isOnChain = filter.network !== undefined && filter.network !== 'sandbox';
      return select(
        'purchases',
        isOnChain ? paged(filter, range, ["network != 'sandbox'"]) : paged(filter, range),
      );
    },
    agents: (filter, range) => select('agents', paged(filter, range)),
    transfers: (filter, range) => select('transfers', paged(filter, range)),
    holds: () => select('purchases', ['WHERE id IN (SELECT attempt_id FROM holds) ORDER BY seq']),
    undelivered: (limit) =>
      select(
        'purchases',
        ordered([["status = 'SETTLED' AND goods_seq IS NULL AND dismissed = 0"]], 'DESC', limit),
      ),
    refunded: (network, range) => select('purchases', paged({ network }, range, ['refund IS NOT NULL'])),
    suspended: (limit) =>
      select('agents', ordered([['suspended_at IS NOT NULL AND revoked_at IS NULL']], 'ASC', limit)),
    services: (urlStart = '') =>
      select('services', [
        `WHERE substr(url, 1, length(${TEXT})) = ${TEXT} ORDER BY key`,
        urlStart,
        urlStart,
      ]),
    permits: (network) => select('permits', ['WHERE network = ? ORDER BY key', network]),
    async accounts(kind, network, limit) {
      const prefix = accountKey({ kind, network, name: '' });
      const clause = 'WHERE scope > ? AND scope < ? ORDER BY settled + held DESC, scope LIMIT ?';
      const rows = await keyed('totals', [clause, prefix, `${prefix}\x7f`, limit]);
      return rows.map(([key]) => ({ kind, network, name: key.slice(prefix.length) }));
    },
    rows(table, afterKey, limit) {
      const { keyColumn } = codecOf(table);
      const clause = `WHERE ${keyColumn} ${afterKey === null ? '>=' : '>'} ? ORDER BY ${keyColumn} LIMIT ?`;
      return keyed(table, [clause, afterKey ?? '', limit], true);
    },
  };
}

function ordered(conditions: readonly Clause[], order: 'ASC' | 'DESC', limit: number): Clause {
  return [
    // With a bare `LIMIT ?`, SQLite compiles the statement again for each call.
    `WHERE ${conditions.map(([sql]) => sql).join(' AND ')} ORDER BY seq ${order} LIMIT CAST(? AS BIGINT)`,
    ...conditions.flatMap(([, ...parameters]) => parameters),
    limit,
  ];
}
