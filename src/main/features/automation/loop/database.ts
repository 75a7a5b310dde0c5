// The migrations of loop.sqlite3. Each store describes its own rows as they are after the last one.
import type { Format } from '../../../platform/storage/database.ts';
import { GATEWAY_TABLES } from '../../gateway/store.ts';

const SCHEDULER_TABLES = `
  CREATE TABLE firings (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, owner_id TEXT NOT NULL, agent_id TEXT NOT NULL,
    cause TEXT NOT NULL, depth INTEGER NOT NULL, action TEXT, bindings TEXT NOT NULL, steps TEXT NOT NULL,
    status TEXT NOT NULL, code TEXT, message TEXT,
    due_at INTEGER NOT NULL, started_at INTEGER, ended_at INTEGER
  ) STRICT;
  CREATE INDEX firings_by_owner ON firings (owner_id, seq);
  CREATE INDEX open_firings ON firings (owner_id, seq) WHERE ended_at IS NULL;

  CREATE TABLE tasks (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL, name TEXT,
    kind TEXT NOT NULL, linked_id TEXT, schedule TEXT NOT NULL, understood TEXT NOT NULL,
    timing TEXT, watch TEXT, action TEXT, status TEXT NOT NULL, paused_by TEXT, reason TEXT,
    max_fires INTEGER, fire_count INTEGER NOT NULL, failures INTEGER NOT NULL, value REAL, baseline REAL,
    created_at INTEGER NOT NULL, next_fire_at INTEGER
  ) STRICT;
  CREATE INDEX tasks_by_agent ON tasks (agent_id, seq);
  CREATE INDEX due_tasks ON tasks (next_fire_at) WHERE status = 'active';
`;

const SESSION_TABLES = `
  CREATE TABLE loop_sessions (
    id INTEGER PRIMARY KEY,
    agent_id TEXT NOT NULL,
    mode TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    running_ms INTEGER NOT NULL DEFAULT 0,
    reflex_queries INTEGER NOT NULL DEFAULT 0
  ) STRICT;
  CREATE INDEX loop_sessions_by_agent ON loop_sessions (agent_id, id);
  CREATE UNIQUE INDEX loop_sessions_open ON loop_sessions (agent_id) WHERE ended_at IS NULL;`;

const LOOP_TABLES = `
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

const WORKFLOW_TABLES = `
  CREATE TABLE workflow_runs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL, name TEXT NOT NULL,
    network TEXT NOT NULL, digest TEXT NOT NULL, lineage TEXT NOT NULL, proof TEXT, depth INTEGER NOT NULL,
    status TEXT NOT NULL, code TEXT, message TEXT, stopped_by TEXT, is_awaited INTEGER NOT NULL,
    step INTEGER NOT NULL, position INTEGER NOT NULL, tallies TEXT NOT NULL, outputs TEXT NOT NULL,
    created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL, ended_at INTEGER
  ) STRICT;
  CREATE INDEX workflow_runs_by_name ON workflow_runs (agent_id, name, seq);
  CREATE INDEX awaited_workflow_runs ON workflow_runs (agent_id, digest) WHERE is_awaited = 1;
  CREATE INDEX open_workflow_runs ON workflow_runs (seq) WHERE ended_at IS NULL;

  CREATE TABLE workflow_files (
    run INTEGER PRIMARY KEY, content TEXT NOT NULL, workflow TEXT NOT NULL, inputs TEXT NOT NULL
  ) STRICT;

  CREATE TABLE workflow_items (
    run INTEGER NOT NULL, input TEXT NOT NULL, position INTEGER NOT NULL, value TEXT NOT NULL,
    PRIMARY KEY (run, input, position)
  ) STRICT;

  CREATE TABLE workflow_results (
    run INTEGER NOT NULL, step INTEGER NOT NULL, position INTEGER NOT NULL, label TEXT,
    status TEXT NOT NULL, code TEXT, message TEXT, attempt_id TEXT, amount TEXT NOT NULL, value TEXT NOT NULL,
    PRIMARY KEY (run, step, position)
  ) STRICT;
  CREATE INDEX workflow_results_by_attempt ON workflow_results (attempt_id) WHERE attempt_id IS NOT NULL;
  CREATE INDEX pending_workflow_results ON workflow_results (run) WHERE status = 'pending';
