import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from '@playwright/test';
import { scratchDirectory } from '../support/scratch.ts';
import { onTestFinished, tearDown } from '../support/teardown.ts';
import {
  expectCodexTerminal,
  expectOtherCommands,
  expectSharedLedger,
  expectWorkingCommand,
  newTeamDatabase,
  onLinux,
} from './features.ts';
import { onWindows, type Shell, shellIn } from './shell.ts';

const CHECKOUT = resolve(import.meta.dirname, '../..');
const INSTALL = ['npm', 'install', '--no-audit', '--no-fund', '--prefer-offline'];

const CONSUMER = `
import { createClient, dataOf } from 'governor';

const session = await createClient().startSession({ task: 'Buy', network: 'local' });
const bought = await session.purchase({ service_id: 'vendor-summary', text: 'One. Two. Three. Four.' });
const settled: string = dataOf(await session.call('finish_session', { answer: 'Done' })).budget.settled;
console.log(bought.code, settled);

export async function neverRun() {
  // @ts-expect-error There is no such operation.
  await session.call('print_money', {});
  // @ts-expect-error A purchase names its service.
  await session.purchase({ text: '' });
  // @ts-expect-error A purchase has no such field.
  return dataOf(bought).change;
}
`;

test.afterEach(tearDown);

async function newProject() {
  const folder = scratchDirectory();
  const shell = shellIn(folder, { GOVERNOR_DATA_DIR: join(folder, 'data') });
  const version = (await shell.run(['node', '--version'])).stdout.trim();
  console.log(`The system's Node is ${version}.`);
  return { folder, shell, hasBase: Number.parseInt(version.slice(1)) >= 22 };
}

const commandIn = (folder: string, name: string) => join(folder, onWindows ? `${name}.cmd` : name);

async function serve(shell: Shell, governor: string) {
  const server = shell.start([governor, 'serve', '--port', '0', '--json']);
  onTestFinished(async () => {
    if (onWindows) await shell.run(['taskkill.exe', '/pid', String(server.child.pid), '/t', '/f']);
    // The hardest way: the server, which holds the pipes open, must notice that its launcher has gone.
    else server.child.kill('SIGKILL');
    await server.ended;
  });
  const GOVERNOR_URL = await server.printed('stdout', /"url":"(.*?)"/);
  return { GOVERNOR_URL, GOVERNOR_TOKEN: (await shell.json(governor, 'agent', 'add', 'buyer')).token };
}

test('the tarball installs globally, with its three commands, examples and plugin', async () => {
  const { folder, shell, hasBase } = await newProject();
  await shellIn(CHECKOUT).run(['npm', 'pack', '--pack-destination', folder]);
  const tarball = readdirSync(folder).find((name) => name.endsWith('.tgz'))!;
  const prefix = join(folder, 'global');
  await shell.run([...INSTALL, '--global', '--prefix', prefix, join(folder, tarball)]);
  const bin = onWindows ? prefix : join(prefix, 'bin');

  const governor = commandIn(bin, 'governor');
  await expectWorkingCommand(shell, governor, { hasBase });
  const agent = await serve(shell, governor);
  expect(await shell.buyOverMcp([governor, 'mcp'], agent)).toMatchObject({ code: 'SETTLED' });

  await expectOtherCommands(shell, governor, agent);
  if (!onLinux) return;
  await expectCodexTerminal(governor, agent);
  await expectSharedLedger(shell, governor, await newTeamDatabase());
});

test('the last commit installs from a git URL, and its client type-checks and pays', async () => {
  const { folder, shell, hasBase } = await newProject();
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ type: 'module', private: true }));
  await shell.run([...INSTALL, `git+${pathToFileURL(CHECKOUT).href}`, '@types/node@20']);

  const governor = commandIn(join(folder, 'node_modules/.bin'), 'governor');
  await expectWorkingCommand(shell, governor, { hasBase });

  writeFileSync(join(folder, 'buy.ts'), CONSUMER);
  cpSync(join(folder, 'node_modules/governor/examples/client.js'), join(folder, 'example.js'));
  const compilerOptions = { strict: true, module: 'nodenext', target: 'es2022', types: ['node'] };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, include: ['*.ts'] }));
  await shell.run([process.execPath, join(CHECKOUT, 'node_modules/typescript/bin/tsc')]);

  const agent = await serve(shell, governor);
  expect((await shell.run(['node', 'buy.js'], agent)).stdout).toBe('SETTLED 2000\n');
  expect((await shell.run(['node', 'example.js'], agent)).stdout).toContain('ALREADY_SETTLED');
  expect(existsSync(join(folder, 'node_modules/governor/examples/workflow.schema.json'))).toBe(true);
});
