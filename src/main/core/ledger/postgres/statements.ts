// Loading and writing, each in one statement however many rows and tables it takes.
import { type Query, together } from '../../../platform/storage/postgres/server.ts';
import type { Writes } from '../rules/draft.ts';
import type { Head } from '../journal.ts';
import type { Table } from '../records.ts';
import { codecOf, type Fields, TABLES, valuesOf } from '../sql/codec.ts';
import { HEAD_DATE } from '../sql/schema.ts';
import { loadedValue, storedValue } from '../../../platform/storage/postgres/text.ts';

export type Keys = Map<Table, Set<string>>;

/** One state of the ledger. Its `version` changes with every commit, even one that adds no entry. */
export interface Position {
  version: string;
  head: Head;
  now: number;
}

export interface Loaded extends Position {
  rows: [table: Table, key: string, values: unknown[]][];
}

const VERSION = "xmin || ' ' || hash";

/** A statement is prepared for each set of tables that it is used on, and named by them. */
const bitsOf = (tables: readonly Table[]) =>
  tables.reduce((bits, table) => bits + 2 ** TABLES.indexOf(table), 0);
const texts = new Map<string, string>();

function prepared(name: string, compose: () => string, values: unknown[]) {
  const text = texts.get(name) ?? compose();
  texts.set(name, text);
  return { name, text, values };
}

export async function load(query: Query, keys: Keys = new Map()): Promise<Loaded> {
  const tables = TABLES.filter((table) => keys.has(table));
  const compose = () =>
    [
      `SELECT -1, json_build_array(${VERSION}, seq, hash, ${HEAD_DATE}, now_ms()) FROM journal_head`,
      ...tables.map((table, index) => {
        const { selected, keyColumn } = codecOf(table);
        // As text, because JSON's numbers cannot hold every amount.
        const values = selected.map((column) => `${column}::text`).join();
        return `SELECT ${index}, json_build_array(${values}) FROM ${table} WHERE ${keyColumn} = ANY ($${index + 1})`;
      }),
    ].join(' UNION ALL ');
  const asked = tables.map((table) => [...(keys.get(table) ?? [])].map(storedValue));
  const found = await query<[index: number, values: unknown[]]>(
    prepared(`load ${bitsOf(tables)}`, compose, asked),
  );

  const [version, seq, hash, at, now] = found.find(([index]) => index === -1)?.[1] ?? [];
  return {
    version: String(version),
    head: { seq: Number(seq), hash: String(hash), at: Number(at) },
    now: Number(now),
    rows: found.flatMap(([index, stored]): Loaded['rows'] => {
      const [table, values] = [tables[index], stored.map(loadedValue)];
      return table ? [[table, String(values.at(-1)), values]] : [];
    }),
  };
}

function upsertInto(table: Table, parameter: string): string {
  const { keyColumn, valueColumns } = codecOf(table);
  const assignments = valueColumns.map(([name]) => `${name} = excluded.${name}`).join();
  return `INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::${table}, ${parameter})
    ON CONFLICT (${keyColumn}) DO UPDATE SET ${assignments}`;
}

function recordOf(table: Table, key: string, row: Fields): Fields {
  const { keyColumn, valueColumns } = codecOf(table);
  const record: Fields = { [keyColumn]: storedValue(key) };
  for (const [index, value] of valuesOf(valueColumns, row).entries()) {
    if (value !== null) record[valueColumns[index]?.[0] ?? ''] = storedValue(value);
  }
  return record;
}

const REMOVE_CONTENT = `UPDATE journal SET content_digest = encode(sha256(content), 'hex'), content = NULL
  WHERE seq = ANY ($1) AND content IS NOT NULL`;

/** Gives the new version. */
export async function write(query: Query, { rows, entries, expired }: Writes, head: Head): Promise<string> {
  const [kept, gone] = [new Map<Table, Fields[]>(), new Map<Table, unknown[]>()];
  const add = <Item>(lists: Map<Table, Item[]>, table: Table, item: Item) =>
    lists.get(table)?.push(item) ?? lists.set(table, [item]);
  for (const { table, key, after } of rows) {
    if (after) add(kept, table, recordOf(table, key, { ...after }));
    else add(gone, table, storedValue(key));
  }
  const [upserted, deleted] = [
    TABLES.filter((table) => kept.has(table)),
    TABLES.filter((table) => gone.has(table)),
  ];

  function compose(): string {
    let count = 2;
    const steps = [
      `INSERT INTO journal SELECT * FROM json_populate_recordset(NULL::journal, $${++count})`,
      ...upserted.map((table) => upsertInto(table, `$${++count}`)),
      ...deleted.map((table) => `DELETE FROM ${table} WHERE ${codecOf(table).keyColumn} = ANY ($${++count})`),
    ];
    return `WITH ${steps.map((step, index) => `step_${index} AS (${step})`).join()}
      UPDATE journal_head SET seq = $1, hash = $2 RETURNING ${VERSION}`;
  }

  const journal = entries.map(({ content, content_digest, ...entry }) => ({
    ...entry,
    content_digest: content ? null : content_digest,
    content:
      content && `\\x${Buffer.from(content.buffer, content.byteOffset, content.length).toString('hex')}`,
  }));
  const values = [
    head.seq,
    head.hash,
    JSON.stringify(journal),
    ...upserted.map((table) => JSON.stringify(kept.get(table))),
    ...deleted.map((table) => gone.get(table)),
  ];
  const [[written]] = await together(
    query<[string]>(prepared(`write ${bitsOf(upserted)} ${bitsOf(deleted)}`, compose, values)),
    expired ? query({ text: REMOVE_CONTENT, values: [expired] }) : Promise.resolve(),
  );
  return written?.[0] ?? '';
}
