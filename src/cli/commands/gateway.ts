// The gateway's commands that cannot be derived: one takes a program's own arguments, and one reads a file.
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import type { Output } from '../../client/client.ts';
import { readTextFile } from '../../main/platform/operations/text-file.ts';
import { invalid } from '../../shared/errors.ts';
import { count } from '../../shared/words.ts';
import type { Invocation } from '../invocation.ts';

const MOST_FILE_BYTES = 500_000;

interface AddOptions {
  env?: string[];
  header?: string[];
  cwd?: string;
  timeoutSeconds?: string;
}

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

type Registered = Output<'import_upstreams'>['servers'][number] & { stderr?: string };

function linesAbout({ name, state, problem, tool_count, stderr }: Registered): string[] {
  if (problem !== null)
    return [
      `${name} is registered, but down. ${problem}`,
      ...(stderr ? stderr.split('\n') : []).map((line) => `  | ${line}`),
    ];
  return [
    state === 'connected'
      ? `${name} is connected, with ${count(tool_count, 'tool')}.`
      : `${name} is still starting.`,
    `  See them:   governor gateway show ${name}`,
    `  Grant them: governor gateway grant ${name} AGENT`,
  ];
}

export function addGatewayCommands(gateway: Command, invocation: Invocation): void {
  /** Other programs can read a command line, so a name without a value takes it from `otherwise` or a prompt. */
  async function valuesOf(typed: string[] = [], separator: string, otherwise: NodeJS.ProcessEnv = {}) {
    const values: [string, string][] = [];
    for (const pair of typed) {
      const [name = '', ...rest] = pair.split(separator);
      const value = rest.length > 0 ? rest.join(separator) : otherwise[name];
      if (value === undefined && !invocation.prompter.canAsk()) {
        throw invalid(
          `An --env or --header has no value. Write NAME${separator}VALUE, or run this in a terminal to be asked.`,
        );
      }
      values.push([name.trim(), value ?? (await invocation.prompter.ask(name))]);
    }
    return Object.fromEntries(values);
  }

  gateway
    .command('add')
    .summary('Registers an MCP server by its URL, or by its command after --')
    .description('Registers an MCP server, and starts it. A command runs as you, with all your rights.')
    .argument('<name>', 'the prefix of its tools')
    .argument('<target...>', 'its URL, or -- and then its command with the arguments')
    .option(
      '--env <name[=value]>',
      "a variable for the command; with no value, this shell's or a prompt's",
      collect,
    )
    .option('--header <name[:value]>', 'a header for the URL; with no value, it is asked for', collect)
    .option('--cwd <folder>', 'where the command starts; your home folder unless given')
    .option('--timeout-seconds <number>', 'how long a call may take; default: 50')
    .action(async (name: string, [target = '', ...args]: string[], options: AddOptions) => {
      const { env, header, cwd, timeoutSeconds } = options;
      const command = /^\.\.?[/\\]/.test(target) ? resolve(target) : target;
      const reply = await invocation.call('add_upstream', {
        name,
        ...(/^https?:/i.test(target) ? { url: target } : { command }),
        args,
        cwd: cwd && resolve(cwd),
        env: await valuesOf(env, '=', process.env),
        headers: await valuesOf(header, ':'),
        timeout_seconds: timeoutSeconds && Number(timeoutSeconds),
      });
      invocation.reportLines(reply, linesAbout);
    });

  gateway
    .command('import')
    .description("Registers each server in another client's mcpServers JSON")
    .argument('<file>', '- reads it from stdin')
    .action(async (file: string) => {
      const content = await (file === '-' ? text(process.stdin) : readTextFile(file, MOST_FILE_BYTES));
      const reply = await invocation.call('import_upstreams', { content });
      invocation.reportLines(reply, ({ servers }) => servers.flatMap(linesAbout));
    });
}
