// Fires timed tasks when they are due. Due times are stored, and only the earliest has a timer. A restart, a sleep and
// a clock change therefore need no special handling.
import type { Job } from 'node-schedule';
import { messageOf } from '../../../../shared/errors.ts';
import { withoutRepeats } from '../../../platform/without-repeats.ts';
import type { TaskParts } from './lifecycle.ts';
import { nextAfter } from './schedule/timing.ts';
import type { Task } from './tasks.ts';

const MOST_PER_COMMIT = 100;
const LATE_MS = 60_000;

export function createClock({ tasks, firer, lifecycle, now, onChange, log }: TaskParts) {
  let job: Job | undefined;
  let stopped = false;

  function fireDue(task: Task): void {
    const { timing, action, next_fire_at: dueAt } = task;
    if (!timing || !action || dueAt === null) {
      lifecycle.end(task, 'cancelled', 'Its stored form was damaged. Create it again.');
      return;
    }
    if (lifecycle.pauseIfLoopIsOff(task)) return;

    // All missed times collapse into this one firing. The next time is always later than any that has fired.
    const moved = { ...task, next_fire_at: nextAfter(timing, Math.max(now(), dueAt)) };
    const occasion = { key: `due/${dueAt}`, dueAt, cause: now() - dueAt > LATE_MS ? 'catch-up' : 'schedule' };
    // A one-time task cannot skip to a later time, so it queues behind a manual firing.
    if (firer.firings.isBusy(task.id) && timing.type !== 'once') lifecycle.skip(moved, occasion);
    else lifecycle.fire(moved, occasion);
  }

  async function tick(): Promise<void> {
    if (stopped || tasks.earliestDueAt() === null) return;
    const { Job } = await import('node-schedule');
    if (stopped) return;
    if ((tasks.earliestDueAt() ?? Infinity) <= now()) {
      tasks.transact(() => tasks.due(now(), MOST_PER_COMMIT).forEach(fireDue));
      onChange();
    }

    job?.cancel();
    const dueAt = tasks.earliestDueAt();
    if (dueAt === null) return;
    job = new Job(`Governor ${crypto.randomUUID()}`, wake);
    // node-schedule reads the machine's clock, which need not be the one that was passed in, and drops a past time.
    if (!job.schedule(new Date(Date.now() + Math.max(dueAt - now(), 1)))) setImmediate(wake);
  }

  const logOnce = withoutRepeats(log);
  function wake(): void {
    tick().catch((error: unknown) => {
      logOnce(`Due tasks could not be started, and will be tried again: ${messageOf(error)}`);
    });
  }

  return {
    wake,
    stop(): void {
      stopped = true;
      job?.cancel();
    },
  };
}
