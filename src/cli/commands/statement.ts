// `statement` and `vendor statement`.
import { createReadStream } from 'node:fs';
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { invalid } from '../../shared/errors.ts';
import {
  asidesOf,
  formatSigned,
  GROUPINGS,
  linesOf,
  overallOf,
  type Side,
  type Statement,
  STATEMENT_FORMATS,
  totalColumns,
  totalsIn,
  VERDICTS,
} from '../../shared/statement.ts';
import { PLACES } from '../../shared/words.ts';
import type { Invocation } from '../invocation.ts';
import { printStream, safeJson, tableOf } from '../terminal.ts';

interface Flags {
  format?: (typeof STATEMENT_FORMATS)[number];
  out?: string;
  timeZone?: string;
}

const OPERATIONS = {
  buyer: { read: 'get_statement', write: 'export_statement' },
  vendor: { read: 'vendor_statement', write: 'vendor_export_statement' },
} as const;

/** Lines up the figures after the first column on their right. */
function figuresOf(rows: string[][]): string[] {
  const widths = rows[0]?.map((_cell, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  const aligned = rows.map((row) =>
    row.map((cell, column) => (column ? cell.padStart(widths?.[column] ?? 0) : cell)),
  );
  return tableOf(aligned).map((line) => `  ${line}`);
}

function textOf(statement: Statement): string[] {
  const { side, period, network, time_zone } = statement;
  const inUsdc = (lines: [string, string | null][]) =>
    lines.map(([label, atomic]) => [label, atomic === null ? 'not known' : `${formatSigned(atomic)} USDC`]);
  return [
    `${period} (${time_zone}), ${PLACES[network]}`,
    ...statement.wallets.flatMap((wallet) => [
      '',
      `${wallet.title} wallet ${wallet.address}: ${VERDICTS[wallet.status]}`,
      ...figuresOf([...inUsdc(linesOf(wallet, side)), ...asidesOf(wallet)]),
      ...wallet.differences.map(
        ({ amount, reason, receipts }) => `  ${formatSigned(amount)}: ${reason}. ${receipts.join(' ')}`,
      ),
      ...(wallet.note ? [`  ${wallet.note}`] : []),
    ]),
    '',
    'In all',
    ...figuresOf(inUsdc(overallOf(statement))),
    ...totalsIn(statement).flatMap(([grouping, totals]) => {
      const columns = totalColumns(side, grouping);
      const rows = totals.map((one) => [
        '  '.repeat(one.depth ?? 0) + one.name,
        ...columns.map(([, cell]) => cell(one)),
      ]);
      return ['', `By ${grouping}`, ...figuresOf([['', ...columns.map(([title]) => title)], ...rows])];
    }),
  ];
}

async function run(side: Side, { out, timeZone, ...flags }: Flags, invocation: Invocation): Promise<void> {
  const { read, write } = OPERATIONS[side];
  const byName = STATEMENT_FORMATS.find((name) => out?.toLowerCase().endsWith(`.${name}`));
  const format = flags.format ?? byName ?? (out !== undefined || invocation.wantsJson() ? 'json' : undefined);
  const call = <Name extends string>(name: Name, more: object) =>
    invocation.call(name, { ...flags, time_zone: timeZone, ...more }, { create: false });

  if (format === undefined) return invocation.reportLines(await call(read, { rows: 0 }), textOf);
  if (out !== undefined) {
    const path = resolve(out);
    return invocation.reportLines(await call(write, { format, path }), () => [`Wrote ${path}`]);
  }
  if ((format === 'pdf' && process.stdout.isTTY) || (format !== 'json' && invocation.wantsJson()))
    throw invalid(`Name a file for it, as in: --out statement.${format}`);

  await using folder = await mkdtempDisposable(join(tmpdir(), 'governor-statement-'));
  const path = join(folder.path, `statement.${format}`);
  const reply = await call(write, { format, path });
  if (!reply.ok) return invocation.report(reply);
  await printStream(format === 'pdf' ? createReadStream(path) : createReadStream(path, 'utf8').map(safeJson));
}

export function addStatementCommand(parent: Command, side: Side, invocation: Invocation): void {
  parent
    .command('statement')
    .description('Prints the statement for a month or any dates, with each wallet checked against its chain')
    .option('--month <month>', 'such as 2027-01, January or "last month"; this month otherwise')
    .option('--from <date>', 'the first day, such as 2027-01-15, "15 Jan" or yesterday')
    .option('--to <date>', 'the last day, which is included; today otherwise')
    .option(
      '--time-zone <zone>',
      `such as Europe/Berlin; ${side === 'buyer' ? "the policy's" : "this machine's"} otherwise`,
    )
    .option('--network <name>', 'the most real one in use otherwise')
    .addOption(
      new Option('--by <totals>', 'only these totals; in CSV they take the place of the rows').choices(
        GROUPINGS[side],
      ),
    )
    .addOption(
      new Option('--format <format>', 'with every row; a summary in text otherwise').choices(
        STATEMENT_FORMATS,
      ),
    )
    .option('--out <file>', 'write it to a file, whose name can give the format')
    .action((flags: Flags) => run(side, flags, invocation));
}
