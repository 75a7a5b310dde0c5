// What a backup and a restore must know of a vendor, as far as its files can still be read.
import { hasCode } from '../../../shared/errors.ts';
import { DEFAULT_CHAIN } from '../../../shared/networks.ts';
import { inspectVault, keysAt } from '../../core/custody/vault.ts';
import { diskFile } from '../../platform/storage/stored-file.ts';
import { vendorDirectory } from '../vendor/directory.ts';
import { openSetupFile, type StoredSetup, vendorVaultPath } from '../vendor/setup-file.ts';

export function vendorIn(dataDir: string) {
  const directory = vendorDirectory(dataDir);
  const vault = diskFile(vendorVaultPath(directory));
  const inspected = inspectVault(vault);
  const file = openSetupFile(directory);
  const anchor = file.anchor();

  let setup: StoredSetup | undefined;
  let isDamaged = false;
  try {
    setup = file.read();
  } catch (error) {
    // One that lacks only its key file or its vault is still the one to keep.
    isDamaged = !hasCode(error, 'VENDOR_LOCKED') && !hasCode(error, 'STORAGE_MISSING');
  }
  return {
    vault,
    hasSoundVault: inspected !== null,
    sealKey: inspected?.label?.sealKey ?? anchor?.sealKey ?? null,
    // A vault with no label is of format 1.
    keys:
      inspected?.label?.keys ??
      keysAt(({ network, chain }) =>
        chain === DEFAULT_CHAIN ? setup?.networks[network]?.wallet : undefined,
      ),
    /** Null if the set-up is damaged. */
    revision: isDamaged ? null : (setup?.revision ?? anchor?.revision ?? null),
    products: setup?.products.map(({ id }) => id) ?? [],
    mayHoldSecrets: vault.exists() || (setup?.products.some(({ job }) => typeof job === 'object') ?? true),
  };
}
