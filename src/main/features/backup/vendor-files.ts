// What a backup and a restore must know of a vendor, as far as its files can still be read.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { hasCode } from '../../../shared/errors.ts';
import { diskFile } from '../../platform/storage/kept-file.ts';
import { vendorDirectory } from '../vendor/directory.ts';
import { openSetupFile, type StoredSetup, vendorVaultPath } from '../vendor/setup-file.ts';
import { isReadable, keysAt, labelOf } from '../../core/custody/vault.ts';

const anchorSchema = z.object({ sealKey: z.string(), revision: z.int() });

function orNull<Value>(read: () => Value): Value | null {
  try {
    return read();
  } catch {
    return null;
  }
}

export type VendorFiles = ReturnType<typeof vendorIn>;

export function vendorIn(dataDir: string) {
  const directory = vendorDirectory(dataDir);
  const vault = diskFile(vendorVaultPath(directory));
  const label = orNull(() => labelOf(vault));
  const anchor = orNull(() =>
    anchorSchema.parse(JSON.parse(readFileSync(join(directory, 'seal.json'), 'utf8'))),
  );

  let setup: StoredSetup | undefined;
  let isDamaged = false;
  try {
    setup = openSetupFile(directory).read();
  } catch (error) {
    // One that lacks only its key file or its vault is still the one to keep.
    isDamaged = !hasCode(error, 'VENDOR_LOCKED') && !hasCode(error, 'STORAGE_MISSING');
  }
  return {
    vault,
    hasSoundVault: isReadable(vault),
    sealKey: label?.sealKey ?? anchor?.sealKey ?? null,
    keys: label?.keys ?? keysAt((network) => setup?.networks[network]?.wallet),
    /** False if the vault may hold more than `keys`. */
    isLabelled: Boolean(label),
    /** Null if the set-up is damaged. */
    revision: isDamaged ? null : (setup?.revision ?? anchor?.revision ?? null),
    products: setup?.products.map(({ id }) => id) ?? [],
    mayHoldSecrets: vault.exists() || (setup?.products.some(({ job }) => typeof job === 'object') ?? true),
  };
}
