import { existsSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import electronLog from 'electron-log/node.js';
import { makePrivateFolder } from '../storage/private-file.ts';
import { tryProcessLock } from '../storage/process-lock.ts';

const MOST_BYTES = 1024 * 1024;
const OLD_FILES = 4;

/** Each line is one append by name, so processes that share the file neither mix lines nor write to a rotated one. */
export function openLogFile(folder: string): (line: string) => void {
  const pathOf = (age: number) => join(folder, age === 0 ? 'governor.log' : `governor.${age}.log`);

  /** Each process counts only its own bytes, so another may have rotated already, or be doing so. */
  function rotate(): void {
    const lock = tryProcessLock(join(folder, 'rotation.lock'));
    try {
      if (!lock || (statSync(pathOf(0), { throwIfNoEntry: false })?.size ?? 0) <= MOST_BYTES) return;
      for (let age = OLD_FILES; age > 0; age--)
        if (existsSync(pathOf(age - 1))) renameSync(pathOf(age - 1), pathOf(age));
    } finally {
      lock?.release();
    }
  }

  makePrivateFolder(folder);
  const { file } = electronLog.create({ logId: folder }).transports;
  // Left to guess, the library looks for a package.json, and throws where it finds none.
  file.setAppName('governor');
  file.resolvePathFn = () => pathOf(0);
  file.writeOptions = { flag: 'a', mode: 0o600, encoding: 'utf8' };
  file.transforms = [({ data }) => String(data[0])];
  file.maxSize = MOST_BYTES;
  file.archiveLogFn = rotate;
  return (line) => file({ data: [line], date: new Date(), level: 'info' });
}
