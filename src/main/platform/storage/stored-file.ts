import { existsSync, readFileSync, rmSync } from 'node:fs';
import { createPrivateFile, writePrivateFile } from './private-file.ts';
import { tryProcessLock } from './process-lock.ts';

type Awaitable<Value> = Value | Promise<Value>;

/** A small file that is only ever read or written whole. It may be on disk, or in a database that instances share. */
export interface StoredFile {
  /** Where it is, for messages. */
  place: string;
  read(): Awaitable<Buffer | null>;
  exists(): Awaitable<boolean>;
  write(content: string | Uint8Array): Awaitable<void>;
  /** Writes only if the file is still as it was read. Null stands for no file. */
  replace(expected: Buffer | null, content: string | Uint8Array): Awaitable<boolean>;
  remove(): Awaitable<void>;
}

/** The file as it is now, for code that cannot wait. */
export async function loadFile(file: Pick<StoredFile, 'place' | 'read'>) {
  const content = await file.read();
  return { place: file.place, read: () => content };
}

export function diskFile(path: string) {
  const exists = () => existsSync(path);
  const read = () => (exists() ? readFileSync(path) : null);
  return {
    place: path,
    read,
    exists,
    write: (content) => writePrivateFile(path, content),
    replace(expected, content) {
      if (expected === null) return createPrivateFile(path, content);
      const lock = tryProcessLock(`${path}.lock`);
      try {
        if (!lock || !read()?.equals(expected)) return false;
        writePrivateFile(path, content);
        return true;
      } finally {
        lock?.release();
      }
    },
    remove: () => rmSync(path, { force: true }),
  } satisfies StoredFile;
}
