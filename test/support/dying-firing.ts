// Fires a task by hand, and is killed once the Nth commit since then has reached the ledger or the loop's database.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { openGovernor } from '../../src/main/governor.ts';
import { readSettings } from '../../src/main/platform/settings/settings.ts';

const { dataDir, commit, id } = JSON.parse(process.argv[2] ?? '');
const logSizes = () =>
  ['ledger', 'loop']
    .map((name) => statSync(join(dataDir, `${name}.sqlite3-wal`), { throwIfNoEntry: false })?.size)
    .join();

let commitsLeft = Infinity;
let lastSizes = '';
function now() {
  if (logSizes() !== lastSizes && --commitsLeft === 0) process.kill(process.pid, 'SIGKILL');
  lastSizes = logSizes();
  return Date.now();
}

const governor = await openGovernor(readSettings({ dataDir, port: 0 }, {}), { isDaemon: false, now });
const asBuyer = { caller: { role: 'agent', agentId: 'buyer' } } as const;
await governor.dispatch('scheduler_list', {}, asBuyer);
[commitsLeft, lastSizes] = [commit, logSizes()];
console.log((await governor.dispatch('scheduler_run_now', { id }, asBuyer)).code);
process.kill(process.pid, 'SIGKILL');
