import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { makePrivateFolder } from '../../platform/storage/private-file.ts';
import { tryProcessLock } from '../../platform/storage/process-lock.ts';

const LOCK_POLL_MS = 100;

/**
 * An empty folder for unencrypted copies, in the data directory, where the originals are. One holder has it at a
 * time, and so may delete what a killed one left.
 */
export async function takeScratch(dataDir: string) {
  const path = join(dataDir, 'scratch');
  const remove = () => rmSync(path, { recursive: true, force: true });
  using held = new DisposableStack();
  while (!held.use(tryProcessLock(`${path}.lock`))) await sleep(LOCK_POLL_MS);
  remove();
  makePrivateFolder(path);
  held.defer(remove);
  return Object.assign(held.move(), { path });
}
