// Creates tasks: one row for a timed schedule, or a linked sensor and conditional task for an event.
import type { z } from 'zod';
import { GovernorError } from '../../../../shared/errors.ts';
import { boundedText } from '../../../../shared/fields.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import { newSessionName } from '../../access/session-fields.ts';
import { worldOf } from '../runtime/agents.ts';
import type { ActionRequest } from '../steps/action.ts';
import { prepareAction } from '../steps/prepare.ts';
import { findTask } from './controls.ts';
import type { TaskParts } from './lifecycle.ts';
import { checkEventMatch, sensorInput } from './schedule/condition.ts';
import { readEvent } from './schedule/read-event.ts';
import { firstAfter, invalidSchedule } from './schedule/timing.ts';
import { firstReading } from './sensors.ts';

const MOST_LIVE_TASKS = 100;
const ENDED_TASKS_KEPT = 200;

export const scheduleFields = {
  schedule: boundedText(300).describe(
    'When: "in 10 minutes", "tomorrow at noon", "every 15 minutes" (a second at least), "every weekday at 17:30 UTC", ' +
      'an ISO time, cron, or an event: "when lead/2 grows by 10"',
  ),
  timezone: boundedText(64)
    .optional()
    .describe("Such as Europe/Berlin. This machine's, unless given here or in the schedule"),
  sensor: sensorInput
    .optional()
    .describe('What to read, for a schedule such as "when this count grows by 10"'),
};

type ScheduleRequest = z.output<z.ZodObject<typeof scheduleFields>>;
type TaskRequest = ScheduleRequest & ActionRequest & { name?: string; max_fires?: number };

export async function parseSchedule({ logic, now }: TaskParts, agentId: string, request: ScheduleRequest) {
  const { schedule, timezone, sensor } = request;
  const predicates = async () =>
    (await logic.predicates(worldOf(agentId, 'default'))).map(({ predicate }) => predicate);
  const event = await readEvent(schedule, sensor, predicates);
  if (event) return event;
  if (sensor) throw invalidSchedule('A sensor goes with a schedule such as "when this count grows by 10".');
  // Its libraries take a tenth of a second to load, which no other command should pay.
  const { readSchedule } = await import('./schedule/read-schedule.ts');
  return readSchedule(schedule, now(), timezone);
}

/** Returns the timed or conditional task, never the sensor. */
export async function createTask(
  parts: TaskParts,
  agentId: string,
  request: TaskRequest,
  call: AuthorizedCall,
) {
  const { database, ledger, tasks, firings, sessions, now } = parts;
  const { schedule, name, max_fires } = request;
  const root_id = await ledger.rootIdOf(agentId);

  async function assertRoom(): Promise<void> {
    if ((await tasks.liveCountOf(root_id)) < MOST_LIVE_TASKS) return;
    throw new GovernorError(
      'TOO_MANY_TASKS',
      `An agent and its children may have ${MOST_LIVE_TASKS} tasks that are active or paused. Cancel one with scheduler_cancel.`,
    );
  }

  await assertRoom();
  const created_at = now();
  const read = await parseSchedule(parts, agentId, request);
  const value = 'watch' in read ? await firstReading(parts, agentId, read.watch.sensor, call.signal) : null;
  const id = newSessionName('task-');
  const title = `Scheduled: ${name ?? read.understood}`;
  const checkMatch = 'watch' in read ? checkEventMatch : undefined;
  const action = await prepareAction(parts, request, { id, agentId, title, checkMatch }, call);

  async function addRows(): Promise<void> {
    const common = { agent_id: agentId, root_id, name, value, created_at };
    const task = { ...common, id, schedule, understood: read.understood, action, max_fires };
    if ('timing' in read) {
      const { timing } = read;
      return tasks.add({ ...task, kind: 'timed', timing, next_fire_at: firstAfter(timing, created_at) });
    }
    const { watch, sensing } = read;
    const sensor = {
      ...common,
      id: newSessionName('sensor-'),
      schedule: sensing,
      understood: sensing,
      watch,
    };
    await tasks.add({ ...sensor, kind: 'sensor', linked_id: id });
    await tasks.add({ ...task, watch, kind: 'conditional', linked_id: sensor.id, baseline: value });
  }

  try {
    await sessions.start(agentId, 'light');
    await database.transact(async () => {
      await assertRoom();
      await addRows();
      for (const old of await tasks.prune(root_id, ENDED_TASKS_KEPT)) await firings.forget(old.id);
    });
  } catch (error) {
    firings.retire(action);
    await firings.retired();
    throw error;
  }
  return findTask(parts, id, call);
}
