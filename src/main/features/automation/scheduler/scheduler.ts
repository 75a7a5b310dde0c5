// Builds the scheduler, and keeps its tasks in step with the loop's sessions and the ledger's agents.
import type { z } from 'zod';
import { messageOf } from '../../../../shared/errors.ts';
import { MAX_PAGE } from '../../../../shared/fields.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import { repeat } from '../../../platform/timing/repeater.ts';
import { withoutRepeats } from '../../../platform/without-repeats.ts';
import { createClock } from './clock.ts';
import { createControls } from './controls.ts';
import {
  createTask,
  type CreationParts,
  parseSchedule,
  type ScheduleRequest,
  type TaskRequest,
} from './create-task.ts';
import { createLifecycle } from './lifecycle.ts';
import { createSensors } from './sensors.ts';
import { createTasks, type Task } from './tasks.ts';
import { type summaryView, viewBriefly, viewTask } from './views.ts';

/** How soon the driver notices another process's changes, a revocation, and a clock that was set. */
const POLL_MS = 1_000;

type SchedulerParts = Omit<CreationParts, 'tasks' | 'lifecycle'>;

export type Scheduler = ReturnType<typeof createScheduler>;

export function createScheduler(parts: SchedulerParts) {
  const { database, ledger, driver, sessions, firer, now, onChange, log } = parts;
  const tasks = createTasks(database);
  const lifecycle = createLifecycle(parts, tasks, firer);
  const all = { ...parts, tasks, lifecycle };
  const controls = createControls(all);
  const logOnce = withoutRepeats(log);
  let clock: ReturnType<typeof createClock> | undefined;

  function announce(): void {
    clock?.wake();
    onChange();
  }

  const changeAllOf = (agentId: string, change: (task: Task) => Promise<unknown>) =>
    database.transact(async () => {
      for (const task of await tasks.liveOf(agentId)) await change(task);
      database.afterCommit(announce);
    });

  // Only a full session resumes paused tasks. The light session that a new task opens must not make the others spend
  // again.
  sessions.onSwitch(async (agentId) => {
    const mode = await sessions.storedModeOf(agentId);
    if (mode === undefined) await changeAllOf(agentId, lifecycle.pauseIfLoopIsOff);
    if (mode === 'full')
      await changeAllOf(agentId, async (task) => task.paused_by === 'loop' && lifecycle.resume(task));
  });

  async function endRevoked(): Promise<void> {
    const agents = await tasks.agentsWithLiveTasks();
    if (agents.length === 0) return;
    const revoked = await ledger.revokedAmong(agents);
    for (const name of revoked)
      await changeAllOf(name, (task) => lifecycle.end(task, 'cancelled', 'Its agent was revoked.'));
  }

  async function tick(): Promise<number> {
    // A failure here is soon over, and due tasks must not wait for the repeater's longer pause.
    await endRevoked().catch((error: unknown) =>
      logOnce(`Revoked agents' tasks stay for now: ${messageOf(error)}`),
    );
    clock?.wake();
    return POLL_MS;
  }

  driver.whileDriving(() => {
    clock = createClock(all);
    const ticker = repeat('The scheduler', tick, log);
    return () => {
      clock?.stop();
      return ticker.close();
    };
  });

  return {
    ...controls,
    isDaemon: parts.isDaemon,
    now,
    history: firer.history,
    sensors: createSensors(all),
    list: tasks.list,
    endRevoked,
    parseSchedule: (agentId: string, request: ScheduleRequest) => parseSchedule(all, agentId, request),
    create: async (agentId: string, request: TaskRequest, call: AuthorizedCall) =>
      controls.find(await createTask(all, agentId, request, call), call),
    view: async (task: Task) => viewTask(task, (await firer.history(task.id, { limit: 1 }))[0]),

    /** Call this after a manual change. It resolves once the clean-up has finished. */
    async changed(): Promise<void> {
      announce();
      await lifecycle.cleanedUp();
    },

    /** The `scheduled_tasks` of `governor_status`. */
    async summaryOf(agent_id: string): Promise<z.input<typeof summaryView>> {
      const counts = await tasks.countsOf(agent_id);
      return {
        total: counts.reduce((sum, { count }) => sum + count, 0),
        by_status: Object.fromEntries(counts.map(({ status, count }) => [status, count])),
        active_tasks: (await tasks.list({ agent_id, status: 'active' }, { limit: MAX_PAGE })).map(
          viewBriefly,
        ),
      };
    },

    /** Call this after the machine has slept. */
    wake: () => clock?.wake(),
    close: lifecycle.cleanedUp,
  };
}
