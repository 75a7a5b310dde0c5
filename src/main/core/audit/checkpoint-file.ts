// A recent entry, kept outside the ledger: an older copy of the ledger does not reach it.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Entry } from '../ledger/journal.ts';
import type { Lists } from '../ledger/store.ts';
import { readJsonFile } from '../../platform/storage/json-file.ts';
import { writePrivateFile } from '../../platform/storage/private-file.ts';
import { tampering } from './replay.ts';

const checkpointSchema = z.object({ seq: z.int().positive(), hash: z.string() });

/** Each is as long as the last, so that one can be written over another. */
const FILE_BYTES = 128;

export type Checkpoint = Pick<Entry, 'seq' | 'hash'>;

export const checkpointPath = (dataDir: string) => join(dataDir, 'checkpoint.json');

export function readCheckpoint(dataDir: string): Checkpoint | null {
  const path = checkpointPath(dataDir);
  if (!existsSync(path)) return null;
  const checkpoint = readJsonFile(path, checkpointSchema);
  if (checkpoint) return checkpoint;
  throw tampering(`The checkpoint at ${path} was changed.`);
}

export function writeCheckpoint(dataDir: string, { seq, hash }: Checkpoint): void {
  const [path, text] = [checkpointPath(dataDir), JSON.stringify({ seq, hash }).padEnd(FILE_BYTES)];
  try {
    writePrivateFile(path, text);
  } catch (error) {
    if (!existsSync(path)) throw error;
    // A full disk has no room for a new file, but the old one's block can be used again.
    writeFileSync(path, text, { flag: 'r+', flush: true });
  }
}

/** Throws unless the journal still holds an entry that is known from elsewhere. */
export async function assertReaches(journal: Lists, known: Checkpoint | null | undefined): Promise<void> {
  if (!known?.seq) return;
  const [entry] = await journal.entries({}, { after: known.seq - 1, limit: 1 });
  if (entry?.hash === known.hash) return;
  throw tampering(
    `The ledger is an older copy, or its journal was cut off or rewritten: entry ${known.seq} is not the one seen before. Revocations, freezes and lower limits may be missing from it, so check your agents and limits before you lift the freeze.`,
  );
}
