// What an agent or the operator does to a task by hand.
import { randomUUID } from 'node:crypto';
import { GovernorError } from '../../../../shared/errors.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import { assertMayFire } from '../steps/prepare.ts';
import { hasFiresLeft, type TaskParts } from './lifecycle.ts';
import { matchOf } from './schedule/condition.ts';
import { isLive } from './store.ts';

const OUTCOME_WAIT_MS = 20_000;

/** A sensor's id finds its conditional task. Another agent's task is reported as unknown. */
export async function findTask({ tasks }: TaskParts, id: string, { caller }: AuthorizedCall) {
  const named = await tasks.get(id);
  const task = named?.kind === 'sensor' ? await tasks.get(named.linked_id) : named;
  if (task && (caller.role !== 'agent' || caller.agentId === task.agent_id)) return task;
  throw new GovernorError('UNKNOWN_TASK', `There is no task "${id}". scheduler_list gives the ids.`);
}

async function findLive(parts: TaskParts, id: string, call: AuthorizedCall) {
  const task = await findTask(parts, id, call);
  if (isLive(task)) return task;
  throw new GovernorError('TASK_ENDED', `Task "${task.id}" is ${task.status}. Create another.`);
}

async function findRunnable(parts: TaskParts, id: string, call: AuthorizedCall) {
  const task = await findLive(parts, id, call);
  if (task.paused_by !== 'operator' || call.caller.role === 'operator') return task;
  throw new GovernorError(
    'PAUSED_BY_OPERATOR',
    `The operator paused task "${task.id}", and only they can run or resume it.`,
  );
}

/** This asks the ledger, so it comes before the transaction, which must then find the task again. */
async function authorize(parts: TaskParts, id: string, call: AuthorizedCall) {
  const task = await findRunnable(parts, id, call);
  if (task.action) await assertMayFire(parts, task.action, call);
  return task;
}

export function cancelTask(parts: TaskParts, id: string, call: AuthorizedCall) {
  const reason = `The ${call.caller.role} cancelled it.`;
  return parts.database.transact(async () =>
    parts.lifecycle.end(await findTask(parts, id, call), 'cancelled', reason),
  );
}

export function pauseTask(parts: TaskParts, id: string, call: AuthorizedCall) {
  const by = call.caller.role === 'agent' ? 'agent' : 'operator';
  return parts.database.transact(async () =>
    parts.lifecycle.pause(await findLive(parts, id, call), by, `The ${by} paused it.`),
  );
}

export async function resumeTask(parts: TaskParts, id: string, call: AuthorizedCall) {
  const task = await authorize(parts, id, call);
  if (task.status === 'active') return task;
  await parts.sessions.start(task.agent_id, 'light');
  return parts.database.transact(async () => {
    const current = await findRunnable(parts, id, call);
    return current.status === 'paused' ? parts.lifecycle.resume(current) : current;
  });
}

/** Waits a while for the outcome. Undefined if the task was paused or cancelled before it began. */
export async function runTaskNow(parts: TaskParts, id: string, call: AuthorizedCall) {
  const { database, sessions, firings, lifecycle, isDaemon } = parts;
  await authorize(parts, id, call);
  const seq = await database.transact(async () => {
    const task = await findRunnable(parts, id, call);
    if (!(await sessions.storedModeOf(task.agent_id)))
      throw new GovernorError(
        'LOOP_DISABLED',
        'The loop is off, so nothing fires. Call governor_enable first.',
      );
    if (await firings.isBusy(task.id))
      throw new GovernorError(
        'TASK_BUSY',
        'Its last firing has not ended. scheduler_history shows where it stands.',
      );
    if (!hasFiresLeft(task))
      throw new GovernorError('TASK_ENDED', 'It has fired as often as it may. Create another.');
    const { timing, value, baseline } = task;
    const bindings = value === null || baseline === null ? {} : matchOf(value, baseline);
    // For a task that runs once, this is the firing that it was due.
    const key = timing?.type === 'once' ? `due/${timing.at}` : randomUUID();
    return lifecycle.fire(task, { key, cause: 'by hand', bindings });
  });
  // A one-off command executes the firing itself, so it must stay.
  return seq === null ? undefined : firings.waitFor(seq, isDaemon ? OUTCOME_WAIT_MS : Infinity, call.signal);
}
