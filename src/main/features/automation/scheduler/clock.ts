// Fires timed tasks when they are due. Due times are stored, and only the earliest has a timer. A restart, a sleep and
// a clock change therefore need no special handling.
import type { Job } from 'node-schedule';
import { messageOf } from '../../../../shared/errors.ts';
import { repeat } from '../../../platform/timing/repeater.ts';
import { withoutRepeats } from '../../../platform/without-repeats.ts';
import { coalesced } from '../runtime/queue.ts';
import type { TaskParts } from './lifecycle.ts';
import { nextAfter } from './schedule/timing.ts';
import type { Task } from './store.ts';

/** How soon the driver notices another process's changes, a revocation, and a clock that was set. */
const POLL_MS = 1_000;
const MOST_PER_COMMIT = 100;
const LATE_MS = 60_000;

export function createClock({ database, driver, tasks, firings, lifecycle, now, log }: TaskParts) {
  const logOnce = withoutRepeats(log);
  let job: Job | undefined;
  let isRunning = false;

  async function fireDue(task: Task): Promise<unknown> {
    const { timing, action, next_fire_at: dueAt } = task;
    if (!timing || !action || dueAt === null)
      return lifecycle.end(task, 'cancelled', 'Its stored form was damaged. Create it again.');
    if (await lifecycle.pauseIfLoopIsOff(task)) return undefined;

    // All missed times collapse into this one firing. The next time is always later than any that has fired.
    const moved = { ...task, next_fire_at: nextAfter(timing, Math.max(now(), dueAt)) };
    const request = { key: `due/${dueAt}`, dueAt, cause: now() - dueAt > LATE_MS ? 'catch-up' : 'schedule' };
    return (await firings.isBusy(task.id)) ? lifecycle.skip(moved, request) : lifecycle.fire(moved, request);
  }

  const tick = coalesced(async () => {
    let dueAt = isRunning ? await tasks.earliestDueAt() : null;
    while (dueAt !== null && dueAt <= now() && isRunning) {
      // They are read again in the transaction, so that no other process can have fired them.
      await database.transact(async () => {
        for (const task of await tasks.due(now(), MOST_PER_COMMIT)) await fireDue(task);
      });
      dueAt = await tasks.earliestDueAt();
    }
    job?.cancel();
    if (dueAt === null) return;
    const { Job } = await import('node-schedule');
    if (!isRunning) return;
    job = new Job(`Governor ${crypto.randomUUID()}`, wake);
    // node-schedule reads the machine's clock, which need not be the one that was passed in, and drops a past time.
    if (!job.schedule(new Date(Date.now() + Math.max(dueAt - now(), 1)))) setImmediate(wake);
  });

  /** A failure here is soon over, and due tasks must not wait for the repeater's longer pause. */
  function report(error: unknown): void {
    if (isRunning) logOnce(`The scheduler failed, and will try again: ${messageOf(error)}`);
  }

  const wake = (): void => void tick().catch(report);

  async function poll(): Promise<number> {
    await lifecycle.cancelRevoked().catch(report);
    wake();
    return POLL_MS;
  }

  driver.whileDriving(() => {
    isRunning = true;
    const polling = repeat('The scheduler', poll, log);
    return () => {
      isRunning = false;
      job?.cancel();
      return polling.close();
    };
  });

  return { wake };
}
