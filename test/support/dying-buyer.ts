// Makes one purchase, and is killed at the Nth time that it reads the clock: every read and commit of the ledger does.
import { openGovernor } from '../../src/main/governor.ts';
import { readSettings } from '../../src/main/platform/settings/settings.ts';

const { dataDir, step, purchase } = JSON.parse(process.argv[2] ?? '');
let stepsLeft = Infinity;
const now = () => (--stepsLeft === 0 && process.kill(process.pid, 'SIGKILL'), Date.now());

const governor = await openGovernor(readSettings({ dataDir, port: 0 }, {}), { isDaemon: false, now });
stepsLeft = step;
console.log(
  JSON.stringify(
    await governor.dispatch('purchase_service', purchase, { caller: { role: 'agent', agentId: 'buyer' } }),
  ),
);
process.kill(process.pid, 'SIGKILL');
