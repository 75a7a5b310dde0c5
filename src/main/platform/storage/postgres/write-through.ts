// Makes a connection to a local copy behave as if every instance shared its file: a write takes the team's lock,
// finds the copy current, and is in PostgreSQL before it is here.
import { randomUUID } from 'node:crypto';
import type { Database } from '../database.ts';
import {
  COUNTERS,
  keyOf,
  type Position,
  positionIn,
  rowsIn,
  type SharedRow,
  shapesOf,
} from './replica-rows.ts';

export interface Upstream {
  /** Takes the lock, and brings the copy up to date. */
  begin(): void;
  commit(to: Position, rows: SharedRow[]): void;
  rollBack(): void;
}

/** Returns a function that takes the rows changed since it was last called. What is rolled back is not among them. */
function watchChanges(database: Database): () => SharedRow[] {
  // This makes the triggers fire for a row that REPLACE removes.
  database.pragma('recursive_triggers = ON');
  database.exec('CREATE TEMP TABLE changed_rows (name TEXT, key TEXT)');
  for (const shape of shapesOf(database).filter(({ name }) => name !== COUNTERS)) {
    const note = (row: string) => `INSERT INTO changed_rows VALUES ('${shape.name}', ${keyOf(shape, row)});`;
    const notes = { INSERT: note('NEW.'), DELETE: note('OLD.'), UPDATE: note('OLD.') + note('NEW.') };
    for (const [event, body] of Object.entries(notes))
      database.exec(
        `CREATE TEMP TRIGGER ${shape.name}_${event} AFTER ${event} ON main.${shape.name} BEGIN ${body} END`,
      );
  }
  const rows = rowsIn(database);
  const changed = database.prepare<[], [string, string]>('SELECT DISTINCT name, key FROM changed_rows').raw();
  const forget = database.prepare('DELETE FROM changed_rows');

  return () => {
    const all = changed.all().map(([table, key]) => rows.read(table, key));
    forget.run();
    const tables = [...new Set(all.map(([table]) => table))];
    const counters = tables.map((table) => rows.read(COUNTERS, JSON.stringify([table])));
    return [...all, ...counters.filter(([, , fields]) => fields !== null)];
  };
}

export function writeThrough(database: Database, upstream: Upstream): Database {
  const position = positionIn(database);
  const takeChanges = watchChanges(database);
  const prepare = database.prepare.bind(database);
  const transaction = database.transaction.bind(database);
  let isLocked = false;

  const commitThereThenHere = transaction((work: () => unknown) => {
    const result = work();
    const rows = takeChanges();
    if (rows.length === 0) return result;
    const to = { version: position.get().version + 1, id: randomUUID() };
    position.set(to);
    isLocked = false;
    upstream.commit(to, rows);
    return result;
  });

  function shared<Values extends unknown[], Result>(write: (...values: Values) => Result) {
    return (...values: Values): Result => {
      if (database.inTransaction) return write(...values);
      upstream.begin();
      isLocked = true;
      try {
        // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- it gives what the work gave
        return commitThereThenHere.immediate(() => write(...values)) as Result;
      } finally {
        if (isLocked) upstream.rollBack();
      }
    };
  }

  return Object.assign(database, {
    prepare(sql: string) {
      const statement = prepare(sql);
      if (statement.readonly || /^\s*PRAGMA/i.test(sql)) return statement;
      return Object.assign(statement, {
        run: shared(statement.run.bind(statement)),
        get: shared(statement.get.bind(statement)),
        all: shared(statement.all.bind(statement)),
      });
    },
    transaction(work: (...values: unknown[]) => unknown) {
      const run = shared(transaction(work));
      return Object.assign(run, { default: run, deferred: run, immediate: run, exclusive: run });
    },
  });
}
