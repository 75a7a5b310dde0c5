// A task list as people write it: JSON, a spreadsheet's CSV, or lines, plain or as "type | text".
import { invalid, messageOf } from '../../../shared/errors.ts';
import { describeIssues } from '../../platform/operations/issues.ts';
import { flagOf } from '../../platform/operations/table.ts';
import { parseJson, readTextFile, withoutWrapping } from '../../platform/operations/text-file.ts';
import type { Task } from './progress.ts';
import { taskListInput } from './task-list.ts';
import { type Row, rowsOf } from './task-rows.ts';

export const MOST_FILE_BYTES = 1_000_000;
const MOST_PROBLEMS = 5;
/** The type of a line that names none. */
const PLAIN_TYPE = 'task';

export async function readTaskListFile(path: string): Promise<Task[]> {
  try {
    return parseTaskList(await readTextFile(path, MOST_FILE_BYTES));
  } catch (error) {
    throw invalid(`The task list ${path} cannot be used. ${messageOf(error)}`);
  }
}

/** Tells the three forms apart by their content, so that a pasted list and a file are read alike. */
export function parseTaskList(typed: string): Task[] {
  const text = withoutWrapping(typed);
  if (/^\s*(\{|\/[/*]|\[\s*([[\]{"/]|$))/.test(text)) {
    return checked(parseJson(text), (index) => `Task ${index + 1}`);
  }
  // A model would type a no-break space back as a plain one, and so never complete the task.
  const rows = rowsOf(text.replaceAll('\u00A0', ' '));
  return checked(tasksOf(rows), (index) => `Line ${rows[index]?.line}`);
}

function tasksOf(rows: Row[]): unknown[] {
  return rows.map(({ id, type = PLAIN_TYPE, text = '', allow_local = '' }, index) => ({
    id: id || `item-${String(index + 1).padStart(2, '0')}`,
    // "Summary" and "summary" would otherwise each need samples of their own.
    type: type.toLowerCase(),
    text,
    allow_local: flagOf(allow_local) ?? allow_local,
  }));
}

function checked(tasks: unknown, placeOf: (index: number) => string): Task[] {
  const { data, error } = taskListInput.safeParse(tasks);
  if (data?.length) return data;
  if (!error) throw invalid('It has no tasks.');
  const problems = error.issues.slice(0, MOST_PROBLEMS).map((issue) => {
    const [index, ...path] = issue.path;
    if (typeof index !== 'number') return `The list ${issue.message}.`;
    return `${placeOf(index)}: ${describeIssues({ issues: [{ ...issue, path }] })}`;
  });
  throw invalid(problems.join(' '));
}
