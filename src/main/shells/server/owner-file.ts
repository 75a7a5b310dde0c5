// How the CLI finds the app that owns a data directory. The tokens in this file allow only what opening the ledger
// already allows: they can read and tighten limits, but loosening still needs the passphrase.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { readJsonFile } from '../../platform/storage/json-file.ts';
import { writePrivateFile } from '../../platform/storage/private-file.ts';
import { tryProcessLock } from '../../platform/storage/process-lock.ts';
import { usingReserve } from '../../platform/storage/reserve.ts';

const ownerSchema = z.object({
  port: z.int(),
  tokens: z.object({ operator: z.string(), vendor: z.string() }),
});
export type Owner = z.output<typeof ownerSchema>;

const filePath = (dataDir: string) => join(dataDir, 'owner.json');
const lockPath = (dataDir: string) => join(dataDir, 'owner.lock');

/** Returns a function that gives up ownership, or null if another process is the owner. */
export function claimOwnership(dataDir: string, owner: Owner): (() => void) | null {
  const lock = tryProcessLock(lockPath(dataDir));
  if (!lock) return null;
  try {
    usingReserve(dataDir, () => writePrivateFile(filePath(dataDir), JSON.stringify(owner)));
  } catch (error) {
    lock.release();
    throw error;
  }
  return () => {
    rmSync(filePath(dataDir), { force: true });
    lock.release();
  };
}

export function findOwner(dataDir: string): Owner | null {
  const owner = readJsonFile(filePath(dataDir), ownerSchema);
  if (!owner) return null;
  // After a crash another program may have the port, and it must not be sent a token or a passphrase.
  const lock = tryProcessLock(lockPath(dataDir));
  if (!lock) return owner;
  rmSync(filePath(dataDir), { force: true });
  lock.release();
  return null;
}
