// Which vault is in force after a restore, and what becomes of the keys in the others.
//
// The vault in force is the one that the backup's ledger is sealed with: the present copy if there is one, so that a
// changed passphrase stays changed. It takes in the keys of every vault that was opened. One that was not is set aside whole.
import { basename, join } from 'node:path';
import { GovernorError, hasCode } from '../../../../shared/errors.ts';
import { chainKey, chainLabel, isSameChain } from '../../../../shared/networks.ts';
import type { RestoreSecrets } from '../../../../shared/restore.ts';
import { type Owner, setAsideName, setAsideVaultsIn } from '../../../core/custody/kept-keys.ts';
import {
  decrypt,
  encrypt,
  encryptVault,
  inspectVault,
  type KeptKey,
  keysIn,
  type Label,
  labelled,
  openVault,
  type PublicKey,
  sealKeyIn,
  stretchingOf,
  type Vault,
  VAULT_NAME,
  type VaultFile,
  walletsOf,
} from '../../../core/custody/vault.ts';
import { familyOf } from '../../../payments/families.ts';
import { digestOf } from '../../../platform/digest.ts';
import { diskStorage } from '../../../platform/storage/feature-storage.ts';
import { diskFile } from '../../../platform/storage/stored-file.ts';
import { storedSecretsIn } from '../../team/stored-files.ts';
import { type Backup, VENDOR_VAULT } from '../folder.ts';
import type { Staging } from './staging.ts';

interface Found {
  file: VaultFile;
  isSound: boolean;
  label?: Label;
  opened?: { vault: Vault; passphrase: string };
}

type Opened = Found & Required<Pick<Found, 'opened'>>;

const needsPresent = (why: string) =>
  new GovernorError('PRESENT_PASSPHRASE_REQUIRED', `${why}, so this needs the present passphrase too.`);
const needsBackups = () =>
  new GovernorError(
    'BACKUP_PASSPHRASE_REQUIRED',
    'This also needs the passphrase that was in use when the backup was made.',
  );

const describeKey = (key: PublicKey) => `The ${chainLabel(key)} key ${key.address}`;
export const isAmong = (keys: PublicKey[], key: PublicKey) =>
  keys.some((one) => isSameChain(one, key) && one.address === key.address);

export const covers = (keys: PublicKey[], others: PublicKey[]) => others.every((key) => isAmong(keys, key));

/**
 * The one rule for a vault that is not opened and not in force, the buyer's or the vendor's. Unless all its keys are
 * among `kept`, it is set aside whole, where backups and exports find it. `known` stands in for a missing label.
 */
export function setAsideUnlessCovered(
  staging: Staging,
  owner: Owner,
  file: VaultFile,
  kept: PublicKey[],
  known: Label,
): void {
  const [content, found] = [file.read(), inspectVault(file)];
  if (content === null || (found?.label && covers(kept, found.label.keys))) return;
  const label = found && (found.label ?? known);
  staging.put(setAsideName(owner, digestOf(content).slice(0, 12)), label ? labelled(file, label) : content);
  if (!label) {
    staging.notes.keys.push(
      `The vault at ${file.place} cannot be read. It is kept as it is, in the folder "vaults".`,
    );
    return;
  }
  const whose = owner === 'vendor' ? "the vendor's passphrase" : 'the passphrase';
  for (const subject of label.keys.length > 0 ? label.keys.map(describeKey) : ['Whatever else it holds'])
    staging.notes.keys.push(
      `${subject} stays in a vault that is set aside. It is listed as a spare key, and can be exported with ${whose} that it had.`,
    );
}

