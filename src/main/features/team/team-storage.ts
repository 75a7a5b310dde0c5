import { join } from 'node:path';
import { listKeys } from '../../core/custody/kept-keys.ts';
import { copyLedger } from '../../core/ledger/copy.ts';
import { openPostgresStore } from '../../core/ledger/postgres/postgres-store.ts';
import { digestOf } from '../../platform/digest.ts';
import { openSqliteStore } from '../../core/ledger/sqlite/sqlite-store.ts';
import { type Format, openDatabase } from '../../platform/storage/database.ts';
import { copyFromPostgres } from '../../platform/storage/postgres/copy-tables.ts';
import { FILES_FORMAT, openPostgresStorage } from '../../platform/storage/postgres/postgres-storage.ts';
import {
  type Address,
  BEGIN_READING,
  createConnector,
  placeOf,
  SCHEMA,
} from '../../platform/storage/postgres/server.ts';
import { upgradeTables } from '../../platform/storage/postgres/upgrade-tables.ts';
import { FACTS_FORMAT } from '../logic/store/format.ts';
import { LOOP_FORMAT } from '../automation/loop/database.ts';
import type { Storage, StorageOptions } from './storage.ts';
import { PROJECTIONS } from '../projections/projections.ts';

/** By the names under which the features open them. */
export const FEATURE_FORMATS: Record<string, Format> = { facts: FACTS_FORMAT, loop: LOOP_FORMAT };

/** Apart from the data directory's own files, and from another team's. */
export const copiesOf = (dataDir: string, url: string) =>
  join(dataDir, 'copies', digestOf(placeOf(url)).slice(0, 16));

export const openTeamLedger = (address: Address, options: Pick<StorageOptions, 'create' | 'onUpgrade'>) =>
  openPostgresStore(address, {
    ...options,
    projections: PROJECTIONS,
    upgradeFeatures: (query, from) => upgradeTables(query, from, { ...FEATURE_FORMATS, files: FILES_FORMAT }),
  });

/** Connects on first use, so that an instance can start while its database is away. */
export function openTeamStorage(dataDir: string, url: string, options: StorageOptions): Storage {
  const [address, database] = [{ url, schema: SCHEMA }, placeOf(url)];
  const store = openTeamLedger(address, options);
  const shared = openPostgresStorage(address, copiesOf(dataDir, url), store.ready);
  // Listing the keys reads every vault, which copies it to this machine.
  const connect = () => listKeys(shared.featureStorage).then(() => {});
  shared.featureStorage.onRemoteChange(() => void connect().catch(() => {}));

  return {
    ...shared,
    store,
    database,
    connect,
    now: store.now,
    async copyLedgerTo(path) {
      await using opened = new AsyncDisposableStack();
      const snapshot = opened.adopt(await store.snapshot(), (it) => it.close());
      const copy = opened.adopt(
        openSqliteStore(path, store.now, { create: true, projections: PROJECTIONS }),
        (it) => it.close(),
      );
      await copyLedger(snapshot, copy);
    },
    async copyTablesTo(name, path) {
      const format = FEATURE_FORMATS[name];
      if (!format) throw new Error(`There are no tables called ${name}.`);
      await using opened = new AsyncDisposableStack();
      const copy = opened.adopt(openDatabase(path, format), (it) => void it.close());
      const { query } = await opened
        .adopt(createConnector(address, [], store.ready), (it) => it.close())
        .open();
      await query(BEGIN_READING);
      await copyFromPostgres(query, copy);
    },
  };
}
