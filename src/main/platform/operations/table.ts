// Tables as people save them: any common separator, a title above the header, empty rows, headings in any case.
import { CsvError, parse } from 'csv-parse/sync';
import { problemAt } from './text-file.ts';

export interface Cells {
  line: number;
  cells: string[];
}

export interface Table<Column> {
  separator: string;
  header: Cells;
  /** What each heading names. Other columns, such as notes, are passed over. */
  columns: (Column | undefined)[];
  records: Cells[];
}

export interface RowKind {
  /** What messages call a row: "task". */
  noun: string;
  most: number;
}

export interface TableKind<Column> extends RowKind {
  columns: readonly Column[];
  required: readonly Column[];
  /** The columns whose cells never start with "# ". */
  plain: readonly Column[];
}

const SEPARATORS = [',', '|', '\t', ';'];
/** NUL characters have been refused already, so with this separator each line is one cell. */
export const NO_SEPARATOR = '\0';
const MOST_LINES_ABOVE_HEADER = 20;
/** This is the most columns that a spreadsheet can have. */
const MOST_HEADINGS = 16_384;
/** The parser creates an error object for each uneven row, which is slow. */
const MOST_UNEVEN_ROWS = 250_000;
const OPEN_QUOTE =
  'a cell starts with a quote and does not end with one. Put it all in quotes, and write a quote inside it as ""';

/** "Allow local", "allow-local" and "allowLocal" all name allow_local. */
export const lettersOf = (heading: string) =>
  heading
    .normalize()
    .toLowerCase()
    .replace(/[\s"_?-]/g, '');

export const isComment = (line: string) => /^\s*#+( |$)/.test(line);

/** Undefined if the cell says neither yes nor no. An empty one is no. */
export function flagOf(cell: string): boolean | undefined {
  if (/^(true|yes|y|1|x|on)$/i.test(cell)) return true;
  return /^(false|no|n|0|off|)$/i.test(cell) ? false : undefined;
}

/** Null if no line near the top is a header. Lines end in "\n" here. */
export function tableIn<Column extends string>(text: string, kind: TableKind<Column>): Table<Column> | null {
  const byLetters = new Map(kind.columns.map((column) => [lettersOf(column), column]));
  const named = (heading: string) => byLetters.get(lettersOf(heading));
  const least = kind.required.length > 1 ? 2 : 1;
  const lines = text.split('\n', MOST_LINES_ABOVE_HEADER + 1);
  for (const [index, line] of lines.entries()) {
    const candidates = [...SEPARATORS.filter((one) => line.includes(one)), NO_SEPARATOR];
    const counts = candidates.map(
      (candidate) => new Set(line.split(candidate, MOST_HEADINGS).flatMap((cell) => named(cell) ?? [])).size,
    );
    const separator = candidates[counts.indexOf(Math.max(least, ...counts))];
    if (separator === undefined || isComment(line)) continue;

    const above = lines.slice(0, index);
    const rest = text.slice(above.reduce((length, one) => length + one.length + 1, 0));
    let header: Cells | undefined;
    let columns: (Column | undefined)[] = [];
    const records: Cells[] = [];
    readRows(rest, index + 1, separator, (row, isCommented) => {
      if (!header) {
        [header, columns] = [row, row.cells.map(named)];
        assertHeader(header, columns, kind);
        assertNoneAbove(header, above, separator, kind.noun);
      } else if (isCommented) assertComment(row, columns, kind);
      else if (isRecord(row, header)) add(records, row, kind);
    });
    return header ? { separator, header, columns, records } : null;
  }
  return null;
}

/** The rows of a table that has no header, without its comments. */
export function cellsOf(text: string, separator: string, kind: RowKind): Cells[] {
  const records: Cells[] = [];
  readRows(text, 1, separator, (row, isCommented) => isCommented || add(records, row, kind));
  return records;
}

function add(records: Cells[], row: Cells, { noun, most }: RowKind): void {
  if (records.push(row) > most) throw problemAt(row.line, `there may be at most ${most} ${noun}s`);
}

function assertHeader<Column>(
  { line }: Cells,
  columns: (Column | undefined)[],
  kind: TableKind<Column>,
): void {
  const twice = kind.columns.find((column) => columns.indexOf(column) !== columns.lastIndexOf(column));
  if (twice) throw problemAt(line, `there are two ${String(twice)} columns. Remove one`);
  const missing = kind.required.find((column) => !columns.includes(column));
  if (missing) throw problemAt(line, `the header has no ${String(missing)} column. Add one`);
}

function assertNoneAbove(header: Cells, above: string[], separator: string, noun: string): void {
  const width = header.cells.filter(Boolean).length;
  const filled = (line: string) =>
    line.split(separator, MOST_HEADINGS).filter((cell) => /[^\s"]/.test(cell)).length;
  const misplaced = above.findIndex(
    (line) => !isComment(line) && !/^sep=.$/.test(line) && filled(line) >= width,
  );
  if (misplaced < 0) return;
  throw problemAt(
    misplaced + 1,
    `this looks like a ${noun}, but the header is below it, on line ${header.line}. Move it down, or start it with "# "`,
  );
}

/** A spreadsheet puts no quotes around a cell such as "# 104", and its row must not be lost as a comment. */
function assertComment<Column>(row: Cells, columns: (Column | undefined)[], kind: TableKind<Column>): void {
  const [first] = columns;
  if (row.cells.length < columns.length || (first !== undefined && kind.plain.includes(first))) return;
  throw problemAt(
    row.line,
    `this could be a comment or a ${kind.noun}. Remove it, or put its first cell in double quotes`,
  );
}

/** Returns false for a repeated header, as where two exports were joined. */
function isRecord({ line, cells }: Cells, header: Cells): boolean {
  const stray = cells.findIndex((cell, index) => cell !== '' && !header.cells[index]);
  if (stray < 0) return header.cells.some((heading, index) => heading !== cells[index]);
  throw problemAt(
    line,
    `cell ${stray + 1} has no heading above it. If it is part of the text, put the text in double quotes`,
  );
}

/** Leaves out empty rows, and rows that are only a ruled line. */
function readRows(
  text: string,
  firstLine: number,
  delimiter: string,
  onRow: (row: Cells, isCommented: boolean) => unknown,
): void {
  const bytes = Buffer.from(text);
  let [line, start] = [firstLine, 0];
  try {
    parse(bytes, {
      delimiter,
      relax_column_count: true,
      relax_quotes: true,
      trim: true,
      on_record(cells, info) {
        const written = bytes.toString('utf8', start, info.bytes);
        if (cells.length > MOST_HEADINGS) throw problemAt(line, `a row has at most ${MOST_HEADINGS} cells`);
        if (info.invalid_field_length > MOST_UNEVEN_ROWS)
          throw problemAt(line, `over ${MOST_UNEVEN_ROWS} lines are empty or uneven. Remove the empty ones`);
        // A relaxed parse keeps a quote that it could not pair, and that quote may have swallowed other rows.
        const isUnpaired = (cell: string) =>
          cell.startsWith('"') && cell.includes('\n') && !written.includes(`"${cell.replaceAll('"', '""')}"`);
        if (cells.some(isUnpaired)) throw problemAt(line, OPEN_QUOTE);
        if (cells.some((cell) => /[^-=:\s]/.test(cell)))
          onRow({ line, cells: cells.map((cell) => cell.trim()) }, isComment(written.trimEnd()));
        [line, start] = [firstLine + info.lines, info.bytes];
        return null;
      },
    });
  } catch (error) {
    throw error instanceof CsvError ? problemAt(line, OPEN_QUOTE) : error;
  }
}
