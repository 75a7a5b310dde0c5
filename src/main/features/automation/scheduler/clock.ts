// Fires timed tasks when they are due. Due times are stored, and only the earliest has a timer. A restart, a sleep and
// a clock change therefore need no special handling.
import type { Job } from 'node-schedule';
import { messageOf } from '../../../../shared/errors.ts';
import { oneAtATime } from '../../../../shared/one-at-a-time.ts';
import { withoutRepeats } from '../../../platform/without-repeats.ts';
import type { TaskParts } from './lifecycle.ts';
import { nextAfter } from './schedule/timing.ts';
import type { Task } from './tasks.ts';

const MOST_PER_COMMIT = 100;
const LATE_MS = 60_000;

export function createClock({ database, tasks, firer, lifecycle, now, onChange, log }: TaskParts) {
  const inOrder = oneAtATime();
  const logOnce = withoutRepeats(log);
  let job: Job | undefined;
  let isWoken = false;
  let stopped = false;

  async function fireDue(task: Task): Promise<unknown> {
    const { timing, action, next_fire_at: dueAt } = task;
    if (!timing || !action || dueAt === null)
      return lifecycle.end(task, 'cancelled', 'Its stored form was damaged. Create it again.');
    if (await lifecycle.pauseIfLoopIsOff(task)) return undefined;

    // All missed times collapse into this one firing. The next time is always later than any that has fired.
    const moved = { ...task, next_fire_at: nextAfter(timing, Math.max(now(), dueAt)) };
    const occasion = { key: `due/${dueAt}`, dueAt, cause: now() - dueAt > LATE_MS ? 'catch-up' : 'schedule' };
    return (await firer.isBusy(task.id)) ? lifecycle.skip(moved, occasion) : lifecycle.fire(moved, occasion);
  }

  async function tick(): Promise<void> {
    isWoken = false;
    let dueAt = stopped ? null : await tasks.earliestDueAt();
    while (dueAt !== null && dueAt <= now() && !stopped) {
      // They are read again in the transaction, so that no other process can have fired them.
      await database.transact(async () => {
        for (const task of await tasks.due(now(), MOST_PER_COMMIT)) await fireDue(task);
      });
      onChange();
      dueAt = await tasks.earliestDueAt();
    }
    job?.cancel();
    if (dueAt === null) return;
    const { Job } = await import('node-schedule');
    if (stopped) return;
    job = new Job(`Governor ${crypto.randomUUID()}`, wake);
    // node-schedule reads the machine's clock, which need not be the one that was passed in, and drops a past time.
    if (!job.schedule(new Date(Date.now() + Math.max(dueAt - now(), 1)))) setImmediate(wake);
  }

  function wake(): void {
    if (isWoken) return;
    isWoken = true;
    inOrder(tick).catch((error: unknown) => {
      if (!stopped) logOnce(`Due tasks could not be started, and will be tried again: ${messageOf(error)}`);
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
