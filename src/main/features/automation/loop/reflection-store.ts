// What the operator allows each agent's Reflection, and its runs: those that wait, and the history.
import { z } from 'zod';
import { storedJson } from '../../../platform/storage/stored-json.ts';
import type { LoopDatabase } from '../runtime/database.ts';

export const REFLECTION_TABLES = `
  CREATE TABLE reflection_settings (
    agent_id TEXT PRIMARY KEY,
    daily_token_limit INTEGER NOT NULL,
    heartbeat_minutes INTEGER,
    next_heartbeat_at INTEGER,
    session_id TEXT
  ) STRICT;
  CREATE TABLE reflections (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    agent_id TEXT NOT NULL,
    causes TEXT NOT NULL,
    chain_depth INTEGER NOT NULL,
    status TEXT NOT NULL,
    started_at INTEGER,
    ended_at INTEGER,
    tokens INTEGER NOT NULL DEFAULT 0,
    answer TEXT,
    problem TEXT,
    steps TEXT NOT NULL DEFAULT '[]'
  ) STRICT;
  CREATE INDEX reflections_by_agent ON reflections (agent_id, seq);
  CREATE INDEX open_reflections ON reflections (status) WHERE ended_at IS NULL;`;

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
export type Run = z.output<typeof runRow>;

const OFF = { daily_token_limit: 0, heartbeat_minutes: null, next_heartbeat_at: null, session_id: null };

export type ReflectionStore = ReturnType<typeof createReflectionStore>;

export function createReflectionStore(database: LoopDatabase, now: () => number) {
  const select = (clause: string, ...values: unknown[]) =>
    database.select(runRow, `SELECT * FROM reflections ${clause}`, ...values);

  return {
    settingsOf: (agentId: string): ReflectionSettings =>
      database.all<ReflectionSettings>('SELECT * FROM reflection_settings WHERE agent_id = ?', agentId)[0] ??
      OFF,

    setSettings: (agent_id: string, settings: ReflectionSettings) =>
      database.insert('reflection_settings', { ...settings, agent_id }, 'REPLACE'),

    tokensToday(agentId: string): number {
      const query =
        'SELECT total(tokens) AS used FROM reflections WHERE agent_id = ? AND coalesce(ended_at, 1e18) > ?';
      return database.all<{ used: number }>(query, agentId, now() - DAY_MS)[0]?.used ?? 0;
    },

    /**
     * Adds the cause to the agent's queued run if there is one, so that a burst wakes the model once. Returns false if
     * that run is full.
     */
    request(agentId: string, cause: Cause, chainDepth: number): boolean {
      const [waiting] = select("WHERE agent_id = ? AND status = 'QUEUED' AND ended_at IS NULL", agentId);
      if (!waiting) {
        const run = { agent_id: agentId, causes: [cause], chain_depth: chainDepth, status: 'QUEUED' };
        database.insert('reflections', run);
        return true;
      }
      if (waiting.causes.length >= MOST_CAUSES) return false;
      const update = 'UPDATE reflections SET causes = ?, chain_depth = max(chain_depth, ?) WHERE seq = ?';
      database.run(update, JSON.stringify([...waiting.causes, cause]), chainDepth, waiting.seq);
      return true;
    },

    unfinished: (status: 'QUEUED' | 'RUNNING') =>
      select('WHERE status = ? AND ended_at IS NULL ORDER BY seq', status),

    history: (
      agentId: string,
      { before = Number.MAX_SAFE_INTEGER, limit }: { before?: number; limit: number },
    ) => select('WHERE agent_id = ? AND seq < ? ORDER BY seq DESC LIMIT ?', agentId, before, limit),

    save(run: Run): void {
      const ended_at = run.status === 'RUNNING' ? null : now();
      database.run(
        `UPDATE reflections SET status = @status, tokens = @tokens, answer = @answer, problem = @problem,
           steps = @steps, started_at = coalesce(started_at, @now), ended_at = @ended_at WHERE seq = @seq`,
        { ...run, steps: JSON.stringify(run.steps), now: now(), ended_at },
      );
      if (ended_at === null) return;
      // A run that still counts against the day's limit stays, however many came after it.
      database.run(
        `DELETE FROM reflections WHERE agent_id = @agent AND (tokens = 0 OR ended_at <= @dayAgo) AND seq <=
           (SELECT seq FROM reflections WHERE agent_id = @agent ORDER BY seq DESC LIMIT 1 OFFSET ${RUNS_KEPT})`,
        { agent: run.agent_id, dayAgo: now() - DAY_MS },
      );
    },
  };
}
