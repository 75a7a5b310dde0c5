// Whether an agent's loop is on, and for how long it has run.
import { EventEmitter } from 'node:events';
import type { LoopDatabase } from './database.ts';
import type { Driver } from './driver.ts';

export const SESSION_TABLES = `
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

/** A light session runs scheduled tasks and nothing else. */
export type LoopMode = 'full' | 'light';

export interface LoopSession {
  id: number;
  agent_id: string;
  mode: LoopMode;
  started_at: number;
  ended_at: number | null;
  running_ms: number;
  reflex_queries: number;
}

const OTHER_PROCESSES_MS = 500;
const SAVE_METER_MS = 30_000;
/** The meter is read at every tick, so a longer gap means that the machine slept or its clock was set. */
const LONGEST_RUNNING_GAP_MS = 120_000;

export type LoopSessions = ReturnType<typeof createLoopSessions>;

export function createLoopSessions(parts: { database: LoopDatabase; driver: Driver; now: () => number }) {
  const { database, driver, now } = parts;
  const changes = new EventEmitter<{ change: [agentId: string] }>();
  const unsavedQueries = new Map<string, number>();
  let modes = new Map<string, LoopMode>();
  let loadedAtMs = -Infinity;
  let meteredAt: number | null = null;

  const open = () =>
    database.all<LoopSession>('SELECT * FROM loop_sessions WHERE ended_at IS NULL ORDER BY agent_id');

  function reloadModes(): void {
    loadedAtMs = performance.now();
    modes = new Map(open().map(({ agent_id, mode }) => [agent_id, mode]));
  }

  function unmeteredMs(since: number): number {
    const gapMs = meteredAt === null ? 0 : now() - meteredAt;
    return gapMs > LONGEST_RUNNING_GAP_MS ? 0 : Math.max(0, Math.min(gapMs, now() - since));
  }

  const withUnsaved = (session: LoopSession): LoopSession => ({
    ...session,
    running_ms: session.running_ms + Math.round(unmeteredMs(session.started_at)),
    reflex_queries: session.reflex_queries + (unsavedQueries.get(session.agent_id) ?? 0),
  });

  /** A crash loses what the meter has counted since this last ran, and never adds to it. */
  function saveMeter(): void {
    const save =
      'UPDATE loop_sessions SET running_ms = @running_ms, reflex_queries = @reflex_queries WHERE id = @id';
    if (open().length > 0)
      database.transact(() => open().map((session) => database.run(save, withUnsaved(session))));
    unsavedQueries.clear();
    if (meteredAt !== null) meteredAt = now();
  }

  /** The open session, or else the last that there was. */
  function latest(agentId: string): LoopSession | undefined {
    if (meteredAt !== null && now() - meteredAt >= SAVE_METER_MS) saveMeter();
    const session = database.all<LoopSession>(
      'SELECT * FROM loop_sessions WHERE agent_id = ? ORDER BY id DESC LIMIT 1',
      agentId,
    )[0];
    return session?.ended_at === null ? withUnsaved(session) : session;
  }

  function announce(agentId: string): void {
    reloadModes();
    changes.emit('change', agentId);
  }

  driver.whileDriving(() => {
    meteredAt = now();
    return () => {
      try {
        if (database.isOpen()) saveMeter();
      } finally {
        meteredAt = null;
      }
    };
  });

  return {
    open,
    latest,
    saveMeter,

    /** Null when the loop is off. The answer is cached, so another process's change shows within a second. */
    modeOf(agentId: string): LoopMode | null {
      if (performance.now() - loadedAtMs > OTHER_PROCESSES_MS) reloadModes();
      return modes.get(agentId) ?? null;
    },

    /** The same without the cache, and undefined when the loop is off. */
    storedModeOf: (agentId: string) => open().find(({ agent_id }) => agent_id === agentId)?.mode,

    /** Opens a session unless one is open. A light session can be upgraded to full, but not the reverse. */
    start(agentId: string, mode: LoopMode): void {
      const { changes: changed } = database.run(
        `INSERT INTO loop_sessions (agent_id, mode, started_at) VALUES (?, ?, ?)
           ON CONFLICT (agent_id) WHERE ended_at IS NULL
           DO UPDATE SET mode = 'full' WHERE mode = 'light' AND excluded.mode = 'full'`,
        agentId,
        mode,
        now(),
      );
      if (changed > 0) announce(agentId);
    },

    /** Gives the session that it ended, if one was open. */
    end(agentId: string): LoopSession | undefined {
      saveMeter();
      const ended = database.all<LoopSession>(
        'UPDATE loop_sessions SET ended_at = ? WHERE agent_id = ? AND ended_at IS NULL RETURNING *',
        now(),
        agentId,
      )[0];
      if (ended) announce(agentId);
      return ended;
    },

    /** Counts one answer that rules gave in place of a model. */
    countQuery(agentId: string): void {
      if (modes.has(agentId)) unsavedQueries.set(agentId, (unsavedQueries.get(agentId) ?? 0) + 1);
    },

    /** Calls the listener when this process starts, upgrades or ends an agent's session. */
    onChange: (listener: (agentId: string) => void) => void changes.on('change', listener),
  };
}
