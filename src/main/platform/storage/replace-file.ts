import { existsSync, linkSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { isInside } from './paths.ts';
import { newDraftOf, unwritable } from './private-file.ts';
import { renameWithRetries } from './windows.ts';

/** A report may replace a file, so it must never be aimed at the ledger, the vault or a key. */
export function assertMayHoldReport(dataDir: string, path: string): void {
  const directory = join(dataDir, 'reports');
  if (!isInside(dataDir, path) || relative(directory, dirname(path)) === '') return;
  throw invalid(`path must be outside the data directory, or in ${directory}.`);
}

type Text = Iterable<string> | AsyncIterable<string | Uint8Array>;

/** Writes the file atomically. */
export const replaceFile = (path: string, content: Text) => publish(path, content, renameWithRetries);

/** Like `replaceFile`, but it throws if the file exists. */
export async function createFile(path: string, content: Text): Promise<void> {
  if (existsSync(path))
    throw new GovernorError('FILE_EXISTS', `${path} exists already. Choose another name.`);
  await publish(path, content, linkSync);
}

async function publish(path: string, content: Text, place: (draft: string, path: string) => void) {
  let draft: string | undefined;
  try {
    draft = newDraftOf(path);
    await writeFile(draft, content, { flush: true });
    place(draft, path);
  } catch (error) {
    throw error instanceof GovernorError ? error : unwritable(path, error);
  } finally {
    if (draft) await rm(draft, { force: true }).catch(() => {});
  }
}
