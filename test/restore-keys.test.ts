import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { restoreBackup } from '../src/main/features/backup/restore/restore.ts';
import { runCli } from './support/cli.ts';
import { startDevnet } from './support/devnet.ts';
import { unruly } from './support/gateway.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { startTestChain } from './support/local-chain.ts';
import {
  addressIn,
  backUp,
  backUpAsVersion1,
  exported,
  filesHolding,
  restoreAndOpen,
} from './support/restore.ts';
import { scratchDirectory } from './support/scratch.ts';
import { copyOf, RELEASES } from './support/stored.ts';

const OTHER = 'walnut ferry compass';

async function addWallet(governor, passphrase: string): Promise<string> {
  const { url } = await startTestChain();
  await governor.must('enable_network', { network: 'devnet', rpc_url: url }, { passphrase });
  return (await governor.must('create_wallet', { network: 'devnet', passphrase })).address;
}

async function withPassphrase(passphrase: string, options = {}) {
  const governor = await openTestGovernor(options);
  await governor.must('set_passphrase', { new_passphrase: passphrase });
  return governor;
}

/** A closed data directory with a Devnet wallet, and its backup. */
async function machine(passphrase: string) {
  const governor = await withPassphrase(passphrase);
  const address = await addWallet(governor, passphrase);
  const backup = await backUp(governor);
  await governor.close();
  return { dataDir: governor.dataDir, address, backup };
}

const walletOf = async (governor) => (await governor.must('list_networks')).networks[0].wallet;
const sparesOf = async (governor) =>
  (await governor.must('list_spare_keys')).keys.map(({ address, vault }) => [address, vault]);
const refusal = (dataDir: string, backup: string, passphrases: string[], more = {}) =>
  restoreBackup(dataDir, backup, { passphrases, ...more }).catch(({ code }) => code);

/** Its next backup, on a machine that has nothing. */
const elsewhere = async (governor, passphrase: string) =>
  restoreAndOpen(scratchDirectory(), await backUp(governor), [passphrase]);

