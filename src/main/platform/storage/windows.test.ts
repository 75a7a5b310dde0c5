// Windows is stood in for: these check what Governor asks of it, and not what it then does.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, renameSync } from 'node:fs';
import { join, posix, win32 } from 'node:path';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { scratchDirectory } from '../../../../test/support/scratch.ts';
import { isInside } from './paths.ts';
import { writePrivateFile } from './private-file.ts';

vi.mock('node:child_process', () => ({ execFileSync: vi.fn() }));
vi.mock('node:fs', async (original) => {
  const fs: any = await original();
  return { ...fs, renameSync: vi.fn(fs.renameSync) };
});

const SID = 'S-1-5-21-1-2-3-1001';

beforeEach(() => {
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');
  vi.mocked(execFileSync).mockReturnValue(`"desk\\user","${SID}"\r\n`);
  onTestFinished(() => {
    platform.mockRestore();
    vi.resetAllMocks();
    vi.unstubAllEnvs();
  });
});

test.for([
  [win32, 'C:\\data', 'c:\\DATA\\vault.json', true],
  [win32, 'C:\\data', 'D:\\report.csv', false],
  [win32, 'C:\\data', '\\\\server\\share\\report.csv', false],
  [win32, 'C:\\data', 'C:\\data2\\report.csv', false],
  [posix, '/data', '/data/..report', true],
  [posix, '/data', '/', false],
] as const)('whether a path is inside a folder: case %#', ([rules, folder, target, inside]) => {
  expect(isInside(folder, target, rules)).toBe(inside);
});

test('a new folder, and a file while it is still empty, are closed to other users', () => {
  const folder = join(scratchDirectory(), 'keys');
  const asked: string[] = [];
  vi.stubEnv('LOCALAPPDATA', scratchDirectory());
  vi.mocked(execFileSync).mockImplementation(((tool, [path, ...rest]) => {
    if (tool.endsWith('icacls.exe'))
      asked.push(
        `${path === folder ? 'folder' : `file of ${readFileSync(path).length} bytes`} ${rest.join(' ')}`,
      );
    return `"desk\\user","${SID}"\r\n`;
  }) as any);

  writePrivateFile(join(folder, 'key.json'), 'secret');
  writePrivateFile(join(process.env.LOCALAPPDATA!, 'governor/key.json'), 'secret');
  expect(asked).toEqual([
    `folder /inheritance:r /grant:r *${SID}:(OI)(CI)F`,
    `file of 0 bytes /inheritance:r /grant:r *${SID}:F`,
  ]);
});

test('a file that another program holds is replaced once it lets go, or else left whole', () => {
  const folder = scratchDirectory();
  const path = join(folder, 'vault.json');
  const held = () => {
    throw Object.assign(new Error('held'), { code: 'EPERM' });
  };
  const pause = vi.spyOn(Atomics, 'wait').mockReturnValue('timed-out');
  onTestFinished(() => pause.mockRestore());
  for (let tries = 1; tries < 40; tries++) vi.mocked(renameSync).mockImplementationOnce(held);
  writePrivateFile(path, 'first');
  expect(pause.mock.calls.reduce((sum, [, , , ms = 0]) => sum + ms, 0)).toBe(975);

  vi.mocked(renameSync).mockImplementation(held);
  expect(() => writePrivateFile(path, 'second')).toThrow('held');
  expect([readdirSync(folder), readFileSync(path, 'utf8')]).toEqual([['vault.json'], 'first']);
});
