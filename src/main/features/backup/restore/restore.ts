// A restore never forgets money, never loosens and drops no key. It is prepared whole, shown, and then switched in.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { GovernorError } from '../../../../shared/errors.ts';
import { timeText } from '../../../../shared/fields.ts';
import { chainKey, defaultNodeOf } from '../../../../shared/networks.ts';
import type { Restored, RestorePreview, RestoreSecrets } from '../../../../shared/restore.ts';
import { counted } from '../../../../shared/words.ts';
import { createAuditor } from '../../../core/audit/auditor.ts';
import { writeCheckpoint } from '../../../core/audit/checkpoint-file.ts';
import { SEALED_REPLICA_NAME } from '../../../core/audit/sealed-replica.ts';
import { sealWith } from '../../../core/custody/seal.ts';
import { keysAt, type Label, sealKeyIn } from '../../../core/custody/vault.ts';
import { goodsFilesIn } from '../../../core/gate/goods-store.ts';
import { parseChange } from '../../../core/ledger/changes.ts';
import { createLedger, type Ledger } from '../../../core/ledger/ledger.ts';
import { listsOf } from '../../../core/ledger/sql/lists.ts';
import { sqliteReader } from '../../../core/ledger/sqlite/reader.ts';
import { isLedgerInUse, ledgerPath, openSqliteStore } from '../../../core/ledger/sqlite/sqlite-store.ts';
import { type Carried, carryForward } from '../../../core/restore/carry-forward.ts';
import { connect } from '../../../platform/storage/connect.ts';
import { holdDataDirectory, takeDataDirectory } from '../../../platform/storage/data-directory.ts';
import { SETTINGS_NAME } from '../../agents/gemini/configuration.ts';
import { PROJECTIONS } from '../../projections/projections.ts';
import { LEDGER, readBackup, unpack } from '../folder.ts';
import { takeScratch } from '../scratch.ts';
import { stageFacts } from './facts.ts';
import { createStaging, named, type Staging } from './staging.ts';
import { stageLoop } from './unattended.ts';
import { openVaults } from './vaults.ts';
import { stageVendorAndPlayNetwork } from './vendor.ts';

const NO_SECRETS: RestoreSecrets = { passphrases: [] };

/** What a restore would do now. Governor may be running. */
export async function previewRestore(
  dataDir: string,
  folder: string,
  secrets = NO_SECRETS,
): Promise<RestorePreview> {
  using held = new DisposableStack();
  held.use(holdDataDirectory(dataDir));
  const scratch = held.use(await takeScratch(dataDir));
  return await prepare(createStaging(dataDir, scratch.path), folder, secrets);
}

/** Has the data directory to itself throughout. Nothing is changed if `confirm` throws. */
export async function restoreBackup(
  dataDir: string,
  folder: string,
  secrets = NO_SECRETS,
  confirm: (preview: RestorePreview) => Promise<void> = async () => {},
): Promise<Restored> {
  readBackup(folder);
  using directory = takeDataDirectory(dataDir);
  // An older Governor holds only the ledger.
  if (!directory || isLedgerInUse(ledgerPath(dataDir)))
    throw new GovernorError('LEDGER_BUSY', `Governor is running on ${dataDir}. Quit it, then restore.`);

  const staging = createStaging(dataDir, directory.staging);
  const preview = await prepare(staging, folder, secrets);
  await confirm(preview);
  const aside = `replaced-${timeText(Date.now()).replaceAll(':', '-')}`;
  const hasReplaced = directory.replaceFiles(
    [...staging.removed, 'checkpoint.json', SEALED_REPLICA_NAME, `${SEALED_REPLICA_NAME}-journal`],
    aside,
  );
  return { ...preview, replaced: hasReplaced ? join(dataDir, aside) : null };
}

