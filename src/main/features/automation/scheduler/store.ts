// Stores tasks. One that waits for an event has two rows: the conditional task, and its sensor.
import { sql } from 'kysely';
import { z } from 'zod';
import { storedExactJson, storedJson } from '../../../platform/storage/stored-json.ts';
import type { FeatureDatabase } from '../../../platform/storage/feature-database.ts';
import { newestFirst, type Page, type Stored } from '../runtime/rows.ts';
import { actionSchema } from '../steps/action.ts';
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
  /** The agent whose quota it counts against. */
  root_id: z.string(),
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
type NewTask = Partial<Task> &
  Pick<Task, 'id' | 'agent_id' | 'root_id' | 'kind' | 'schedule' | 'understood' | 'created_at'>;

type Filter = Partial<Pick<Task, 'agent_id' | 'status' | 'paused_by'>>;

const LIVE = ['active', 'paused'] as const;

export const isLive = ({ status }: Task) => status === 'active' || status === 'paused';

export type TaskStore = ReturnType<typeof createTaskStore>;

const jsonOrNull = (value?: object | null) => value && JSON.stringify(value);

/** `onSaved` is called after each commit that adds or changes a task. */
export function createTaskStore(database: FeatureDatabase, onSaved: () => void) {
  const db = database.tables<{ tasks: Stored<Task> }>();
  const table = db.selectFrom('tasks');
  const active = table.where('status', '=', sql.lit('active'));
  /** Without sensors, which follow their conditional tasks. */
  const live = table.where('status', 'in', LIVE).where('kind', '!=', 'sensor');
  const read = async (query: typeof table): Promise<Task[]> =>
    (await query.selectAll().execute()).map((row) => taskRow.parse(row));

  return {
    get: async (id: string | null) => (id === null ? undefined : (await read(table.where('id', '=', id)))[0]),

    async add({ timing, watch, action, ...task }: NewTask): Promise<void> {
      const json = { timing: jsonOrNull(timing), watch: jsonOrNull(watch), action: jsonOrNull(action) };
      await db
        .insertInto('tasks')
        .values({ ...task, ...json, status: 'active', fire_count: 0, failures: 0 })
        .execute();
      database.afterCommit(onSaved);
    },

    async save(task: Task): Promise<Task> {
      const { status, paused_by, reason, fire_count, failures, value, baseline, next_fire_at } = task;
      const state = { status, paused_by, reason, fire_count, failures, value, baseline, next_fire_at };
      await db.updateTable('tasks').set(state).where('id', '=', task.id).execute();
      database.afterCommit(onSaved);
      return task;
    },

    list: (filter: Filter, page: Page) => read(newestFirst(table, page).where((row) => row.and(filter))),

    liveOf: (agentId: string) => read(live.where('agent_id', '=', agentId).orderBy('seq')),

    liveCountOf: async (rootId: string) =>
      (await live.select('seq').where('root_id', '=', rootId).execute()).length,

    activeSensors: () => read(active.where('kind', '=', 'sensor').orderBy('seq')),

    countsOf: (agentId: string) =>
      table
        .select(({ fn }) => ['status', fn.countAll<number>().as('count')])
        .where('agent_id', '=', agentId)
        .groupBy('status')
        .orderBy('status')
        .execute(),

    agentsWithLiveTasks: async () =>
      (await live.select('agent_id').distinct().execute()).map(({ agent_id }) => agent_id),

    due: (now: number, limit: number) =>
      read(active.where('next_fire_at', '<=', now).orderBy('next_fire_at').orderBy('seq').limit(limit)),

    async earliestDueAt(): Promise<number | null> {
      const earliest = active.select(({ fn }) => fn.min<number | null>('next_fire_at').as('at'));
      return (await earliest.executeTakeFirstOrThrow()).at;
    },

    /** Removes all but the newest ended tasks of an agent and its children, and gives their ids. */
    prune(rootId: string, kept: number) {
      const ended = table.select('seq').where('root_id', '=', rootId).where('status', 'not in', LIVE);
      const old = ended.orderBy('seq', 'desc').limit(Number.MAX_SAFE_INTEGER).offset(kept);
      return db.deleteFrom('tasks').where('seq', 'in', old).returning('id').execute();
    },
  };
}
