import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Keypair } from '@solana/web3.js';
import Sqlite from 'better-sqlite3';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { restoreBackup } from '../src/main/features/backup/restore/restore.ts';
import { startDevnet } from './support/devnet.ts';
import { openTestGovernor, PASSPHRASE, ROOMY, skippingClock } from './support/governor.ts';
import { paymentInstructions, signedTransaction } from './support/local-chain.ts';
import { scratchDirectory } from './support/scratch.ts';

const freezeIn = async (governor) => (await governor.must('get_attention')).freeze;

test('a backup taken under load restores whole on a new machine, frozen, with its wallet', async () => {
  const { governor, session, asOperator, address } = await startDevnet();
  await governor.must('set_policy', ROOMY, asOperator);
  await session.buy('seller');
  const busy = await (await governor.addAgent('busy', {}, asOperator)).session();
  const path = join(scratchDirectory(), 'backup');
  const load = (async () => {
    for (let index = 0; index < 200; index++) await busy.buy('summary', `Text ${index}.`);
  })();
  const isBackedUp = async () => (await governor.must('list_networks')).networks[0].backed_up;
  expect(await isBackedUp()).toBe(false);
  await Promise.all([load, governor.must('backup', { path })]);
  expect(await isBackedUp()).toBe(true);
  expect((await governor.ask('backup', { path })).code).toBe('FILE_EXISTS');

  const dataDir = join(scratchDirectory(), 'new');
  expect(await restoreBackup(dataDir, path, { passphrases: [PASSPHRASE] })).toMatchObject({ replaced: null });
  const restored = await openTestGovernor({ dataDir });
  expect((await freezeIn(restored)).reason).toMatch(/restored from a backup/);
  expect((await restored.ask('unfreeze')).code).toBe('PASSPHRASE_REQUIRED');
  await restored.must('unfreeze', {}, asOperator);
  await restored.must('verify_audit');

  const again = await restored
    .as('buyer')
    .ask('purchase_service', { session_id: session.id, service_id: 'seller', text: 'Some text.' });
  expect(again).toMatchObject({ code: 'ALREADY_SETTLED', data: { output: { sold: true } } });
  expect((await restored.must('get_wallet', { network: 'devnet' })).address).toBe(address);
});

test('a restore is refused while Governor runs or when the backup is bad, and never deletes a ledger', async () => {
  const governor = await openTestGovernor();
  const { dataDir } = governor;
  const [good, bad] = ['good', 'bad'].map((name) => join(scratchDirectory(), name));
  await governor.must('run_demo');
  for (const path of [good, bad]) await governor.must('backup', { path });
  await expect(restoreBackup(dataDir, good)).rejects.toThrow(/Governor is running/);
  await governor.close();

  new Sqlite(join(bad, 'ledger.sqlite3')).exec('UPDATE totals SET settled = 0').close();
  const ledger = join(dataDir, 'ledger.sqlite3');
  writeFileSync(ledger, 'What a failing disk left.');
  await expect(restoreBackup(dataDir, bad)).rejects.toThrow(/totals was changed/);
  await expect(restoreBackup(dataDir, scratchDirectory())).rejects.toThrow(/is not a backup/);

  const { replaced } = await restoreBackup(dataDir, good);
  expect(readFileSync(join(replaced, 'ledger.sqlite3'), 'utf8')).toBe('What a failing disk left.');
  expect((await (await openTestGovernor({ dataDir })).must('get_overview')).settled).toBe('8000');
});

test('a purchase made after the backup is not made again, and counts against the day', async () => {
  const { governor, chain, seller, session, asOperator } = await startDevnet();
  const path = join(scratchDirectory(), 'backup');
  await governor.must('backup', { path });
  await session.buy('seller');
  await governor.close();
  chain.skipBlocks(100);
  await restoreBackup(governor.dataDir, path, { passphrases: [PASSPHRASE] });

  const restored = await openTestGovernor({ dataDir: governor.dataDir });
  await restored.must('unfreeze', {}, asOperator);
  const retry = await restored
    .as('buyer')
    .ask('purchase_service', { session_id: session.id, service_id: 'seller', text: 'Some text.' });
  expect(retry.code).toBe('ALREADY_SETTLED');
  expect(seller.sales).toHaveLength(1);
  expect(await freezeIn(restored)).toBeNull();
  expect((await restored.must('get_overview', { network: 'devnet' })).settled_today).toBe('2000');
});

