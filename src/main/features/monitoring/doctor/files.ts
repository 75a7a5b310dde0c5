// Checks of a data directory from outside the core, which may be unable to start on it.
import { existsSync, globSync, mkdtempDisposableSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import Sqlite from 'better-sqlite3';
import { hasCode, messageOf } from '../../../../shared/errors.ts';
import { type Auditor, createAuditor } from '../../../core/audit/auditor.ts';
import { createLedger, type Ledger } from '../../../core/ledger/ledger.ts';
import { ledgerPath } from '../../../core/ledger/sqlite/sqlite-store.ts';
import { databaseUrlOf } from '../../../platform/settings/database-url.ts';
import type { Settings } from '../../../platform/settings/settings.ts';
import { holdDataDirectory } from '../../../platform/storage/data-directory.ts';
import { openStorage } from '../../team/open-storage.ts';
import { remainsOfLedger } from '../../team/storage.ts';
import { check, type Finding, fine, problem, type Verdict, warning } from './findings.ts';
import { checkLedger } from './ledger.ts';

const RESTORE = 'Put a backup in its place: governor restore FOLDER';

/** Null when every page is sound. */
function damageIn(path: string): string | null {
  if (statSync(path).size === 0) return 'the file is empty';
  // A writer would fold a log that is there into the file. A reader would leave one behind where there was none.
  const readonly = ['-wal', '-journal'].some((suffix) => existsSync(path + suffix));
  let database: Sqlite.Database | undefined;
  try {
    database = new Sqlite(path, { readonly, fileMustExist: true });
    const finding = String(database.pragma('quick_check(1)', { simple: true }));
    return finding === 'ok' ? null : finding.replaceAll('\n', ' ');
  } catch (error) {
    if (error instanceof Sqlite.SqliteError && /^SQLITE_(CORRUPT|NOTADB)/.test(error.code))
      return error.message;
    throw new Error(`${path} cannot be read (${messageOf(error)}). Check its owner and permissions.`, {
      cause: error,
    });
  } finally {
    database?.close();
  }
}

function ledgerFile(dataDir: string): Verdict {
  const path = ledgerPath(dataDir);
  if (existsSync(path)) {
    const damage = damageIn(path);
    return damage
      ? problem(`${path} is corrupt (${damage}). ${RESTORE}`)
      : fine(`Every page of ${path} is sound.`);
  }
  const remains = remainsOfLedger(dataDir);
  if (remains) return problem(`${path} is gone, though ${remains} remains. ${RESTORE}`);
  return warning(`There is none at ${path}. The app makes one, and so does: governor demo`);
}

function otherDatabases(dataDir: string): Verdict {
  const paths = globSync(['*.sqlite3', 'local-chain/*.sqlite3', 'vendor/**/*.sqlite3'], { cwd: dataDir })
    .map((name) => join(dataDir, name))
    .filter((path) => path !== ledgerPath(dataDir));
  const damaged = paths.flatMap((path) => {
    const damage = damageIn(path);
    return damage ? `${path} is corrupt (${damage}).` : [];
  });
  if (damaged.length > 0)
    return problem(
      `${damaged.join(' ')} Restore a backup, or move the file away to start it afresh and lose what it held.`,
    );
  return fine(`Sound: ${paths.map((path) => relative(dataDir, path)).join(', ') || 'there are none yet'}.`);
}

/** An audit freezes spending when it finds tampering. A doctor only reports. */
const withoutWriting = (ledger: Ledger): Ledger => ({
  ...ledger,
  freeze: () => Promise.reject(new Error('The doctor changes nothing.')),
});

async function journal(auditor: Auditor): Promise<Verdict> {
  try {
    const { entries } = await auditor.verify();
    return fine(`All ${entries.toLocaleString('en')} entries add up to the books.`);
  } catch (error) {
    if (!hasCode(error, 'LEDGER_TAMPERED')) throw error;
    return problem(
      `${messageOf(error)} To mend rows: governor audit repair. For a damaged journal: governor restore FOLDER`,
    );
  }
}

async function checkStorage(settings: Settings): Promise<Finding[]> {
  await using opened = new AsyncDisposableStack();
  const storage = await openStorage(settings, { create: false, now: Date.now });
  const { store, featureStorage, database, now } = opened.adopt(storage, () => storage.close());
  opened.defer(() => store.close());
  await storage.connect?.();
  const ledger = withoutWriting(createLedger(store));
  const auditor = createAuditor({ ledger, dataDir: featureStorage.directory, now, log() {} });
  opened.defer(() => auditor.close());

  const place = database ? [await check('Ledger', () => fine(`It is in PostgreSQL, at ${database}.`))] : [];
  const audit = await check('Journal', () => journal(auditor));
  // Whatever else the ledger says would rest on what was tampered with.
  const contents = audit.status === 'problem' ? [] : await checkLedger({ ledger, auditor, featureStorage });
  return [...place, audit, ...contents];
}

const failed = async (error: unknown) => [await check('Ledger', () => problem(messageOf(error)))];

export async function checkFiles(settings: Settings): Promise<Finding[]> {
  const [{ dataDir }, databaseUrl] = [settings, databaseUrlOf(settings)];
  if (databaseUrl !== null) {
    // An instance's copies would otherwise be made in the data directory.
    using scratch = mkdtempDisposableSync(join(tmpdir(), 'governor-doctor-'));
    return await checkStorage({ ...settings, databaseUrl, dataDir: scratch.path }).catch(failed);
  }
  const ledger = await check('Ledger', () => {
    // Refused during a restore, and finishes one that was cut off.
    holdDataDirectory(dataDir, { create: false }).release();
    return ledgerFile(dataDir);
  });
  const others = await check('Other databases', () => otherDatabases(dataDir));
  if (ledger.status !== 'ok') return [ledger, others];
  return checkStorage(settings).then(
    (contents) => [ledger, others, ...contents],
    async (error: unknown) => [...(await failed(error)), others],
  );
}