export async function openVaults(
  dataDir: string,
  backup: Backup,
  { passphrases, skipPresentVault }: RestoreSecrets,
) {
  const unused = new Set(passphrases);

  async function find(path: string): Promise<Found | null> {
    const file = diskFile(path);
    if (!file.exists()) return null;
    const inspected = inspectVault(file);
    const found = { file, isSound: inspected !== null, label: inspected?.label };
    for (const passphrase of new Set(found.isSound ? passphrases : [])) {
      const vault = await openVault(file, passphrase).catch((error: unknown) => {
        if (!hasCode(error, 'WRONG_PASSPHRASE') && !hasCode(error, 'STORAGE_CORRUPT')) throw error;
      });
      if (!vault) continue;
      unused.delete(passphrase);
      return { ...found, opened: { vault, passphrase } };
    }
    return found;
  }

  const present = await find(join(dataDir, VAULT_NAME));
  const backups = await find(join(backup.folder, VAULT_NAME));
  // With no operator's passphrase, a backup is encrypted to the vendor's.
  const vendors = backup.seal_key === null || backups ? [] : [dataDir, backup.folder];
  const openers = [present, backups];
  for (const directory of vendors) openers.push(await find(join(directory, VENDOR_VAULT)));

  const isOpened = (one: Found | null): one is Opened => one?.opened !== undefined;
  const isUnopened = (one: Found | null): one is Found => one !== null && one.isSound && !one.opened;
  const opened = [present, backups].filter(isOpened);
  const sealedWith = (sealKey: string | null, among = opened) =>
    among.find((one) => sealKeyIn(one.opened.vault).address === sealKey);

  if (openers.some((one) => one?.isSound)) {
    const whose = vendors.length > 0 ? "the vendor's passphrase" : 'the passphrase';
    if (passphrases.length === 0)
      throw new GovernorError('PASSPHRASE_REQUIRED', `This restore needs ${whose}.`);
    if (unused.size > 0)
      throw new GovernorError(
        'WRONG_PASSPHRASE',
        'That passphrase opens no vault, here or in the backup. Try again.',
      );
  }

  /** Each key once, those of the vault in force first. */
  function keysWith(inForce: Opened): KeptKey[] {
    const all = [inForce, ...opened].flatMap((one) => keysIn(one.opened.vault, familyOf));
    return all.filter((key, index) => !isAmong(all.slice(0, index), key));
  }

  function noVaultFor(): GovernorError {
    if (openers.slice(1).some(isUnopened)) return needsBackups();
    if (isUnopened(present)) return needsPresent("The backup's own vault does not open it");
    return new GovernorError(
      'STORAGE_CORRUPT',
      `Neither ${backup.folder} nor this data directory has a sound copy of the vault that the backup was sealed with. Choose another backup.`,
    );
  }

  const opener = sealedWith(backup.seal_key, openers.filter(isOpened));
  if (backup.seal_key !== null && !opener) throw noVaultFor();

  if (isUnopened(present)) {
    if (!backups && skipPresentVault)
      throw new GovernorError(
        'FORBIDDEN',
        'This backup has no passphrase of its own, so only the present one can restore it here. Restore it into a new data directory.',
      );
    if (!backups) throw needsPresent('The backup is from before there was a passphrase');
    // As on a new machine, where a passphrase was set and nothing more.
    const isBlank =
      present.label?.keys.length === 0 &&
      !sealedWith(present.label.sealKey) &&
      (await storedSecretsIn(diskStorage(dataDir))).length === 0;
    if (!isBlank && !skipPresentVault)
      throw needsPresent('The keys that are here and those in the backup have different passphrases');
  }

  return {
    backupSeed: opener?.opened.vault.sealSeed,
    keys: keysWith,

    /** Null if neither side has a passphrase. `theirs` is what the backup's ledger names, and `ours` the present one's. */
    choose(theirs: Label, ours: Label | null): Opened | null {
      const inForce = theirs.sealKey === null ? opened[0] : sealedWith(theirs.sealKey);
      if (!inForce && theirs.sealKey === null && !present && !backups && !ours?.sealKey) return null;
      if (!inForce && (backups || theirs.sealKey !== null)) throw noVaultFor();
      if (!inForce)
        throw new GovernorError(
          'STORAGE_CORRUPT',
          'The vault here is damaged or gone, and this backup is from before the passphrase: it would lift that. Choose a later backup, or restore this one into a new data directory.',
        );

      // The backup's vault may stay unopened only if it can add no key.
      const isCovered = theirs.sealKey !== null && covers(keysWith(inForce), (backups?.label ?? theirs).keys);
      if (isUnopened(backups) && !isCovered) throw needsBackups();
      return inForce;
    },

    /** Puts the vault in force among the incoming files, with `wallets` as its wallets. */
    async stage(
      staging: Staging,
      inForce: Opened | null,
      wallets: PublicKey[],
      ours: Label | null,
    ): Promise<void> {
      const { notes } = staging;
      for (const name of await setAsideVaultsIn(diskStorage(staging.unpacked)))
        if (!diskStorage(dataDir).file(name).exists()) staging.take(name);
      if (!inForce) return;

      const { vault, passphrase } = inForce.opened;
      const keys = keysWith(inForce);
      const used = keys.filter((key) => isAmong(wallets, key));
      const spares = keys.filter((key) => !used.includes(key));
      const merged = {
        ...vault,
        seeds: Object.fromEntries(used.map((key) => [chainKey(key), key.seed])),
        spares,
      };
      staging.put(
        VAULT_NAME,
        await encryptVault(merged, passphrase, stretchingOf(inForce.file).cost, familyOf),
      );

      const isPresent = inForce === present;
      notes.keys.push(
        isPresent
          ? 'Afterwards, unlock with the present passphrase.'
          : 'Afterwards, unlock with the passphrase that was in use when the backup was made.',
        ...used.map((key) => `${describeKey(key)} will be the wallet.`),
        ...spares.map(
          (key) => `${describeKey(key)} is kept as a spare key. It pays nothing, and can be exported.`,
        ),
        ...wallets
          .filter((key) => !isAmong(keys, key))
          .map((key) => `${describeKey(key)} is in no vault that was opened, so that wallet cannot pay.`),
      );
      if (!isPresent) staging.removed.push('keychain.bin');
      if (present && !present.opened)
        setAsideUnlessCovered(staging, 'buyer', present.file, keys, ours ?? { sealKey: null, keys: [] });
      await stageSecrets(
        staging,
        vault,
        opened.map((one) => one.opened.vault),
      );
    },
  };
}

/** The present copy of a secret comes before the backup's, under whichever vault it was stored. */
async function stageSecrets(staging: Staging, inForce: Vault, opened: Vault[]): Promise<void> {
  const storages = [staging.dataDir, staging.unpacked].map(diskStorage);
  for (const name of new Set((await Promise.all(storages.map(storedSecretsIn))).flat())) {
    const [secret] = storages
      .flatMap((featureStorage) => featureStorage.file(name).read() ?? [])
      .flatMap((box) => opened.map((vault) => decrypt(walletsOf(vault).secretsKey, box)))
      .filter((one) => one !== null);
    if (secret !== undefined) {
      staging.put(name, encrypt(walletsOf(inForce).secretsKey, secret));
    } else {
      staging.removed.push(name);
      staging.notes.lost.push(
        `The stored ${basename(name, '.vault')} key, which no vault that was opened decrypts. Set it again.`,
      );
    }
  }
}
