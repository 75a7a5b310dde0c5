// Restores a backup, and is killed just before the Nth file is moved or removed once that is confirmed. With 0, it
// says that it is waiting for the confirmation, and waits for ever.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { restoreBackup } from '../../src/main/features/backup/restore/restore.ts';

const [dataDir = '', folder = '', passphrase = '', fatalStep] = process.argv.slice(2);
let stepsLeft = Number(fatalStep);

await restoreBackup(dataDir, folder, { passphrases: [passphrase] }, async () => {
  console.log('waiting');
  if (stepsLeft === 0) await sleep(2 ** 31 - 1);
  for (const name of ['renameSync', 'rmSync']) {
    const real = fs[name];
    fs[name] = (...args: unknown[]) => {
      if (--stepsLeft === 0) process.kill(process.pid, 'SIGKILL');
      return real(...args);
    };
  }
  syncBuiltinESMExports();
});
