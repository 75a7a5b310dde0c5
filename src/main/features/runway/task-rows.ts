// Finds the tasks in a table, and the line that each starts on. Pasted lines are a table without a header.
import { type Cells, cellsOf, flagOf, isComment, tableIn } from '../../platform/operations/table.ts';
import { problemAt } from '../../platform/operations/text-file.ts';
import { MOST_TASKS } from './task-list.ts';

const COLUMNS = ['id', 'type', 'text', 'allow_local'] as const;
type Column = (typeof COLUMNS)[number];
export type Row = { line: number } & Partial<Record<Column, string>>;

const TASK = { noun: 'task', most: MOST_TASKS };
const NOT_A_TASK =
  'write a task as "type | text", and start a title with "# ". A table needs a header row with type and text';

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

function rowsWithoutHeader(text: string): Row[] {
  const first = text.split('\n').find((line) => /\w/.test(line) && !isComment(line)) ?? '';
  const separator = /[|\t;,]/.exec(first.trim())?.[0] ?? '|';
  const rows = cellsOf(text, separator, TASK).map(({ line, cells: [type = '', ...others] }) => {
    if (others.length === 0) throw problemAt(line, NOT_A_TASK);
    const [, allowLocal = '', ...strays] = others;
    if (flagOf(allowLocal) === undefined || strays.some(Boolean)) {
      throw problemAt(
        line,
        `only yes or no, for allow_local, may follow the text. Put a text that has ${JSON.stringify(separator)} in double quotes, or add a header row`,
      );
    }
    return rowOf({ line, cells: [type.replace(/^([-*•]|\d+[.)])\s+/, ''), ...others] }, [
      'type',
      'text',
      'allow_local',
    ]);
  });

  // Prose has commas too, and so has a header that was not understood. Neither repeats its first word as a type does.
  const [top, ...rest] = rows;
  const isTyped = rest.some(({ type }) => type?.toLowerCase() === top?.type?.toLowerCase());
  if (top && ';,'.includes(separator) && !isTyped) throw problemAt(top.line, NOT_A_TASK);
  return rows;
}

function rowOf({ line, cells }: Cells, columns: readonly (Column | undefined)[]): Row {
  const row: Row = { line };
  for (const [index, column] of columns.entries()) if (column) row[column] = cells[index];
  return row;
}
