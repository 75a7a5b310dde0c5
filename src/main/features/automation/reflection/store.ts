// What the operator allows each agent's Reflection, and its runs: those that wait, and the history.
import { z } from 'zod';
import { storedJson } from '../../../platform/storage/stored-json.ts';
import { newestFirst, type Page, type Stored } from '../runtime/rows.ts';
import type { Runtime } from '../runtime/runtime.ts';

const DAY_MS = 86_400_000;
const RUNS_KEPT = 100;
const MOST_CAUSES = 20;

export interface ReflectionSettings {
  daily_token_limit: number;
  heartbeat_minutes: number | null;
  next_heartbeat_at: number | null;
  session_id: string | null;
}

export const causeSchema = z.object({
  trigger: z.string().nullable().describe('Null for the heartbeat'),
  instruction: z.string(),
  match: z.string().describe('JSON, cut short if it is long'),
});
export type Cause = z.output<typeof causeSchema>;

export const stepSchema = z.object({ tool: z.string(), arguments: z.string(), code: z.string() });

const runRow = z.object({
  seq: z.number(),
  agent_id: z.string(),
  causes: storedJson(z.array(causeSchema)),
  chain_depth: z.number(),
  status: z.string(),
  started_at: z.number().nullable(),
  ended_at: z.number().nullable(),
  tokens: z.number(),
  answer: z.string().nullable(),
  problem: z.string().nullable(),
  steps: storedJson(z.array(stepSchema)),
});
export type ReflectionRun = z.infer<typeof runRow>;

interface Tables {
  reflections: Stored<ReflectionRun>;
  reflection_settings: ReflectionSettings & { agent_id: string };
}

const runOf = (row: unknown) => runRow.parse(row);

/** It ended in an error before it did anything, so it is safe to ask for it again. */
export const hasFailed = ({ status, steps }: ReflectionRun) =>
  steps.length === 0 && !['QUEUED', 'RUNNING', 'COMPLETED', 'STOPPED', 'INTERRUPTED'].includes(status);

const OFF = { daily_token_limit: 0, heartbeat_minutes: null, next_heartbeat_at: null, session_id: null };

export type ReflectionStore = ReturnType<typeof createReflectionStore>;

export function createReflectionStore({ database, now }: Runtime) {
  const db = database.tables<Tables>();
  const runsOf = (agentId: string) => db.selectFrom('reflections').where('agent_id', '=', agentId);
  const open = db.selectFrom('reflections').selectAll().where('ended_at', 'is', null).orderBy('seq');
  const allSettings = db.selectFrom('reflection_settings').selectAll();
  const settingsOf = async (agentId: string): Promise<ReflectionSettings> =>
    (await allSettings.where('agent_id', '=', agentId).executeTakeFirst()) ?? OFF;

  return {
    settingsOf,
    heartbeatsDue: () => allSettings.where('next_heartbeat_at', '<=', now()).execute(),

    /** Setting the heartbeat starts its period. */
    async changeSettings(agent_id: string, given: Partial<ReflectionSettings>): Promise<void> {
      const { heartbeat_minutes: minutes } = given;
      const next_heartbeat_at = minutes && now() + minutes * 60_000;
      const changes = { ...given, agent_id, ...(minutes !== undefined && { next_heartbeat_at }) };
      await db
        .insertInto('reflection_settings')
        .values({ ...OFF, ...changes })
        .onConflict((key) => key.column('agent_id').doUpdateSet(changes))
        .execute();
    },

    async tokensToday(agentId: string): Promise<number> {
      const sum = await runsOf(agentId)
        .select(({ fn }) => fn.sum<number | null>('tokens').as('used'))
        .where((row) => row('ended_at', 'is', null).or('ended_at', '>', now() - DAY_MS))
        .executeTakeFirst();
      return sum?.used ?? 0;
    },

    /**
     * Adds the cause to the agent's queued run if there is one, so that a burst wakes the model once. Returns false if
     * that run is full. Call it in a transaction.
     */
    async request(agent_id: string, cause: Cause, depth: number): Promise<boolean> {
      const waiting = await open.where((row) => row.and({ agent_id, status: 'QUEUED' })).executeTakeFirst();
      const causes = [...(waiting ? runOf(waiting).causes : []), cause];
      if (causes.length > MOST_CAUSES) return false;
      const run = { causes: JSON.stringify(causes), chain_depth: Math.max(depth, waiting?.chain_depth ?? 0) };
      if (waiting) await db.updateTable('reflections').set(run).where('seq', '=', waiting.seq).execute();
      else
        await db
          .insertInto('reflections')
          .values({ ...run, agent_id, status: 'QUEUED', tokens: 0, steps: '[]' })
          .execute();
      return true;
    },

    unfinished: async () => (await open.execute()).map(runOf),

    /** Gives the run with every cause that it has by now, unless it is no longer queued. */
    async begin(seq: number): Promise<ReflectionRun | undefined> {
      const update = db.updateTable('reflections').set({ status: 'RUNNING', started_at: now() });
      const row = await update
        .where((one) => one.and({ seq, status: 'QUEUED' }))
        .returningAll()
        .executeTakeFirst();
      return row && runOf(row);
    },

    history: async (agentId: string, page: Page = { limit: RUNS_KEPT }) =>
      (await newestFirst(runsOf(agentId).selectAll(), page).execute()).map(runOf),

    /** A run that has ended stays as it is. */
    async save({ seq, agent_id, status, tokens, answer, problem, steps }: ReflectionRun): Promise<void> {
      const ended_at = status === 'RUNNING' ? null : now();
      const changes = { status, tokens, answer, problem, steps: JSON.stringify(steps), ended_at };
      await db
        .updateTable('reflections')
        .set(changes)
        .where('seq', '=', seq)
        .where('ended_at', 'is', null)
        .execute();
      if (ended_at === null) return;
      // A run that still counts against the day's limit stays, however many came after it.
      await db
        .deleteFrom('reflections')
        .where('agent_id', '=', agent_id)
        .where((row) => row('tokens', '=', 0).or('ended_at', '<=', now() - DAY_MS))
        .where('seq', '<=', runsOf(agent_id).select('seq').orderBy('seq', 'desc').limit(1).offset(RUNS_KEPT))
        .execute();
    },
  };
}
