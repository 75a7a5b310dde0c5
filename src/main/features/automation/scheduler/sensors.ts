// Tests each reading of a sensor against its task's condition. The loop's poller takes the readings.
import { hasFiresLeft, MOST_FAILURES_IN_A_ROW, type TaskParts } from './lifecycle.ts';
import type { Task } from './tasks.ts';
import { evaluateCondition, type Sensor } from './schedule/condition.ts';

/** Throws a `GovernorError` if no number can be read. */
export type ReadSensor = (agentId: string, sensor: Sensor, signal?: AbortSignal) => Promise<number>;

export function createSensors({ database, tasks, firer, lifecycle, onChange }: TaskParts) {
  /** Returns whether anything was stored. An unchanged reading needs no write. */
  async function recordValue(sensor: Task, task: Task, value: number): Promise<boolean> {
    if (!task.watch) return false;
    const previous = task.baseline ?? value;
    const { fires, baseline } = evaluateCondition(task.watch, previous, value);
    // The baseline stays while a firing is open, so what happened meanwhile fires at a later reading.
    const mustWait = fires && ((await firer.isBusy(task.id)) || !hasFiresLeft(task));
    const hasChanged = value !== sensor.value || sensor.failures > 0;
    if (!hasChanged && (!fires || mustWait)) return false;

    await tasks.save({ ...sensor, value, failures: 0, reason: null });
    const updated = { ...task, value, baseline: mustWait ? previous : baseline };
    if (!fires || mustWait) await tasks.save(updated);
    else {
      const bindings = { value, previous, change: value - previous };
      await lifecycle.fire(updated, { key: `event/${task.fire_count}`, cause: 'event', bindings });
    }
    return true;
  }

  async function recordFailure(sensor: Task, task: Task, problem: string): Promise<true> {
    const failures = sensor.failures + 1;
    const isOver = failures >= MOST_FAILURES_IN_A_ROW;
    await tasks.save({
      ...sensor,
      failures: isOver ? 0 : failures,
      reason: `Its last reading failed. ${problem}`,
    });
    if (isOver)
      await lifecycle.pause(task, 'failures', `Its sensor failed ${failures} times in a row. ${problem}`);
    return true;
  }

  return {
    active: async () =>
      (await tasks.activeSensors()).flatMap(({ id, agent_id, watch }) =>
        watch ? { id, agent_id, sensor: watch.sensor } : [],
      ),

    async record(id: string, reading: number | { problem: string }): Promise<void> {
      const changed = await database.transact(async () => {
        const sensor = await tasks.get(id);
        const task = sensor && (await tasks.get(sensor.linked_id));
        if (!sensor || task?.status !== 'active') return false;
        if (await lifecycle.pauseIfLoopIsOff(task)) return true;
        return typeof reading === 'number'
          ? recordValue(sensor, task, reading)
          : recordFailure(sensor, task, reading.problem);
      });
      if (changed) onChange();
    },
  };
}
