import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, test } from 'vitest';
import { stampOf } from '../bin/built.js';
import { scratchDirectory } from './support/scratch.ts';

const ROOT = join(import.meta.dirname, '..');
const node = (...args: string[]) => promisify(execFile)(process.execPath, args);

test('a checkout runs its build only while no source has changed, and an installed package always does', async () => {
  const root = scratchDirectory();
  cpSync(join(ROOT, 'bin'), join(root, 'bin'), { recursive: true });
  function write(path: string, text: string) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const printed = async (bin = 'governor', word = 'status') =>
    (await node(join(root, `bin/${bin}.js`), word)).stdout.trim();
  write('package.json', '{"type": "module"}');
  write('src/cli/main.ts', 'console.log("source")');
  write('dist/cli.js', 'console.log("build", ...process.argv.slice(2))');
  write('dist/help.json', '{"governor": "stored"}');
  expect(await printed(), 'a build that did not finish').toBe('source');

  write('dist/inputs.json', JSON.stringify({ 'src/cli/main.ts': stampOf(join(root, 'src/cli/main.ts')) }));
  expect(await printed()).toBe('build status');
  expect(await printed('governor', '--help')).toBe('stored');
  expect(await printed('governor-workflow', 'file.json')).toBe('build workflow file.json');

  utimesSync(join(root, 'src/cli/main.ts'), 1, 1);
  expect(await printed(), 'an older file put back').toBe('source');
  expect(await printed('governor', '--help')).toBe('source');

  rmSync(join(root, 'src'), { recursive: true });
  expect(await printed()).toBe('build status');
});

describe('the build', () => {
  beforeAll(async () => {
    await node(join(ROOT, 'scripts/run.js'), 'build');
  }, 300_000);

  test('pays on the local chain and starts Prolog, with no warning', async () => {
    const flags = ['--json', '--data-dir', scratchDirectory()];
    const built = (...args: string[]) => node(join(ROOT, 'dist/cli.js'), ...args, ...flags);
    const { stdout, stderr } = await built('vendor-demo');
    expect([JSON.parse(stdout).budget.settled, stderr]).toEqual(['10000', '']);
    expect(JSON.parse((await built('logic', 'query', 'X is 6 * 7')).stdout).results).toEqual([{ X: 42 }]);
  });

  test('stores the help that the source prints', async () => {
    const pages = JSON.parse(readFileSync(join(ROOT, 'dist/help.json'), 'utf8'));
    expect(`${pages['governor policy set']}\n`).toBe(
      (await node(join(import.meta.dirname, '../src/cli/main.ts'), 'policy', 'set', '--help')).stdout,
    );
  });
});
