import { randomUUID } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { codeOf, GovernorError, messageOf } from '../../../shared/errors.ts';
import { renameWithRetries, restrictToUser } from './windows.ts';

/** Makes a folder that only this user can open. One that is there already is left as it is. */
export function makePrivateFolder(path: string): void {
  const firstMade = mkdirSync(path, { recursive: true, mode: 0o700 });
  if (firstMade) restrictToUser(firstMade, 'folder');
}

/** An empty, private file beside `path`, to be filled and then put in its place. */
export function newDraftOf(path: string): string {
  makePrivateFolder(dirname(path));
  const draft = `${path}.${randomUUID()}.tmp`;
  writeFileSync(draft, '', { mode: 0o600 });
  restrictToUser(draft, 'file');
  return draft;
}

/** Replaces a file, whole or not at all, readable only by this user. */
export function writePrivateFile(path: string, content: string | Uint8Array): void {
  publish(path, content, renameWithRetries);
}

/** Like `writePrivateFile`, but it returns false instead of replacing a file. */
export function createPrivateFile(path: string, content: string | Uint8Array): boolean {
  try {
    publish(path, content, linkSync);
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  }
}

function publish(
  path: string,
  content: string | Uint8Array,
  place: (from: string, to: string) => void,
): void {
  const draft = newDraftOf(path);
  try {
    writeFileSync(draft, content, { flush: true });
    place(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
  syncDirectory(dirname(path));
}

/** A new name survives a power cut only once its directory is synced. Windows cannot open a directory. */
export function syncDirectory(directory: string): void {
  if (process.platform !== 'win32') syncToDisk(directory, 'r');
}

export function syncToDisk(path: string, flags: 'r' | 'r+'): void {
  const descriptor = openSync(path, flags);
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Never overwrites a file, which might be the only copy of another key. A failure leaves no file. */
export function writeSecretFile(path: string, content: string): void {
  try {
    makePrivateFolder(dirname(path));
    if (!existsSync(path) && createPrivateFile(path, content)) return;
  } catch (error) {
    // If only the directory's sync failed, the file already exists.
    if (existsSync(path)) rmSync(path);
    throw unwritable(path, error);
  }
  throw new GovernorError(
    'FILE_EXISTS',
    `${path} already exists, and was left as it is. Choose another name.`,
  );
}

export const unwritable = (path: string, cause: unknown) =>
  new GovernorError('FILE_UNWRITABLE', `${path} could not be written: ${messageOf(cause)}`, { cause });
