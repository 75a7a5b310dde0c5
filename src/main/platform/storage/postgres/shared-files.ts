// Stores small files as rows of a replicated database, so that every instance has them.
import type { Database, Format } from '../database.ts';
import type { FeatureStorage } from '../feature-storage.ts';

export const FILES_FORMAT: Format = {
  name: 'copy of the shared files',
  applicationId: 0x476f7653, // "GovS"
  migrations: ['CREATE TABLE files (name TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT, WITHOUT ROWID;'],
};

export function filesOn(database: Database, place: string): Pick<FeatureStorage, 'file' | 'filesIn'> {
  const select = database.prepare<[string], Buffer>('SELECT content FROM files WHERE name = ?').pluck();
  const insert = database.prepare('INSERT OR REPLACE INTO files VALUES (?, ?)');
  const remove = database.prepare('DELETE FROM files WHERE name = ?');
  const under = database
    .prepare<[{ folder: string }], string>(
      'SELECT substr(name, length(@folder) + 1) FROM files WHERE substr(name, 1, length(@folder)) = @folder',
    )
    .pluck();

  return {
    file(name) {
      const read = () => select.get(name) ?? null;
      const write = (content: string | Uint8Array) => void insert.run(name, Buffer.from(content));
      const replace = database.transaction((expected: Buffer | null, content: string | Uint8Array) => {
        const current = read();
        const isAsExpected = current && expected ? current.equals(expected) : current === expected;
        if (isAsExpected) write(content);
        return isAsExpected;
      });
      return {
        place: `${place} (${name})`,
        read,
        exists: () => read() !== null,
        write,
        replace: (expected, content) => replace.immediate(expected, content),
        remove: () => void remove.run(name),
      };
    },
    filesIn: (folder) => under.all({ folder: `${folder}/` }),
  };
}
