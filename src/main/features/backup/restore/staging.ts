// A restore is prepared apart from the data directory, which it only reads.
import { existsSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Sqlite from 'better-sqlite3';
import type { RestorePreview } from '../../../../shared/restore.ts';
import { incomingIn } from '../../../platform/storage/data-directory.ts';
import { checkPages, type Database, type Format, openDatabase } from '../../../platform/storage/database.ts';
import { makePrivateFolder, writePrivateFile } from '../../../platform/storage/private-file.ts';

export type Staging = ReturnType<typeof createStaging>;

export function createStaging(dataDir: string, folder: string) {
  const [unpacked, incoming] = [join(folder, 'backup'), incomingIn(folder)];
  const notes: Omit<RestorePreview, 'made_at' | 'entries'> = { lost: [], kept: [], held: [], keys: [] };
  const removed: string[] = [];
  return {
    dataDir,
    /** The backup's files. */
    unpacked,
    /** The files that will be put in the data directory. */
    incoming,
    /** The present files that will be moved aside with nothing in their place. */
    removed,
    notes,
    /** Chooses the backup's copy of a file, if it has one. */
    take(name: string): void {
      makePrivateFolder(dirname(join(incoming, name)));
      for (const part of [name, `${name}-wal`].filter((one) => existsSync(join(unpacked, one))))
        renameSync(join(unpacked, part), join(incoming, part));
    },
    put: (name: string, content: string | Uint8Array) => writePrivateFile(join(incoming, name), content),
  };
}

/** Takes the backup's copy, or an empty one, and throws unless it is sound. */
export function withIncoming(
  staging: Staging,
  name: string,
  format: Format,
  work: (database: Database) => void,
): void {
  staging.take(name);
  if (![staging.incoming, staging.dataDir].some((directory) => existsSync(join(directory, name)))) return;
  const database = openDatabase(join(staging.incoming, name), format);
  try {
    checkPages(database, format);
    work(database);
  } finally {
    database.close();
  }
}

/** Null if the database is missing or damaged. It is not written to. */
export function readIfSound<Result>(path: string, read: (database: Database) => Result): Result | null {
  if (!existsSync(path)) return null;
  let database: Database | undefined;
  try {
    database = new Sqlite(path, { readonly: true });
    const isSound =
      database.pragma('page_count', { simple: true }) !== 0 &&
      database.pragma('quick_check(1)', { simple: true }) === 'ok';
    return isSound ? read(database) : null;
  } catch (error) {
    // Any other failure, such as a busy or full disk, says nothing about what the file holds.
    if (error instanceof Sqlite.SqliteError && /^SQLITE_(CORRUPT|NOTADB|ERROR)/.test(error.code)) return null;
    throw error;
  } finally {
    database?.close();
  }
}

const MOST_NAMED = 10;

export function named(names: readonly string[]): string {
  const more = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
