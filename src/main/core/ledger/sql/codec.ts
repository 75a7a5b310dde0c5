// Turns a row into its columns' values and back, for either database.
import type { Table } from '../records.ts';
import { invariant } from '../refusal.ts';
import { type Column, LAYOUTS } from './layouts.ts';

export type Fields = Record<string, unknown>;
export type NamedColumn = [name: string, column: Column];

// oxlint-disable-next-line typescript/no-unsafe-type-assertion -- LAYOUTS has exactly one key for each table
export const TABLES = Object.keys(LAYOUTS) as Table[];

export const valuesOf = (columns: readonly NamedColumn[], row: Fields) =>
  columns.map(([name, column]) => (row[name] === null ? null : column.store(row[name])));

function createCodec(table: Table) {
  const { keyColumn } = LAYOUTS[table];
  const columns = Object.entries<Column>(LAYOUTS[table].columns);
  const blank: Fields = Object.fromEntries(columns.map(([name]) => [name, null]));

  return {
    keyColumn,
    valueColumns: columns.filter(([name]) => name !== keyColumn),
    /** What `rowFrom` takes. The key is last. */
    selected: [...columns.map(([name]) => name), keyColumn].map((name) => `${table}.${name}`),

    /** With `asStored`, a field that cannot be read is given as it is stored, for the audit to name. */
    rowFrom(this: void, values: readonly unknown[], asStored = false): Fields {
      const row = { ...blank };
      for (const [index, [name, column]] of columns.entries()) {
        try {
          if (values[index] !== null) row[name] = column.load(values[index]);
        } catch {
          invariant(asStored, `${name} of "${String(values.at(-1))}" in ${table} cannot be read`);
          row[name] = values[index];
        }
      }
      return row;
    },
  };
}

const codecs = new Map<Table, ReturnType<typeof createCodec>>();

export function codecOf(table: Table) {
  const codec = codecs.get(table) ?? createCodec(table);
  codecs.set(table, codec);
  return codec;
}
