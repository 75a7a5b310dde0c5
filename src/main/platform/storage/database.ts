import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { extname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import Sqlite from 'better-sqlite3';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import type { PageCheck } from './check-pages-worker.ts';
import { connect } from './connect.ts';
import { createPrivateFile } from './private-file.ts';

export type Database = Sqlite.Database;

/** One kind of file that Governor keeps. */
export interface Format {
  /** What messages call it: "ledger". */
  name: string;
  /** Marks the file as this kind, in SQLite's header. */
  applicationId: number;
  /** For a new file. SQLite's own is 4096. */
  pageBytes?: number;
  /** For a file whose writes are spread over more pages than a small cache holds. */
  cacheKilobytes?: number;
  /** Step N takes the file from version N to N + 1. Released steps never change. */
  migrations: readonly string[];
  /** Finishes what SQL alone cannot, in the transaction of the steps. It yields the share that is done. */
  afterMigrating?: (database: Database) => Iterable<number>;
}

/** Hears how far an upgrade has got, from 0 to 1. */
export type OnUpgrade = (share: number) => void;

const BUSY_TIMEOUT_MS = 15_000;

/** Eight times SQLite's usual log, so that a page which many commits change is copied back less often. */
const LOG_BYTES = 32 * 1024 * 1024;

/** Every page of a file up to this size is checked on opening. A larger one would make starting slow. */
const CHECKED_ON_OPEN_BYTES = 16 * 1024 * 1024;

/**
 * Opens a durable database that several processes may share, creating or migrating it as needed.
 * A file that is corrupt, another program's or from a newer Governor is refused, and not written to.
 */
export function openDatabase(path: string, format: Format, { create = true } = {}): Database {
  let database: Database | undefined;
  try {
    if (!existsSync(path)) {
      if (!create) {
        throw new GovernorError(
          'STORAGE_MISSING',
          `There is no ${format.name} at ${path}. Check --data-dir.`,
        );
      }
      createDatabase(path, format);
    }
    const isOutdated = inspect(path, format) < format.migrations.length;
    database = connectDurably(path, format);
    if (isOutdated) migrate(database, format);
    return database;
  } catch (error) {
    database?.close();
    throw storageError(error, path, format);
  }
}

/** False too for a file that cannot be read, which `openDatabase` explains. */
export function needsUpgrade(path: string, format: Format): boolean {
  try {
    return inspect(path, format, 0) < format.migrations.length;
  } catch {
    return false;
  }
}

/** Migrates as `openDatabase` would, with pauses in which a window can be drawn. */
export async function upgradeDatabase(path: string, format: Format, onUpgrade?: OnUpgrade): Promise<void> {
  let database: Database | undefined;
  try {
    inspect(path, format);
    database = connectDurably(path, format);
    for (const share of migrating(database, format)) {
      onUpgrade?.(share);
      await setImmediate();
    }
  } catch (error) {
    throw storageError(error, path, format);
  } finally {
    database?.close();
  }
}

function connectDurably(path: string, format: Format): Database {
  const database = connect(path, { fileMustExist: true, timeout: BUSY_TIMEOUT_MS }, format.cacheKilobytes);
  try {
    database.pragma('journal_mode = WAL');
    database.pragma('synchronous = FULL');
    // Without this, macOS reports a sync while the data is still in the drive's cache.
    database.pragma('fullfsync = ON');
    const pageBytes = Number(database.pragma('page_size', { simple: true }));
    database.pragma(`wal_autocheckpoint = ${LOG_BYTES / pageBytes}`);
    database.pragma(`journal_size_limit = ${2 * LOG_BYTES}`);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** A log cannot start over while a long read is open, so it grows with each commit until that read ends. */
export const isLogOvergrown = (path: string) =>
  (statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0) > 16 * LOG_BYTES;

/** Throws unless SQLite finds every page sound. */
export function checkPages(database: Database, format: Format): void {
  assertSound(database.name, format, String(database.pragma('quick_check(1)', { simple: true })));
}

/** The same on a thread of its own, while this one goes on. */
export async function checkPagesInWorker(path: string, format: Format): Promise<void> {
  // The build puts the thread beside the file that this becomes part of.
  const entry = join(import.meta.dirname, `check-pages-worker${extname(import.meta.filename)}`);
  const worker = new Worker(entry, { workerData: path, execArgv: [] });
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- our own thread's one message
  const [check] = (await once(worker, 'message')) as [PageCheck];
  if ('code' in check) throw storageError(new Sqlite.SqliteError(check.message, check.code), path, format);
  assertSound(path, format, check.finding);
}

function assertSound(path: string, format: Format, finding: string): void {
  if (finding !== 'ok') throw corrupt(path, format, finding.replaceAll('\n', ' '));
}

/** An empty database of this format that vanishes when closed. It spills to disk, so memory stays bounded. */
export function openScratchDatabase(format: Format): Database {
  const database = connect('');
  // Nothing in it outlives a crash, so only a rollback needs the journal.
  database.pragma('journal_mode = MEMORY');
  migrate(database, format);
  return database;
}

/** Names the file and the next step when SQLite fails. Other errors pass through. */
export function storageError(error: unknown, path: string, format: Pick<Format, 'name'>): unknown {
  if (!(error instanceof Sqlite.SqliteError)) return error;
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(error.code)) return corrupt(path, format, error.message);
  return new GovernorError(
    'STORAGE_UNAVAILABLE',
    `The ${format.name} at ${path} cannot be used: ${messageOf(error)}. Check the disk's space and permissions, then try again.`,
    { cause: error },
  );
}

function corrupt(path: string, format: Pick<Format, 'name'>, finding: string): GovernorError {
  return new GovernorError(
    'STORAGE_CORRUPT',
    `The ${format.name} at ${path} is corrupt (${finding}). It was left untouched. Restore a backup, or choose another --data-dir.`,
  );
}

/** The file appears whole, so an empty one is always damage and never a creation in progress. */
function createDatabase(path: string, format: Format): void {
  // SQLite would replay a log that outlived its database into the new one.
  const logBytes = statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0;
  if (logBytes > 0 && !existsSync(path))
    throw corrupt(path, format, 'the file is gone, but its -wal log remains');

  const blank = new Sqlite(':memory:');
  if (format.pageBytes) blank.pragma(`page_size = ${format.pageBytes}`);
  migrate(blank, format);
  const image = blank.serialize();
  blank.close();
  // Header bytes 18 and 19 select WAL. Switching later takes a lock that SQLite will not wait for.
  image.fill(2, 18, 20);
  createPrivateFile(path, image);
}

/** Gives the format's version. Read-only, because closing a writable connection would checkpoint the file. */
function inspect(path: string, format: Format, checkedBytes = CHECKED_ON_OPEN_BYTES): number {
  const { size } = statSync(path);
  if (size === 0) throw corrupt(path, format, 'the file is empty');

  const database = new Sqlite(path, { readonly: true, timeout: BUSY_TIMEOUT_MS });
  try {
    if (database.pragma('application_id', { simple: true }) !== format.applicationId) {
      throw new GovernorError(
        'STORAGE_FOREIGN',
        `${path} is a database, but not a Governor ${format.name}. It was left untouched. Move it away, or choose another --data-dir.`,
      );
    }
    const version = Number(database.pragma('user_version', { simple: true }));
    if (version > format.migrations.length) {
      throw new GovernorError(
        'STORAGE_NEWER',
        `The ${format.name} at ${path} is from a newer Governor (format ${version}; this one reads up to ${format.migrations.length}). It was left untouched. Upgrade Governor.`,
      );
    }
    if (size <= checkedBytes) checkPages(database, format);
    return version;
  } finally {
    database.close();
  }
}

export const migrate = (database: Database, format: Format) => void Array.from(migrating(database, format));

/** One transaction. If it throws, closing the connection rolls it back. */
function* migrating(database: Database, format: Format): Generator<number> {
  database.exec('BEGIN IMMEDIATE');
  // Read again under the lock: another process may have migrated first.
  const version = Number(database.pragma('user_version', { simple: true }));
  const steps = format.migrations.slice(version);
  for (const step of steps) database.exec(step);
  if (steps.length > 0) yield* format.afterMigrating?.(database) ?? [];
  database.pragma(`application_id = ${format.applicationId}`);
  database.pragma(`user_version = ${Math.max(version, format.migrations.length)}`);
  database.exec('COMMIT');
}
