// The latest sealed entry, kept outside the ledger: a journal that was rolled back whole no longer reaches it.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Entry } from '../ledger/journal.ts';
import { readJsonFile } from '../../platform/storage/json-file.ts';
import { writePrivateFile } from '../../platform/storage/private-file.ts';
import { tampering } from './replay.ts';

const checkpointSchema = z.object({ seq: z.int().positive(), hash: z.string() });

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
  writePrivateFile(checkpointPath(dataDir), JSON.stringify({ seq, hash }));
}
