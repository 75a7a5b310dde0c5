// The operator's answers to a warning. They change the plan, and bar no purchase.
import { GovernorError } from '../../../../../shared/errors.ts';
import type { Books } from '../books.ts';
import type { Session } from '../../records.ts';
import { subjectOf } from '../sessions.ts';
import { isPending, type Progress, progressOf } from './progress.ts';

export function routeLocal(books: Books, session: Session, named: readonly string[] | undefined): void {
  const undirected = stillPending(books, session, named).filter(({ local }) => local !== 'directed');
  direct(books, session, 'TASKS_ROUTED_LOCAL', undirected);
}

export function dropTasks(books: Books, session: Session, named: readonly string[]): void {
  direct(books, session, 'TASKS_DROPPED', stillPending(books, session, named));
}

function direct(
  books: Books,
  session: Session,
  kind: 'TASKS_ROUTED_LOCAL' | 'TASKS_DROPPED',
  tasks: Progress[],
): void {
  if (tasks.length > 0)
    books.record({ kind, data: { task_ids: tasks.map(({ id }) => id) } }, subjectOf(session));
}

/** The agent works on while the operator decides, so a task that has been done meanwhile is passed over. */
function stillPending(books: Books, session: Session, named: readonly string[] | undefined): Progress[] {
  const tasks = progressOf(books, session);
  if (tasks.length === 0) {
    throw new GovernorError(
      'INVALID_ARGUMENTS',
      `Session "${session.id}" has no task list. A list is given when a session starts.`,
    );
  }
  const unknown = named?.find((name) => !tasks.some(({ id }) => id === name));
  if (unknown !== undefined) {
    throw new GovernorError(
      'INVALID_ARGUMENTS',
      `There is no task "${unknown}". The tasks are listed by: governor runway show ${session.id}`,
    );
  }
  return tasks.filter((task) => isPending(task) && (named?.includes(task.id) ?? true));
}
