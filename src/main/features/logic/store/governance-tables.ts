/**
 * These tables are in facts.sqlite3, so that a fact's status, its reason and a sweep's position change in one commit.
 */
export const GOVERNANCE_TABLES = `
  -- The one declared last is in force.
  CREATE TABLE schema_versions (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, hash TEXT NOT NULL, content TEXT NOT NULL,
    declaration TEXT NOT NULL, declared_at INTEGER NOT NULL, UNIQUE (name, hash)
  ) STRICT;

  -- The version that a context was last swept to. The context '' stands for all of them.
  CREATE TABLE baselines (
    name TEXT NOT NULL, context TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (name, context)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE drift_reports (
    seq INTEGER PRIMARY KEY, name TEXT NOT NULL, context TEXT NOT NULL, hash TEXT NOT NULL, baseline TEXT,
    captured_at INTEGER NOT NULL, drift TEXT NOT NULL
  ) STRICT;
  CREATE INDEX drift_reports_by_scope ON drift_reports (name, context);

  -- What was last seen in each context.
  CREATE TABLE context_drift (context TEXT PRIMARY KEY, checked_at INTEGER NOT NULL, drift TEXT NOT NULL) STRICT;

  CREATE TABLE drift_schedule (only INTEGER PRIMARY KEY CHECK (only = 1), every_minutes INTEGER) STRICT;

  CREATE TABLE unfinished_sweeps (
    context TEXT PRIMARY KEY, plan TEXT NOT NULL, after_seq INTEGER NOT NULL, counts TEXT NOT NULL
  ) STRICT;

  -- By handle, which depends only on what a fact says and where. So a row outlives the forgetting of its fact.
  CREATE TABLE fact_marks (
    handle TEXT PRIMARY KEY, pinned INTEGER, held_at INTEGER, held_for TEXT, released_from TEXT
  ) STRICT, WITHOUT ROWID;
`;
