// An event task's two halves: its sensor is polled, and each reading is put to its condition.
import { setImmediate as breathe } from 'node:timers/promises';
import { messageOf } from '../../../shared/errors.ts';
import { replyToFailure } from '../../plumbing/operations/dispatch.ts';
import type { Firings } from './firing/firings.ts';
import { hasFiresLeft, type Lifecycle, MOST_FAILURES_IN_A_ROW } from './lifecycle.ts';
import type { Task, Tasks } from './tasks.ts';
import { judge, type Sensor, USUAL_POLL_SECONDS } from './watch.ts';

const MOST_POLLS_PER_AGENT = 4;

/** Polls are begun at a look each second, which may come a moment early. */
const EARLY_MS = 100;

/** Throws a `GovernorError` if there is no number to be had. */
export type ReadSensor = (agentId: string, sensor: Sensor, signal?: AbortSignal) => Promise<number>;

export interface SensorParts {
  tasks: Tasks;
  firings: Firings;
  lifecycle: Lifecycle;
  readSensor: ReadSensor;
  pauseIfLoopIsOff: (task: Task) => boolean;
  now: () => number;
  onChange: () => void;
  log: (message: string) => void;
}

export function createSensors(parts: SensorParts) {
  const { tasks, firings, lifecycle, readSensor, pauseIfLoopIsOff, now, onChange, log } = parts;
  const polling = new Map<string, { agentId: string; done: Promise<void> }>();
  let closing = new AbortController();
  let polledAt = new Map<string, number>();

  /** Gives whether anything was stored. Most readings are like the last, and cost no write. */
  function hear(sensor: Task, task: Task, value: number): boolean {
    if (!task.watch) return false;
    const previous = task.baseline ?? value;
    const { fires, baseline } = judge(task.watch, previous, value);
    // The baseline stays while a firing is open, so what happened meanwhile fires at a later reading.
    const mustWait = fires && (firings.isBusy(task.id) || !hasFiresLeft(task));
    const isNews = value !== sensor.value || sensor.failures > 0;
    if (!isNews && (!fires || mustWait)) return false;

    tasks.save({ ...sensor, value, failures: 0, reason: null });
    const heard = { ...task, value, baseline: mustWait ? previous : baseline };
    if (!fires || mustWait) tasks.save(heard);
    else {
      const bindings = { value, previous, change: value - previous };
      lifecycle.fire(heard, { key: `event/${task.fire_count}`, cause: 'event', bindings });
    }
    return true;
  }

  function miss(sensor: Task, task: Task, problem: string): true {
    const failures = sensor.failures + 1;
    const isOver = failures >= MOST_FAILURES_IN_A_ROW;
    tasks.save({ ...sensor, failures: isOver ? 0 : failures, reason: `Its last reading failed. ${problem}` });
    if (isOver) lifecycle.pause(task, 'failures', `Its sensor failed ${failures} times in a row. ${problem}`);
    return true;
  }

  async function poll({ id, agent_id }: Task, source: Sensor): Promise<void> {
    const reading = await readSensor(agent_id, source, closing.signal).catch((error: unknown) =>
      closing.signal.aborted ? '' : (replyToFailure(error, log).message ?? ''),
    );
    if (closing.signal.aborted) return;
    const changed = tasks.transact(() => {
      const sensor = tasks.get(id);
      const task = tasks.get(sensor?.linked_id ?? '');
      if (!sensor || task?.status !== 'active') return false;
      if (pauseIfLoopIsOff(task)) return true;
      return typeof reading === 'number' ? hear(sensor, task, reading) : miss(sensor, task, reading);
    });
    if (changed) onChange();
  }

  const lastPolled = ({ id }: Task) => polledAt.get(id) ?? 0;

  function startDue(sensors: Task[]): void {
    const { signal } = closing;
    const waiting: Task[] = [];
    for (const sensor of sensors) {
      const { id, agent_id: agentId, watch } = sensor;
      const everyMs = (watch?.sensor.every_seconds ?? USUAL_POLL_SECONDS) * 1000;
      const isDue = Math.abs(now() - lastPolled(sensor)) >= everyMs - EARLY_MS;
      if (!watch || !isDue || polling.has(id)) continue;
      if ([...polling.values()].filter((one) => one.agentId === agentId).length >= MOST_POLLS_PER_AGENT) {
        waiting.push(sensor);
        continue;
      }
      polledAt.set(id, now());
      const done = poll(sensor, watch.sensor)
        .catch((error: unknown) => log(`The reading of ${id} could not be stored: ${messageOf(error)}`))
        .then(() => breathe())
        .finally(() => {
          polling.delete(id);
          // Its place goes straight to the agent's next, or many sensors could not keep a short period.
          if (!signal.aborted) startDue(waiting.filter(({ agent_id }) => agent_id === agentId));
        });
      polling.set(id, { agentId, done });
    }
  }

  return {
    pollDue(): void {
      const sensors = tasks.activeSensors();
      polledAt = new Map(sensors.map(({ id }) => [id, polledAt.get(id) ?? 0]));
      startDue(sensors.toSorted((one, other) => lastPolled(one) - lastPolled(other)));
    },

    /** Ends the readings under way. It may poll again afterwards. */
    async close(): Promise<void> {
      closing.abort();
      await Promise.all([...polling.values()].map(({ done }) => done));
      closing = new AbortController();
    },
  };
}