describe('a restore', () => {
  test.each([PASSPHRASE, OTHER])(
    'onto a new machine with the passphrase "%s" has the wallet',
    async (set) => {
      const { backup, address } = await machine(PASSPHRASE);
      const fresh = await withPassphrase(set);
      await fresh.close();

      const restored = await restoreAndOpen(fresh.dataDir, backup, [PASSPHRASE]);
      expect(restored.result.keys[0]).toContain('when the backup was made');
      await restored.must('unfreeze', {}, { passphrase: PASSPHRASE });
      expect([await walletOf(restored), await sparesOf(restored)]).toEqual([address, []]);
      expect(await exported(await elsewhere(restored, PASSPHRASE), { passphrase: PASSPHRASE })).toBe(address);
    },
  );

  test.each(['readable', 'corrupt'])(
    'from before the passphrase keeps it and the wallet, over a %s ledger',
    async (ledger) => {
      const governor = await openTestGovernor();
      const { dataDir } = governor;
      const backup = await backUp(governor);
      await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
      const address = await addWallet(governor, PASSPHRASE);
      await governor.close();
      if (ledger === 'corrupt') writeFileSync(join(dataDir, 'ledger.sqlite3'), 'What a failing disk left.');

      expect(await refusal(dataDir, backup, [], { skipPresentVault: true })).toBe('PASSPHRASE_REQUIRED');
      expect(await refusal(dataDir, backup, [OTHER], { skipPresentVault: true })).toBe('WRONG_PASSPHRASE');
      const restored = await restoreAndOpen(dataDir, backup, [PASSPHRASE]);
      expect((await restored.ask('set_policy', { session_cap: '999000000' })).code).toBe(
        'PASSPHRASE_REQUIRED',
      );
      expect(await walletOf(restored)).toBe(address);
      await restored.must('verify_audit');
    },
  );

  test('from before the passphrase is refused if the vault is gone', async () => {
    const governor = await openTestGovernor();
    const backup = await backUp(governor);
    await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
    await governor.close();
    rmSync(join(governor.dataDir, 'vault.json'));
    await expect(restoreBackup(governor.dataDir, backup)).rejects.toThrow(/would lift that/);
  });

  test('keeps a changed passphrase and a later wallet, and needs only that passphrase', async () => {
    const governor = await withPassphrase(PASSPHRASE);
    const backup = await backUp(governor);
    await governor.must('change_passphrase', { passphrase: PASSPHRASE, new_passphrase: OTHER });
    const address = await addWallet(governor, OTHER);
    await governor.close();

    expect(await refusal(governor.dataDir, backup, [PASSPHRASE])).toBe('PRESENT_PASSPHRASE_REQUIRED');
    const restored = await restoreAndOpen(governor.dataDir, backup, [OTHER]);
    expect(restored.result.keys[0]).toContain('the present passphrase');
    expect((await restored.ask('unlock', { passphrase: PASSPHRASE })).code).toBe('WRONG_PASSPHRASE');
    expect([await walletOf(restored), await exported(restored, { passphrase: OTHER })]).toEqual([
      address,
      address,
    ]);
  });

  test('over an older copy of the same vault takes the wallet that it lacks', async () => {
    const governor = await withPassphrase(PASSPHRASE);
    const older = await elsewhere(governor, PASSPHRASE);
    await older.must('change_passphrase', { passphrase: PASSPHRASE, new_passphrase: OTHER });
    await older.close();
    const address = await addWallet(governor, PASSPHRASE);
    const backup = await backUp(governor);

    expect(await refusal(older.dataDir, backup, [OTHER])).toBe('BACKUP_PASSPHRASE_REQUIRED');
    const restored = await restoreAndOpen(older.dataDir, backup, [OTHER, PASSPHRASE]);
    expect(await exported(restored, { passphrase: OTHER })).toBe(address);
  });

  test('over a damaged vault takes the backup’s, and keeps the damaged one', async () => {
    const { dataDir, backup, address } = await machine(PASSPHRASE);
    writeFileSync(join(dataDir, 'vault.json'), 'What a failing disk left.');
    const restored = await restoreAndOpen(dataDir, backup, [PASSPHRASE]);
    expect(await exported(restored, { passphrase: PASSPHRASE })).toBe(address);
    expect(filesHolding(join(dataDir, 'vaults'), 'failing disk')).toHaveLength(1);
  });

  test('of another machine’s backup keeps this one’s wallet as a spare key, and its stored secret', async () => {
    const [theirs, ours] = [await machine(PASSPHRASE), await machine(OTHER)];
    const before = await openTestGovernor({ dataDir: ours.dataDir });
    await before.must('set_gemini_key', { api_key: 'a-stored-gemini-key-1234' }, { passphrase: OTHER });
    await before.close();

    expect(await refusal(ours.dataDir, theirs.backup, [OTHER])).toBe('BACKUP_PASSPHRASE_REQUIRED');
    expect(await refusal(ours.dataDir, theirs.backup, [PASSPHRASE])).toBe('PRESENT_PASSPHRASE_REQUIRED');
    const restored = await restoreAndOpen(ours.dataDir, theirs.backup, [PASSPHRASE, OTHER]);
    expect(restored.result.lost.join()).not.toContain('Gemini');

    const newest = 'a third passphrase';
    await restored.must('change_passphrase', { passphrase: PASSPHRASE, new_passphrase: newest });
    const next = await elsewhere(restored, newest);
    expect([await walletOf(next), await sparesOf(next)]).toEqual([
      theirs.address,
      [[ours.address, 'in_use']],
    ]);
    expect(await exported(next, { passphrase: newest })).toBe(theirs.address);
    expect(await exported(next, { passphrase: newest, address: ours.address })).toBe(ours.address);
    expect(next.result.lost.join()).not.toContain('Gemini');
    expect(existsSync(join(next.dataDir, 'secrets/Gemini.vault'))).toBe(true);
  });

  test('sets a vault aside whose passphrase is forgotten, where it is shown, backed up and exported later', async () => {
    const [theirs, ours] = [await machine(PASSPHRASE), await machine(OTHER)];
    await restoreBackup(ours.dataDir, theirs.backup, { passphrases: [PASSPHRASE], skipPresentVault: true });

    const next = await elsewhere(await openTestGovernor({ dataDir: ours.dataDir }), PASSPHRASE);
    expect(await sparesOf(next)).toEqual([[ours.address, 'set_aside']]);
    const request = { network: 'devnet', address: ours.address, path: join(scratchDirectory(), 'key') };
    expect((await next.ask('export_wallet', { ...request, passphrase: PASSPHRASE })).code).toBe(
      'WRONG_PASSPHRASE',
    );
    expect(await exported(next, { passphrase: OTHER, address: ours.address })).toBe(ours.address);
  });

  test("keeps an MCP server's secrets, from before the backup and from after it", async () => {
    const governor = await withPassphrase(PASSPHRASE);
    const asOperator = { passphrase: PASSPHRASE };
    await governor.must('add_upstream', unruly(), asOperator);
    const backup = await backUp(governor);
    await governor.must('add_upstream', { ...unruly(), env: { API_KEY: 'a newer key' } }, asOperator);
    await governor.close();

    for (const dataDir of [governor.dataDir, scratchDirectory()]) {
      const restored = await restoreAndOpen(dataDir, backup, [PASSPHRASE]);
      expect(await restored.must('restart_upstream', { name: 'odd' }, asOperator)).toMatchObject({
        state: 'connected',
      });
    }
  });

  test('reads the backups of version 1, and encrypts the next', async () => {
    const dataDir = copyOf(RELEASES[0].folder);
    const restored = await restoreAndOpen(scratchDirectory(), backUpAsVersion1(dataDir), [PASSPHRASE]);
    expect(await exported(restored, { passphrase: PASSPHRASE })).toBe(await walletOf(restored));

    // Its vault has no label, and nobody has unlocked it.
    const next = await elsewhere(await openTestGovernor({ dataDir }), PASSPHRASE);
    expect(await walletOf(next)).toBe(await walletOf(restored));
    expect(readFileSync(join(next.dataDir, 'vendor/vault.json'))).toEqual(
      readFileSync(join(dataDir, 'vendor/vault.json')),
    );
    expect(next.result.lost.join()).not.toContain('Gemini');
  });
});

