// What an agent or the operator does to a task by hand.
import { randomUUID } from 'node:crypto';
import { GovernorError } from '../../../../shared/errors.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import type { Firing } from '../runs/firer.ts';
import { hasFiresLeft, type TaskParts } from './lifecycle.ts';
import { isLive, type Task } from './tasks.ts';
import { assertMayFire } from '../steps/prepare.ts';

const OUTCOME_WAIT_MS = 20_000;

export function createControls(parts: TaskParts) {
  const { database, tasks, firer, lifecycle, sessions, isDaemon } = parts;

  /** A sensor's id finds its conditional task. Another agent's task is reported as unknown. */
  async function find(id: string, { caller }: AuthorizedCall): Promise<Task> {
    const named = await tasks.get(id);
    const task = named?.kind === 'sensor' ? await tasks.get(named.linked_id) : named;
    if (task && (caller.role !== 'agent' || caller.agentId === task.agent_id)) return task;
    throw new GovernorError('UNKNOWN_TASK', `There is no task "${id}". scheduler_list gives the ids.`);
  }

  async function findLive(id: string, call: AuthorizedCall): Promise<Task> {
    const task = await find(id, call);
    if (isLive(task)) return task;
    throw new GovernorError('TASK_ENDED', `Task "${task.id}" is ${task.status}. Create another.`);
  }

  async function findRunnable(id: string, call: AuthorizedCall): Promise<Task> {
    const task = await findLive(id, call);
    if (task.paused_by !== 'operator' || call.caller.role === 'operator') return task;
    throw new GovernorError(
      'PAUSED_BY_OPERATOR',
      `The operator paused task "${task.id}", and only they can run or resume it.`,
    );
  }

  async function authorized(id: string, call: AuthorizedCall): Promise<Task> {
    const task = await findRunnable(id, call);
    if (task.action) await assertMayFire(parts, task.action, call);
    return task;
  }

  return {
    find,

    cancel: (id: string, call: AuthorizedCall) =>
      database.transact(async () =>
        lifecycle.end(await find(id, call), 'cancelled', `The ${call.caller.role} cancelled it.`),
      ),

    pause(id: string, call: AuthorizedCall): Promise<Task> {
      const by = call.caller.role === 'agent' ? 'agent' : 'operator';
      return database.transact(async () =>
        lifecycle.pause(await findLive(id, call), by, `The ${by} paused it.`),
      );
    },

    async resume(id: string, call: AuthorizedCall): Promise<Task> {
      const task = await authorized(id, call);
      if (task.status === 'active') return task;

      await sessions.start(task.agent_id, 'light');
      return database.transact(async () => {
        const current = await findRunnable(id, call);
        return current.status === 'paused' ? lifecycle.resume(current) : current;
      });
    },

    /** Waits a while for the outcome. Undefined if the task was paused or cancelled before it began. */
    async runNow(id: string, call: AuthorizedCall): Promise<Firing | undefined> {
      await authorized(id, call);
      const seq = await database.transact(async () => {
        const task = await findRunnable(id, call);
        if (!(await sessions.storedModeOf(task.agent_id)))
          throw new GovernorError(
            'LOOP_DISABLED',
            'The loop is off, so nothing fires. Call governor_enable first.',
          );
        if (await firer.isBusy(task.id))
          throw new GovernorError(
            'TASK_BUSY',
            'Its last firing has not ended. scheduler_history shows where it stands.',
          );
        if (!hasFiresLeft(task))
          throw new GovernorError('TASK_ENDED', 'It has fired as often as it may. Create another.');
        const { value, baseline: previous } = task;
        const bindings =
          value === null || previous === null ? {} : { value, previous, change: value - previous };
        // For a task that runs once, this is the firing that it was due.
        const key = task.timing?.type === 'once' ? `due/${task.timing.at}` : randomUUID();
        return lifecycle.fire(task, { key, cause: 'by hand', bindings });
      });
      // A one-off command executes the firing itself, so it must stay.
      return seq === null ? undefined : firer.attend(seq, isDaemon ? OUTCOME_WAIT_MS : Infinity, call.signal);
    },
  };
}
