// Runs on a small file system of its own, keeps that full, and prints what each step was answered.
import { appendFileSync, copyFileSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { openGovernor } from '../../src/main/governor.ts';
import { readSettings } from '../../src/main/platform/settings/settings.ts';
import { serve } from '../../src/main/shells/server/serve.ts';

const [disk, elsewhere] = process.argv.slice(2);
const dataDir = join(disk, 'data');
const passphrase = 'plum tractor violin';
const NAMES = Array.from({ length: 30 }, (_, index) => `agent-${index}`);

/** As another program would, it takes whatever room has come free. */
function fill(): void {
  try {
    for (;;) appendFileSync(join(disk, 'filler'), Buffer.alloc(256 * 1024, 1));
  } catch {
    if (statfsSync(disk).bavail > 0) throw new Error('The disk is not full.');
  }
}

async function open(isDaemon: boolean) {
  const settings = readSettings({ dataDir, port: 0 }, {});
  const governor = await openGovernor(settings, { isDaemon, scryptCost: 1024, log() {} });
  const server = isDaemon ? await serve(governor, { port: 0 }) : null;
  const ask = (name: string, input = {}, call = {}): Promise<any> =>
    governor.dispatch(name, input, { caller: { role: 'operator' }, ...call });
  return {
    ask,
    startSession: (agentId: string, task = 'A task') =>
      ask('start_session', { task }, { caller: { role: 'agent', agentId } }),
    async state() {
      const { agents } = (await ask('list_agents', { limit: 100 })).data;
      const { freeze } = (await ask('get_attention')).data;
      const revoked = agents.filter(({ revoked_at }) => revoked_at !== null).length;
      return { revoked, reasons: freeze?.reasons.map(({ reason }) => reason) };
    },
    close: async () => (await server?.close(), governor.close()),
  };
}

const seen: Record<string, unknown> = {};
let app = await open(true);
for (const name of ['writer', 'last', ...NAMES]) await app.ask('add_agent', { name });
await app.ask('set_passphrase', { new_passphrase: passphrase });
await app.close();
copyFileSync(join(dataDir, 'ledger.sqlite3'), join(elsewhere, 'old.sqlite3'));

// With no app, the command must first open the ledger.
fill();
const command = await open(false);
seen.command = (await command.ask('freeze', { reason: 'By the command.' })).code;
await command.close();

fill();
app = await open(true);
/** An agent writes until it is refused, and goes on trying in the same commit as the stop. */
async function stop(name: string, input: object) {
  fill();
  while ((await app.startSession('writer')).ok);
  const [written, stopped] = await Promise.all([app.startSession('writer'), app.ask(name, input)]);
  return `${written.code} ${stopped.code}`;
}
const answers = [await stop('freeze', { reason: 'In the app.' })];
for (const name of NAMES) answers.push(await stop('revoke_agent', { name }));
seen.answers = [...new Set(answers)];
await app.close();

fill();
app = await open(true);
seen.restartedFull = await app.state();
seen.last = await stop('revoke_agent', { name: 'last' });
await app.close();

rmSync(join(disk, 'filler'));
app = await open(false);
seen.withRoom = { ...(await app.state()), audit: (await app.ask('verify_audit')).code };
await app.close();

copyFileSync(join(elsewhere, 'old.sqlite3'), join(dataDir, 'ledger.sqlite3'));
app = await open(false);
seen.putBack = await app.state();
await app.close();
console.log(JSON.stringify(seen));
