// What has happened to each item of a task list. These are facts: no forecast is kept in a row, or replayed.
import { type Appliers, type BooksView, existing, invariant, type Sheet, type Stamp } from '../books.ts';
import { marks } from '../keys.ts';
import { digestOf } from '../../../../platform/digest.ts';
import type { Purchase, Session, Task } from '../../records.ts';
import { packed } from './packed.ts';

/** A task without its text, which a purchase never needs. Fields are left out until they have something to say. */
export interface Progress {
  readonly id: string;
  readonly type: string;
  readonly local?: 'allowed' | 'directed';
  /** The sum of its settled purchases. */
  readonly spent?: string;
  readonly holds?: number;
  readonly excerpted?: true;
  /** Another session's purchase answered it, so it is done and is no sample. */
  readonly paidElsewhere?: true;
  readonly dropped?: true;
}

const progress = packed<readonly Progress[]>(JSON.parse, JSON.stringify);

export const readProgress = progress.read;

/** Empty for a session without a list. */
export function progressOf(books: BooksView, session: Session): readonly Progress[] {
  return session.task_list_digest === null ? [] : readProgress(existing(books, 'plans', session.id).progress);
}

export const isDone = (task: Progress) =>
  task.spent !== undefined || task.excerpted === true || task.paidElsewhere === true;
export const isPending = (task: Progress) => !isDone(task) && !task.dropped;

export function taskListDigest(tasks: readonly Task[]): string {
  return digestOf(
    JSON.stringify(tasks.map(({ id, type, text, allow_local }) => [id, type, text, allow_local])),
  );
}

export function taskWithText(books: BooksView, session: Session, text: string): string | undefined {
  if (session.task_list_digest === null) return undefined;
  return books.get('marks', marks.taskText(session.id, text.trim()))?.value;
}

export const runwayAppliers = {
  TASK_LIST_SET(sheet, { tasks }, { session_id }) {
    const session = existing(sheet, 'sessions', session_id ?? '');
    invariant(session.task_list_digest === null, 'a task list was replaced');
    const untouched = tasks.map(({ id, type, allow_local }): Progress =>
      allow_local ? { id, type, local: 'allowed' } : { id, type },
    );
    sheet.put('sessions', session.id, { ...session, task_list_digest: taskListDigest(tasks) });
    sheet.put('task_lists', session.id, { tasks });
    sheet.put('plans', session.id, { state: 'UNKNOWN', progress: progress.write(untouched) });
    for (const { id, text } of tasks) sheet.put('marks', marks.taskText(session.id, text), { value: id });
  },
  TASK_DONE_LOCALLY: (sheet, { task_id }, stamp) =>
    amend(sheet, stamp, [task_id], () => ({ excerpted: true })),
  TASK_PAID_ELSEWHERE: (sheet, { task_id }, stamp) =>
    amend(sheet, stamp, [task_id], () => ({ paidElsewhere: true })),
  TASKS_ROUTED_LOCAL: (sheet, { task_ids }, stamp) =>
    amend(sheet, stamp, task_ids, () => ({ local: 'directed' })),
  TASKS_DROPPED: (sheet, { task_ids }, stamp) => amend(sheet, stamp, task_ids, () => ({ dropped: true })),

  // Taken at its word, so that a journal stays sound under a release that forecasts differently.
  RUNWAY_STATE_CHANGED(sheet, { state }, { session_id }) {
    const id = session_id ?? '';
    sheet.put('plans', id, { ...existing(sheet, 'plans', id), state });
  },
} satisfies Partial<Appliers>;

/** Follows a purchase's hold on the task that it is for, if any. */
export function trackTask(sheet: Sheet, purchase: Purchase, step: 'held' | 'released' | 'spent'): void {
  if (purchase.task_id === null) return;
  amend(sheet, purchase, [purchase.task_id], ({ holds = 0, spent }) => ({
    holds: holds + (step === 'held' ? 1 : -1) || undefined,
    spent: step === 'spent' ? (BigInt(spent ?? 0) + purchase.amount).toString() : spent,
  }));
}

function amend(
  sheet: Sheet,
  { session_id }: Pick<Stamp, 'session_id'>,
  taskIds: readonly string[],
  change: (task: Progress) => Partial<Progress>,
): void {
  const id = session_id ?? '';
  const plan = sheet.get('plans', id);
  // A row that was removed is the audit's to find. It must not keep a payment from settling.
  if (!plan) return;
  const amended = progress.amend(plan.progress, (tasks) =>
    tasks.map((task) => (taskIds.includes(task.id) ? { ...task, ...change(task) } : task)),
  );
  sheet.put('plans', id, { ...plan, progress: amended });
}
