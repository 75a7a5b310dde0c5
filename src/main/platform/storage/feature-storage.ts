import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Format } from './database.ts';
import { createFeatureDatabase, type FeatureDatabase } from './feature-database.ts';
import { sqliteBackend } from './sqlite-backend.ts';
import { diskFile, type StoredFile } from './stored-file.ts';
import { tryProcessLock } from './process-lock.ts';

export interface Lock {
  release(): void;
  /** Aborted if the holder loses the lock while it still runs, as when its database connection drops. */
  lost: AbortSignal;
}

/** The databases, files and locks of everything but the ledger. They are on disk, or shared through PostgreSQL. */
export interface FeatureStorage {
  /** For what this machine keeps about one ledger. */
  directory: string;
  /** On disk, the tables are in NAME.sqlite3. Whoever opens them closes them. */
  open(name: string, format: Format): FeatureDatabase;
  /** Names have "/" between their parts. */
  file(name: string): StoredFile;
  filesIn(folder: string): string[] | Promise<string[]>;
  /** Null when another holder has it. It is freed when its holder dies. */
  tryLock(name: string): Promise<Lock | null>;
  /** The listener is called when another machine has changed a file. */
  onRemoteChange(listener: () => void): void;
}

export function diskStorage(directory: string) {
  return {
    directory,
    open: (name, format) => createFeatureDatabase(sqliteBackend(join(directory, `${name}.sqlite3`), format)),
    file: (name) => diskFile(join(directory, name)),
    filesIn: (folder) => (existsSync(join(directory, folder)) ? readdirSync(join(directory, folder)) : []),
    async tryLock(name) {
      const lock = tryProcessLock(join(directory, name));
      return lock && { ...lock, lost: new AbortController().signal };
    },
    onRemoteChange() {},
  } satisfies FeatureStorage;
}
