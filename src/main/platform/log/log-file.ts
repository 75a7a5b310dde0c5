import { appendFileSync, existsSync, renameSync, statSync } from 'node:fs';
import { EOL } from 'node:os';
import { join } from 'node:path';
import { makePrivateFolder } from '../storage/private-file.ts';
import { tryProcessLock } from '../storage/process-lock.ts';

const MOST_BYTES = 1024 * 1024;
const OLD_FILES = 4;

/** The file is opened anew for each line, so processes that share it never mix lines or write to a rotated file. */
export function appendToLog(folder: string, line: string): void {
  const pathOf = (age: number) => join(folder, age === 0 ? 'governor.log' : `governor.${age}.log`);
  const isFull = () => (statSync(pathOf(0), { throwIfNoEntry: false })?.size ?? 0) > MOST_BYTES;

  makePrivateFolder(folder);
  const lock = isFull() ? tryProcessLock(join(folder, 'rotation.lock')) : null;
  try {
    // Another process may have rotated the files before this one got the lock.
    if (lock && isFull())
      for (let age = OLD_FILES; age > 0; age--)
        if (existsSync(pathOf(age - 1))) renameSync(pathOf(age - 1), pathOf(age));
  } finally {
    lock?.release();
  }
  appendFileSync(pathOf(0), line + EOL, { mode: 0o600 });
}
