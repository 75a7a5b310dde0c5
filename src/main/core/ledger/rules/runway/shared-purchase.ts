import { type Books, existing } from '../books.ts';
import type { Session } from '../../records.ts';
import { subjectOf } from '../sessions.ts';
import { isDone, taskWithText } from './progress.ts';
import { observeIfSound, runwayFacts } from './watch.ts';

/** Completes the listed task with this text, once the other session's purchase that answered it has settled. */
export function creditSharedPurchase(books: Books, session: Session, attempt_id: string, text: string): void {
  if (existing(books, 'purchases', attempt_id).status !== 'SETTLED') return;
  const task_id = taskWithText(books, session, text);
  const task = observeIfSound(runwayFacts(books, session))?.tasks?.find(({ id }) => id === task_id);
  if (!task || isDone(task)) return;
  books.record({ kind: 'TASK_PAID_ELSEWHERE', data: { task_id: task.id, attempt_id } }, subjectOf(session));
}
