import { createServer } from 'node:net';
import { type Command, Option } from 'commander';
import { PASSED_SOCKET } from '../../main/platform/storage/isolation.ts';
import { DEFAULT_PORT } from '../../main/platform/settings/settings.ts';
import { untilAborted } from '../../main/platform/timing/waiting.ts';
import { badSetting } from '../../shared/errors.ts';
import { parsePort } from '../commands/serve.ts';
import type { Invocation } from '../invocation.ts';
import type { IsolateFlags } from './isolate.ts';

async function runPart(part: IsolateFlags['run'], stop: AbortSignal): Promise<void> {
  if (!process.env.LISTEN_FDS) throw badSetting('Only systemd runs this. Use: sudo systemctl start governor');
  if (part === 'core') return (await import('../../main/shells/isolated/service.ts')).runService(stop);
  const { relayProgram } = await import('../../main/features/gateway/program-relay.ts');
  createServer({ allowHalfOpen: true }, (socket) => void relayProgram(socket)).listen(PASSED_SOCKET);
  await untilAborted(stop);
}

export function addIsolateCommand(program: Command, invocation: Invocation): void {
  program
    .command('isolate')
    .summary("Puts the keys and the ledger out of the reach of your user's programs")
    .description(
      'Moves the data to a user of its own, and runs the core as a systemd service, to which the app and the commands then connect. Run it with sudo, and again after an upgrade',
    )
    .addOption(
      new Option('--undo', 'move the data back, and remove the service').conflicts(['port', 'unlockAtStart']),
    )
    .option('--user <name>', 'the operator; whoever ran sudo otherwise')
    .option('--port <number>', `where agents reach it; ${DEFAULT_PORT} at first`, parsePort)
    .option('--unlock-at-start', 'let agents pay after a restart, with a secret that only the service reads')
    .option('--no-unlock-at-start', 'remove that secret')
    .addOption(new Option('--run <part>').choices(['core', 'programs']).hideHelp())
    .action(async (_flags, command: Command) => {
      const flags = command.optsWithGlobals<IsolateFlags>();
      if (flags.run) return runPart(flags.run, invocation.signal);
      await (await import('./isolate.ts')).changeIsolation(flags, invocation);
    });
}
