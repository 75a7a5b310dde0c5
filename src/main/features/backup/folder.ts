// A backup is a folder with backup.json, and the files that it lists under their names in the data directory.
// If it has a seal key, each is NAME.age, except the vaults: they are encrypted already, and open the rest.
// A folder with a ledger and no backup.json is version 1.
import { createReadStream, existsSync, readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { z } from 'zod';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { VAULTS } from '../../core/custody/kept-keys.ts';
import { VAULT_NAME } from '../../core/custody/vault.ts';
import { makePrivateFolder, syncDirectory, writePrivateFile } from '../../platform/storage/private-file.ts';
import { decrypting, encrypting } from './encryption.ts';

export const LEDGER = 'ledger.sqlite3';
export const FACTS = 'facts.sqlite3';
export const LOOP = 'loop.sqlite3';
export const VENDOR_VAULT = VAULTS.vendor;

const MANIFEST = 'backup.json';
const VERSION = 2;

/** No name may lead out of its folder. */
export const fileName = z
  .string()
  .refine((name) => name.split('/').every((part) => /^(?!\.+$)[^\\:\0]+$/.test(part)));

const manifestSchema = z.object({
  made_at: z.iso.datetime().nullable(),
  seal_key: z.string().nullable(),
  files: z.array(fileName).refine((names) => names.includes(LEDGER)),
});

export interface Backup extends z.output<typeof manifestSchema> {
  folder: string;
}

const isEncrypted = (sealKey: string | null, name: string): sealKey is string =>
  sealKey !== null && name !== VAULT_NAME && name !== VENDOR_VAULT;

const storedPath = (folder: string, sealKey: string | null, name: string) =>
  join(folder, isEncrypted(sealKey, name) ? `${name}.age` : name);

export function writerTo(folder: string, sealKey: string | null, madeAt: string) {
  const files: string[] = [];
  // First, so that a backup which is cut off is never taken for a whole one of version 1.
  writePrivateFile(join(folder, MANIFEST), JSON.stringify({ version: VERSION }));
  return {
    async add(name: string, content: Readable | Buffer): Promise<void> {
      const path = storedPath(folder, sealKey, name);
      const plain = content instanceof Readable ? content : Readable.from([content]);
      makePrivateFolder(dirname(path));
      const stored = isEncrypted(sealKey, name) ? await encrypting(plain, sealKey) : plain;
      await writeFile(path, stored, { mode: 0o600, flush: true });
      syncDirectory(dirname(path));
      files.push(name);
    },
    finish(): void {
      const manifest = { version: VERSION, made_at: madeAt, seal_key: sealKey, files };
      writePrivateFile(join(folder, MANIFEST), JSON.stringify(manifest, null, 2));
    },
  };
}

const damaged = (folder: string, finding: string) =>
  new GovernorError(
    'STORAGE_CORRUPT',
    `The backup at ${folder} is incomplete or damaged (${finding}). Choose another.`,
  );

export function readBackup(folder: string): Backup {
  if (!existsSync(join(folder, MANIFEST))) return readVersion1(folder);
  let stored: unknown;
  try {
    stored = JSON.parse(readFileSync(join(folder, MANIFEST), 'utf8'));
  } catch {
    throw damaged(folder, `${MANIFEST} cannot be read`);
  }
  if (z.object({ version: z.int().gt(VERSION) }).safeParse(stored).success)
    throw new GovernorError(
      'STORAGE_NEWER',
      `The backup at ${folder} is from a newer Governor. Upgrade Governor.`,
    );
  const manifest = manifestSchema.safeParse(stored).data;
  if (!manifest) throw damaged(folder, `${MANIFEST} does not list its files`);
  const missing = manifest.files.find((name) => !existsSync(storedPath(folder, manifest.seal_key, name)));
  if (missing) throw damaged(folder, `${missing} is missing`);
  return { ...manifest, folder };
}

/** The names of a backup's files as they are stored. Its list comes last, so that a copy which is cut off is not whole. */
export function filesOfBackup(folder: string): string[] {
  const { seal_key, files } = readBackup(folder);
  const stored = files.map((name) => storedPath('', seal_key, name));
  return existsSync(join(folder, MANIFEST)) ? [...stored, MANIFEST] : stored;
}

function readVersion1(folder: string): Backup {
  const names = [...[LEDGER, FACTS, LOOP].flatMap((name) => [name, `${name}-wal`]), VAULT_NAME];
  const files = names.filter((name) => existsSync(join(folder, name)));
  if (files.includes(LEDGER)) return { made_at: null, seal_key: null, files, folder };
  throw new GovernorError('STORAGE_MISSING', `${folder} is not a backup: it has no ${MANIFEST}.`);
}

/** Writes every file, decrypted, under `destination`. */
export async function unpack(
  { folder, seal_key, files }: Backup,
  sealSeed: Uint8Array | undefined,
  destination: string,
) {
  for (const name of files) {
    const path = join(destination, name);
    makePrivateFolder(dirname(path));
    const stored = createReadStream(storedPath(folder, seal_key, name));
    try {
      const plain = sealSeed && isEncrypted(seal_key, name) ? await decrypting(stored, sealSeed) : stored;
      await writeFile(path, plain, { mode: 0o600 });
    } catch (error) {
      if (!(error instanceof Error && 'syscall' in error)) throw damaged(folder, `${name} does not decrypt`);
      throw new GovernorError(
        'FILE_UNWRITABLE',
        `${name} could not be copied from the backup: ${messageOf(error)}`,
      );
    } finally {
      stored.destroy();
    }
  }
}
