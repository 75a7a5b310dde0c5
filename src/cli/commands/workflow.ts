import { type Command, InvalidArgumentError, Option } from 'commander';
import { NETWORKS } from '../../shared/networks.ts';
import type { Invocation } from '../invocation.ts';
import type { WorkflowOptions } from '../workflow/command.ts';

const DEFAULT_WAIT_SECONDS = 120;

function pair(typed: string, earlier: [string, string][] = []): [string, string][] {
  const [, name, value] = /^([^=]+)=([^]*)$/.exec(typed) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError('Write it as NAME=VALUE');
  return [...earlier, [name, value]];
}

function seconds(typed: string): number {
  if (/^\d{1,6}$/.test(typed)) return Number(typed);
  throw new InvalidArgumentError('It must be a whole number of seconds');
}

export function addWorkflowCommand(program: Command, invocation: Invocation): void {
  const runOnly = ['run', 'fresh', 'reuse', 'resume', 'out'];
  program
    .command('workflow')
    .summary('Checks, prices, runs or schedules a workflow file')
    .description(
      'Runs a workflow file. Ctrl+C stops it, and the same command goes on with an unfinished run without paying again.',
    )
    .argument('[file]', 'JSON or YAML')
    .option('--input <name=value>', 'an input; repeat it for each', pair)
    .option('--file <name=path>', "an input read from a file, such as a table's CSV", pair)
    .addOption(
      new Option('--network <name>', "in place of the file's; a public one must be named").choices(NETWORKS),
    )
    .option('--agent <name>', 'the agent that it runs as; "workflow" otherwise')
    .addOption(
      new Option('--check', 'only look for mistakes in the file').conflicts([
        ...runOnly,
        'dryRun',
        'schedule',
      ]),
    )
    .addOption(new Option('--dry-run', 'price it, and pay nothing').conflicts([...runOnly, 'schedule']))
    .addOption(
      new Option('--schedule <when>', 'run it at such times, as in "every day at 9:00"').conflicts(runOnly),
    )
    .option('--run <name>', 'a name for the run; one is made up otherwise')
    .addOption(new Option('--fresh', 'start a new run that buys everything anew').conflicts('run'))
    .addOption(
      new Option(
        '--reuse',
        'start a new run that does not pay again for what an earlier one bought',
      ).conflicts('fresh'),
    )
    .addOption(
      new Option('--resume <run>', 'go on with a run, in place of a file').conflicts([
        'input',
        'file',
        'network',
        'agent',
        'run',
        'fresh',
        'reuse',
      ]),
    )
    .option(
      '--wait <seconds>',
      'how long to wait for an approval or the chain',
      seconds,
      DEFAULT_WAIT_SECONDS,
    )
    .option('--out <file>', 'write the results there: CSV if it ends in .csv, and JSON otherwise')
    .option(
      '--url <url>',
      "a running Governor, reached as the agent that has GOVERNOR_TOKEN, or as this directory's operator",
    )
    .action(async (file: string | undefined, options: WorkflowOptions) => {
      const { workflowCommand } = await import('../workflow/command.ts');
      await workflowCommand(invocation, file, options);
    });
}
