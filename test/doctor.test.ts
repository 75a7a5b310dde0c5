import { once } from 'node:events';
import { chmodSync, globSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { ledgerPath } from '../src/main/core/ledger/sqlite/sqlite-store.ts';
import { checkFiles } from '../src/main/features/monitoring/doctor/files.ts';
import { diskVerdict } from '../src/main/features/monitoring/doctor/machine.ts';
import { serve } from '../src/main/shells/server/serve.ts';
import { readSettings } from '../src/main/platform/settings/settings.ts';
import { runCli } from './support/cli.ts';
import { startDevnet } from './support/devnet.ts';
import { openTestGovernor, PASSPHRASE, skippingClock } from './support/governor.ts';
import { scratchDirectory } from './support/scratch.ts';

const faultsIn = (findings) =>
  Object.fromEntries(
    findings
      .filter(({ status }) => status !== 'ok')
      .map(({ check, status, message }) => [check, `${status}: ${message}`]),
  );
const matching = (pattern) => expect.stringMatching(pattern);

const contentsOf = (folder: string) =>
  globSync('**', { cwd: folder }).map((name) => {
    const path = join(folder, name);
    return [name, statSync(path).isFile() && readFileSync(path).toString('base64')];
  });

async function usedDataDir(options = {}) {
  const governor = await openTestGovernor(options);
  await governor.must('run_demo');
  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  await governor.close();
  return governor.dataDir;
}

function runSql(dataDir: string, sql: string) {
  new Sqlite(ledgerPath(dataDir)).exec(sql).close();
}

test.each([
  ['a sound directory', () => {}, {}],
  [
    'a ledger that is not a database',
    (dir) => writeFileSync(ledgerPath(dir), 'Some text. '.repeat(500)),
    { Ledger: matching(/^problem.*corrupt.*governor restore/) },
  ],
  [
    'a damaged page',
    (dir) => writeFileSync(ledgerPath(dir), readFileSync(ledgerPath(dir)).fill(7, 16_384, 40_000)),
    { Ledger: matching(/^problem.*corrupt/) },
  ],
  [
    'a lost ledger',
    (dir) => rmSync(ledgerPath(dir)),
    { Ledger: matching(/^problem.*is gone.*vault\.json remains/) },
  ],
  ['a lost vault', (dir) => rmSync(join(dir, 'vault.json')), { Vault: matching(/^problem.*gone.*backup/) }],
  [
    'a damaged vault',
    (dir) => writeFileSync(join(dir, 'vault.json'), '{'),
    { Vault: matching(/^problem.*vault\.json/) },
  ],
  [
    'an edited row',
    (dir) => runSql(dir, 'UPDATE policies SET session_cap = 1'),
    { Journal: matching(/^problem.*session_cap.*audit repair/) },
  ],
  [
    'an empty file of facts',
    (dir) => writeFileSync(join(dir, 'facts.sqlite3'), ''),
    { 'Other databases': matching(/^problem.*facts\.sqlite3 is corrupt/) },
  ],
])('names %s, and changes no file', async (_name, damage, faults) => {
  const dataDir = await usedDataDir();
  damage(dataDir);
  const before = contentsOf(dataDir);
  expect(faultsIn(await checkFiles(readSettings({ dataDir }, {})))).toEqual(faults);
  expect(contentsOf(dataDir)).toEqual(before);
});

test('names a ledger from a newer Governor', async () => {
  const dataDir = await usedDataDir();
  runSql(dataDir, 'PRAGMA user_version = 9');
  expect(faultsIn(await checkFiles(readSettings({ dataDir }, {})))).toEqual({
    Ledger: matching(/^problem.*Upgrade Governor/),
  });
});

test('the command goes on past bad settings, a missing directory and a taken port, and makes nothing', async () => {
  const folder = scratchDirectory();
  const taken = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void taken.close());
  await once(taken, 'listening');
  const args = ['doctor', '--json', '--port', String((taken.address() as any).port)];
  const { code, json } = await runCli(join(folder, 'typo'), args, { env: { GOVERNOR_SESSION_CAP: 'lots' } });

  expect([code, json.healthy]).toEqual([1, false]);
  expect(faultsIn(json.findings)).toEqual({
    Settings: matching(/^problem: GOVERNOR_SESSION_CAP/),
    'Data directory': matching(/^warning.*check --data-dir/),
    Ledger: matching(/^warning/),
    App: matching(/^warning.*Choose another with --port/),
  });
  expect(readdirSync(folder)).toEqual([]);
});

test('beside a running app, the command checks its network and asks whether it can sign', async () => {
  const { governor } = await startDevnet();
  const server = await serve(governor, { port: 0 });
  onTestFinished(() => server.close());
  await governor.must('lock');

  const { code, stdout } = await runCli(governor.dataDir, ['doctor', '--port', '0']);
  expect(stdout).toMatch(new RegExp(`^ok +App +Governor is running, on port ${server.port}`, 'm'));
  expect(stdout).toMatch(/^warning +Devnet +Its key has no backup/m);
  expect(stdout).toMatch(/^warning +Signing .*governor wallet unlock/m);
  expect(code).toBe(0);
});

test('a node that fails is a problem, and its key is not shown', async () => {
  const { governor, node } = await startDevnet();
  node.fault = () => ({ status: 401 });
  const { healthy, findings } = await governor.must('diagnose');
  expect(healthy).toBe(false);
  expect(faultsIn(findings).Devnet).toMatch(/^problem.*--rpc-url/);
  expect(JSON.stringify(findings)).not.toContain('node-secret');
});

test('a running core names a freeze, an old hold, an open folder and a clock set back', async () => {
  const clock = skippingClock();
  const governor = await openTestGovernor({ now: clock.now, env: { GOVERNOR_UNLOCK_FILE: 'absent.key' } });
  await (await (await governor.addAgent()).session()).buy('timeout');
  clock.skip(3_600_000);
  await governor.must('freeze');
  chmodSync(governor.dataDir, 0o777);
  expect(faultsIn((await governor.must('diagnose')).findings)).toEqual({
    Settings: matching(/^problem.*absent\.key/),
    'Data directory': matching(/^problem.*chmod 700/),
    Spending: matching(/^warning.*governor unfreeze/),
    Holds: matching(/^warning: 1 payment/),
  });

  clock.skip(-3_600_000);
  expect(faultsIn((await governor.must('diagnose')).findings).Clock).toMatch(/^problem/);
});

test.each([
  [0xef53, 10, 'problem'],
  [0xef53, 100, 'warning'],
  [0xef53, 1000, 'ok'],
  [0x6969, 1000, process.platform === 'linux' ? 'problem' : 'ok'],
])('a disk of type %d with %d MiB free gives %s', (type, bavail, status) => {
  expect(diskVerdict({ type, bavail, bsize: 2 ** 20 }).status).toBe(status);
});