describe('a backup', () => {
  test('needs no passphrase to write, and holds no secret that can be read without one', async () => {
    const { governor, session } = await startDevnet();
    await session.buy('seller', 'A private input.');
    await governor.close();
    const locked = await openTestGovernor({ dataDir: governor.dataDir });
    const backup = await backUp(locked);

    for (const secret of ['node-secret', 'A private input.']) {
      expect(filesHolding(governor.dataDir, secret)).not.toEqual([]);
      expect(filesHolding(backup, secret)).toEqual([]);
    }
    expect(readdirSync(backup).toSorted()).toEqual(['backup.json', 'ledger.sqlite3.age', 'vault.json']);
    expect(existsSync(join(governor.dataDir, 'scratch'))).toBe(false);
  });

  test('is refused while it would hold an MCP server’s arguments and there is no passphrase', async () => {
    const governor = await openTestGovernor();
    const path = join(scratchDirectory(), 'backup');
    await governor.ask('add_upstream', {
      name: 'tools',
      command: process.execPath,
      args: ['-e', '"key-in-argument"'],
    });
    expect((await governor.ask('backup', { path })).code).toBe('PASSPHRASE_NOT_SET');
    expect(existsSync(path)).toBe(false);

    await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
    expect(await governor.must('backup', { path })).toMatchObject({ encrypted: true });
    expect(filesHolding(path, 'key-in-argument')).toEqual([]);
  });

  test('is refused, and leaves nothing, if the vault is not the ledger’s or a database is corrupt', async () => {
    const [one, other] = [await machine(PASSPHRASE), await machine(OTHER)];
    const path = join(scratchDirectory(), 'backup');
    const governor = await openTestGovernor({ dataDir: one.dataDir });
    cpSync(join(one.dataDir, 'vault.json'), join(one.dataDir, 'vendor/devnet/orders.sqlite3'));
    expect((await governor.ask('backup', { path })).message).toMatch(/orders.sqlite3 could not be copied/);
    expect(readdirSync(path)).toEqual([]);

    cpSync(join(other.dataDir, 'vault.json'), join(one.dataDir, 'vault.json'));
    expect((await governor.ask('backup', { path })).code).toBe('LEDGER_TAMPERED');
  });
});

describe('wallet export', () => {
  test.each([
    ['corrupt', (path) => writeFileSync(path, 'What a failing disk left.')],
    ['missing', rmSync],
  ])('works when the ledger is %s', async (_state, damage) => {
    const { dataDir, address } = await machine(PASSPHRASE);
    damage(join(dataDir, 'ledger.sqlite3'));
    const path = join(scratchDirectory(), 'key.json');
    const run = (stdin: string) =>
      runCli(dataDir, ['wallet', 'export', 'devnet', path, '--passphrase-stdin'], { stdin });

    expect((await run(OTHER)).stderr).toContain('WRONG_PASSPHRASE');
    expect(await run(PASSPHRASE)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('could not record'),
    });
    expect(addressIn(path)).toBe(address);
    await expect(openTestGovernor({ dataDir })).rejects.toMatchObject({ code: 'STORAGE_CORRUPT' });
  });

  test('says that it succeeded if and only if the file is there', async () => {
    const { dataDir, address } = await machine(PASSPHRASE);
    const governor = await openTestGovernor({ dataDir });
    new Sqlite(join(dataDir, 'ledger.sqlite3'))
      .exec(
        "CREATE TRIGGER full BEFORE INSERT ON journal BEGIN SELECT RAISE(ABORT, 'database or disk is full'); END",
      )
      .close();
    const path = join(scratchDirectory(), 'key.json');
    const request = { network: 'devnet', passphrase: PASSPHRASE };

    expect((await governor.ask('write_unlock_file', { path, passphrase: PASSPHRASE })).ok).toBe(false);
    expect(existsSync(path)).toBe(false);
    expect(await governor.ask('export_wallet', { ...request, path })).toMatchObject({
      ok: true,
      message: expect.stringContaining('disk is full'),
    });
    expect(addressIn(path)).toBe(address);
    expect((await governor.ask('export_wallet', { ...request, path: join(path, 'below') })).code).toBe(
      'FILE_UNWRITABLE',
    );
    expect((await governor.ask('lock')).message).toContain('Only this process is locked');
  });
});
