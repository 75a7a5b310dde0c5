/** The scheduler's part of loop.sqlite3. */
export const SCHEDULER_TABLES = `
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
