import { dirname } from 'node:path';
import Sqlite from 'better-sqlite3';
import { makePrivateFolder } from './private-file.ts';

export interface ProcessLock extends Disposable {
  release(): void;
}

/**
 * Takes a lock that the operating system drops when this process dies, so a crash never leaves it stale.
 * SQLite is the portable way to one. Null when another holder has it.
 */
export const tryProcessLock = (path: string) => tryLock(path, 'BEGIN IMMEDIATE', 0);

/** Any number of holders may share it, while nobody has it exclusively. */
export const trySharedLock = (path: string, waitMs: number) =>
  tryLock(path, 'BEGIN; SELECT 1 FROM sqlite_schema', waitMs);

export const tryExclusiveLock = (path: string) => tryLock(path, 'BEGIN EXCLUSIVE', 0);

function tryLock(path: string, begin: string, timeout: number): ProcessLock | null {
  makePrivateFolder(dirname(path));
  const database = new Sqlite(path, { timeout });
  try {
    database.pragma('journal_mode = MEMORY');
    database.exec(begin);
    const release = () => void database.close();
    return { release, [Symbol.dispose]: release };
  } catch (error) {
    database.close();
    if (error instanceof Sqlite.SqliteError && error.code.startsWith('SQLITE_BUSY')) return null;
    throw error;
  }
}
