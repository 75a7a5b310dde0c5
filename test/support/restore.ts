import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { restoreBackup } from '../../src/main/features/backup/restore/restore.ts';
import { filesUnder } from '../../src/main/platform/storage/data-directory.ts';
import { keyFromSeed } from '../../src/main/core/custody/key.ts';
import { parseKeypair } from '../../src/main/payments/solana/keys.ts';
import { openTestGovernor } from './governor.ts';
import { scratchDirectory } from './scratch.ts';

export async function backUp(governor): Promise<string> {
  const path = join(scratchDirectory(), 'backup');
  await governor.must('backup', { path });
  return path;
}

/** What the first release wrote for a data directory that is closed. */
export function backUpAsVersion1(dataDir: string): string {
  const folder = scratchDirectory();
  for (const name of ['ledger.sqlite3', 'facts.sqlite3', 'loop.sqlite3', 'vault.json'])
    if (existsSync(join(dataDir, name))) copyFileSync(join(dataDir, name), join(folder, name));
  return folder;
}

export async function restoreAndOpen(
  dataDir: string,
  folder: string,
  passphrases: string[] = [],
  options = {},
) {
  const result = await restoreBackup(dataDir, folder, { passphrases });
  return { ...(await openTestGovernor({ dataDir, ...options })), result };
}

export const addressIn = (path: string) =>
  keyFromSeed(parseKeypair(readFileSync(path, 'utf8'), path)).address;

/** The address of the key that an export really wrote. */
export async function exported(governor, request: object): Promise<string> {
  const path = join(scratchDirectory(), 'key.json');
  await governor.must('export_wallet', { network: 'devnet', path, ...request });
  return addressIn(path);
}

export const filesHolding = (folder: string, text: string) =>
  filesUnder(folder).filter((name) => readFileSync(join(folder, name)).includes(text));
