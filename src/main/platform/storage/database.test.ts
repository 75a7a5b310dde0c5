import { existsSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { scratchDirectory } from '../../../../test/support/scratch.ts';
import { openDatabase } from './database.ts';

const FORMAT = { name: 'ledger', applicationId: 7, migrations: ['CREATE TABLE notes (text TEXT)'] };
const NEXT = {
  ...FORMAT,
  migrations: [...FORMAT.migrations, "ALTER TABLE notes ADD COLUMN tag TEXT DEFAULT 'old'"],
};

function filled(path, format = FORMAT) {
  const database = openDatabase(path, format);
  database.prepare('INSERT INTO notes (text) VALUES (?)').run('x'.repeat(50_000));
  database.close();
}

test.each([
  [
    'text',
    'STORAGE_CORRUPT',
    (path) => writeFileSync(path, 'These are my notes, and no database. '.repeat(50)),
  ],
  ['an empty file', 'STORAGE_CORRUPT', (path) => writeFileSync(path, '')],
  ['a file cut short', 'STORAGE_CORRUPT', (path) => [filled(path), truncateSync(path, 12_288)]],
  [
    'a damaged page',
    'STORAGE_CORRUPT',
    (path) => [filled(path), writeFileSync(path, readFileSync(path).fill(255, 4096, 8192))],
  ],
  [
    "another program's database",
    'STORAGE_FOREIGN',
    (path) => new Sqlite(path).exec('CREATE TABLE songs (name)').close(),
  ],
  ['another kind of ours', 'STORAGE_FOREIGN', (path) => filled(path, { ...FORMAT, applicationId: 8 })],
  ['a newer format', 'STORAGE_NEWER', (path) => filled(path, NEXT)],
])('%s is refused by name and left untouched', (_what, code, make) => {
  const path = join(scratchDirectory(), 'ledger.sqlite3');
  make(path);
  const before = readFileSync(path);
  expect(() => openDatabase(path, FORMAT)).toThrow(
    expect.objectContaining({ code, message: expect.stringContaining(path) }),
  );
  expect(readFileSync(path).equals(before)).toBe(true);
});

test('a log that outlived its database is not replayed into a new one', () => {
  const path = join(scratchDirectory(), 'ledger.sqlite3');
  writeFileSync(`${path}-wal`, 'frames');
  expect(() => openDatabase(path, FORMAT)).toThrow(/-wal log remains/);
  expect(existsSync(path)).toBe(false);
});

test('a new file is private and durable', () => {
  const path = join(scratchDirectory(), 'new', 'ledger.sqlite3');
  const database = openDatabase(path, FORMAT);
  const pragmas = ['journal_mode', 'synchronous', 'fullfsync'].map((name) =>
    database.pragma(name, { simple: true }),
  );
  database.close();
  expect(pragmas).toEqual(['wal', 2, 1]);
  if (process.platform !== 'win32') expect(statSync(path).mode & 0o077).toBe(0);
});

test('an older format is migrated, with its rows', () => {
  const path = join(scratchDirectory(), 'ledger.sqlite3');
  filled(path);
  const database = openDatabase(path, NEXT);
  expect(database.prepare('SELECT length(text) AS length, tag FROM notes').all()).toEqual([
    { length: 50_000, tag: 'old' },
  ]);
  database.close();
});
