import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { startTestChain } from '../support/local-chain.ts';
import { startFaultyRpc } from '../support/faulty-rpc.ts';
import { openTestGovernor, PASSPHRASE } from '../support/governor.ts';
import { backUpAsVersion1, restoreAndOpen } from '../support/restore.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { clockOf, copyOf, expectWhole, isKilledUpgrading, RELEASES } from '../support/stored.ts';

const [release] = RELEASES;
const ledgerIn = (dataDir: string) => new Sqlite(join(dataDir, 'ledger.sqlite3'));

function stateOf(dataDir: string) {
  const database = ledgerIn(dataDir);
  const purchases = database.prepare('SELECT count(*) FROM purchases').pluck().get();
  const version = database.pragma('user_version', { simple: true });
  database.close();
  return { version, purchases };
}

test('an upgrade that is killed at any step leaves one version whole, and the next start finishes', async () => {
  const dataDir = copyOf(release.folder);
  const before = stateOf(dataDir);
  const states = [];
  for (let step = 1; states.at(-1)?.version !== 2; step++) {
    expect(await isKilledUpgrading([dataDir, String(step)])).toBe(true);
    states.push(stateOf(dataDir));
  }
  expect(states.length).toBeGreaterThan(4);
  expect(states).toEqual([...states.slice(1).map(() => before), { ...before, version: 2 }]);
  await expectWhole(await openTestGovernor({ dataDir, now: clockOf(release) }), release, release.answers);
}, 120_000);

test('a restore that is killed while it upgrades the backup can be run again', async () => {
  const [backup, dataDir] = [backUpAsVersion1(copyOf(release.folder)), scratchDirectory()];
  const before = stateOf(backup);
  for (const step of ['1', '3', '6'])
    expect(await isKilledUpgrading([dataDir, step, backup, PASSPHRASE])).toBe(true);
  expect(stateOf(backup)).toEqual(before);
  const restored = await restoreAndOpen(dataDir, backup, [PASSPHRASE]);
  await restored.must('verify_audit');
  expect(stateOf(dataDir)).toEqual({ ...before, version: 2 });
}, 120_000);

test('a ledger that another process has open is not upgraded under it', async () => {
  const dataDir = copyOf(release.folder);
  const older = ledgerIn(dataDir);
  onTestFinished(() => void older.close());
  older.pragma('user_version');
  await expect(openTestGovernor({ dataDir })).rejects.toMatchObject({ code: 'LEDGER_BUSY' });
  expect(stateOf(dataDir).version).toBe(1);

  older.close();
  const shares = [];
  await openTestGovernor({ dataDir, onUpgrade: (share) => shares.push(share) });
  expect(shares.at(-1)).toBe(1);
});

test('a hold that was open at the upgrade ends once its payment can no longer land', async () => {
  const governor = await openTestGovernor({ dataDir: copyOf(release.folder), now: clockOf(release) });
  const held = async () => (await governor.must('get_overview', { network: 'devnet' })).held;
  expect(await held()).toBe('2000');

  const chain = await startTestChain();
  const asOperator = { passphrase: PASSPHRASE };
  await governor.must('unlock', asOperator);
  const rpc_url = (await startFaultyRpc(chain.url)).url;
  await governor.must('enable_network', { network: 'devnet', rpc_url }, asOperator);
  chain.skipBlocks(1000);
  await governor.must('reconcile');
  expect(await held()).toBe('0');
  await governor.must('verify_audit');
});
