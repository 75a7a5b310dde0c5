import { type Command, Option } from 'commander';
import { positiveAmountText } from '../../shared/amount.ts';
import { identifier } from '../../shared/fields.ts';
import { NETWORKS } from '../../shared/networks.ts';
import { type CodexFlags, TOOL_APPROVALS } from '../codex/flags.ts';
import { readAs } from '../fields.ts';
import type { Invocation } from '../invocation.ts';

const oneOf = (flag: string, help: string, choices: readonly string[]) =>
  new Option(flag, help).choices(choices);

export function addCodexCommand(program: Command, invocation: Invocation): void {
  const [name, amount] = [readAs(identifier, 'string'), readAs(positiveAmountText, 'amount')];
  program
    .command('codex')
    .summary('Runs Codex on a budget')
    .description("Opens a terminal on Codex with Governor's tools and a live budget, or has it do one task.")
    .argument('[prompt]', 'the first prompt')
    .option('--exec [task]', 'do one task, print the answer and finish the session; "-" reads it from stdin')
    .option('--task-file <file>', 'read the task or first prompt from a file')
    .option('--session <name>', 'a name for the session; one is made up otherwise', name)
    .addOption(
      new Option('--resume [name]', 'go on with an open session; the latest in this folder otherwise')
        .argParser(name)
        .conflicts(['session', 'network', 'taskList']),
    )
    .addOption(oneOf('--network <name>', 'GOVERNOR_PAYMENT_MODE otherwise, or sandbox', NETWORKS))
    .option('--task-list <file>', 'tasks in order of priority, for Runway: JSON, CSV or lines')
    .option('--session-cap <amount>', "a cap for the session, below the policy's", amount)
    .option('--per-call-cap <amount>', "a cap for each purchase, below the policy's", amount)
    .option('--agent <name>', 'the agent to run as, added on first use; codex-terminal otherwise', name)
    .addOption(
      new Option(
        '--budget <amount>',
        'the most that it may spend, its model included, under a token that ends with it',
      )
        .argParser(amount)
        .conflicts('resume'),
    )
    .option('-C, --cwd <dir>', 'the folder that Codex works in')
    .option('-m, --model <name>', "Codex's own setting otherwise")
    .option('--effort <level>', "how hard the model reasons; Codex's own setting otherwise")
    .addOption(
      oneOf('-s, --sandbox <mode>', "what Codex's commands may touch", [
        'read-only',
        'workspace-write',
        'danger-full-access',
      ]),
    )
    .addOption(
      oneOf('-a, --ask-for-approval <policy>', 'when Codex asks before a command', ['on-request', 'never']),
    )
    .addOption(
      oneOf(
        '--tool-approval <mode>',
        "when Codex asks before one of Governor's tools; with approve, never",
        TOOL_APPROVALS,
      ).default('approve'),
    )
    .addOption(new Option('--native', "use Codex's own screen, with the session's tools").conflicts('exec'))
    .option('-p, --profile <name>', "one of Codex's profiles, with --native")
    .option('--plugin', "add the plugin's agent, and print the commands that install the plugin in Codex")
    .addOption(new Option('--plugin-server', "the plugin's MCP server").hideHelp())
    .action(async (prompt: string | undefined, flags: CodexFlags) => {
      if (flags.plugin) return (await import('../codex/plugin.ts')).preparePlugin(invocation);
      if (flags.pluginServer) return (await import('../codex/plugin.ts')).servePlugin(invocation);
      return (await import('../codex/run.ts')).runCodex(prompt, flags, invocation);
    });
}
