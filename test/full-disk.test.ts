import { execFile, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { scratchDirectory } from './support/scratch.ts';

/** Mounts a small file system that only this command sees, and runs the command. */
const onSmallDisk = (disk: string) => [
  '-rm',
  'sh',
  '-c',
  'mount -t tmpfs -o size=24m none "$0" && exec "$@"',
  disk,
];

test('freeze and revoke get through on a full disk, and hold after a restart', async ({ skip }) => {
  const disk = scratchDirectory();
  skip(
    spawnSync('unshare', [...onSmallDisk(disk), 'true']).status !== 0,
    'This machine allows no mount namespace.',
  );
  const script = [
    process.execPath,
    join(import.meta.dirname, 'support/on-full-disk.ts'),
    disk,
    scratchDirectory(),
  ];
  const { stdout } = await promisify(execFile)('unshare', [...onSmallDisk(disk), ...script]);

  const reasons = ['By the command.', 'In the app.'];
  expect(JSON.parse(stdout)).toEqual({
    command: 'OK',
    answers: ['STORAGE_UNAVAILABLE OK'],
    restartedFull: { revoked: 30, reasons },
    last: 'STORAGE_UNAVAILABLE OK',
    withRoom: { revoked: 31, reasons, audit: 'OK' },
    putBack: { revoked: 0, reasons: [expect.stringContaining('older copy')] },
  });
});
