// A SQLite database as a list of rows that can be sent elsewhere and written back, whatever its tables are.
import type { Database } from '../database.ts';

/** The key and the fields are JSON. Null fields mean that the row is gone. */
export type SharedRow = [table: string, key: string, fields: string | null];

/** The last shared commit that a copy holds. */
export interface Position {
  version: number;
  id: string;
}

export const NOTHING_YET: Position = { version: 0, id: '' };

/** SQLite keeps the counters of AUTOINCREMENT here. They are shared too, so that no id is given twice. */
export const COUNTERS = 'sqlite_sequence';

export interface TableShape {
  name: string;
  keys: string[];
  columns: string[];
}

export function shapesOf(database: Database): TableShape[] {
  const tables = database
    .prepare<[], { name: string; wr: number }>(
      `SELECT name, wr FROM pragma_table_list
       WHERE schema = 'main' AND type = 'table' AND name NOT IN ('sqlite_schema', 'replica_position')`,
    )
    .all();
  return tables.map(({ name, wr }) => {
    const all = database
      .prepare<[string], { name: string; pk: number }>('SELECT name, pk FROM pragma_table_info(?)')
      .all(name);
    const columns = all.map((column) => column.name);
    if (name === COUNTERS) return { name, keys: ['name'], columns };
    if (wr) return { name, keys: all.filter(({ pk }) => pk > 0).map((column) => column.name), columns };
    return { name, keys: ['rowid'], columns: ['rowid', ...columns] };
  });
}

const encode = (fields: unknown) =>
  JSON.stringify(fields, function (this: Record<string, unknown>, name, value: unknown) {
    const raw = this[name];
    if (Buffer.isBuffer(raw)) return { bytes: raw.toString('base64') };
    if (typeof value !== 'bigint') return value;
    return Number.isSafeInteger(Number(value)) ? Number(value) : { integer: String(value) };
  });

function decode(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  return 'bytes' in value
    ? Buffer.from(String(value.bytes), 'base64')
    : BigInt(String(Reflect.get(value, 'integer')));
}

const quoted = (name: string) => `"${name}"`;

export const keyOf = ({ keys }: TableShape, row = '') =>
  `json_array(${keys.map((key) => row + quoted(key)).join()})`;

function accessTo(database: Database, shape: TableShape) {
  const { name, keys, columns } = shape;
  const isKey = keys.map((key, index) => `${quoted(key)} = @key ->> ${index}`).join(' AND ');
  const selection = columns.map((column) => `${quoted(column)} AS ${quoted(column)}`).join();
  const select = database.prepare(`SELECT ${selection} FROM ${name} WHERE ${isKey}`).safeIntegers();
  const remove = database.prepare(`DELETE FROM ${name} WHERE ${isKey}`);
  // REPLACE, because a row that has yet to be changed or removed may still hold one of this row's unique values.
  const insert = database.prepare(
    `INSERT OR REPLACE INTO ${name} (${columns.map(quoted).join()}) VALUES (${columns.map(() => '?').join()})`,
  );
  return {
    read(key: string): string | null {
      const fields = select.get({ key });
      return fields === undefined ? null : encode(fields);
    },
    write(key: string, fields: string | null): void {
      if (fields === null || name === COUNTERS) remove.run({ key });
      if (fields === null) return;
      const values: unknown = JSON.parse(fields);
      insert.run(columns.map((column) => decode(Reflect.get(Object(values), column) ?? null)));
    },
    keys: () =>
      database
        .prepare<[], string>(`SELECT ${keyOf(shape)} FROM ${name}`)
        .pluck()
        .iterate(),
    clear: () => database.exec(`DELETE FROM ${name}`),
  };
}

export function rowsIn(database: Database) {
  const tables = new Map(shapesOf(database).map((shape) => [shape.name, accessTo(database, shape)]));
  return {
    read: (table: string, key: string): SharedRow => [table, key, tables.get(table)?.read(key) ?? null],
    write: ([table, key, fields]: SharedRow) => tables.get(table)?.write(key, fields),
    *all(): Generator<SharedRow> {
      for (const [name, table] of tables) for (const key of table.keys()) yield [name, key, table.read(key)];
    },
    clear: () => tables.forEach((table) => table.clear()),
  };
}

export function positionIn(database: Database) {
  database.exec(
    'CREATE TABLE IF NOT EXISTS replica_position (only INTEGER PRIMARY KEY, version INTEGER, id TEXT)',
  );
  const select = database.prepare<[], Position>('SELECT version, id FROM replica_position');
  const replace = database.prepare('INSERT OR REPLACE INTO replica_position VALUES (1, @version, @id)');
  return {
    get: () => select.get() ?? NOTHING_YET,
    set: (position: Position) => void replace.run(position),
  };
}
