// Where the buyer's side is kept: in the data directory, or in a team's database.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { checkpointPath } from '../../core/audit/checkpoint-file.ts';
import { VAULT_NAME } from '../../core/custody/vault.ts';
import { ledgerPath } from '../../core/ledger/sqlite/sqlite-store.ts';
import type { Store } from '../../core/ledger/store.ts';
import type { OnUpgrade } from '../../platform/storage/database.ts';
import type { FeatureStorage } from '../../platform/storage/feature-storage.ts';
import type { LargeFiles } from '../../platform/storage/postgres/large-files.ts';

export interface Storage {
  store: Store;
  featureStorage: FeatureStorage;
  /** Where a team shares its large goods. */
  largeFiles?: LargeFiles;
  /** The team's database, without its credentials. Null on SQLite. */
  database: string | null;
  /** The clock that the caps go by. */
  now: () => number;
  /** Reaches the team's database, and keeps a copy of its vaults. */
  connect?: () => Promise<void>;
  /** Writes one state of a feature's tables in the team's database as a SQLite file. */
  copyTablesTo?: (name: string, path: string) => Promise<void>;
  /** Writes one consistent state of the ledger as a SQLite file, while purchases go on. */
  copyLedgerTo(path: string): Promise<void>;
  /** For after the ledger has been closed. */
  close(): Promise<void>;
}

/** A file that shows that this directory once had a ledger. */
export const remainsOfLedger = (dataDir: string) =>
  [`${ledgerPath(dataDir)}-wal`, join(dataDir, VAULT_NAME), checkpointPath(dataDir)].find(existsSync);

export interface StorageOptions {
  create: boolean;
  now: () => number;
  onUpgrade?: OnUpgrade;
}
