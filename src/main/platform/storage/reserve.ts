// Disk space that is set aside in a file, and given back a little at a time to the writes that must never fail.
import { randomBytes } from 'node:crypto';
import { appendFileSync, statfsSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../../../shared/errors.ts';

const RESERVE_BYTES = 4 * 1024 * 1024;
/** About what one small commit takes, so that little is left over for other writers. */
const STEP_BYTES = 32 * 1024;

/** SQLite reports a quota, or a full disk under its shared memory, as an I/O error. */
const NO_ROOM = /^(ENOSPC|EDQUOT|SQLITE_FULL|SQLITE_IOERR_(WRITE|FSYNC|SHMSIZE|SHMOPEN))$/;

const pathIn = (directory: string) => join(directory, 'reserve.bin');
const sizeIn = (directory: string) => statSync(pathIn(directory), { throwIfNoEntry: false })?.size ?? 0;

export function isDiskFull(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return NO_ROOM.test(codeOf(error)) || isDiskFull(error.cause);
}

/** Takes back what was used, as far as it can while leaving `spareBytes` free. */
export function fillReserve(directory: string, spareBytes = RESERVE_BYTES): void {
  try {
    const { bavail, bsize } = statfsSync(directory);
    const bytes = Math.min(RESERVE_BYTES - sizeIn(directory), bavail * bsize - spareBytes);
    // Zeros would take no room on a file system that compresses.
    if (bytes > 0) appendFileSync(pathIn(directory), randomBytes(bytes), { mode: 0o600 });
  } catch {
    // It is tried again later, and a disk that cannot be written is reported by whatever needs it.
  }
}

/** Runs `write` until it finds room. It must not wait for anything, or this process's other writes would take the room. */
export function usingReserve<Result>(directory: string, write: () => Result): Result {
  for (;;) {
    try {
      return write();
    } catch (error) {
      const size = isDiskFull(error) ? sizeIn(directory) : 0;
      if (size === 0) throw error;
      truncateSync(pathIn(directory), Math.max(0, size - STEP_BYTES));
    }
  }
}
