// What has happened to each item of a task list.
import { z } from 'zod';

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

export const taskSchema = z.object({
  id: z.string(),
  type: z.string(),
  text: z.string(),
  allow_local: z.boolean(),
});
export type Task = z.output<typeof taskSchema>;

export const isDone = (task: Progress) =>
  task.spent !== undefined || task.excerpted === true || task.paidElsewhere === true;
export const isPending = (task: Progress) => !isDone(task) && !task.dropped;
/** A held task's cost is already out of what remains, and one that was sent to the free route costs nothing. */
export const isToPay = (task: Progress) => isPending(task) && !task.holds && task.local !== 'directed';
