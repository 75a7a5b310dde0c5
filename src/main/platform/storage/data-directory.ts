// Every process that uses a data directory shares one lock on it. A restore takes that lock for itself, and
// replaces many files as one step:
//
//   fill restoring/new → write restoring/plan.json → move the old files aside → move the new ones in
//
// The plan is the commit. Whoever next opens the directory carries out a plan that is there, and discards the rest.
import { existsSync, globSync, readFileSync, rmSync, statSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { z } from 'zod';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { assertNotIsolated } from './isolation.ts';
import { makePrivateFolder, syncDirectory, syncToDisk, writePrivateFile } from './private-file.ts';
import { type ProcessLock, tryExclusiveLock, trySharedLock } from './process-lock.ts';
import { renameWithRetries } from './windows.ts';

/** Long enough for another process to carry out a plan. */
const WAIT_MS = 2_000;

const planSchema = z.object({
  aside: z.string(),
  outgoing: z.array(z.string()),
  incoming: z.array(z.string()),
});

const lockPath = (dataDir: string) => join(dataDir, 'directory.lock');
const stagingOf = (dataDir: string) => join(dataDir, 'restoring');
const planPath = (dataDir: string) => join(stagingOf(dataDir), 'plan.json');

export const incomingIn = (staging: string) => join(staging, 'new');

/** Names have "/" between their parts. A file that goes while it is listed is left out. */
export const filesUnder = (folder: string, pattern = '**/*') =>
  globSync(pattern, { cwd: folder })
    .filter((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.isFile())
    .map((name) => name.replaceAll(sep, '/'));

/** Takes the shared lock, which blocks a restore. With `create: false`, a missing directory is not created. */
export function holdDataDirectory(dataDir: string, { create = true } = {}): ProcessLock {
  assertNotIsolated(dataDir);
  if (!create && !existsSync(dataDir)) return { release() {}, [Symbol.dispose]() {} };
  return withStorageErrors(dataDir, () => {
    for (;;) {
      const lock = trySharedLock(lockPath(dataDir), WAIT_MS);
      if (!lock)
        throw new GovernorError(
          'LEDGER_BUSY',
          `A backup is being restored in ${dataDir}. Try again once that has ended.`,
        );
      if (!existsSync(planPath(dataDir))) {
        rmSync(stagingOf(dataDir), { recursive: true, force: true });
        return lock;
      }
      lock.release();
      lockExclusively(dataDir)?.release();
    }
  });
}

function lockExclusively(dataDir: string): ProcessLock | null {
  const lock = tryExclusiveLock(lockPath(dataDir));
  try {
    if (lock) applyPlan(dataDir);
    return lock;
  } catch (error) {
    lock?.release();
    throw error;
  }
}

/** Takes the directory for a restore. Returns null while any process has it open. */
export function takeDataDirectory(dataDir: string) {
  const lock = withStorageErrors(dataDir, () => lockExclusively(dataDir));
  if (!lock) return null;
  const staging = stagingOf(dataDir);
  return {
    staging,

    /**
     * Puts each file under `incomingIn(staging)` in its place. What was there, and `removed`, go to the folder
     * `aside`. False if nothing did.
     */
    replaceFiles(removed: string[], aside: string): boolean {
      const incoming = filesUnder(incomingIn(staging));
      const outgoing = [...new Set([...incoming, ...removed].flatMap(withLogs))].filter((name) =>
        existsSync(join(dataDir, name)),
      );
      return withStorageErrors(dataDir, () => {
        // Everything that needs disk space is done before the commit.
        for (const name of outgoing) makePrivateFolder(dirname(join(dataDir, aside, name)));
        for (const name of incoming) makePrivateFolder(dirname(join(dataDir, name)));
        for (const name of incoming) syncToDisk(join(incomingIn(staging), name), 'r+');
        syncFolders(incomingIn(staging), incoming);
        syncDirectory(dataDir);
        writePrivateFile(planPath(dataDir), JSON.stringify({ aside, outgoing, incoming }));
        applyPlan(dataDir);
        return outgoing.length > 0;
      });
    },

    [Symbol.dispose](): void {
      try {
        if (!existsSync(planPath(dataDir))) rmSync(staging, { recursive: true, force: true });
      } finally {
        lock.release();
      }
    },
  };
}

/** SQLite would replay an old database's log into a new one of the same name. */
const withLogs = (name: string) =>
  name.endsWith('.sqlite3') ? [name, `${name}-wal`, `${name}-shm`] : [name];

/** Carries out a committed plan. It is safe to interrupt it at any point and run it again. */
function applyPlan(dataDir: string): void {
  const staging = stagingOf(dataDir);
  if (existsSync(planPath(dataDir))) {
    const { aside, outgoing, incoming } = planSchema.parse(
      JSON.parse(readFileSync(planPath(dataDir), 'utf8')),
    );
    // If a name is in both places, the old file has been moved aside and the new one is already in.
    for (const name of outgoing) move(join(dataDir, name), join(dataDir, aside, name));
    if (outgoing.length > 0) syncFolders(join(dataDir, aside), outgoing);
    for (const name of incoming) move(join(incomingIn(staging), name), join(dataDir, name));
    syncFolders(dataDir, [...outgoing, ...incoming]);
    rmSync(planPath(dataDir));
    syncDirectory(staging);
  }
  rmSync(staging, { recursive: true, force: true });
}

function move(from: string, to: string): void {
  if (existsSync(from) && !existsSync(to)) renameWithRetries(from, to);
}

function syncFolders(root: string, names: string[]): void {
  for (const folder of new Set([...names.map((name) => dirname(join(root, name))), root]))
    syncDirectory(folder);
}

function withStorageErrors<Result>(dataDir: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (error instanceof GovernorError) throw error;
    const pending = existsSync(planPath(dataDir))
      ? ' A restore is half done, and the next start finishes it.'
      : '';
    throw new GovernorError(
      'STORAGE_UNAVAILABLE',
      `${dataDir} cannot be used: ${messageOf(error)}.${pending} Check the disk's space and permissions, then try again.`,
      { cause: error },
    );
  }
}
