import type Sqlite from 'better-sqlite3';
import type { Database } from '../../../platform/storage/database.ts';
import { digestOf } from '../../../platform/digest.ts';
import { anywhere, inAny, inEitherCase, isAscii } from '../sql/letter-case.ts';
import type { Reader } from '../sql/lists.ts';

/** Runs a read, turning SQLite's failures into ones that name the file. */
export type Guard = <Result>(read: () => Result) => Promise<Result>;

export function sqliteReader(database: Database, guard: Guard): Reader {
  database.function('digest', (bytes: Uint8Array | null) => bytes && digestOf(bytes));
  const statements = new Map<string, Sqlite.Statement>();

  const all = <Row>(sql: string, parameters: unknown[], asValues: boolean) =>
    guard(() => {
      const statement = statements.get(sql) ?? database.prepare(sql).raw(asValues).safeIntegers(asValues);
      statements.set(sql, statement);
      // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the caller names the columns
      return statement.all(...parameters) as Row[];
    });

  return {
    values: (sql, ...parameters) => all(sql, parameters, true),
    objects: (sql, ...parameters) => all(sql, parameters, false),
    contentDigest: 'digest(content)',
    oneOf: (column, values) => [`${column} IN (SELECT value FROM json_each(?))`, JSON.stringify(values)],
    // LIKE is the faster, but knows the cases of ASCII letters only. GLOB can be told each letter's.
    containing: (columns, word) =>
      isAscii(word)
        ? inAny(columns, `LIKE ? ESCAPE '\\'`, anywhere(word))
        : inAny(columns, 'GLOB ?', `*${word.replaceAll(/[\p{L}*?[]/gu, inEitherCase)}*`),
  };
}
