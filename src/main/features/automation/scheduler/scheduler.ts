// Builds the scheduler, and keeps its tasks in step with the loop's sessions and the ledger's agents.
import type { z } from 'zod';
import { MAX_PAGE } from '../../../../shared/fields.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import { repeat } from '../../../platform/timing/repeater.ts';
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
  const { ledger, driver, sessions, firer, now, onChange, log } = parts;
  const { firings } = firer;
  const tasks = createTasks(parts.database);
  const lifecycle = createLifecycle(parts, tasks, firer);
  const all = { ...parts, tasks, lifecycle };
  const controls = createControls(all);
  const pollSensors = createSensors(all, parts.readSensor);
  let clock: ReturnType<typeof createClock> | undefined;

  function announce(): void {
    clock?.wake();
    onChange();
  }

  function changeAllOf(agentId: string, change: (task: Task) => void): void {
    if (tasks.liveOf(agentId).length === 0) return;
    tasks.transact(() => tasks.liveOf(agentId).forEach(change));
    announce();
  }

  // Only a full session resumes paused tasks. The light session that a new task opens must not make the others spend
  // again.
  sessions.onChange((agentId) =>
    changeAllOf(agentId, (task) => {
      if (task.paused_by === 'loop' && sessions.storedModeOf(agentId) === 'full') lifecycle.resume(task);
      else lifecycle.pauseIfLoopIsOff(task);
    }),
  );

  async function endRevoked(): Promise<void> {
    const agents = tasks.agentsWithLiveTasks();
    if (agents.length === 0) return;
    const revoked = await ledger.revokedAmong(agents);
    for (const name of revoked)
      changeAllOf(name, (task) => lifecycle.end(task, 'cancelled', 'Its agent was revoked.'));
  }

  async function tick(): Promise<number> {
    await endRevoked();
    clock?.wake();
    pollSensors();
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
    history: firings.history,
    list: tasks.list,
    endRevoked,
    parseSchedule: (agentId: string, request: ScheduleRequest) => parseSchedule(all, agentId, request),
    create: async (agentId: string, request: TaskRequest, call: AuthorizedCall) =>
      controls.find(await createTask(all, agentId, request, call), call),
    view: (task: Task) => viewTask(task, firings.history(task.id, { limit: 1 })[0]),

    /** Call this after a manual change. It resolves once the clean-up has finished. */
    async changed(): Promise<void> {
      announce();
      await lifecycle.cleanedUp();
    },

    /** The `scheduled_tasks` of `governor_status`. */
    summaryOf(agent_id: string): z.input<typeof summaryView> {
      const counts = tasks.countsOf(agent_id);
      return {
        total: counts.reduce((sum, { count }) => sum + count, 0),
        by_status: Object.fromEntries(counts.map(({ status, count }) => [status, count])),
        active_tasks: tasks.list({ agent_id, status: 'active' }, { limit: MAX_PAGE }).map(viewBriefly),
      };
    },

    /** Call this after the machine has slept. */
    wake: () => clock?.wake(),
    close: lifecycle.cleanedUp,
  };
}
