// How a task moves between its states. Each function but `cancelRevoked` runs inside its caller's transaction.
import { type FiringRequest, type Firings, MOST_FAILURES_IN_A_ROW } from '../runs/firings.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { nextAfter } from './schedule/timing.ts';
import { isLive, type PausedBy, pausedBy, type Task, type TaskStore } from './store.ts';

export interface TaskParts extends Runtime {
  tasks: TaskStore;
  firings: Firings;
  lifecycle: ReturnType<typeof createLifecycle>;
}

/** A task that runs once has one firing, whether that comes at its time or by hand. */
export const hasFiresLeft = ({ timing, max_fires, fire_count }: Task) =>
  fire_count < (timing?.type === 'once' ? 1 : (max_fires ?? Infinity));

export function createLifecycle(runtime: Runtime, tasks: TaskStore, firings: Firings) {
  const { database, ledger, sessions, now } = runtime;

  /** A sensor is always in the state of its conditional task. */
  async function moveTo(task: Task, state: Pick<Task, 'status' | 'paused_by' | 'reason'>): Promise<Task> {
    const sensor = await tasks.get(task.linked_id);
    if (sensor) await tasks.save({ ...sensor, ...state });
    return tasks.save({ ...task, ...state });
  }

  /** Those that had not begun do not count as fired. */
  async function stopFirings(task: Task, reason: string): Promise<Task> {
    return { ...task, fire_count: task.fire_count - (await firings.stop(task.id, reason)) };
  }

  async function end(task: Task, status: 'completed' | 'cancelled', reason: string | null): Promise<Task> {
    if (!isLive(task)) return task;
    const ended = { ...(await stopFirings(task, reason ?? 'The task ended.')), next_fire_at: null };
    if (task.action) firings.retire(task.action);
    return moveTo(ended, { status, paused_by: null, reason });
  }

  async function pause(task: Task, by: PausedBy, reason: string): Promise<Task> {
    const strength = (who: PausedBy | null) => (who === null ? -1 : pausedBy.options.indexOf(who));
    if (!isLive(task)) return task;
    const stopped = await stopFirings(task, reason);
    // If the pause dropped a one-time task's firing before it began, the task is still due.
    if (task.timing?.type === 'once' && hasFiresLeft(stopped)) stopped.next_fire_at = task.timing.at;
    if (strength(by) <= strength(task.paused_by)) return tasks.save(stopped);
    return moveTo(stopped, { status: 'paused', paused_by: by, reason });
  }

  async function completeIfExhausted(task: Task, reason: string | null = null): Promise<Task> {
    const isExhausted = !hasFiresLeft(task) || (task.timing !== null && task.next_fire_at === null);
    return isExhausted && !(await firings.isBusy(task.id))
      ? end(task, 'completed', reason)
      : tasks.save(task);
  }

  /** Times that passed during the pause are not made up, but a task that runs once still does. */
  async function resume(task: Task): Promise<Task> {
    const { timing } = task;
    const next_fire_at = timing && timing.type !== 'once' ? nextAfter(timing, now()) : task.next_fire_at;
    const state = { status: 'active', paused_by: null, reason: null } as const;
    return completeIfExhausted(await moveTo({ ...task, next_fire_at, failures: 0 }, state));
  }

  /** Gives the firing's number, or null if its key has fired before. */
  async function fire(task: Task, request: FiringRequest): Promise<number | null> {
    const seq = task.action && hasFiresLeft(task) ? await firings.fire(task.action, request) : null;
    const counted = { ...task, fire_count: task.fire_count + (seq === null ? 0 : 1) };
    await completeIfExhausted(hasFiresLeft(counted) ? counted : { ...counted, next_fire_at: null });
    return seq;
  }

  /** Consecutive skipped times share one entry, so that a long wait does not fill the history. */
  async function skip(task: Task, request: FiringRequest): Promise<void> {
    await tasks.save(task);
    const [latest] = await firings.history(task.id, { limit: 1 });
    const message = 'The firing before it had not ended. Times are skipped until it has.';
    if (task.action && latest?.status !== 'skipped') await firings.skip(task.action, request, message);
  }

  /** A restore can turn a loop off without `onSwitch`, so this is also asked before each firing. */
  async function pauseIfLoopIsOff(task: Task): Promise<boolean> {
    const isOff = (await sessions.storedModeOf(task.agent_id)) === undefined;
    if (isOff) await pause(task, 'loop', 'The loop was disabled. governor_enable resumes it.');
    return isOff;
  }

  async function cancelRevoked(): Promise<void> {
    const agents = await tasks.agentsWithLiveTasks();
    for (const agentId of agents.length > 0 ? await ledger.revokedAmong(agents) : [])
      await database.transact(async () => {
        for (const task of await tasks.liveOf(agentId))
          await end(task, 'cancelled', 'Its agent was revoked.');
      });
  }

  sessions.onSwitch(async (agentId, mode) => {
    // The light session that a new task opens must not make the others spend again.
    if (mode === 'light') return;
    for (const task of await tasks.liveOf(agentId))
      if (mode === undefined) await pauseIfLoopIsOff(task);
      else if (task.paused_by === 'loop') await resume(task);
  });

  firings.onEnded(async ({ owner_id, status, code, message }) => {
    const stored = await tasks.get(owner_id);
    if (!stored || !isLive(stored)) return;
    const failure = status === 'failed' ? `${code}: ${message}` : null;
    const failures = failure === null ? 0 : stored.failures + 1;
    const task = await completeIfExhausted(
      { ...stored, failures },
      failure && `Its last firing failed. ${failure}`,
    );
    if (failures >= MOST_FAILURES_IN_A_ROW)
      await pause(task, 'failures', `It failed ${failures} times in a row. ${failure}`);
  });

  return { end, pause, pauseIfLoopIsOff, resume, fire, skip, cancelRevoked };
}
