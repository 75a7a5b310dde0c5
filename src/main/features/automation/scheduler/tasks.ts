import { z } from 'zod';
import { storedExactJson, storedJson } from '../../../platform/storage/stored-json.ts';
import type { LoopDatabase } from '../runtime/database.ts';
import { actionSchema } from './firing/action.ts';
import { timingSchema } from './schedule/timing.ts';
import { watchSchema } from './schedule/condition.ts';

export const taskKind = z.enum(['timed', 'sensor', 'conditional']);
export const taskStatus = z.enum(['active', 'paused', 'completed', 'cancelled']);

/** Weakest first. A pause is replaced only by a stronger one. */
export const pausedBy = z.enum(['loop', 'failures', 'agent', 'operator']);
export type PausedBy = z.infer<typeof pausedBy>;

const taskRow = z.object({
  seq: z.number(),
  id: z.string(),
  agent_id: z.string(),
  name: z.string().nullable(),
  kind: taskKind,
  /** A sensor's conditional task, and the other way round. */
  linked_id: z.string().nullable(),
  schedule: z.string(),
  understood: z.string(),
  timing: storedJson(timingSchema.nullable().catch(null)),
  watch: storedExactJson(watchSchema.nullable().catch(null)),
  action: storedExactJson(actionSchema.nullable().catch(null)),
  status: taskStatus,
  paused_by: pausedBy.nullable(),
  reason: z.string().nullable(),
  max_fires: z.number().nullable(),
  fire_count: z.number(),
  /** Consecutive failures. */
  failures: z.number(),
  value: z.number().nullable(),
  baseline: z.number().nullable(),
  created_at: z.number(),
  next_fire_at: z.number().nullable(),
});

export type Task = z.infer<typeof taskRow>;
export type NewTask = Omit<Task, 'seq'>;

export interface TaskFilter {
  agent_id?: string;
  status?: Task['status'];
}

const LIVE = "status IN ('active', 'paused')";

export const isLive = ({ status }: Task) => status === 'active' || status === 'paused';

export type Tasks = ReturnType<typeof createTasks>;

export function createTasks(database: LoopDatabase) {
  const select = (clause: string, ...values: unknown[]): Task[] =>
    database.select(taskRow, `SELECT * FROM tasks ${clause}`, ...values);
  const get = (id: string): Task | undefined => select('WHERE id = ?', id)[0];

  return {
    get,
    transact: database.transact,

    add: (task: NewTask) => void database.insert('tasks', task),

    save(task: Task): Task {
      const { status, paused_by, reason, fire_count, failures, value, baseline, next_fire_at } = task;
      const state = { status, paused_by, reason, fire_count, failures, value, baseline, next_fire_at };
      database.update('tasks', 'id', task.id, state);
      return task;
    },

    list: ({ agent_id, status }: TaskFilter, { before, limit }: { before?: number; limit: number }) =>
      select(
        `WHERE (@agent_id IS NULL OR agent_id = @agent_id) AND (@status IS NULL OR status = @status)
         AND (@before IS NULL OR seq < @before) ORDER BY seq DESC LIMIT @limit`,
        { agent_id: agent_id ?? null, status: status ?? null, before: before ?? null, limit },
      ),

    /** Without sensors, which follow their conditional tasks. */
    liveOf: (agentId: string) => select(`WHERE agent_id = ? AND ${LIVE} AND kind != 'sensor'`, agentId),

    activeSensors: () => select("WHERE status = 'active' AND kind = 'sensor'"),

    countsOf: (agentId: string) =>
      database.all<{ status: Task['status']; count: number }>(
        'SELECT status, count(*) AS count FROM tasks WHERE agent_id = ? GROUP BY status',
        agentId,
      ),

    agentsWithLiveTasks: () =>
      database
        .all<Pick<Task, 'agent_id'>>(`SELECT DISTINCT agent_id FROM tasks WHERE ${LIVE}`)
        .map(({ agent_id }) => agent_id),

    due: (now: number, limit: number) =>
      select("WHERE status = 'active' AND next_fire_at <= ? ORDER BY next_fire_at LIMIT ?", now, limit),

    earliestDueAt: () =>
      database.all<{ at: number | null }>(
        "SELECT min(next_fire_at) AS at FROM tasks WHERE status = 'active'",
      )[0]?.at ?? null,

    /** Removes all but an agent's newest ended tasks, and gives their ids. */
    prune: (agentId: string, kept: number) =>
      database
        .all<Pick<Task, 'id'>>(
          `DELETE FROM tasks WHERE seq IN
           (SELECT seq FROM tasks WHERE agent_id = ? AND NOT ${LIVE} ORDER BY seq DESC LIMIT -1 OFFSET ?) RETURNING id`,
          agentId,
          kept,
        )
        .map(({ id }) => id),
  };
}