`;

/**
 * Firings and workflow runs move into one table. A firing keeps its id and its steps' ids, from which its idempotency
 * keys are made.
 */
const RUNS_UPGRADE = `
  CREATE TABLE runs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, agent_id TEXT NOT NULL, root_id TEXT NOT NULL,
    depth INTEGER NOT NULL, status TEXT NOT NULL, code TEXT, message TEXT, stopped_by TEXT,
    step INTEGER NOT NULL, position INTEGER NOT NULL,
    created_at INTEGER NOT NULL, started_at INTEGER, updated_at INTEGER NOT NULL, waiting_since INTEGER, ended_at INTEGER,
    name TEXT, network TEXT, digest TEXT, lineage TEXT, proof TEXT, is_awaited INTEGER,
    owner_id TEXT, cause TEXT, tallies TEXT NOT NULL, bindings TEXT, action TEXT, outputs TEXT
  ) STRICT;
  CREATE INDEX open_runs ON runs (owner_id, seq) WHERE ended_at IS NULL;
  CREATE UNIQUE INDEX firings_by_id ON runs (owner_id, id) WHERE owner_id IS NOT NULL;
  CREATE UNIQUE INDEX workflows_by_id ON runs (id) WHERE name IS NOT NULL;
  CREATE INDEX workflows_by_name ON runs (agent_id, name, seq) WHERE name IS NOT NULL;
  CREATE INDEX workflows_by_root ON runs (root_id, seq) WHERE name IS NOT NULL;
  CREATE INDEX workflows_by_age ON runs (seq, agent_id) WHERE name IS NOT NULL;
  CREATE INDEX awaited_workflows ON runs (agent_id, digest) WHERE is_awaited = 1;

  INSERT INTO runs (seq, id, agent_id, root_id, depth, status, code, message, stopped_by, step, position, created_at,
      started_at, updated_at, ended_at, name, network, digest, lineage, proof, is_awaited, tallies, outputs)
    SELECT seq, id, agent_id, agent_id, depth, status, code, message, stopped_by, step, position, created_at,
      created_at, updated_at, ended_at, name, network, digest, lineage, proof, is_awaited, tallies, outputs
    FROM workflow_runs;

  ALTER TABLE workflow_results RENAME TO run_results;
  ALTER TABLE run_results ADD COLUMN request TEXT;
  DROP INDEX pending_workflow_results;
  CREATE INDEX pending_results ON run_results (run, status) WHERE status = 'pending';
  CREATE INDEX results_by_request ON run_results (request) WHERE request IS NOT NULL;

  ALTER TABLE firings ADD COLUMN run INTEGER;
  UPDATE firings SET run = seq + (SELECT coalesce(max(seq), 0) FROM workflow_runs);
  INSERT INTO runs (seq, id, agent_id, root_id, depth, status, code, message, step, position, created_at, started_at,
      updated_at, waiting_since, ended_at, owner_id, cause, tallies, bindings, action)
    SELECT run, id, agent_id, agent_id, depth,
      CASE status WHEN 'queued' THEN 'running' WHEN 'succeeded' THEN 'completed' ELSE status END,
      code, message, 0, 0, due_at, started_at, due_at, iif(status = 'waiting', started_at, NULL), ended_at, owner_id,
      cause,
      (SELECT json_group_array(json_object('id', value ->> 'id', 'tool', value ->> 'tool', 'total', 1,
          'done', 0, 'fallback', 0, 'skipped', 0, 'failed', 0, 'pending', 0))
        FROM json_each(coalesce(action -> 'steps', steps))),
      bindings, action
    FROM firings;
  INSERT INTO run_results (run, step, position, status, code, message, attempt_id, amount, value)
    SELECT run, key, 0,
      CASE WHEN value ->> 'ok' THEN 'done'
        WHEN status = 'waiting' AND value ->> 'attempt_id' IS NOT NULL THEN 'pending' ELSE 'failed' END,
      value ->> 'code', iif(value ->> 'ok', NULL, message), value ->> 'attempt_id',
      iif(value ->> '$.data.status' = 'SETTLED', coalesce(value ->> '$.data.amount', '0'), '0'),
      coalesce(value -> 'data', 'null')
    FROM firings, json_each(steps);
  DROP TABLE firings;
  DROP TABLE workflow_runs;
  CREATE INDEX firings_by_owner ON runs (owner_id, seq) WHERE owner_id IS NOT NULL;

  ALTER TABLE tasks ADD COLUMN root_id TEXT NOT NULL DEFAULT '';
  UPDATE tasks SET root_id = agent_id;
  CREATE INDEX tasks_by_root ON tasks (root_id, seq);
`;

const LOOP_UPGRADE = `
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

export const LOOP_FORMAT: Format = {
  name: 'loop database',
  applicationId: 0x47_56_4c_50,
  migrations: [
    [SCHEDULER_TABLES, SESSION_TABLES, LOOP_TABLES, WORKFLOW_TABLES, GATEWAY_TABLES].join('\n'),
    RUNS_UPGRADE + LOOP_UPGRADE,
  ],
};