async function prepare(staging: Staging, folder: string, secrets: RestoreSecrets): Promise<RestorePreview> {
  const { dataDir, incoming } = staging;
  const backup = readBackup(folder);
  const vaults = await openVaults(dataDir, backup, secrets);
  await unpack(backup, vaults.backupSeed, staging.unpacked);
  staging.take(LEDGER);

  const ours = await keysNamedHere(dataDir).catch(() => null);
  const inForce = vaults.choose(await withLedger(incoming, keysNamedIn), ours);
  const entries = await withLedger(incoming, (ledger) => audit(ledger, staging));
  const sealKey = inForce && sealKeyIn(inForce.opened.vault);
  const seal = sealKey ? { address: sealKey.address, sign: sealWith(sealKey) } : undefined;
  const carried = await carryForward({
    restoredPath: ledgerPath(incoming),
    replacedDir: dataDir,
    seal,
    now: Date.now,
    projections: PROJECTIONS,
  });
  describe(carried, ours !== null, staging);

  // A key that the ledger does not name would be a wallet that nobody is shown.
  const { wallets, guards } = await withLedger(incoming, async (ledger) => {
    for (const { network, chain, address } of inForce ? vaults.keys(inForce) : []) {
      const rpc_url = defaultNodeOf(network, chain);
      const unused = { network, chain, enabled: false, rpc_url, facilitator_url: null };
      const setup = await ledger.networkSetup(unused);
      if (!setup?.wallet) await ledger.setNetwork({ ...unused, ...setup, wallet: address }, seal?.sign);
    }
    // Otherwise the ledger that this one replaces could be put back unnoticed.
    if (seal) writeCheckpoint(incoming, await ledger.head());
    return { wallets: (await keysNamedIn(ledger)).keys, guards: await ledger.guards(null) };
  });
  await vaults.stage(staging, inForce, wallets, ours);
  await stageFacts(staging, guards);
  stageLoop(staging, carried.isComplete, Date.now());
  stageVendorAndPlayNetwork(staging, backup.files);
  // The goods that are here stay, since their purchases are carried forward.
  for (const name of goodsFilesIn(staging.unpacked)) if (!existsSync(join(dataDir, name))) staging.take(name);
  // The present settings hold the model's limits.
  if (!existsSync(join(dataDir, SETTINGS_NAME))) staging.take(SETTINGS_NAME);
  return { made_at: backup.made_at, entries, ...staging.notes };
}

async function withLedger<Result>(
  directory: string,
  work: (ledger: Ledger) => Promise<Result>,
): Promise<Result> {
  const ledger = createLedger(
    openSqliteStore(ledgerPath(directory), Date.now, { create: false, projections: PROJECTIONS }),
  );
  return work(ledger).finally(() => ledger.close());
}

async function keysNamedIn(ledger: Ledger): Promise<Label> {
  const { sealKey = null, wallets } = await ledger.keyState();
  return { sealKey, keys: keysAt((on) => wallets[chainKey(on)]) };
}

/** The present ledger may be in use, damaged or of an older format, so only its journal is read. */
async function keysNamedHere(dataDir: string): Promise<Label> {
  const database = connect(ledgerPath(dataDir), { readonly: true, fileMustExist: true });
  try {
    const lists = listsOf(sqliteReader(database, async (read) => read()));
    const entriesOf = (kind: string) =>
      lists.entries({ session_id: null, kind }, { after: 0, limit: Number.MAX_SAFE_INTEGER });
    const entries = [...(await entriesOf('PASSPHRASE_SET')), ...(await entriesOf('NETWORK_SET'))];
    let sealKey: string | null = null;
    const wallets = new Map<string, string | undefined>();
    for (const change of entries.map(parseChange)) {
      if (change?.kind === 'PASSPHRASE_SET') sealKey ??= change.data.seal_key;
      if (change?.kind === 'NETWORK_SET') wallets.set(chainKey(change.data), change.data.wallet ?? undefined);
    }
    return { sealKey, keys: keysAt((on) => wallets.get(chainKey(on))) };
  } finally {
    database.close();
  }
}

async function audit(ledger: Ledger, { unpacked }: Staging): Promise<number> {
  const auditor = createAuditor({ ledger, dataDir: unpacked, now: Date.now, log() {} });
  try {
    await ledger.checkIntegrity();
    return (await auditor.verify()).entries;
  } finally {
    await auditor.close();
  }
}

function describe(carried: Carried, isLedgerReadable: boolean, { notes }: Staging): void {
  const { purchases, transfers, revoked, suspended } = carried;
  notes.lost.push(...carried.lost.map((sentence) => `A later loosening is undone. ${sentence}`));
  if (!carried.isComplete) {
    const why = isLedgerReadable
      ? 'The ledger here does not continue from the backup, or is incomplete, so its settings may be lost'
      : 'There is no readable ledger here, so agents and settings are as they were at the backup';
    notes.lost.push(
      `${why}. Governor will look for later payments on the chain, but cannot recover later model calls.`,
    );
  }
  if (purchases > 0) notes.kept.push(`${counted(purchases, 'purchase')} since the backup.`);
  if (transfers > 0) notes.kept.push(`${counted(transfers, 'transfer')} since the backup.`);
  if (revoked.length > 0) notes.kept.push(`These agents stay revoked: ${named(revoked)}.`);
  notes.kept.push(...carried.tightened);
  notes.held.push('Spending is frozen until you lift the freeze.', ...carried.usedUp);
  if (suspended.length > 0)
    notes.held.push(`These agents are suspended until you confirm each by name: ${named(suspended)}.`);
}
