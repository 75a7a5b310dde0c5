// What an agent or the operator does to a task by hand.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { GovernorError } from '../../../../shared/errors.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import type { Firing } from './firing/firings.ts';
import { hasFiresLeft, type TaskParts } from './lifecycle.ts';
import { isLive, type Task } from './tasks.ts';
import { assertMayFire } from './firing/prepare.ts';

const OUTCOME_WAIT_MS = 20_000;
const OUTCOME_POLL_MS = 25;

export function createControls(parts: TaskParts) {
  const { tasks, firer, lifecycle, sessions, driver } = parts;

  /** A sensor's id finds its conditional task. Another agent's task is reported as unknown. */
  function find(id: string, { caller }: AuthorizedCall): Task {
    const named = tasks.get(id);
    const task = named?.kind === 'sensor' ? tasks.get(named.linked_id ?? '') : named;
    if (task && (caller.role !== 'agent' || caller.agentId === task.agent_id)) return task;
    throw new GovernorError('UNKNOWN_TASK', `There is no task "${id}". scheduler_list gives the ids.`);
  }

  function findLive(id: string, call: AuthorizedCall): Task {
    const task = find(id, call);
    if (isLive(task)) return task;
    throw new GovernorError('TASK_ENDED', `Task "${task.id}" is ${task.status}. Create another.`);
  }

  function findRunnable(id: string, call: AuthorizedCall): Task {
    const task = findLive(id, call);
    if (task.paused_by !== 'operator' || call.caller.role === 'operator') return task;
    throw new GovernorError(
      'PAUSED_BY_OPERATOR',
      `The operator paused task "${task.id}", and only they can run or resume it.`,
    );
  }

  async function authorized(id: string, call: AuthorizedCall): Promise<Task> {
    const task = findRunnable(id, call);
    if (task.action) await assertMayFire(parts, task.action, call);
    return task;
  }

  async function outcomeOf(firingId: string, signal: AbortSignal | undefined): Promise<Firing | undefined> {
    const isPending = () => /^(queued|running)$/.test(firer.firings.get(firingId)?.status ?? '');
    await driver.ifNobodyDrives(() => firer.advance(firingId));
    for (
      let waitedMs = 0;
      waitedMs < OUTCOME_WAIT_MS && isPending() && !signal?.aborted;
      waitedMs += OUTCOME_POLL_MS
    )
      await sleep(OUTCOME_POLL_MS);
    return firer.firings.get(firingId);
  }

  return {
    find,

    cancel(id: string, call: AuthorizedCall): Task {
      find(id, call);
      return tasks.transact(() =>
        lifecycle.end(find(id, call), 'cancelled', `The ${call.caller.role} cancelled it.`),
      );
    },

    pause(id: string, call: AuthorizedCall): Task {
      findLive(id, call);
      const by = call.caller.role === 'agent' ? 'agent' : 'operator';
      return tasks.transact(() => lifecycle.pause(findLive(id, call), by, `The ${by} paused it.`));
    },

    async resume(id: string, call: AuthorizedCall): Promise<Task> {
      const task = await authorized(id, call);
      if (task.status === 'active') return task;

      sessions.start(task.agent_id, 'light');
      return tasks.transact(() => {
        const current = findRunnable(id, call);
        return current.status === 'paused' ? lifecycle.resume(current) : current;
      });
    },

    /** Waits a while for the outcome. Undefined if the task was paused or cancelled before it began. */
    async runNow(id: string, call: AuthorizedCall): Promise<Firing | undefined> {
      await authorized(id, call);
      const firingId = tasks.transact(() => {
        const task = findRunnable(id, call);
        if (!sessions.storedModeOf(task.agent_id))
          throw new GovernorError(
            'LOOP_DISABLED',
            'The loop is off, so nothing fires. Call governor_enable first.',
          );
        if (firer.firings.isBusy(task.id))
          throw new GovernorError(
            'TASK_BUSY',
            'Its last firing has not ended. scheduler_history shows where it stands.',
          );
        if (!hasFiresLeft(task))
          throw new GovernorError('TASK_ENDED', 'It has used all of its max_fires. Create another.');
        const { value, baseline: previous } = task;
        const bindings =
          value === null || previous === null ? {} : { value, previous, change: value - previous };
        return lifecycle.fire(task, { key: randomUUID(), cause: 'by hand', bindings });
      });
      return firingId === null ? undefined : outcomeOf(firingId, call.signal);
    },
  };
}
