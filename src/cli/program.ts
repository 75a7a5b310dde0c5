import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { createLog } from '../main/platform/log/log.ts';
import { replyToFailure } from '../main/platform/operations/dispatch.ts';
import { refused } from '../shared/reply.ts';
import { addCodexCommand } from './commands/codex.ts';
import { addDerivedCommands } from './commands/derived.ts';
import { addDoctorCommand } from './commands/doctor.ts';
import { addExecCommand } from './commands/exec.ts';
import { addFileCommands } from './commands/files.ts';
import { addMcpCommand } from './commands/mcp.ts';
import { addRemoteCommands } from './commands/remote.ts';
import { addRunCommands } from './commands/runs.ts';
import { addServeCommand } from './commands/serve.ts';
import { addWorkflowCommand } from './commands/workflow.ts';
import { addIsolateCommand } from './isolate/command.ts';
import { createInvocation, type GlobalOptions, type Invocation } from './invocation.ts';

export function createProgram(): { program: Command; invocation: Invocation } {
  const program = new Command('governor')
    .description(
      'A gate between AI agents and money. Amounts are in atomic USDC (2000), or say so ("0.002 USDC").',
    )
    .version(manifest.version)
    .option('--data-dir <dir>', 'where the ledger and wallets are kept')
    .option('--json', 'print one JSON value on stdout')
    .option('--passphrase-stdin', 'read each passphrase that is needed from a line of stdin')
    .configureHelp({
      // The build stores each command's help, so it cannot follow the terminal's width.
      helpWidth: 80,
      showGlobalOptions: true,
      subcommandDescription: (command) => command.summary() || command.description(),
    })
    .configureOutput({ outputError() {} })
    .exitOverride();

  const invocation = createInvocation(() => program.opts<GlobalOptions>());
  addRunCommands(program, invocation);
  addWorkflowCommand(program, invocation);
  addServeCommand(program, invocation);
  addMcpCommand(program, invocation);
  addExecCommand(program, invocation);
  addCodexCommand(program, invocation);
  addFileCommands(program, invocation);
  addDoctorCommand(program, invocation);
  addRemoteCommands(program, invocation);
  addIsolateCommand(program, invocation);
  addDerivedCommands(program, invocation);
  return { program, invocation };
}

/** Returns the exit code: 0 done, 1 refused or unfinished, 2 bad usage or state, 130 interrupted. */
export async function runProgram(argv: string[]): Promise<number> {
  const { program, invocation } = createProgram();
  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (!(error instanceof CommanderError)) invocation.report(replyToFailure(error, createLog()));
    else if (error.exitCode !== 0) {
      const cause =
        error.code === 'commander.help' ? 'Name a command' : error.message.replace(/^error: /, '');
      invocation.report(refused('INVALID_ARGUMENTS', `${cause.replaceAll('\n', ' ')}. See --help.`));
    }
  }
  return invocation.finish();
}
