import { copyFileSync, cpSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { restoreBackup } from '../src/main/features/backup/restore/restore.ts';
import { startDevnet } from './support/devnet.ts';
import { openTestGovernor, PASSPHRASE, ROOMY } from './support/governor.ts';
import { scratchDirectory } from './support/scratch.ts';

const asOperator = { passphrase: PASSPHRASE };

function edit(dataDir: string, sql: string, name = 'ledger.sqlite3') {
  const database = new Sqlite(join(dataDir, name));
  database.exec(sql);
  database.close();
}

/** Copies the ledger, and gives a function that puts the copy back. */
function copyLedger(dataDir: string) {
  const copy = join(scratchDirectory(), 'old.sqlite3');
  edit(dataDir, `VACUUM INTO '${copy}'`);
  return () => copyFileSync(copy, join(dataDir, 'ledger.sqlite3'));
}

const freezeOf = async (governor) => (await governor.must('get_attention')).freeze;
const buy = (governor, { id }, text: string, more = {}) =>
  governor.as('buyer').ask('purchase_service', { session_id: id, service_id: 'seller', text, ...more });

describe('an older copy of the ledger', () => {
  const TIGHTENINGS: [string, object][] = [
    ['freeze', {}],
    ['revoke_agent', { name: 'buyer' }],
    ['set_agent', { name: 'buyer', daily_cap: '1' }],
    ['set_policy', { network: 'devnet', per_call_cap: '1' }],
    ['remove_service', { network: 'devnet', service_id: 'seller' }],
    ['disable_network', { network: 'devnet' }],
  ];

  test.each(TIGHTENINGS)('does not undo %s, given while locked', async (name, input) => {
    const { governor, seller, session } = await startDevnet();
    const { dataDir } = governor;
    await governor.must('lock');
    await governor.close();
    const putBack = copyLedger(dataDir);
    const locked = await openTestGovernor({ dataDir });
    await locked.must(name, input);
    await locked.close();
    putBack();

    const restarted = await openTestGovernor({ dataDir });
    expect(await freezeOf(restarted)).toMatchObject({
      cause: 'tampering',
      reason: expect.stringContaining('older copy'),
    });
    await restarted.must('unlock', asOperator);
    expect((await buy(restarted, session, 'After.')).code).toBe('FROZEN');
    expect(seller.sales).toEqual([]);
  });

  test('stays frozen through later tightenings, a repair and another copy, until the passphrase accepts it', async () => {
    const { governor, seller, session } = await startDevnet();
    const { dataDir } = governor;
    const putBack = copyLedger(dataDir);
    await governor.must('revoke_agent', { name: 'buyer' });
    await governor.close();
    putBack();

    const covering = await openTestGovernor({ dataDir });
    for (const cap of ['9000', '8000']) await covering.must('set_policy', { session_cap: cap });
    await covering.must('repair_ledger');
    await covering.must('unlock', asOperator);
    expect((await buy(covering, session, 'Covered.')).code).toBe('FROZEN');
    await covering.close();
    putBack();

    const last = await openTestGovernor({ dataDir });
    expect((await last.ask('unfreeze')).code).toBe('PASSPHRASE_REQUIRED');
    expect(seller.sales).toEqual([]);
    expect((await last.ask('unfreeze', {}, asOperator)).message).toContain('may spend: buyer (devnet)');
    await last.close();
    expect(await freezeOf(await openTestGovernor({ dataDir }))).toBeNull();
  });

  test('is noticed straight after a restore too', async () => {
    const { governor } = await startDevnet();
    const { dataDir } = governor;
    const [putBack, backup] = [copyLedger(dataDir), join(scratchDirectory(), 'backup')];
    await governor.must('backup', { path: backup }, asOperator);
    await governor.must('revoke_agent', { name: 'buyer' });
    await governor.close();
    await restoreBackup(dataDir, backup, { passphrases: [PASSPHRASE] });
    putBack();
    expect((await freezeOf(await openTestGovernor({ dataDir }))).reason).toContain('older copy');
  });

  test('put back with the whole directory, it shows the revoked agent to whoever unlocks', async () => {
    const { governor } = await startDevnet();
    await governor.addAgent('player', {}, asOperator);
    const copy = scratchDirectory();
    await governor.close();
    cpSync(governor.dataDir, copy, { recursive: true });
    const current = await openTestGovernor({ dataDir: governor.dataDir });
    await current.must('revoke_agent', { name: 'buyer' });
    expect((await current.ask('unlock', asOperator)).message).toBe('No agent may spend test or real money.');

    const old = await openTestGovernor({ dataDir: copy });
    const spender = { name: 'buyer', networks: ['devnet'], budget: null };
    expect(await old.must('list_spenders')).toEqual({ frozen: false, agents: [spender] });
    expect((await old.ask('unlock', asOperator)).message).toMatch(
      /not frozen.* may spend: buyer \(devnet\)\./,
    );
    edit(copy, `DELETE FROM agents WHERE name = 'buyer'`);
    expect((await old.must('list_spenders')).agents).toEqual([spender]);
  });
});

test('a tightening is sealed by its own passphrase, or at once by an app that the passphrase unlocked', async () => {
  const { governor } = await startDevnet({ isDaemon: true });
  const last = async () => (await governor.journal.entries({ before: undefined, limit: 1 }))[0];
  const seal = expect.any(String);
  await governor.must('freeze', {}, asOperator);
  expect(await last()).toMatchObject({ kind: 'FROZEN', seal });

  await governor.must('unlock', asOperator);
  await governor.must('revoke_agent', { name: 'buyer' });
  await expect.poll(last, { timeout: 20_000 }).toMatchObject({ kind: 'CHECKPOINT', seal });
  await governor.must('verify_audit');
});

describe('a start from the sealed checkpoint', () => {
  /**
   * An app has paid once, with a key, and quit. Its journal is too long to be audited before the start ends, and its
   * first session's entry has since been edited, which only an audit from the beginning would find.
   */
  async function afterQuitting({ isEdited = true, wallet_daily_cap = '4000' } = {}) {
    const devnet = await startDevnet({ isDaemon: true });
    const { governor, session } = devnet;
    const { dataDir } = governor;
    await governor.must('set_policy', ROOMY, asOperator);
    await governor.must('set_policy', { network: 'devnet', wallet_daily_cap });
    const player = await (await governor.addAgent('player', {}, asOperator)).session();
    await Promise.all(Array.from({ length: 260 }, (_, index) => player.buy('summary', `Text ${index}`)));
    const unlockFile = join(scratchDirectory(), 'unlock');
    await governor.must('write_unlock_file', { path: unlockFile, ...asOperator });
    await governor.must('unlock', asOperator);
    expect((await buy(governor, session, 'First.', { idempotency_key: 'one' })).code).toBe('SETTLED');
    await governor.close();
    if (isEdited) edit(dataDir, `UPDATE journal SET at = at + 1 WHERE seq = 1`);
    const start = (isDaemon = false) =>
      openTestGovernor({ dataDir, isDaemon, env: { GOVERNOR_UNLOCK_FILE: unlockFile } });
    return { ...devnet, dataDir, start };
  }

  test('pays before the history is read, and the audit behind it then finds an old edit', async () => {
    const { start, session } = await afterQuitting();
    const command = await start();
    expect((await buy(command, session, 'Second.')).code).toBe('SETTLED');
    await command.close();

    const app = await start(true);
    await expect
      .poll(() => freezeOf(app), { timeout: 20_000 })
      .toMatchObject({ reason: expect.stringMatching(/entry 1 .* was changed/) });
  });

  const ZEROED = `UPDATE totals SET settled = 0, day = '' WHERE scope LIKE '%devnet%'`;

  test.each([
    ['zeroed totals', '2000', ZEROED],
    ['a raised cap', '2000', `UPDATE policies SET wallet_daily_cap = 999999 WHERE network = 'devnet'`],
    ['a forgotten idempotency key', '4000', `DELETE FROM requests WHERE key = 'key/buyer/one'`],
  ])('signs nothing on %s from before the checkpoint', async (what, wallet_daily_cap, sql) => {
    const { start, session, seller, dataDir, finalize } = await afterQuitting({ wallet_daily_cap });
    edit(dataDir, sql);
    // With a later blockhash, a second payment would be a new transaction.
    finalize();
    const governor = await start();
    const key = what.includes('key') ? { idempotency_key: 'one' } : { idempotency_key: 'two' };
    expect((await buy(governor, session, 'First.', key)).ok).toBe(false);
    expect(seller.sales).toHaveLength(1);
    const { cause, reason } = await freezeOf(governor);
    expect(cause).toBe('tampering');
    expect(reason).not.toContain('entry 1 ');
  });

  test.each([
    ['zeroed totals', ZEROED, /of totals was changed/],
    [
      'an edited entry and totals to match',
      `UPDATE journal SET data = replace(data, '"2000"', '"0"') WHERE seq > (SELECT max(seq) FROM journal WHERE kind = 'CHECKPOINT'); ${ZEROED}`,
      /\(AUTHORIZING\) was changed/,
    ],
  ])('signs nothing on %s from after the checkpoint', async (_what, sql, finding) => {
    const { start, session, seller, dataDir } = await afterQuitting();
    const command = await start();
    expect((await buy(command, session, 'Second.')).code).toBe('SETTLED');
    await command.close();
    edit(dataDir, sql);
    const governor = await start();
    expect((await buy(governor, session, 'Third.')).ok).toBe(false);
    expect(seller.sales).toHaveLength(2);
    expect((await freezeOf(governor)).reason).toMatch(finding);
  });

  test.each([
    ['its pages are edited', `UPDATE pages SET bytes = (SELECT bytes FROM pages ORDER BY id LIMIT 1)`],
    ['its header is edited', `UPDATE header SET text = replace(text, '"seals":', '"seals":1')`],
    ['it is not a database', null],
  ])('when %s, the whole journal is checked before anything is paid', async (_what, sql) => {
    const { start, session, seller, dataDir } = await afterQuitting();
    if (sql) edit(dataDir, sql, 'checkpoint.sqlite3');
    else writeFileSync(join(dataDir, 'checkpoint.sqlite3'), 'Rubbish. '.repeat(100));
    const refusing = await start();
    expect((await buy(refusing, session, 'Second.')).ok).toBe(false);
    expect((await freezeOf(refusing)).reason).toMatch(/entry 1 .* was changed/);
    expect(seller.sales).toHaveLength(1);

    edit(dataDir, `UPDATE journal SET at = at - 1 WHERE seq = 1`);
    await refusing.must('unfreeze', {}, asOperator);
    expect((await buy(refusing, session, 'Second.')).code).toBe('SETTLED');
  });

  test('it shows an older ledger even when the checkpoint file is gone', async () => {
    const { start, session, dataDir } = await afterQuitting({ isEdited: false });
    const putBack = copyLedger(dataDir);
    const app = await start(true);
    await app.must('revoke_agent', { name: 'buyer' });
    await app.must('list_spenders');
    await app.close();
    putBack();
    rmSync(join(dataDir, 'checkpoint.json'));

    const governor = await start();
    expect((await buy(governor, session, 'Second.')).ok).toBe(false);
    expect((await freezeOf(governor)).reason).toMatch(/older copy/);
    await governor.must('unfreeze', {}, asOperator);
    expect(existsSync(join(dataDir, 'checkpoint.sqlite3'))).toBe(false);
  });
});
