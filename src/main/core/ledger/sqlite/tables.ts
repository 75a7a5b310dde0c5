import type Sqlite from 'better-sqlite3';
import { type Database, storageError } from '../../../platform/storage/database.ts';
import type { Rows, Table } from '../records.ts';
import { codecOf, type Fields, type NamedColumn, valuesOf } from '../sql/codec.ts';

export interface TableAccess<Row> {
  load(key: string): Row | undefined;
  write(key: string, before: Row | undefined, after: Row | undefined): void;
}

export type Tables = <Name extends Table>(name: Name) => TableAccess<Rows[Name]>;

export function tablesOf(database: Database): Tables {
  const opened = new Map<Table, unknown>();
  return <Name extends Table>(name: Name) => {
    if (!opened.has(name)) opened.set(name, accessTo(database, name));
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- LAYOUTS is checked against each row's type
    return opened.get(name) as TableAccess<Rows[Name]>;
  };
}

function accessTo(database: Database, table: Table): TableAccess<Fields> {
  const { keyColumn, valueColumns, selected, rowFrom } = codecOf(table);
  const namesOf = (columns: NamedColumn[]) => columns.map(([name]) => name);
  const byKey = database
    .prepare<[string], unknown[]>(`SELECT ${selected.join()} FROM ${table} WHERE ${keyColumn} = ?`)
    .raw()
    .safeIntegers();

  const inserted = [keyColumn, ...namesOf(valueColumns)];
  const insert = database.prepare(
    `INSERT INTO ${table} (${inserted.join()}) VALUES (${inserted.map(() => '?').join()})`,
  );
  const remove = database.prepare(`DELETE FROM ${table} WHERE ${keyColumn} = ?`);
  const updates = new Map<number, Sqlite.Statement>();

  /** Sets only the columns that changed, which spares SQLite the indexes on the others. */
  function update(key: string, before: Fields, after: Fields): void {
    let mask = 0;
    const changed = valueColumns.filter(([name], index) => {
      if (before[name] === after[name]) return false;
      // A shift would wrap at the 33rd column.
      mask += 2 ** index;
      return true;
    });
    if (mask === 0) return;
    let statement = updates.get(mask);
    if (!statement) {
      const assignments = namesOf(changed).map((name) => `${name} = ?`);
      statement = database.prepare(`UPDATE ${table} SET ${assignments.join()} WHERE ${keyColumn} = ?`);
      updates.set(mask, statement);
    }
    statement.run(...valuesOf(changed, after), key);
  }

  return {
    load(key) {
      try {
        const values = byKey.get(key);
        return values && rowFrom(values);
      } catch (error) {
        throw storageError(error, database.name, { name: 'ledger' });
      }
    },
    write(key, before, after) {
      if (!after) remove.run(key);
      else if (!before) insert.run(key, ...valuesOf(valueColumns, after));
      else update(key, before, after);
    },
  };
}
