import { z } from 'zod';
import { amountText } from '../../../../shared/amount.ts';
import { timeOrNull, timeText } from '../../../../shared/fields.ts';
import { actionSchema } from '../steps/action.ts';
import { shortened } from '../runs/call-step.ts';
import type { Firing } from '../runs/firer.ts';
import { type Timing, timesFrom } from './schedule/timing.ts';
import { localText, zoneLabel } from './schedule/zones.ts';
import { pausedBy, type Task, taskKind, taskStatus } from './tasks.ts';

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

const stepResult = z.object({
  id: z.string(),
  tool: z.string(),
  ok: z.boolean(),
  code: z.string(),
  attempt_id: z.string().optional(),
  data: z.unknown().describe('What the tool gave. A long one is cut to its beginning'),
});

export const firingView = z.object({
  id: z.string(),
  cause: z.string(),
  status: z.enum(['queued', 'running', 'waiting', 'succeeded', 'failed', 'stopped', 'skipped']),
  code: z.string().nullable(),
  message: z.string().nullable(),
  due_at: time,
  started_at: time.nullable(),
  ended_at: time.nullable(),
  match: z.record(z.string(), z.unknown()).describe('What set it off, if an event or a trigger did'),
  amount: amountText.describe('What its steps paid'),
  steps: z.array(stepResult),
});

function statusOf({ status, started_at }: Firing) {
  if (status === 'running' || status === 'stopping') return started_at === null ? 'queued' : 'running';
  return status === 'completed' ? 'succeeded' : status;
}

export function viewFiring(firing: Firing) {
  const { status, code, results, tallies } = firing;
  return firingView.encode({
    ...firing,
    status: statusOf(firing),
    code: status === 'completed' ? (results.at(-1)?.code ?? null) : code,
    due_at: timeText(firing.created_at),
    started_at: timeOrNull(firing.started_at),
    ended_at: timeOrNull(firing.ended_at),
    match: firing.bindings,
    amount: results.reduce((sum, { amount }) => sum + BigInt(amount), 0n).toString(),
    steps: results.map((result) => ({
      id: tallies[result.step]?.id ?? '',
      tool: tallies[result.step]?.tool ?? '',
      ok: result.status === 'done',
      code: result.code ?? '',
      attempt_id: result.attempt_id ?? undefined,
      data: shortened(result.value),
    })),
  });
}

/** What `governor_status` shows of a task. */
export const briefTaskView = z.object({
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

export function viewBriefly(task: Task) {
  const tool = task.action?.steps.map((step) => step.tool).join(', ') ?? task.watch?.sensor.tool ?? 'sensor';
  return briefTaskView.encode({ ...task, tool, next_fire_at: timeOrNull(nextFireAt(task)) });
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

export function viewTask(task: Task, lastFiring: Firing | undefined) {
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
