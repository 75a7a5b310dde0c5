import { createHash, type Hash } from 'node:crypto';
import { closeSync, fsync, openSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { makePrivateFolder, syncDirectory } from './private-file.ts';

const BEGINNING_BYTES = 4096;

export interface Spooled {
  /** All the bytes, or with `file` their beginning. */
  bytes: Buffer;
  /** With an `error`, the file could not be written and is gone. */
  file?: { path: string; size: number; sha256: string; error?: unknown };
}

/**
 * Collects a body of any size in flat memory. Past `mostInMemory` bytes, all of it goes to a file. Each chunk is
 * written at once: one that waited for a thread would outlive the cheap kind of garbage collection.
 */
export function createSpool(mostInMemory: number, newPath: () => string) {
  let chunks: Buffer[] = [];
  let size = 0;
  let isEnding = false;
  let file: { path: string; hash: Hash; descriptor?: number; error?: unknown } | undefined;

  function append(to: NonNullable<typeof file>, chunk: Buffer): void {
    to.hash.update(chunk);
    if (to.error) return;
    try {
      if (to.descriptor === undefined) makePrivateFolder(dirname(to.path));
      writeFileSync((to.descriptor ??= openSync(to.path, 'wx', 0o600)), chunk);
    } catch (error) {
      to.error = error;
      discard();
    }
  }

  function close(): void {
    if (file?.descriptor === undefined) return;
    closeSync(file.descriptor);
    file.descriptor = undefined;
  }

  function discard(): void {
    try {
      close();
      if (file) rmSync(file.path, { force: true });
    } catch {
      // A file that is left behind is removed once it is old.
    }
  }

  return {
    /** Says whether it keeps the chunk itself, or has done with it. */
    write(chunk: Buffer): 'kept' | 'written' {
      size += chunk.length;
      if (file) append(file, chunk);
      else {
        chunks.push(chunk);
        if (size <= mostInMemory) return 'kept';
        file = { path: newPath(), hash: createHash('sha256') };
        for (const earlier of chunks) append(file, earlier);
        chunks = [Buffer.concat(chunks, BEGINNING_BYTES)];
      }
      return 'written';
    },

    /** With `isDurable`, the file survives a power cut. */
    async end(isDurable = false): Promise<Spooled> {
      isEnding = true;
      const bytes = Buffer.concat(chunks);
      if (!file) return { bytes };
      try {
        if (isDurable && file.descriptor !== undefined) {
          await promisify(fsync)(file.descriptor);
          syncDirectory(dirname(file.path));
        }
        close();
      } catch (error) {
        file.error = error;
        discard();
      }
      return { bytes, file: { path: file.path, size, sha256: file.hash.digest('hex'), error: file.error } };
    },

    discard,
    /** Gives up the file, as a full disk would. */
    abandon(error: Error): void {
      if (file?.descriptor === undefined || isEnding) return;
      file.error = error;
      discard();
    },
    hasFailed: () => file?.error !== undefined,
  };
}
