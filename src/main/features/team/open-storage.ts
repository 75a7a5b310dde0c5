import { existsSync } from 'node:fs';
import { GovernorError } from '../../../shared/errors.ts';
import { ledgerPath, openSqliteStore } from '../../core/ledger/sqlite/sqlite-store.ts';
import { upgradeLedger } from '../../core/ledger/sqlite/upgrade.ts';
import { databaseUrlOf } from '../../platform/settings/database-url.ts';
import type { Settings } from '../../platform/settings/settings.ts';
import { holdDataDirectory } from '../../platform/storage/data-directory.ts';
import { diskStorage } from '../../platform/storage/feature-storage.ts';
import { fillReserve, usingReserve } from '../../platform/storage/reserve.ts';
import { PROJECTIONS } from '../projections/projections.ts';
import { remainsOfLedger, type Storage, type StorageOptions } from './storage.ts';

const REFILL_MS = 60_000;

/** Keeps a restore out of the data directory until it is closed. */
export async function openStorage(settings: Settings, options: StorageOptions): Promise<Storage> {
  const [{ dataDir }, url] = [settings, databaseUrlOf(settings)];
  using opening = new DisposableStack();
  opening.use(holdDataDirectory(dataDir, options));
  const storage =
    url === null
      ? await openSqliteStorage(dataDir, options)
      : (await import('./team-storage.ts')).openTeamStorage(dataDir, url, options);
  const hold = opening.move();
  return { ...storage, close: () => storage.close().finally(() => hold.dispose()) };
}

async function openSqliteStorage(
  dataDir: string,
  { create, now, onUpgrade }: StorageOptions,
): Promise<Storage> {
  const path = ledgerPath(dataDir);
  const remains = remainsOfLedger(dataDir);
  // A new ledger would have no freeze, no revocation and no spending, beside keys that may hold money.
  if (remains && !existsSync(path)) {
    throw new GovernorError(
      'STORAGE_CORRUPT',
      `The ledger at ${path} is gone, though ${remains} remains. Restore a backup. If you have none, export the keys, and import them in a new data directory.`,
    );
  }
  await upgradeLedger(path, PROJECTIONS, onUpgrade);
  // Opening takes a little room too, and `governor freeze` may have to do that first.
  const store = usingReserve(dataDir, () => openSqliteStore(path, now, { create, projections: PROJECTIONS }));
  fillReserve(dataDir);
  const refilling = setInterval(fillReserve, REFILL_MS, dataDir).unref();
  return {
    store,
    featureStorage: diskStorage(dataDir),
    database: null,
    now,
    copyLedgerTo: (copy) => store.copyTo(copy),
    async close() {
      clearInterval(refilling);
      fillReserve(dataDir, 0);
    },
  };
}
