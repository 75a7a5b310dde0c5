// Sweeps buyer/default, and is killed as soon as some of its facts are held.
import { openGovernor } from '../../src/main/governor.ts';
import { readSettings } from '../../src/main/platform/settings/settings.ts';

const governor = await openGovernor(readSettings({ dataDir: process.argv[2], port: 0 }, {}), {
  isDaemon: false,
});
const call = { caller: { role: 'operator' } } as const;

async function dieOnceHolding() {
  const { data } = await governor.dispatch('list_quarantined', { limit: 1 }, call);
  if (JSON.stringify(data).includes('gadget')) process.kill(process.pid, 'SIGKILL');
}

governor.onChange(() => void dieOnceHolding());
await governor.dispatch('sweep_context', { context_id: 'buyer/default' }, call);
