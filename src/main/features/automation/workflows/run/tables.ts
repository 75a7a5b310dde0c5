/** A run's file and inputs have their own tables, because its progress is rewritten often. */
export const WORKFLOW_TABLES = `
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
