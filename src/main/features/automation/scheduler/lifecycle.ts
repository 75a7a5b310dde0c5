// How a task moves between its states. Each function here runs inside its caller's transaction.
import { messageOf } from '../../../../shared/errors.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Firer } from './firing/firer.ts';
import type { Firing, Occasion } from './firing/firings.ts';
import { nextAfter } from './schedule/timing.ts';
import { isLive, type PausedBy, pausedBy, type Task, type Tasks } from './tasks.ts';

export const MOST_FAILURES_IN_A_ROW = 3;

export interface TaskParts extends Runtime {
  tasks: Tasks;
  firer: Firer;
  lifecycle: Lifecycle;
}

export type Lifecycle = ReturnType<typeof createLifecycle>;

export const hasFiresLeft = ({ max_fires, fire_count }: Task) => fire_count < (max_fires ?? Infinity);

export function createLifecycle({ sessions, now, log }: Runtime, tasks: Tasks, firer: Firer) {
  const { firings } = firer;
  let cleanup = Promise.resolve();

  /** Ends the task's session after the transaction. It reads the task again, because that may have failed. */
  function cleanUp({ id }: Task): void {
    cleanup = cleanup
      .then(async () => {
        const task = tasks.get(id);
        if (task?.action && !isLive(task)) await firer.retire(task.action);
      })
      .catch((error: unknown) => log(`The session of ${id} could not be ended: ${messageOf(error)}`));
  }

  /** A sensor is always in the state of its conditional task. */
  function moveTo(task: Task, state: Pick<Task, 'status' | 'paused_by' | 'reason'>): Task {
    const sensor = task.linked_id === null ? undefined : tasks.get(task.linked_id);
    if (sensor) tasks.save({ ...sensor, ...state });
    const moved = tasks.save({ ...task, ...state });
    if (!isLive(moved)) cleanUp(moved);
    return moved;
  }

  function halted(task: Task, reason: string): Task {
    return { ...task, fire_count: task.fire_count - firings.stop(task.id, reason) };
  }

  function end(task: Task, status: 'completed' | 'cancelled', reason: string | null): Task {
    if (!isLive(task)) return task;
    const ended = { ...halted(task, reason ?? 'The task ended.'), next_fire_at: null };
    return moveTo(ended, { status, paused_by: null, reason });
  }

  function pause(task: Task, by: PausedBy, reason: string): Task {
    const strength = (who: PausedBy | null) => (who === null ? -1 : pausedBy.options.indexOf(who));
    if (!isLive(task)) return task;
    const stopped = halted(task, reason);
    if (strength(by) <= strength(task.paused_by)) return tasks.save(stopped);
    const { timing } = task;
    // If the pause dropped a one-time task's firing before it began, the task is still due.
    const isOwed = timing?.type === 'once' && stopped.fire_count < task.fire_count;
    return moveTo(
      { ...stopped, next_fire_at: isOwed ? timing.at : task.next_fire_at },
      { status: 'paused', paused_by: by, reason },
    );
  }

  const isExhausted = (task: Task) =>
    !hasFiresLeft(task) || (task.timing !== null && task.next_fire_at === null);

  function completeIfExhausted(task: Task, reason: string | null = null): Task {
    return isExhausted(task) && !firings.isBusy(task.id) ? end(task, 'completed', reason) : tasks.save(task);
  }

  /** Times that passed during the pause are not made up, but a task that runs once still does. */
  function resume(task: Task): Task {
    const { timing } = task;
    const next_fire_at = timing && timing.type !== 'once' ? nextAfter(timing, now()) : task.next_fire_at;
    const state = { status: 'active', paused_by: null, reason: null } as const;
    return completeIfExhausted(moveTo({ ...task, next_fire_at, failures: 0 }, state));
  }

  /** Gives the firing's id, or null if this occasion has fired before. */
  function fire(task: Task, occasion: Occasion): string | null {
    const id = task.action && firer.fire(task.action, occasion);
    const counted = { ...task, fire_count: task.fire_count + (id === null ? 0 : 1) };
    completeIfExhausted(hasFiresLeft(counted) ? counted : { ...counted, next_fire_at: null });
    return id;
  }

  /** Consecutive skipped times share one entry, so that a long wait does not fill the history. */
  function skip(task: Task, occasion: Occasion): void {
    tasks.save(task);
    const [latest] = firings.history(task.id, { limit: 1 });
    const id = task.action && latest?.status !== 'skipped' ? firings.add(task.action, occasion) : null;
    if (id === null) return;
    const message = 'The firing before it had not ended. Times are skipped until it has.';
    firings.save({ id, owner_id: task.id }, { status: 'skipped', steps: [], code: 'OVERLAP', message });
  }

  function afterFiring({ owner_id, status, code, message }: Firing): void {
    const stored = tasks.get(owner_id);
    if (!stored || !isLive(stored)) return;
    const failure = status === 'failed' ? `${code}: ${message}` : null;
    const failures = failure === null ? 0 : stored.failures + 1;
    const task = completeIfExhausted(
      { ...stored, failures },
      failure && `Its last firing failed. ${failure}`,
    );
    if (failures >= MOST_FAILURES_IN_A_ROW)
      pause(task, 'failures', `It failed ${failures} times in a row. ${failure}`);
  }

  function pauseIfLoopIsOff(task: Task): boolean {
    const isOff = sessions.storedModeOf(task.agent_id) === undefined;
    if (isOff) pause(task, 'loop', 'The loop was disabled. governor_enable resumes it.');
    return isOff;
  }

  firer.onEnded(afterFiring);
  return { end, pause, pauseIfLoopIsOff, resume, fire, skip, cleanedUp: () => cleanup };
}
