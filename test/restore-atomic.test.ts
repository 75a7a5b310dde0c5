import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, globSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { previewRestore, restoreBackup } from '../src/main/features/backup/restore/restore.ts';
import { runCli } from './support/cli.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { loopOf } from './support/loop.ts';
import { backUp } from './support/restore.ts';
import { scratchDirectory } from './support/scratch.ts';
import { openTestVendor } from './support/vendor-shop.ts';

const secrets = { passphrases: [PASSPHRASE] };

/** A directory with a fact and a purchase from before its backup, and one of each from after. */
async function startHistory() {
  const governor = await openTestGovernor();
  const session = await (await governor.addAgent()).session();
  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  await loopOf(governor).state('lead(before).');
  await session.buy('summary', 'Before.');
  const backup = await backUp(governor);
  await loopOf(governor).state('lead(after).');
  await session.buy('summary', 'After.');
  await governor.close();
  return { dataDir: governor.dataDir, backup };
}

function spawnRestore(dataDir: string, backup: string, fatalStep: number) {
  const script = join(import.meta.dirname, 'support/dying-restore.ts');
  const child = spawn(process.execPath, [script, dataDir, backup, PASSPHRASE, String(fatalStep)], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

async function stateOf(dataDir: string) {
  const governor = await openTestGovernor({ dataDir });
  await governor.must('verify_audit');
  await governor.must('unlock', { passphrase: PASSPHRASE });
  const state = {
    isFrozen: (await governor.must('get_attention')).freeze !== null,
    settled: (await governor.must('get_overview')).settled,
    leads: (await loopOf(governor).query('lead(X)')).length,
    setAside: globSync('replaced-*/{ledger,facts}.sqlite3', { cwd: dataDir }).length,
    isStaging: existsSync(join(dataDir, 'restoring')),
  };
  await governor.close();
  return state;
}

const OLD = { isFrozen: false, settled: '4000', leads: 2, setAside: 0, isStaging: false };
const NEW = { isFrozen: true, settled: '4000', leads: 1, setAside: 2, isStaging: false };

test('a restore that is killed at any step leaves the old state, or the whole new one', async () => {
  const history = await startHistory();
  const states = [];
  for (let step = 1, signal = 'SIGKILL'; signal === 'SIGKILL'; step++) {
    const dataDir = join(scratchDirectory(), 'data');
    cpSync(history.dataDir, dataDir, { recursive: true });
    [, signal] = await once(spawnRestore(dataDir, history.backup, step), 'exit');
    states.push(await stateOf(dataDir));
  }
  // The first step is the commit.
  expect(states.length).toBeGreaterThan(10);
  expect(states).toEqual([OLD, ...states.slice(1).map(() => NEW)]);
}, 240_000);

test('nothing opens the directory during a restore, and all is as it was once that is killed', async () => {
  const { dataDir, backup } = await startHistory();
  const child = spawnRestore(dataDir, backup, 0);
  await once(child.stdout, 'data');

  const serve = await runCli(dataDir, ['serve', '--port', '0']);
  expect(serve).toMatchObject({ code: 2, stderr: expect.stringContaining('is being restored') });
  await expect(openTestGovernor({ dataDir })).rejects.toMatchObject({ code: 'LEDGER_BUSY' });
  expect(() => openTestVendor(dataDir)).toThrow(/is being restored/);
  await expect(restoreBackup(dataDir, backup, secrets)).rejects.toMatchObject({ code: 'LEDGER_BUSY' });

  child.kill('SIGKILL');
  await once(child, 'exit');
  expect(await stateOf(dataDir)).toEqual(OLD);
});

test('no restore starts beside a vendor that runs alone, and a preview disturbs nothing that runs', async () => {
  const { dataDir, backup } = await startHistory();
  const vendor = openTestVendor(dataDir);
  await expect(restoreBackup(dataDir, backup, secrets)).rejects.toThrow(/Governor is running/);
  await vendor.close();

  const governor = await openTestGovernor({ dataDir });
  expect((await previewRestore(dataDir, backup, secrets)).lost).toContain('1 fact stored since the backup.');
  await governor.close();
  expect(await stateOf(dataDir)).toEqual(OLD);
});

test.each(['vault.json', 'checkpoint.json'])('a lost ledger beside %s is never made anew', async (left) => {
  const { dataDir, backup } = await startHistory();
  for (const name of globSync(['ledger.sqlite3*', '{vault,checkpoint}.json'], { cwd: dataDir }))
    if (name !== left) rmSync(join(dataDir, name));
  await expect(openTestGovernor({ dataDir })).rejects.toThrow(/is gone, though .* remains/);
  expect(existsSync(join(dataDir, 'ledger.sqlite3'))).toBe(false);

  await restoreBackup(dataDir, backup, secrets);
  expect(await stateOf(dataDir)).toMatchObject({ isFrozen: true, settled: '2000' });
});

test('a backup that is damaged, cut off or names a file outside itself changes nothing', async () => {
  const { dataDir, backup } = await startHistory();
  const manifest = JSON.parse(readFileSync(join(backup, 'backup.json'), 'utf8'));
  const ledger = readFileSync(join(backup, 'ledger.sqlite3.age'));
  const faults = [
    ['ledger.sqlite3.age', ledger.subarray(0, -100), /ledger.sqlite3 does not decrypt/],
    ['facts.sqlite3.age', null, /facts.sqlite3 is missing/],
    ['backup.json', '{"version":2}', /incomplete/],
    ['backup.json', '{"version":3}', /newer Governor/],
    ['backup.json', JSON.stringify({ ...manifest, files: [...manifest.files, '../x'] }), /does not list/],
  ] as const;
  for (const [name, content, message] of faults) {
    const copy = scratchDirectory();
    cpSync(backup, copy, { recursive: true });
    if (content === null) rmSync(join(copy, name));
    else writeFileSync(join(copy, name), content);
    await expect(restoreBackup(dataDir, copy, secrets)).rejects.toThrow(message);
  }
  expect(await stateOf(dataDir)).toEqual(OLD);
});

test('the command shows what would be lost, and restores only once that is confirmed', async () => {
  const { dataDir, backup } = await startHistory();
  const restore = (...flags: string[]) =>
    runCli(dataDir, ['restore', backup, '--passphrase-stdin', ...flags], { stdin: `${PASSPHRASE}\n` });

  expect((await restore('--dry-run')).stdout).toMatch(/Lost\n {2}- 1 fact.*Kept\n {2}- 1 purchase/s);
  const unconfirmed = await restore();
  expect(unconfirmed).toMatchObject({ code: 1, stderr: expect.stringMatching(/1 fact.*add --confirm/s) });
  expect(await stateOf(dataDir)).toEqual(OLD);

  expect(await restore('--confirm')).toMatchObject({ code: 0, stdout: expect.stringContaining('frozen') });
  expect(await stateOf(dataDir)).toEqual(NEW);
});
