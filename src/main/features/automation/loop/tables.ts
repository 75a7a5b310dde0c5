// The tables of triggers, percepts, Reflection and cached results.
import type { Generated } from 'kysely';

/** As released. */
export const LOOP_TABLES = `
  CREATE TABLE triggers (
    id TEXT PRIMARY KEY, agent_id TEXT NOT NULL, name TEXT NOT NULL, namespace TEXT NOT NULL, goal TEXT NOT NULL,
    action TEXT NOT NULL, max_fires INTEGER, created_at INTEGER NOT NULL, status TEXT NOT NULL DEFAULT 'active',
    reason TEXT, fire_count INTEGER NOT NULL DEFAULT 0, last_fired_at INTEGER,
    minute_started_at INTEGER NOT NULL DEFAULT 0, minute_fires INTEGER NOT NULL DEFAULT 0, UNIQUE (agent_id, name)
  ) STRICT;
  CREATE TABLE trigger_matches (
    trigger_id TEXT NOT NULL REFERENCES triggers ON DELETE CASCADE, digest TEXT NOT NULL,
    PRIMARY KEY (trigger_id, digest)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE percepts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, agent_id TEXT NOT NULL, name TEXT NOT NULL, namespace TEXT NOT NULL,
    source TEXT NOT NULL, every_seconds INTEGER NOT NULL, value TEXT NOT NULL, changed_at INTEGER NOT NULL,
    problem TEXT, UNIQUE (agent_id, name)
  ) STRICT;
  CREATE TABLE reflection_settings (
    agent_id TEXT PRIMARY KEY, daily_token_limit INTEGER NOT NULL, heartbeat_minutes INTEGER,
    next_heartbeat_at INTEGER, session_id TEXT
  ) STRICT;
  CREATE TABLE reflections (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, agent_id TEXT NOT NULL, causes TEXT NOT NULL,
    chain_depth INTEGER NOT NULL, status TEXT NOT NULL, started_at INTEGER, ended_at INTEGER,
    tokens INTEGER NOT NULL DEFAULT 0, answer TEXT, problem TEXT, steps TEXT NOT NULL DEFAULT '[]'
  ) STRICT;
  CREATE INDEX reflections_by_agent ON reflections (agent_id, seq);
  CREATE INDEX open_reflections ON reflections (status) WHERE ended_at IS NULL;
  CREATE TABLE cached_results (
    agent_id TEXT NOT NULL, ref TEXT NOT NULL, tool TEXT NOT NULL, cached_at INTEGER NOT NULL, json TEXT NOT NULL,
    PRIMARY KEY (agent_id, ref)
  ) STRICT;`;

export const LOOP_UPGRADE = `
  ALTER TABLE triggers ADD COLUMN root_id TEXT NOT NULL DEFAULT '';
  ALTER TABLE triggers ADD COLUMN rule TEXT;
  ALTER TABLE triggers ADD COLUMN failures INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE triggers ADD COLUMN last_failure TEXT;
  ALTER TABLE trigger_matches ADD COLUMN is_hidden INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE trigger_matches ADD COLUMN is_skipped INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE percepts ADD COLUMN root_id TEXT NOT NULL DEFAULT '';
  UPDATE triggers SET root_id = agent_id;
  UPDATE percepts SET root_id = agent_id;
  CREATE INDEX triggers_by_root ON triggers (root_id);
  CREATE INDEX percepts_by_root ON percepts (root_id);`;

interface Owned {
  agent_id: string;
  /** The agent's root, or itself. All with one root share a quota. */
  root_id: string;
  name: string;
  namespace: string;
}

export interface LoopTables {
  triggers: Owned & {
    id: string;
    /** The text that was stored with it. Null for a trigger of version 1. */
    rule: string | null;
    /** Prolog. Each distinct set of values for its variables is one match. */
    goal: string;
    action: string;
    max_fires: number | null;
    created_at: number;
    status: Generated<'active' | 'paused' | 'completed'>;
    /** Why it is paused, or is holding matches back. */
    reason: string | null;
    fire_count: Generated<number>;
    last_fired_at: number | null;
    minute_started_at: Generated<number>;
    minute_fires: Generated<number>;
    /** The failed firings that have been neither retried nor dismissed. */
    failures: Generated<number>;
    last_failure: string | null;
  };
  /**
   * The matches that must not fire again. A hidden one may be missing only because a fact is quarantined. A skipped one
   * never fired.
   */
  trigger_matches: { trigger_id: string; digest: string; is_hidden: number; is_skipped: number };
  percepts: Owned & {
    id: Generated<number>;
    source: string;
    every_seconds: number;
    value: string;
    changed_at: number;
    /** Why the last poll failed. The fact keeps the last value that was read. */
    problem: string | null;
  };
  reflection_settings: {
    agent_id: string;
    daily_token_limit: number;
    heartbeat_minutes: number | null;
    next_heartbeat_at: number | null;
    session_id: string | null;
  };
  reflections: {
    seq: Generated<number>;
    agent_id: string;
    causes: string;
    chain_depth: number;
    status: string;
    started_at: number | null;
    ended_at: number | null;
    tokens: Generated<number>;
    answer: string | null;
    problem: string | null;
    steps: Generated<string>;
  };
  cached_results: { agent_id: string; ref: string; tool: string; cached_at: number; json: string };
}
