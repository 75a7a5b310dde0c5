import { createHash, type Hash } from 'node:crypto';
import { createWriteStream, type WriteStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { finished } from 'node:stream/promises';
import { makePrivateFolder, syncDirectory } from './private-file.ts';

const BEGINNING_BYTES = 4096;
const UNWRITTEN_BYTES = 2 * 1024 * 1024;

export interface SpoolOptions {
  /** Past this many bytes, all of them go to a file. */
  mostInMemory: number;
  newPath: () => string;
  /** The file must survive a power cut. */
  isDurable: boolean;
}

export interface Spooled {
  /** All the bytes, or with `file` their beginning. */
  bytes: Buffer;
  /** With an `error`, the file could not be written and is gone. */
  file?: { path: string; size: number; sha256: string; error?: unknown };
}

/** Collects a body of any size in flat memory. */
export function createSpool({ mostInMemory, newPath, isDurable }: SpoolOptions) {
  let chunks: Buffer[] = [];
  let size = 0;
  let file: { path: string; hash: Hash; stream: WriteStream; closed: Promise<unknown> } | undefined;

  function openFile() {
    const path = newPath();
    try {
      makePrivateFolder(dirname(path));
    } catch {
      // The stream then fails too, which `end` reports.
    }
    const options = { flags: 'wx', mode: 0o600, flush: isDurable, highWaterMark: UNWRITTEN_BYTES };
    const stream = createWriteStream(path, options);
    const closed = finished(stream).catch((error: unknown) => error);
    const hash = createHash('sha256');
    for (const chunk of chunks) {
      hash.update(chunk);
      stream.write(chunk);
    }
    return { path, hash, stream, closed };
  }

  const remove = (path: string) => rm(path, { force: true }).catch(() => {});

  return {
    /** A promise asks the writer to wait for the disk. */
    write(chunk: Buffer): Promise<unknown> | undefined {
      size += chunk.length;
      if (size <= mostInMemory) return void chunks.push(chunk);
      if (!file) {
        file = openFile();
        chunks = [Buffer.concat([...chunks, chunk], Math.min(size, BEGINNING_BYTES))];
      }
      const { hash, stream } = file;
      hash.update(chunk);
      if (stream.destroyed) return undefined;
      const written = Promise.withResolvers<unknown>();
      return stream.write(chunk, written.resolve) ? undefined : written.promise;
    },

    async end(): Promise<Spooled> {
      const bytes = Buffer.concat(chunks);
      if (!file) return { bytes };
      const { path, hash, stream, closed } = file;
      stream.end();
      const error = await closed;
      if (error) await remove(path);
      else if (isDurable) syncDirectory(dirname(path));
      return { bytes, file: { path, size, sha256: hash.digest('hex'), error } };
    },

    async discard(): Promise<void> {
      if (!file) return;
      file.stream.destroy();
      await file.closed;
      await remove(file.path);
    },
  };
}
