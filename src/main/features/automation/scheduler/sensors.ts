// A sensor reads a number for a task that waits for an event. Each reading is tested against the task's condition.
import { invalid } from '../../../../shared/errors.ts';
import { fitsFloat } from '../../../../shared/json.ts';
import type { Poll, PollResult } from '../polling/poller.ts';
import { read, type Source } from '../polling/sources.ts';
import { MOST_FAILURES_IN_A_ROW } from '../runs/firings.ts';
import { hasFiresLeft, type TaskParts } from './lifecycle.ts';
import { DEFAULT_POLL_SECONDS, matchOf, type Sensor, testReading } from './schedule/condition.ts';
import type { Task } from './store.ts';

function sourceOf({
  facts,
  namespace = 'default',
  wallet_balance,
  tool = '',
  args = {},
  path = '',
}: Sensor): Source {
  if (facts) return { type: 'facts', predicate: facts, namespace };
  return wallet_balance
    ? { type: 'wallet_balance', network: wallet_balance }
    : { type: 'tool', tool, args, path };
}

function numberIn(result: PollResult): Exclude<PollResult, string> {
  if (typeof result !== 'string') return result;
  if (!/^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(result))
    return { problem: 'sensor.path must lead to a number, an amount or a list.' };
  if (fitsFloat(result)) return Number(result);
  return {
    problem:
      'sensor.path leads to a number with more digits than a sensor can keep. Watch it with a percept, which keeps it as text.',
  };
}

/** Throws if no number can be read, so that no such task is stored. */
export async function firstReading(parts: TaskParts, agentId: string, sensor: Sensor, signal?: AbortSignal) {
  const value = numberIn(await read(parts, agentId, sourceOf(sensor), signal));
  if (typeof value === 'number') return value;
  throw invalid(value.problem);
}

async function recordValue(
  { tasks, firings, lifecycle }: TaskParts,
  sensor: Task,
  task: Task,
  value: number,
) {
  if (!task.watch) return;
  const previous = task.baseline ?? value;
  const { fires, baseline } = testReading(task.watch, previous, value);
  // The baseline stays while a firing is open, so what happened meanwhile fires at a later reading.
  const mustWait = fires && ((await firings.isBusy(task.id)) || !hasFiresLeft(task));
  const firesNow = fires && !mustWait;
  if (!firesNow && value === sensor.value && sensor.failures === 0) return;

  await tasks.save({ ...sensor, value, failures: 0, reason: null });
  const updated = { ...task, value, baseline: mustWait ? previous : baseline };
  const request = { key: `event/${task.fire_count}`, cause: 'event', bindings: matchOf(value, previous) };
  await (firesNow ? lifecycle.fire(updated, request) : tasks.save(updated));
}

async function recordFailure({ tasks, lifecycle }: TaskParts, sensor: Task, task: Task, problem: string) {
  const failures = sensor.failures + 1;
  const isOver = failures >= MOST_FAILURES_IN_A_ROW;
  await tasks.save({
    ...sensor,
    failures: isOver ? 0 : failures,
    reason: `Its last reading failed. ${problem}`,
  });
  if (isOver)
    await lifecycle.pause(task, 'failures', `Its sensor failed ${failures} times in a row. ${problem}`);
}

async function record(parts: TaskParts, id: string, result: PollResult): Promise<void> {
  const sensor = await parts.tasks.get(id);
  const task = sensor && (await parts.tasks.get(sensor.linked_id));
  if (!sensor || task?.status !== 'active' || (await parts.lifecycle.pauseIfLoopIsOff(task))) return;
  const value = numberIn(result);
  if (typeof value === 'number') await recordValue(parts, sensor, task, value);
  else await recordFailure(parts, sensor, task, value.problem);
}

export const sensorPolls = async (parts: TaskParts) =>
  (await parts.tasks.activeSensors()).flatMap(({ id, agent_id, watch, created_at }): Poll | [] => {
    if (!watch) return [];
    return {
      id,
      agent_id,
      source: sourceOf(watch.sensor),
      every_seconds: watch.sensor.every_seconds ?? DEFAULT_POLL_SECONDS,
      readAt: created_at,
      record: (result) => parts.database.transact(() => record(parts, id, result)),
    };
  });
