import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { badSetting } from '../../shared/errors.ts';
import { ok } from '../../shared/reply.ts';
import type { Invocation } from '../invocation.ts';
import { printStream, safeJson } from '../terminal.ts';
import { addStatementCommand } from './statement.ts';

/** Streams `{"csv": TEXT}`, without holding the whole text in memory. */
async function* asCsvField(text: AsyncIterable<string>): AsyncGenerator<string> {
  yield '{"csv":"';
  for await (const chunk of text) yield safeJson(JSON.stringify(chunk).slice(1, -1));
  yield '"}\n';
}

export function addFileCommands(program: Command, invocation: Invocation): void {
  /** The core writes the file. Without --out, it is then copied to stdout. */
  async function exportTo(
    out: string | undefined,
    operation: 'export_session' | 'export_expenses',
    input: object,
  ): Promise<void> {
    const reply = await invocation.call(
      operation,
      { ...input, path: out && resolve(out) },
      { create: false },
    );
    if (!reply.ok || out !== undefined)
      return invocation.reportLines(reply, () => [`Wrote ${resolve(out ?? '')}`]);

    const { path } = reply.data;
    const file = createReadStream(path, 'utf8');
    await printStream(
      path.endsWith('.csv') && invocation.wantsJson() ? asCsvField(file) : file.map(safeJson),
    );
  }

  program
    .command('report')
    .description('Prints a session: as JSON with every attempt and event, or as CSV with what was settled')
    .argument('<name>')
    .addOption(new Option('--format <format>').choices(['json', 'csv']).default('json'))
    .option('--out <file>', 'write it to a file instead')
    .action((session_id: string, { format, out }: { format: string; out?: string }) =>
      exportTo(out, 'export_session', { session_id, format }),
    );

  addStatementCommand(program, 'buyer', invocation);

  program
    .command('expenses')
    .description('Prints what was settled, across sessions, as CSV')
    .option('--network <name>', 'one network; all otherwise, play money included')
    .option('--since <time>', 'such as 2027-01-15, yesterday or 2027-01-15T09:00:00Z')
    .option('--until <time>', 'a day is included')
    .option('--out <file>', 'write it to a file instead')
    .action(({ out, ...filter }: { out?: string }) => exportTo(out, 'export_expenses', filter));

  program
    .command('migrate')
    .description(
      'Moves this data directory to the PostgreSQL of GOVERNOR_DATABASE_URL, while Governor is not running',
    )
    .action(async () => {
      const { dataDir, databaseUrl } = invocation.settings();
      if (databaseUrl === null)
        throw badSetting('Set GOVERNOR_DATABASE_URL to an empty database, and try again.');
      const { migrate } = await import('../../main/features/team/migrate.ts');
      const moved = await migrate(dataDir, databaseUrl, (progress) => console.error(progress));
      invocation.reportLines(ok(moved), () => [
        `Moved ${moved.entries} journal entries to ${moved.database}, and verified them there.`,
        'This data directory now needs GOVERNOR_DATABASE_URL. Its own ledger can no longer be spent from.',
      ]);
    });

  program
    .command('restore')
    .description(
      'Goes back to a backup, keeping the payments, revocations and keys since then. It first shows what would be lost',
    )
    .argument('<path>', 'the folder that `governor backup` wrote')
    .option('--dry-run', 'only show what it would do; Governor may be running')
    .option('--confirm', 'do not ask')
    .option('--skip-present-vault', 'set the present vault aside unopened, if its passphrase is forgotten')
    .action(async (path: string, options: object) =>
      (await import('./restore.ts')).restore(invocation, resolve(path), options),
    );
}
