// Polls the sensors of event tasks, and tests each reading against the task's condition.
import { replyToFailure } from '../../../platform/operations/dispatch.ts';
import { createPoller } from '../runtime/poller.ts';
import { hasFiresLeft, MOST_FAILURES_IN_A_ROW, type TaskParts } from './lifecycle.ts';
import type { Task } from './tasks.ts';
import { evaluateCondition, type Sensor, DEFAULT_POLL_SECONDS } from './schedule/condition.ts';

/** Throws a `GovernorError` if no number can be read. */
export type ReadSensor = (agentId: string, sensor: Sensor, signal?: AbortSignal) => Promise<number>;

/** Returns a function that starts the readings that are due. */
export function createSensors(parts: TaskParts, readSensor: ReadSensor) {
  const { tasks, firer, lifecycle, onChange, log } = parts;

  /** Returns whether anything was stored. An unchanged reading needs no write. */
  function recordValue(sensor: Task, task: Task, value: number): boolean {
    if (!task.watch) return false;
    const previous = task.baseline ?? value;
    const { fires, baseline } = evaluateCondition(task.watch, previous, value);
    // The baseline stays while a firing is open, so what happened meanwhile fires at a later reading.
    const mustWait = fires && (firer.firings.isBusy(task.id) || !hasFiresLeft(task));
    const hasChanged = value !== sensor.value || sensor.failures > 0;
    if (!hasChanged && (!fires || mustWait)) return false;

    tasks.save({ ...sensor, value, failures: 0, reason: null });
    const updated = { ...task, value, baseline: mustWait ? previous : baseline };
    if (!fires || mustWait) tasks.save(updated);
    else {
      const bindings = { value, previous, change: value - previous };
      lifecycle.fire(updated, { key: `event/${task.fire_count}`, cause: 'event', bindings });
    }
    return true;
  }

  function recordFailure(sensor: Task, task: Task, problem: string): true {
    const failures = sensor.failures + 1;
    const isOver = failures >= MOST_FAILURES_IN_A_ROW;
    tasks.save({ ...sensor, failures: isOver ? 0 : failures, reason: `Its last reading failed. ${problem}` });
    if (isOver) lifecycle.pause(task, 'failures', `Its sensor failed ${failures} times in a row. ${problem}`);
    return true;
  }

  async function poll({ id, agent_id, watch }: Task, signal: AbortSignal): Promise<void> {
    if (!watch) return;
    const reading = await readSensor(agent_id, watch.sensor, signal).catch((error: unknown) =>
      signal.aborted ? '' : (replyToFailure(error, log).message ?? ''),
    );
    if (signal.aborted) return;
    const changed = tasks.transact(() => {
      const sensor = tasks.get(id);
      const task = tasks.get(sensor?.linked_id ?? '');
      if (!sensor || task?.status !== 'active') return false;
      if (lifecycle.pauseIfLoopIsOff(task)) return true;
      return typeof reading === 'number'
        ? recordValue(sensor, task, reading)
        : recordFailure(sensor, task, reading);
    });
    if (changed) onChange();
  }

  const poller = createPoller<Task>(parts, {
    periodMs: ({ watch }) => (watch?.sensor.every_seconds ?? DEFAULT_POLL_SECONDS) * 1000,
    poll,
    failureOf: ({ id }) => `The reading of ${id} could not be stored`,
  });
  return () => poller.pollDue(tasks.activeSensors());
}
