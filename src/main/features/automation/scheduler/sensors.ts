// Polls the sensors of event tasks, and tests each reading against the task's condition.
import { messageOf } from '../../../../shared/errors.ts';
import { replyToFailure } from '../../../platform/operations/dispatch.ts';
import { createPoller } from '../../../platform/timing/poller.ts';
import { hasFiresLeft, MOST_FAILURES_IN_A_ROW, type TaskParts } from './lifecycle.ts';
import type { Task } from './tasks.ts';
import { evaluateCondition, type Sensor, DEFAULT_POLL_SECONDS } from './schedule/condition.ts';

/** Throws a `GovernorError` if no number can be read. */
export type ReadSensor = (agentId: string, sensor: Sensor, signal?: AbortSignal) => Promise<number>;

export function createSensors(
  { tasks, firer, lifecycle, now, onChange, log }: TaskParts,
  readSensor: ReadSensor,
) {
  let closing = new AbortController();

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

  async function poll({ id, agent_id, watch }: Task): Promise<void> {
    if (!watch) return;
    const reading = await readSensor(agent_id, watch.sensor, closing.signal).catch((error: unknown) =>
      closing.signal.aborted ? '' : (replyToFailure(error, log).message ?? ''),
    );
    if (closing.signal.aborted) return;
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

  const poller = createPoller<Task>({
    now,
    periodMs: ({ watch }) => (watch?.sensor.every_seconds ?? DEFAULT_POLL_SECONDS) * 1000,
    poll: (sensor) =>
      poll(sensor).catch((error: unknown) =>
        log(`The reading of ${sensor.id} could not be stored: ${messageOf(error)}`),
      ),
  });

  return {
    pollDue: () => poller.pollDue(tasks.activeSensors()),

    /** Ends the readings under way. It may poll again afterwards. */
    async close(): Promise<void> {
      closing.abort();
      await poller.drain();
      closing = new AbortController();
    },
  };
}
