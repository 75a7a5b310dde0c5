import type { Standing } from '../../../shared/reply.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { BooksView } from '../../core/ledger/rules/books.ts';
import type { Session } from '../../core/ledger/records.ts';
import { taskWithText } from '../../core/ledger/rules/runway/progress.ts';
import { observeIfSound, runwayFacts } from '../../core/ledger/rules/runway/watch.ts';
import { standingOf, subjectOf } from '../../core/ledger/rules/sessions.ts';

/** Counts a free excerpt towards the task that has its text, if that task may be done locally. Commits only then. */
export async function creditExcerpt(
  ledger: Ledger,
  text: string,
  sessionIn: (books: BooksView) => Session,
): Promise<{ completed_task_ids: string[]; standing: Standing }> {
  function look(books: BooksView) {
    const session = sessionIn(books);
    const taskId = taskWithText(books, session, text);
    const tasks = taskId === undefined ? null : observeIfSound(runwayFacts(books, session))?.tasks;
    const task = tasks?.find(({ id, local }) => id === taskId && local);
    return {
      session,
      uncredited: task && !task.excerpted ? task.id : null,
      completed_task_ids: task ? [task.id] : [],
      standing: standingOf(books, session),
    };
  }

  const seen = await ledger.read(look);
  if (seen.uncredited === null) return seen;
  return ledger.commit((books) => {
    const { session, uncredited, completed_task_ids } = look(books);
    if (uncredited !== null) {
      books.record({ kind: 'TASK_DONE_LOCALLY', data: { task_id: uncredited } }, subjectOf(session));
    }
    return { completed_task_ids, standing: standingOf(books, session) };
  });
}
