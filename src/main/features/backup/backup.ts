// Writes a backup while purchases go on.
import { createReadStream, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename, join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { timeText } from '../../../shared/fields.ts';
import { labelOf, VAULT_NAME } from '../../core/custody/vault.ts';
import { goodsFilesIn } from '../../core/gate/goods-store.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { passphraseRequired } from '../../core/ledger/refusal.ts';
import { filesUnder } from '../../platform/storage/data-directory.ts';
import { makePrivateFolder } from '../../platform/storage/private-file.ts';
import { loadFile } from '../../platform/storage/stored-file.ts';
import { providersIn } from '../models/providers.ts';
import type { Storage } from '../team/storage.ts';
import { storedFilesIn } from '../team/stored-files.ts';
import { FACTS, LEDGER, LOOP, VENDOR_VAULT, writerTo } from './folder.ts';
import { takeScratch } from './scratch.ts';
import { vendorIn } from './vendor-files.ts';

interface BackupParts {
  dataDir: string;
  storage: Storage;
  ledger: Ledger;
}

/** These belong to a running process. */
const TEMPORARY = /(\.lock|\.tmp|-wal|-shm|-journal|\/owner\.json)$/;

/**
 * The files that stay on this machine, even on a team. A file is copied after any file that refers to it: orders
 * before the chain that paid them, and the seal before the set-up, before the vault.
 */
const OWN_FILES = ['vendor/seal.json', 'vendor/**/*', 'local-chain/*.sqlite3', 'facilitator/*', 'wallets/*'];

function ownFilesIn(dataDir: string): string[] {
  const names = new Set(OWN_FILES.flatMap((pattern) => filesUnder(dataDir, pattern)));
  const hasVault = names.delete(VENDOR_VAULT);
  return [...[...names].filter((name) => !TEMPORARY.test(name)), ...(hasVault ? [VENDOR_VAULT] : [])];
}

export async function writeBackup(parts: BackupParts, folder: string): Promise<{ encrypted: boolean }> {
  const { dataDir, storage } = parts;
  const { featureStorage } = storage;
  try {
    using scratch = await takeScratch(dataDir);
    if (existsSync(folder) && readdirSync(folder).length > 0)
      throw new GovernorError('FILE_EXISTS', `${folder} is not empty. Choose a new folder for each backup.`);
    const sealKey = await recipientFor(parts);
    makePrivateFolder(folder);
    using unfinished = new DisposableStack();
    unfinished.defer(() =>
      readdirSync(folder).forEach((name) => rmSync(join(folder, name), { recursive: true })),
    );
    const writer = writerTo(folder, sealKey, timeText(storage.now()));

    async function addDatabase(name: string, copyTo: (path: string) => Promise<void>): Promise<void> {
      const copy = join(scratch.path, name.replaceAll('/', '-'));
      await copyTo(copy);
      // A secret may have been stored since the backup began.
      if (sealKey === null && (await recipientFor(parts)) !== null) throw passphraseWasSet();
      await writer.add(name, createReadStream(copy));
      rmSync(copy);
    }

    // The ledger is copied after the facts and the loop. A backup may then have a purchase without the firing that
    // made it, but never the reverse.
    for (const name of [FACTS, LOOP]) {
      const [path, { copyTablesTo }] = [join(dataDir, name), storage];
      if (copyTablesTo) await addDatabase(name, (copy) => copyTablesTo(basename(name, '.sqlite3'), copy));
      else if (existsSync(path)) await addDatabase(name, (copy) => copyDatabase(path, copy));
    }
    await addDatabase(LEDGER, (copy) => storage.copyLedgerTo(copy));
    // After the ledger, so that the vault has every key that the ledger names.
    for await (const { name, content } of storedFilesIn(featureStorage)) await writer.add(name, content);
    for (const name of goodsFilesIn(dataDir)) {
      // Old goods may be removed meanwhile.
      const file = await open(join(dataDir, name)).catch(() => null);
      if (file) await writer.add(name, file.createReadStream());
    }
    for (const name of ownFilesIn(dataDir)) {
      const path = join(dataDir, name);
      if (name.endsWith('.sqlite3')) await addDatabase(name, (copy) => copyDatabase(path, copy));
      else await writer.add(name, readFileSync(path));
    }
    if ((await recipientFor(parts)) !== sealKey) throw passphraseWasSet();
    writer.finish();
    unfinished.move();
    return { encrypted: sealKey !== null };
  } catch (error) {
    if (error instanceof GovernorError) throw error;
    throw new GovernorError(
      'FILE_UNWRITABLE',
      `The backup could not be written to ${folder}: ${messageOf(error)}`,
    );
  }
}

const passphraseWasSet = () =>
  new GovernorError('VAULT_BUSY', 'A passphrase was set while the backup was being written. Try again.');

/** The seal key to encrypt to: the operator's, or else the vendor's. Null if there is neither, and nothing is secret. */
async function recipientFor({ dataDir, storage, ledger }: BackupParts): Promise<string | null> {
  const vault = await loadFile(storage.featureStorage.file(VAULT_NAME));
  const sealKey = await ledger.sealKey();
  if (sealKey !== undefined || vault.read()) {
    // Throws if the vault is gone or damaged: nothing could then open the backup.
    const inVault = labelOf(vault)?.sealKey ?? sealKey;
    // Giving the passphrase ties the ledger to the vault.
    if (sealKey === undefined) throw passphraseRequired();
    if (inVault === sealKey) return sealKey;
    throw new GovernorError(
      'LEDGER_TAMPERED',
      `The ledger is sealed with another key than the one in ${vault.place}, so no backup was made. Restore an earlier one.`,
    );
  }

  const vendor = vendorIn(dataDir);
  if (vendor.hasSoundVault && vendor.sealKey !== null) return vendor.sealKey;
  const [server] = await ledger.lists.entries({ kind: 'UPSTREAM_SET' }, { after: 0, limit: 1 });
  const secrets =
    (server && "an MCP server's arguments and secrets") ||
    ((await providersIn(ledger)).some(({ secrets_digest }) => secrets_digest) && "a model provider's key") ||
    (vendor.mayHoldSecrets && "the vendor's endpoints and secrets");
  if (!secrets) return null;
  throw new GovernorError(
    'PASSPHRASE_NOT_SET',
    `The backup would hold ${secrets}, and there is no passphrase to encrypt it. Set one under Wallets, or with \`governor passphrase set\`.`,
  );
}

async function copyDatabase(from: string, to: string): Promise<void> {
  const snapshot = new Sqlite(from, { readonly: true });
  try {
    // An open read transaction pins one state. Without it, every write would start the copy again.
    snapshot.exec('BEGIN; SELECT 1 FROM sqlite_schema');
    await snapshot.backup(to);
  } catch (error) {
    throw new Error(`${from} could not be copied (${messageOf(error)})`, { cause: error });
  } finally {
    snapshot.close();
  }
}
