// The vendor and the local chain are never rolled back. The backup supplies only what is missing or damaged here, or
// what it has more of.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { GovernorError } from '../../../../shared/errors.ts';
import { isSameChain } from '../../../../shared/networks.ts';
import { filesUnder } from '../../../platform/storage/data-directory.ts';
import { VENDOR_VAULT } from '../folder.ts';
import { vendorIn } from '../vendor-files.ts';
import { named, readIfSound, type Staging } from './staging.ts';
import { covers, isAmong, setAsideUnlessCovered } from './vaults.ts';

const PLAY_KEY = 'wallets/local.json';
const PLAY_ORDERS = 'vendor/orders.sqlite3';
const PLAY_FILE = /^(wallets\/|local-chain\/|facilitator\/|vendor\/(wallet\.json|orders\.sqlite3)$)/;

const isDatabase = (name: string) => name.endsWith('.sqlite3');
const isSound = (path: string) =>
  isDatabase(path) ? readIfSound(path, () => true) !== null : existsSync(path);

/** True if the backup's order book has every order and transfer that is here, at least as far along, and more. */
const BACKUP_IS_AHEAD = `
  SELECT NOT EXISTS (SELECT 1 FROM main.orders ours LEFT JOIN backup.orders theirs USING (id)
                     WHERE theirs.id IS NULL OR ours.updated_ms > theirs.updated_ms)
     AND NOT EXISTS (SELECT id, created_ms FROM main.transfers EXCEPT SELECT id, created_ms FROM backup.transfers)
     AND (SELECT count(*) FROM backup.orders) + (SELECT count(*) FROM backup.transfers)
       > (SELECT count(*) FROM main.orders) + (SELECT count(*) FROM main.transfers)`;

function isBackupAhead({ dataDir, unpacked }: Staging, name: string): boolean {
  if (!name.endsWith('/orders.sqlite3') || !existsSync(join(unpacked, name))) return false;
  const answer = readIfSound(join(dataDir, name), (database) => {
    database.prepare('ATTACH ? AS backup').run(join(unpacked, name));
    return database.prepare(BACKUP_IS_AHEAD).pluck().get();
  });
  return answer === 1;
}

function take(staging: Staging, name: string): void {
  if (!isSound(join(staging.unpacked, name)))
    throw new GovernorError('STORAGE_CORRUPT', `The backup's ${name} is corrupt. Choose another backup.`);
  staging.take(name);
}

export function stageVendorAndPlayNetwork(staging: Staging, files: string[]): void {
  const play = files.filter((name) => PLAY_FILE.test(name));
  stageVendor(
    staging,
    files.filter((name) => name.startsWith('vendor/') && !play.includes(name)),
  );
  stagePlayNetwork(staging, play);
}

/** The play keys, the chain and its orders agree only with each other, and with the ledger that paid there. */
function stagePlayNetwork(staging: Staging, files: string[]): void {
  const { dataDir, unpacked } = staging;
  const [ours, theirs] = [dataDir, unpacked].map((directory) =>
    existsSync(join(directory, PLAY_KEY)) ? readFileSync(join(directory, PLAY_KEY), 'utf8') : null,
  );
  const isAnother = ours !== null && theirs !== null && ours !== theirs;
  const isReplaced = isAnother || isBackupAhead(staging, PLAY_ORDERS);
  if (isReplaced) {
    const present = filesUnder(dataDir, '{wallets,local-chain,facilitator,vendor}/*.{json,sqlite3}');
    staging.removed.push(...present.filter((name) => PLAY_FILE.test(name)));
  }
  if (isAnother)
    staging.notes.lost.push("This machine's local chain and play money. The backup has its own.");
  for (const name of files) if (isReplaced || !isSound(join(dataDir, name))) take(staging, name);
}

function stageVendor(staging: Staging, files: string[]): void {
  if (files.length === 0) return;
  const { dataDir, notes } = staging;
  const [ours, theirs] = [vendorIn(dataDir), vendorIn(staging.unpacked)];
  const hasSameSeal = ours.sealKey !== null && ours.sealKey === theirs.sealKey;
  const isAnother =
    (ours.sealKey !== null && theirs.sealKey !== null && !hasSameSeal) ||
    ours.keys.some((key) => !isAmong(theirs.keys, key) && theirs.keys.some((one) => isSameChain(one, key)));

  function takesTheirSetup(): boolean {
    if (theirs.revision === null) return false;
    // An unsealed set-up would lift the passphrase.
    if (!theirs.vault.exists() && (ours.vault.exists() || ours.sealKey !== null)) return false;
    if (isAnother)
      return ours.keys.length === 0 && filesUnder(dataDir, 'vendor/*/orders.sqlite3').length === 0;
    if (ours.revision === null || (theirs.vault.exists() && ours.sealKey === null)) return true;
    return theirs.revision > ours.revision && covers(theirs.keys, ours.keys);
  }
  const takesSetup = takesTheirSetup();
  const hasEveryKey = hasSameSeal && ours.hasSoundVault && covers(ours.keys, theirs.keys);
  const takesVault =
    (takesSetup || (hasSameSeal && !ours.hasSoundVault)) && theirs.vault.exists() && !hasEveryKey;

  const [winner, loser] = takesVault ? [theirs, ours] : [ours, theirs];
  if (!hasEveryKey) setAsideUnlessCovered(staging, 'vendor', loser.vault, winner.keys, loser);
  if (takesVault) {
    take(staging, VENDOR_VAULT);
    notes.keys.push("The vendor's passphrase is the one that it had when the backup was made.");
  }

  if (isAnother && !takesSetup) {
    notes.kept.push(
      'The vendor that is here, with its products and orders. The backup has another: to run that one, restore into a new data directory.',
    );
    return;
  }
  const lost = takesSetup ? ours.products.filter((id) => !theirs.products.includes(id)) : [];
  if (lost.length > 0) notes.lost.push(`The vendor's products ${named(lost)}.`);
  notes.kept.push(
    takesSetup
      ? "The vendor's products and set-up, as in the backup."
      : "The vendor's products and set-up, as they are now.",
  );

  for (const name of files.filter((one) => one !== VENDOR_VAULT)) {
    const [, network, nested] = name.split('/');
    const isUsable = isSound(join(dataDir, name));
    if (nested === undefined) {
      const isSetup = /\/(setup|seal)\.json$/.test(name);
      if (takesSetup || (!isUsable && !isSetup)) take(staging, name);
    } else if (!isUsable || isBackupAhead(staging, name)) {
      take(staging, name);
      if (!isUsable && isDatabase(name))
        notes.lost.push(
          `Any ${network} orders and refunds of the vendor since the backup: there is no readable order book here.`,
        );
    } else if (isDatabase(name)) {
      notes.kept.push(`All of the vendor's ${network} orders and refunds.`);
    }
  }
}
