// Finds the tasks in a table, and the line that each starts on. Pasted lines are a table without a header.
import {
  type Cells,
  cellsOf,
  flagOf,
  isComment,
  NO_SEPARATOR,
  tableIn,
} from '../../platform/operations/table.ts';
import { problemAt } from '../../platform/operations/text-file.ts';
import { MOST_TASKS } from './task-list.ts';

const COLUMNS = ['id', 'type', 'text', 'allow_local'] as const;
type Column = (typeof COLUMNS)[number];
export type Row = { line: number } & Partial<Record<Column, string>>;

const TASK = { noun: 'task', most: MOST_TASKS };
const BULLET = /^([-*•]|\d+[.)])\s+(\[ \]\s+)?/;
/** A type, its separator, and a letter or quote if one follows at once. */
const TYPE_FIRST = /^"?([\w-]+)"? *([|\t;,])([\p{L}"])?/u;
const NOT_A_TASK =
  'write a task as plain text or as "type | text", and start a title with "# ". A table needs a header row with type and text';

/** Lines end in "\n" here. */
export function rowsOf(text: string): Row[] {
  const table = tableIn(text, {
    ...TASK,
    columns: COLUMNS,
    required: ['type', 'text'],
    plain: ['id', 'type', 'allow_local'],
  });
  if (!table) return rowsWithoutHeader(text);

  const { header, columns, records } = table;
  const misspelt =
    !columns.includes('allow_local') && header.cells.find((cell) => /local\b|\ballow/i.test(cell));
  if (misspelt)
    throw problemAt(
      header.line,
      `if the column "${misspelt.slice(0, 40)}" is allow_local, name it so. If not, remove it`,
    );
  return records.map((record) => rowOf(record, columns));
}

/** What separates each line's type from its text. Undefined for plain lines, in which commas are prose. */
function separatorIn(text: string): string | undefined {
  const lines = text.split('\n').filter((line) => /\w/.test(line) && !isComment(line));
  const starts = lines.map((line) => TYPE_FIRST.exec(line.trim().replace(BULLET, '')));
  const bar = /[|\t]/.exec(lines[0]?.trim().replace(BULLET, '') ?? '')?.[0];
  const found = bar ?? starts.map((start) => start?.[2]).find((one) => one === '|' || one === '\t');
  if (found) return found;
  // Prose puts a space after a comma, and seldom starts every line with one word and a comma.
  const types = starts.map((start) => start?.[1]?.toLowerCase());
  const isTable = starts.some((start) => start?.[3]) || (types.every(Boolean) && types.includes(types[0], 1));
  return isTable ? starts.find(Boolean)?.[2] : undefined;
}

function rowsWithoutHeader(text: string): Row[] {
  const separator = separatorIn(text);
  const records = cellsOf(text, separator ?? NO_SEPARATOR, TASK);
  const rows = records.map(({ line, cells: [first = '', ...others] }, index): Row => {
    const start = first.replace(BULLET, '');
    if (others.length === 0) {
      if (separator && (index === 0 || separator !== '|')) throw problemAt(line, NOT_A_TASK);
      return { line, text: start };
    }
    const [text, allow_local = '', ...strays] = others;
    if (flagOf(allow_local) === undefined || strays.some(Boolean)) {
      throw problemAt(
        line,
        `only yes or no, for allow_local, may follow the text. Put a text that has ${JSON.stringify(separator)} in double quotes, or add a header row`,
      );
    }
    return { line, type: start, text, allow_local };
  });

  const [top, ...rest] = rows;
  if (!top) return rows;
  if (!separator) return /^(text|tasks?)$|:$/i.test(top.text ?? '') && rest.length > 0 ? rest : rows;
  // A header that was not understood does not repeat its first word as a type does.
  const isTyped = rest.some(({ type }) => type?.toLowerCase() === top.type?.toLowerCase());
  if (';,'.includes(separator) && !isTyped) throw problemAt(top.line, NOT_A_TASK);
  return rows;
}

function rowOf({ line, cells }: Cells, columns: readonly (Column | undefined)[]): Row {
  const row: Row = { line };
  for (const [index, column] of columns.entries()) if (column) row[column] = cells[index];
  return row;
}
