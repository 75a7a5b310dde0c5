// Sends a backup's folder as one stream: a list of its files, and then their bytes in that order.
import { createReadStream, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { invalid } from '../../../shared/errors.ts';
import { fileName } from '../../features/backup/folder.ts';
import { makePrivateFolder, syncDirectory } from '../../platform/storage/private-file.ts';

export const fileList = z.array(z.object({ name: fileName, bytes: z.int().nonnegative() }));
type FileList = z.output<typeof fileList>;

/** `head` is the JSON that `readHead` reads, with the list in its field `files`. */
export function packFolder(folder: string, names: string[], fields: object) {
  const files = names.map((name) => ({ name, bytes: statSync(join(folder, name)).size }));
  const head = Buffer.from(JSON.stringify({ ...fields, files }));
  async function* body(): AsyncGenerator<Buffer> {
    yield head;
    for (const { name, bytes } of files)
      if (bytes > 0) yield* createReadStream(join(folder, name), { end: bytes - 1 });
  }
  return { headBytes: String(head.length), body: body() };
}

export async function unpackFolder(folder: string, files: FileList, body: AsyncIterable<Buffer>) {
  const chunks = body[Symbol.asyncIterator]();
  let held: Buffer = Buffer.alloc(0);
  for (const { name, bytes } of files) {
    const path = join(folder, name);
    makePrivateFolder(dirname(path));
    await using file = await open(path, 'wx', 0o600);
    for (let left = bytes; left > 0;) {
      if (held.length === 0) {
        const next = await chunks.next();
        if (next.done) throw invalid(`${name} was cut off.`);
        held = next.value;
      }
      const part = held.subarray(0, left);
      await file.appendFile(part);
      held = held.subarray(part.length);
      left -= part.length;
    }
    await file.sync();
    syncDirectory(dirname(path));
  }
  if (held.length > 0 || !(await chunks.next()).done) throw invalid('More bytes came than the files have.');
}
