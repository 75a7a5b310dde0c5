// Feature storage that instances share through PostgreSQL.
import { join } from 'node:path';
import type { Format } from '../database.ts';
import { createFeatureDatabase } from '../feature-database.ts';
import type { FeatureStorage } from '../feature-storage.ts';
import { diskFile, type StoredFile } from '../stored-file.ts';
import { openBackends } from './backend.ts';
import { openLargeFiles } from './large-files.ts';
import { createLocks } from './locks.ts';
import { type Address, placeOf } from './server.ts';

export const FILES_FORMAT: Format = {
  name: 'table of shared files',
  applicationId: 0x476f7653, // "GovS"
  migrations: ['CREATE TABLE files (name TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT, WITHOUT ROWID;'],
};

/** `ready` resolves once the server is known to hold tables that this version understands. */
export function openPostgresStorage(address: Address, directory: string, ready: () => Promise<void>) {
  const [backends, locks, largeFiles] = [
    openBackends(address, ready),
    createLocks(address),
    openLargeFiles(address),
  ];
  const files = createFeatureDatabase(backends.of('files'));
  const db = files.tables<{ files: { name: string; content: Buffer } }>();

  function file(name: string): StoredFile {
    /** Keys can be exported from this machine's copy of a vault while the database is away. */
    function keepCopy(content: Buffer): void {
      const copy = diskFile(join(directory, name));
      try {
        if (name.startsWith('vault') && !copy.read()?.equals(content)) copy.write(content);
      } catch {
        // A full disk here must not keep the team's vault from being used.
      }
    }
    async function read(): Promise<Buffer | null> {
      const row = await db.selectFrom('files').select('content').where('name', '=', name).executeTakeFirst();
      if (row) keepCopy(row.content);
      return row?.content ?? null;
    }
    async function write(given: string | Uint8Array): Promise<void> {
      const content = Buffer.from(given);
      await db
        .insertInto('files')
        .values({ name, content })
        .onConflict((conflict) => conflict.column('name').doUpdateSet({ content }))
        .execute();
      files.afterCommit(() => keepCopy(content));
    }
    return {
      place: `${placeOf(address.url)} (${name})`,
      read,
      exists: async () => (await read()) !== null,
      write,
      replace: (expected, content) =>
        files.transact(async () => {
          const current = await read();
          const isAsExpected = current && expected ? current.equals(expected) : current === expected;
          if (isAsExpected) await write(content);
          return isAsExpected;
        }),
      async remove() {
        await db.deleteFrom('files').where('name', '=', name).execute();
      },
    };
  }

  const featureStorage: FeatureStorage = {
    directory,
    open: (name) => createFeatureDatabase(backends.of(name)),
    file,
    async filesIn(folder) {
      const rows = await db.selectFrom('files').select('name').where('name', '^@', `${folder}/`).execute();
      return rows.map(({ name }) => name.slice(folder.length + 1));
    },
    tryLock: (name) => ready().then(() => locks.tryLock(name)),
    onRemoteChange: (listener) => files.onRemoteChange(listener),
  };

  return {
    featureStorage,
    largeFiles,
    async close(): Promise<void> {
      await files.close();
      await Promise.all([locks.close(), largeFiles.close(), backends.close()]);
    },
  };
}
