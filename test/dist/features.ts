// What a bundle can lose: a thread, a child process, WebAssembly, or a file that is found by its path.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@playwright/test';
import { buy } from '../support/codex-model.ts';
import { setUpCodex } from '../support/codex.ts';
import { startPostgres } from '../support/postgres.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { onTestFinished } from '../support/teardown.ts';
import { onWindows, type Shell, shellIn } from './shell.ts';

type Agent = Record<'GOVERNOR_URL' | 'GOVERNOR_TOKEN', string>;

/** The tests install PostgreSQL and a terminal only there. */
export const onLinux = process.platform === 'linux';
const CONTROL_Q = '\x11';

/** What any installed `governor` must do with no app running. */
export async function expectWorkingCommand(shell: Shell, governor: string, { hasBase = true } = {}) {
  expect((await shell.run([governor, '--help'])).stdout).toContain('Usage: governor');
  expect(await shell.json(governor, 'demo')).toMatchObject({
    status: 'COMPLETED',
    budget: { settled: '8000' },
  });
  expect(await shell.json(governor, 'vendor-demo')).toMatchObject({
    network: 'local',
    chain_authorizations_this_run: 5,
    budget: { settled: '10000' },
  });
  const funded = await shell.start([governor, 'wallet', 'fund', `0x${'1'.repeat(40)}`, '500', '--json'])
    .ended;
  expect(JSON.parse(funded.stdout)).toMatchObject(
    hasBase ? { chain: 'base', balance: '500' } : { message: expect.stringContaining('Node 22 or newer') },
  );
  if (!onWindows) await expectVendorAlone(shell, governor);
  expect(await shell.json(governor, 'logic', 'query', 'X is 6 * 7')).toMatchObject({ results: [{ X: 42 }] });
  await shell.run([governor, 'audit', 'verify']);
  expect((await shell.start([governor, 'no-such-command']).ended).code).toBe(2);
}

async function expectVendorAlone(shell: Shell, governor: string) {
  const vendor = shell.start([governor, 'vendor', '--port', '0', '--json']);
  onTestFinished(() => void vendor.child.kill());
  const url = await vendor.printed('stdout', /"url":"(.*?)"/);
  expect((await fetch(`${url}/api/summary`, { method: 'POST' })).status).toBe(402);
  vendor.child.kill();
  expect((await vendor.ended).code).toBe(0);
}

export async function newTeamDatabase() {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.close());
  return { GOVERNOR_DATABASE_URL: postgres.url };
}

/** The first data directory pays and remembers, and a second finds both in the database. */
export async function expectSharedLedger(shell: Shell, governor: string, team: Record<string, string>) {
  const on = async (dataDir: string, ...words: string[]) =>
    JSON.parse((await shell.run([governor, ...words, '--data-dir', dataDir, '--json'], team)).stdout);
  await on('first', 'demo', '--session', 'shared');
  await on('first', 'logic', 'remember', 'colour(orange).');
  expect(await on('second', 'logic', 'query', 'colour(C)')).toMatchObject({ results: [{ C: 'orange' }] });
  expect(await on('second', 'report', 'shared')).toMatchObject({ budget: { settled: '8000' } });
}

/** The two other commands, with the files that are shipped for them, and the gateway. Governor must be running. */
export async function expectOtherCommands(shell: Shell, governor: string, agent: Agent) {
  const beside = (name: string) => governor.replace(/governor(?=(\.cmd)?$)/, name);
  const { marketplace } = await shell.json(beside('governor-codex'), '--plugin');
  const plugin = [
    '.agents/plugins/marketplace.json',
    'governor/.mcp.json',
    'governor/skills/governor/SKILL.md',
  ];
  expect(plugin.filter((path) => !existsSync(join(marketplace, path)))).toEqual([]);
  const [workflow, examples] = [beside('governor-workflow'), join(marketplace, '../examples/workflows')];
  await shell.run([workflow, join(examples, 'document-review.json')]);
  const tickets = `tickets=${join(examples, 'tickets.csv')}`;
  await shell.run([workflow, join(examples, 'support-triage.yaml'), '--file', tickets]);

  // Governor's own stdio server is the one MCP server that every installation has.
  const variables = Object.keys(agent).flatMap((name) => ['--env', name]);
  await shell.run([governor, 'gateway', 'add', 'own', ...variables, '--', governor, 'mcp'], agent);
  expect(await shell.json(governor, 'op', 'own__get_budget')).toMatchObject({ ok: true });
}

/** The real Codex, with a stand-in for its model. `governor` must be a whole path. */
export async function expectCodexTerminal(governor: string, agent: Agent) {
  const port = Number(new URL(agent.GOVERNOR_URL).port);
  const codex = await setUpCodex({ dataDir: scratchDirectory(), port });
  codex.model.script(buy('One. Two.'), { say: 'Bought.' });
  const shell = shellIn(codex.workspace, { ...codex.env, ...agent, CI: 'false', INSTALLED: governor });
  const line = 'stty cols 100 rows 30 && "$INSTALLED" codex Buy';
  const terminal = shell.start([...codex.inside, 'script', '-qec', line, '/dev/null']);
  onTestFinished(() => void terminal.child.kill());
  await terminal.printed('stdout', /(SETTLED)[^]*Bought\./);
  terminal.child.stdin.write(CONTROL_Q);
  expect((await terminal.ended).code).toBe(0);
}