test('an old copy put back by hand is caught on the local chain too, before it pays again', async () => {
  const clock = skippingClock();
  const governor = await openTestGovernor({ now: clock.now });
  const session = await (await governor.addAgent()).session({ network: 'local' });
  const path = join(scratchDirectory(), 'backup');
  await governor.must('backup', { path });
  expect((await session.buy('vendor-summary')).code).toBe('SETTLED');
  await governor.close();
  writeFileSync(join(governor.dataDir, 'ledger.sqlite3'), readFileSync(join(path, 'ledger.sqlite3')));

  clock.skip(60_000);
  const restarted = await openTestGovernor({ dataDir: governor.dataDir, now: clock.now });
  const purchase = { session_id: session.id, service_id: 'vendor-summary', text: 'Some text.' };
  expect((await restarted.as('buyer').ask('purchase_service', purchase)).code).toBe('FROZEN');
});

test("money taken with a stolen key freezes an app unasked, and the wallet's own purchases never do", async () => {
  const { governor, chain, seller, session, asOperator } = await startDevnet();
  await session.buy('seller');
  const path = join(scratchDirectory(), 'key.json');
  await governor.must('export_wallet', { network: 'devnet', path, passphrase: PASSPHRASE });
  await governor.close();

  const thief = Keypair.fromSecretKey(Uint8Array.from(JSON.parse(readFileSync(path, 'utf8'))));
  const theft = paymentInstructions(thief.publicKey, seller.payTo, 7n);
  const id = await chain.connection.sendTransaction(
    await signedTransaction(chain.connection, thief.publicKey, theft, [thief]),
  );
  chain.skipBlocks(100);

  const app = await openTestGovernor({ dataDir: governor.dataDir, isDaemon: true });
  await expect.poll(() => freezeIn(app), { timeout: 20_000 }).toMatchObject({ cause: 'unknown_outflow' });
  expect((await freezeIn(app)).reason).toMatch(new RegExp(`^0.000007 USDC left .* ${id}`));
  await app.must('unfreeze', {}, asOperator);
  await app.must('verify_audit');
});

test('the expense CSV has every settled purchase across sessions, and no cell that a spreadsheet would run', async () => {
  const { governor, session, seller } = await startDevnet();
  const paid = (await session.buy('seller')).data;
  await governor.must('run_demo');
  const rowsOf = async (filter) =>
    parse(readFileSync((await governor.must('export_expenses', filter)).path), { columns: true });

  expect(await rowsOf({})).toHaveLength(5);
  expect(await rowsOf({ since: '2999-01-01T00:00:00Z' })).toEqual([]);
  expect(await rowsOf({ network: 'devnet' })).toEqual([
    {
      session_id: session.id,
      attempt_id: paid.attempt_id,
      service: 'seller',
      amount_atomic_usdc: '2000',
      receipt: paid.receipt,
      network: 'devnet',
      time: paid.ended_at,
      agent: 'buyer',
      payee: seller.payTo,
      amount_usdc: '0.002',
      delivered: 'yes',
      explorer_url: paid.explorer_url,
      chain: 'solana',
      refunded_usdc: '0.000',
      refund_receipt: '',
    },
  ]);

  // No name that Governor accepts starts a formula, so one is planted.
  new Sqlite(join(governor.dataDir, 'ledger.sqlite3'))
    .exec(`UPDATE purchases SET pay_to = '=1+1,"x"'`)
    .close();
  expect((await rowsOf({}))[0].payee).toBe(`'=1+1,"x"`);
});

test('a report is never written over the ledger or the vault', async () => {
  const governor = await openTestGovernor();
  for (const name of ['ledger.sqlite3', 'vault.json', 'reports/../wallets/local.json']) {
    expect((await governor.ask('export_expenses', { path: `${governor.dataDir}/${name}` })).code).toBe(
      'INVALID_ARGUMENTS',
    );
  }
  expect(existsSync(join(governor.dataDir, 'vault.json'))).toBe(false);
});
