import type { Command } from 'commander';
import { allCommands, type ListedCommand } from '../build/commands.ts';
import { code, prose, table } from './markdown.ts';

function inputsOf(command: Command): string[] {
  const help = command.createHelp();
  return table(
    ['Takes', 'Means'],
    [
      ...help
        .visibleArguments(command)
        .map((one) => [code(one.name()), prose(help.argumentDescription(one))]),
      ...command.options
        .filter(({ hidden }) => !hidden)
        .map((one) => [code(one.flags), prose(help.optionDescription(one))]),
    ],
  );
}

function sectionOf({ path, command }: ListedCommand): string[] {
  return [
    `${'#'.repeat(path.split(' ').length)} ${path}`,
    code(`${path} ${command.usage()}`),
    prose(command.description() || command.summary()),
    ...inputsOf(command),
  ];
}

export async function commandsPage(): Promise<string[]> {
  const [program, ...commands] = await allCommands();
  const firstWords = commands.filter(({ command }) => command.parent === program?.command);
  return [
    '# Commands',
    '`npm run reference` writes this page from the commands themselves. [Installing and settings](../install.md#the-command) has the settings and exit codes.',
    ...(program ? [prose(program.command.description()), ...inputsOf(program.command)] : []),
    ...table(
      ['Command', 'Does'],
      firstWords.map(({ command }) => [
        `[${code(command.name())}](#governor-${command.name()})`,
        prose(command.summary() || command.description()),
      ]),
    ),
    ...commands.flatMap(sectionOf),
  ];
}
