import { join } from 'node:path';
import { copyLedger } from '../../core/ledger/copy.ts';
import { openPostgresStore } from '../../core/ledger/postgres/postgres-store.ts';
import { digestOf } from '../../platform/digest.ts';
import { openSqliteStore } from '../../core/ledger/sqlite/sqlite-store.ts';
import { openPostgresStorage } from '../../platform/storage/postgres/postgres-storage.ts';
import { placeOf, SCHEMA } from '../../platform/storage/postgres/server.ts';
import { FACTS_FORMAT, factsPath } from '../logic/store/format.ts';
import { LOOP_FORMAT, loopPath } from '../automation/loop/database.ts';
import type { Storage, StorageOptions } from './storage.ts';
import { PROJECTIONS } from '../projections/projections.ts';

export const sideDatabasesIn = (directory: string) => [
  { store: 'facts', path: factsPath(directory), format: FACTS_FORMAT },
  { store: 'loop', path: loopPath(directory), format: LOOP_FORMAT },
];

/** Apart from the data directory's own files, and from another team's. */
export const copiesOf = (dataDir: string, url: string) =>
  join(dataDir, 'copies', digestOf(placeOf(url)).slice(0, 16));

/** Connects on first use, so that an instance can start while its database is away. */
export function openTeamStorage(dataDir: string, url: string, options: StorageOptions): Storage {
  const [address, database] = [{ url, schema: SCHEMA }, placeOf(url)];
  const directory = copiesOf(dataDir, url);
  const store = openPostgresStore(address, { ...options, projections: PROJECTIONS });
  const shared = openPostgresStorage({
    address,
    directory,
    databases: sideDatabasesIn(directory),
    ready: store.ready,
  });

  return {
    ...shared,
    store,
    database,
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
  };
}
