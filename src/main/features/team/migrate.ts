// Moves a data directory to PostgreSQL.
//
//   audit the source → copy it to a schema that no instance reads → audit the copy
//   → mark the source as moved → give the schema its real name
//
// So at every moment at most one of the two can be spent from, and a run that was cut off can be run again.
import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { GovernorError } from '../../../shared/errors.ts';
import { copyLedger } from '../../core/ledger/copy.ts';
import { createLedger } from '../../core/ledger/ledger.ts';
import { formatIn } from '../../core/ledger/postgres/schema.ts';
import { digestOf } from '../../platform/digest.ts';
import { markMoved, movedAway, moveOf, unmarkMoved } from '../../core/ledger/sqlite/moved.ts';
import { isLedgerInUse, ledgerPath, openSqliteStore } from '../../core/ledger/sqlite/sqlite-store.ts';
import type { Store } from '../../core/ledger/store.ts';
import { createAuditor } from '../../core/audit/auditor.ts';
import { checkPages, type Database, openDatabase } from '../../platform/storage/database.ts';
import { holdDataDirectory } from '../../platform/storage/data-directory.ts';
import { diskStorage } from '../../platform/storage/feature-storage.ts';
import { copyToPostgres } from '../../platform/storage/postgres/copy-tables.ts';
import {
  type Address,
  createConnector,
  isRefusal,
  placeOf,
  type Query,
  SCHEMA,
} from '../../platform/storage/postgres/server.ts';
import { tryProcessLock } from '../../platform/storage/process-lock.ts';
import { storedFilesIn } from './stored-files.ts';
import { FEATURE_FORMATS, openTeamLedger } from './team-storage.ts';
import { ledgerFormat } from '../../core/ledger/sqlite/format.ts';
import { PROJECTIONS } from '../projections/projections.ts';

export interface Migrated {
  database: string;
  entries: number;
  head: string;
}

type Report = (progress: string) => void;

export async function migrate(dataDir: string, url: string, report: Report = () => {}): Promise<Migrated> {
  const [path, place] = [ledgerPath(dataDir), placeOf(url)];
  const incoming = { url, schema: `${SCHEMA}_incoming_${digestOf(hostname() + dataDir).slice(0, 12)}` };
  function withSource<Result>(work: (database: Database) => Result): Result {
    if (isLedgerInUse(path)) throw busy(dataDir);
    const database = openDatabase(path, ledgerFormat(PROJECTIONS), { create: false });
    try {
      return work(database);
    } finally {
      database.close();
    }
  }

  await using opened = new AsyncDisposableStack();
  opened.use(holdDataDirectory(dataDir, { create: false }));
  const earlier = withSource(moveOf);
  if (!opened.use(tryProcessLock(`${path}.moving`))) throw busy(dataDir);
  const { query } = await opened
    .adopt(createConnector(incoming, []), (connector) => connector.close())
    .open();
  const live = await formatIn(query, { url, schema: SCHEMA });

  if (earlier) {
    const copy = live?.id === earlier.id ? live : await formatIn(query, incoming);
    if (copy?.id !== earlier.id) throw movedAway(path, earlier);
  } else {
    if (live) throw taken(place);
    const discard = () => query(`DROP SCHEMA IF EXISTS ${incoming.schema} CASCADE`);
    await discard();
    const head = await copyAll(dataDir, incoming, query, report).catch(async (error: unknown) => {
      await discard().catch(() => {});
      throw error;
    });
    const { id = '' } = (await formatIn(query, incoming)) ?? {};
    if (!withSource((database) => markMoved(database, { id, place }, head))) throw busy(dataDir);
  }

  if (!earlier || live?.id !== earlier.id) {
    // Without CASCADE, this drops only a schema that was made ready and is still empty.
    await query(`DROP SCHEMA IF EXISTS ${SCHEMA}; ALTER SCHEMA ${incoming.schema} RENAME TO ${SCHEMA}`).catch(
      (error: unknown) => {
        if (!isRefusal(error)) throw error;
        withSource(unmarkMoved);
        throw taken(place);
      },
    );
  }
  const moved = withSource((database) =>
    database
      .prepare<[], Omit<Migrated, 'database'>>('SELECT seq AS entries, hash AS head FROM journal_head')
      .get(),
  );
  return { database: place, entries: 0, head: '', ...moved };
}

/** Throws unless the database can be reached, and has a ledger. */
export async function assertHoldsLedger(url: string): Promise<void> {
  const store = openTeamLedger({ url, schema: SCHEMA }, { create: false });
  await store.ready().finally(() => store.close());
}

export function assertNotMoved(dataDir: string): void {
  if (!existsSync(ledgerPath(dataDir))) return;
  const database = openDatabase(ledgerPath(dataDir), ledgerFormat(PROJECTIONS));
  const move = moveOf(database);
  database.close();
  if (move) throw movedAway(ledgerPath(dataDir), move);
}

/** Gives the journal's last hash, which the audits of both ledgers reached. */
async function copyAll(dataDir: string, incoming: Address, query: Query, report: Report): Promise<string> {
  await using opened = new AsyncDisposableStack();
  const closed = <Kind extends Store>(store: Kind) => opened.adopt(store, (it) => it.close());
  async function audit(store: Store) {
    const auditor = createAuditor({ ledger: createLedger(store), dataDir, now: Date.now, log: report });
    await store.checkIntegrity();
    return auditor.verify().finally(() => auditor.close());
  }

  const source = closed(
    openSqliteStore(ledgerPath(dataDir), Date.now, { create: false, projections: PROJECTIONS }),
  );
  report('Checking the journal.');
  const { entries, head } = await audit(source);

  const target = closed(openTeamLedger(incoming, { create: true }));
  await target.ready();
  await copyLedger(source, target, (seq) => report(`Copied ${seq} of ${entries} journal entries.`));
  for (const [name, format] of Object.entries(FEATURE_FORMATS)) {
    const path = join(dataDir, `${name}.sqlite3`);
    if (!existsSync(path)) continue;
    const database = opened.adopt(openDatabase(path, format), (it) => void it.close());
    checkPages(database, format);
    await copyToPostgres(database, query);
  }
  const disk = diskStorage(dataDir);
  const runs = disk.filesIn('runs/unfinished').map((name) => `runs/unfinished/${name}`);
  for await (const { name, content } of storedFilesIn(disk, runs))
    await query({ text: 'INSERT INTO files VALUES ($1, $2)', values: [name, content] });

  report('Checking the copy.');
  if ((await audit(target)).head !== head) throw busy(dataDir);
  return head;
}

const busy = (dataDir: string) =>
  new GovernorError(
    'LEDGER_BUSY',
    `Governor is running on ${dataDir}. Quit it, then migrate. Nothing was moved.`,
  );

const taken = (place: string) =>
  new GovernorError(
    'LEDGER_EXISTS',
    `The database at ${place} already holds a ledger, and two cannot be merged. Nothing was moved. Choose an empty database.`,
  );
