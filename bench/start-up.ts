import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { serve } from '../src/main/shells/server/serve.ts';
import { median, millisecondsOf, openCore, scratchDirectory } from './harness.ts';

const ROOT = join(import.meta.dirname, '..');
const ROUNDS = 21;

const node = (...args: string[]) => promisify(execFile)(process.execPath, args, { cwd: ROOT });

/** The checkout's command, which also checks that its build is fresh. An installed one does not. */
export async function startUp(): Promise<object[]> {
  await using cleanup = new AsyncDisposableStack();
  const { governor } = await openCore(cleanup);
  cleanup.adopt(await serve(governor, { port: 0 }), (server) => server.close());
  const alone = scratchDirectory(cleanup);
  await node('scripts/run.js', 'build');

  const cli = (...args: string[]) => ['bin/governor.js', ...args];
  const commands = [
    { command: 'bare Node', args: ['-e', '0'] },
    { command: 'governor --help', args: cli('--help'), 'at most': 2 },
    { command: 'status, of a running app', args: cli('status', '--data-dir', governor.dataDir) },
    { command: 'status, with no app', args: cli('status', '--data-dir', alone) },
  ].map((one) => ({ ...one, samples: [] as number[] }));
  // In turns, so that a busy moment slows all alike.
  for (let round = 0; round < ROUNDS; round++)
    for (const { args, samples } of commands) samples.push(await millisecondsOf(() => node(...args)));

  const bare = median(commands[0]?.samples ?? []);
  return commands.map(({ args: _args, samples, command, ...target }) => ({
    command,
    ms: Math.round(median(samples)),
    ratio: Number((median(samples) / bare).toFixed(2)),
    ...target,
  }));
}
