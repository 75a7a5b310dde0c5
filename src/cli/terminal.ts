// Everything that the CLI prints goes through here, so that text from a seller or an agent cannot control the terminal.
import { pipeline } from 'node:stream/promises';
import { formatUsdc } from '../shared/amount.ts';
import { COINS } from '../shared/networks.ts';
import { isObject } from '../shared/json.ts';
import { CONTROLS, escaped, safe } from '../shared/control-characters.ts';

/** JSON escapes the ASCII controls by itself. The others can be escaped too without changing what it means. */
export function safeJson(json: string): string {
  return json.replace(CONTROLS, (character) => (character < ' ' ? character : escaped(character)));
}

export function printLines(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${safe(line)}\n`).join(''));
}

export function printJson(value: unknown, indent?: number): void {
  process.stdout.write(`${safeJson(JSON.stringify(value, null, indent))}\n`);
}

/** Copies what is safe to print already, or is binary, to stdout. A closed pipe only means that the reader has seen enough. */
export const printStream = (content: AsyncIterable<string | Buffer>) =>
  pipeline(content, process.stdout, { end: false }).catch(() => {});

export function printProblem(message: string): void {
  process.stderr.write(`${safe(message)}\n`);
}

let tenthsSaid = -1;

/** An upgrade that ends at its first step is too quick to mention. */
export function printUpgrade(share: number): void {
  const tenths = Math.floor(share * 10);
  if (tenths === tenthsSaid || (share === 1 && tenthsSaid < 0)) return;
  tenthsSaid = tenths;
  printProblem(`Upgrading the ledger: ${tenths * 10}%`);
}

export function tableOf(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(safe));
  const widths = (cells[0] ?? []).map((_cell, column) =>
    Math.max(...cells.map((row) => row[column]?.length ?? 0)),
  );
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

/** For these fields, null means no restriction. */
const UNLIMITED_IF_NULL = new Set(['agents', 'services', 'tools']);

/** Any reply's data as indented fields. Those named in `amounts` are shown in USDC as well. */
export function outlineOf(value: unknown, amounts: ReadonlySet<string>): string[] {
  if (!isBranch(value)) return [leafText(value)];
  if (Array.isArray(value)) {
    return value.flatMap((item) =>
      outlineOf(item, amounts).map((line, index) => (index === 0 ? '- ' : '  ') + line),
    );
  }

  const fields = Object.entries(value);
  const width = Math.max(...fields.map(([name]) => name.length));
  const isCoin = 'kind' in value && Object.hasOwn(COINS, String(value.kind));
  return fields.flatMap(([name, field]: [string, unknown]) => {
    if (isBranch(field))
      return [name, ...outlineOf(field, name === 'output' ? new Set() : amounts).map((line) => `  ${line}`)];
    if (field === null && UNLIMITED_IF_NULL.has(name)) return `${name.padEnd(width)}  all`;
    if (name === 'content' && typeof field === 'string')
      return [
        name,
        ...field
          .trimEnd()
          .split('\n')
          .map((line) => `  ${line}`),
      ];
    const isUsdc = amounts.has(name) && !isCoin && typeof field === 'string' && /^\d+$/.test(field);
    return `${name.padEnd(width)}  ${isUsdc ? `${field} (${formatUsdc(field)} USDC)` : leafText(field)}`;
  });
}

function isBranch(value: unknown): value is object {
  if (Array.isArray(value)) return value.some((item) => item === null || isObject(item));
  return isObject(value) && Object.keys(value).length > 0;
}

function leafText(value: unknown): string {
  if (typeof value === 'string') return value;
  if (Array.isArray(value)) return value.join(', ') || 'none';
  return value === null ? 'none' : JSON.stringify(value);
}
