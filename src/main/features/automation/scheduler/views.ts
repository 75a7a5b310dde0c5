import { z } from 'zod';
import { MAX_PAGE, timeOrNull, timeText } from '../../../../shared/fields.ts';
import { firingView, viewFiring } from '../runs/views.ts';
import { actionSchema } from '../steps/action.ts';
import type { TaskParts } from './lifecycle.ts';
import { type Timing, timesFrom } from './schedule/timing.ts';
import { localText, zoneLabel } from './schedule/zones.ts';
import { pausedBy, type Task, taskKind, taskStatus } from './store.ts';

const TIMES_SHOWN = 3;

const time = z.iso.datetime();

export const timesView = z.object({
  understood: z.string().describe('How the schedule was read'),
  timezone: z.string().nullable(),
  next_times: z.array(time).describe('The next three, or as many as are left'),
  next_times_local: z.array(z.string()).describe("The same, on the zone's own clocks"),
});

export function viewTimes(understood: string, timing: Timing | null, first: number | null, left = Infinity) {
  const times = timing ? timesFrom(timing, first, Math.min(TIMES_SHOWN, left)) : [];
  const zone = timing?.zone ?? 'UTC';
  return {
    understood,
    timezone: timing && zoneLabel(zone),
    next_times: times.map(timeText),
    next_times_local: times.map((at) => localText(at, zone)),
  };
}

/** What `governor_status` shows of a task. */
const briefTaskView = z.object({
  id: z.string(),
  tool: z.string().describe("The tool, or a plan's tools with commas between"),
  schedule: z.string(),
  status: taskStatus,
  fire_count: z.int(),
  next_fire_at: time.nullable(),
});

export const summaryView = z.object({
  total: z.int(),
  by_status: z.partialRecord(taskStatus, z.int()),
  active_tasks: z.array(briefTaskView),
});

const nextFireAt = ({ status, next_fire_at }: Task) => (status === 'active' ? next_fire_at : null);

function viewBriefly(task: Task) {
  const tool = task.action?.steps.map((step) => step.tool).join(', ') ?? task.watch?.sensor.tool ?? 'sensor';
  return briefTaskView.encode({ ...task, tool, next_fire_at: timeOrNull(nextFireAt(task)) });
}

/** The `scheduled_tasks` of `governor_status`. */
export async function viewSummary(
  { tasks }: TaskParts,
  agent_id: string,
): Promise<z.input<typeof summaryView>> {
  const counts = await tasks.countsOf(agent_id);
  return {
    total: counts.reduce((sum, { count }) => sum + count, 0),
    by_status: Object.fromEntries(counts.map(({ status, count }) => [status, count])),
    active_tasks: (await tasks.list({ agent_id, status: 'active' }, { limit: MAX_PAGE })).map(viewBriefly),
  };
}

export const taskView = briefTaskView.extend({
  ...timesView.shape,
  name: z.string().nullable(),
  agent_id: z.string(),
  kind: taskKind,
  linked_id: z.string().nullable().describe("A conditional task's sensor, or a sensor's conditional task"),
  paused_by: pausedBy.nullable(),
  reason: z.string().nullable().describe('Why it is paused, or how it ended'),
  max_fires: z.int().nullable(),
  session_id: z.string().nullable().describe('Its own session, whose cap bounds all that it buys there'),
  steps: actionSchema.shape.steps,
  value: z.number().nullable().describe("The sensor's latest reading"),
  baseline: z.number().nullable().describe('The reading that a change is measured from'),
  created_at: time,
  last_firing: firingView.omit({ steps: true }).nullable(),
});

export async function viewTask({ firings }: TaskParts, task: Task) {
  const [lastFiring] = await firings.history(task.id, { limit: 1 });
  const { understood, timing, action, max_fires, fire_count } = task;
  return taskView.encode({
    ...task,
    ...viewBriefly(task),
    ...viewTimes(understood, timing, nextFireAt(task), (max_fires ?? Infinity) - fire_count),
    session_id: action?.session_id ?? null,
    steps: action?.steps ?? [],
    created_at: timeText(task.created_at),
    last_firing: lastFiring ? viewFiring(lastFiring) : null,
  });
}
