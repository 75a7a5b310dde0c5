// Creates tasks: one row for a timed schedule, or a linked sensor and conditional task for an event.
import type { z } from 'zod';
import { GovernorError } from '../../../../shared/errors.ts';
import { boundedText } from '../../../../shared/fields.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import { newSessionName } from '../../access/session-fields.ts';
import type { ActionRequest } from '../steps/action.ts';
import { type EventSchedule, readEvent } from './schedule/read-event.ts';
import { firstAfter, type Schedule, invalidSchedule } from './schedule/timing.ts';
import type { ReadSensor } from './sensors.ts';
import type { NewTask } from './tasks.ts';
import { sensorInput } from './schedule/condition.ts';
import type { TaskParts } from './lifecycle.ts';
import { prepareAction } from '../steps/prepare.ts';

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

export type ScheduleRequest = z.output<z.ZodObject<typeof scheduleFields>>;

export interface TaskRequest extends ScheduleRequest, ActionRequest {
  name?: string;
  max_fires?: number;
}

export interface CreationParts extends TaskParts {
  readSensor: ReadSensor;
  /** An agent's stored predicates, as "lead/2". */
  predicatesOf: (agentId: string) => Promise<string[]>;
}

export async function parseSchedule(
  { predicatesOf, now }: CreationParts,
  agentId: string,
  { schedule, timezone, sensor }: ScheduleRequest,
): Promise<Schedule | EventSchedule> {
  const event = await readEvent(schedule, sensor, () => predicatesOf(agentId));
  if (event) return event;
  if (sensor) throw invalidSchedule('A sensor goes with a schedule such as "when this count grows by 10".');
  // Its libraries take a tenth of a second to load, which no other command should pay.
  const { readSchedule } = await import('./schedule/read-schedule.ts');
  return readSchedule(schedule, now(), timezone);
}

/** Returns the id of the timed or conditional task, never the sensor's. */
export async function createTask(
  parts: CreationParts,
  agentId: string,
  request: TaskRequest,
  call: AuthorizedCall,
): Promise<string> {
  const { database, ledger, tasks, firer, readSensor, sessions, now } = parts;
  const { schedule, name = null, max_fires = null } = request;

  const root_id = await ledger.rootIdOf(agentId);

  async function assertRoom(): Promise<void> {
    if ((await tasks.liveCountOf(root_id)) < MOST_LIVE_TASKS) return;
    throw new GovernorError(
      'TOO_MANY_TASKS',
      `An agent and its children may have ${MOST_LIVE_TASKS} tasks that are active or paused. Cancel one with scheduler_cancel.`,
    );
  }

  await assertRoom();
  const readAt = now();
  const read = await parseSchedule(parts, agentId, request);
  const value = 'watch' in read ? await readSensor(agentId, read.watch.sensor, call.signal) : null;
  const [id, sensorId] = [newSessionName('task-'), newSessionName('sensor-')];
  const title = `Scheduled: ${name ?? read.understood}`;
  const action = await prepareAction(parts, request, { id, agentId, title, hasMatch: 'watch' in read }, call);
  const task: NewTask = {
    id,
    agent_id: agentId,
    root_id,
    name,
    schedule,
    understood: read.understood,
    action,
    max_fires,
    kind: 'timed',
    linked_id: null,
    timing: null,
    watch: null,
    value: null,
    baseline: null,
    status: 'active',
    paused_by: null,
    reason: null,
    fire_count: 0,
    failures: 0,
    created_at: readAt,
    next_fire_at: null,
  };

  function rows(): NewTask[] {
    if ('timing' in read)
      return [{ ...task, timing: read.timing, next_fire_at: firstAfter(read.timing, readAt) }];
    const { watch, sensing } = read;

    const sensor = {
      id: sensorId,
      linked_id: id,
      schedule: sensing,
      understood: sensing,
      action: null,
      max_fires: null,
    };
    return [
      { ...task, ...sensor, kind: 'sensor', watch, value },
      { ...task, kind: 'conditional', linked_id: sensorId, watch, value, baseline: value },
    ];
  }

  try {
    await sessions.start(agentId, 'light');
    await database.transact(async () => {
      await assertRoom();
      for (const row of rows()) await tasks.add(row);
      for (const old of await tasks.prune(root_id, ENDED_TASKS_KEPT)) await firer.forget(old.id);
    });
    return id;
  } catch (error) {
    await firer.retire(action);
    throw error;
  }
}
