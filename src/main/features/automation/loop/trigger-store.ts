// Triggers, and the matches that each has fired for.
import { hash } from 'node:crypto';
import { z } from 'zod';
import { storedExactJson } from '../../../platform/storage/stored-json.ts';
import type { Answer } from '../../logic/types.ts';
import type { LoopDatabase } from '../runtime/database.ts';
import { actionSchema } from '../scheduler/firing/action.ts';

export const TRIGGER_TABLES = `
  CREATE TABLE triggers (
    id TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL,
    name TEXT NOT NULL,
    namespace TEXT NOT NULL,
    goal TEXT NOT NULL,
    action TEXT NOT NULL,
    max_fires INTEGER,
    created_at INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'active',
    reason TEXT,
    fire_count INTEGER NOT NULL DEFAULT 0,
    last_fired_at INTEGER,
    minute_started_at INTEGER NOT NULL DEFAULT 0,
    minute_fires INTEGER NOT NULL DEFAULT 0,
    UNIQUE (agent_id, name)
  ) STRICT;
  CREATE TABLE trigger_matches (
    trigger_id TEXT NOT NULL REFERENCES triggers ON DELETE CASCADE,
    digest TEXT NOT NULL,
    PRIMARY KEY (trigger_id, digest)
  ) STRICT, WITHOUT ROWID;`;

const definitionRow = z.object({
  id: z.string(),
  agent_id: z.string(),
  name: z.string(),
  namespace: z.string(),
  goal: z.string(),
  action: storedExactJson(z.union([actionSchema, z.object({ reflect: z.string() })])),
  max_fires: z.number().nullable(),
  created_at: z.number(),
});

const triggerRow = definitionRow.extend({
  status: z.enum(['active', 'paused', 'completed']),
  /** Why it is paused, or is holding matches back. */
  reason: z.string().nullable(),
  fire_count: z.number(),
  last_fired_at: z.number().nullable(),
  minute_started_at: z.number(),
  minute_fires: z.number(),
});

export type TriggerDefinition = z.output<typeof definitionRow>;
export type Trigger = z.output<typeof triggerRow>;

export function digestOfMatch(bindings: Answer['bindings']): string {
  const ordered = Object.keys(bindings)
    .toSorted()
    .map((name) => [name, bindings[name]]);
  return hash('sha256', JSON.stringify(ordered), 'base64url').slice(0, 22);
}

export type TriggerStore = ReturnType<typeof createTriggerStore>;

export function createTriggerStore(database: LoopDatabase) {
  function select(where: string, ...values: string[]): Trigger[] {
    return database.select(
      triggerRow,
      `SELECT * FROM triggers WHERE ${where} ORDER BY created_at, name`,
      ...values,
    );
  }

  function eachMatch(statement: string, id: string, digests: Iterable<string>): void {
    for (const digest of digests) database.run(statement, id, digest);
  }

  return {
    transact: database.transact,
    withId: (id: string) => select('id = ?', id)[0],
    named: (agentId: string, name: string) => select('agent_id = ? AND name = ?', agentId, name)[0],
    pausedExcept: (reasons: [string, string]) =>
      select("status = 'paused' AND reason NOT IN (?, ?)", ...reasons),
    of: (agentId: string) => select('agent_id = ?', agentId),
    remove: (id: string) => void database.run('DELETE FROM triggers WHERE id = ?', id),

    insert: (definition: TriggerDefinition) => void database.insert('triggers', definition),

    saveState({ id, status, reason, fire_count, last_fired_at, minute_started_at, minute_fires }: Trigger) {
      const state = { status, reason, fire_count, last_fired_at, minute_started_at, minute_fires };
      database.update('triggers', 'id', id, state);
    },

    /** Pauses a trigger only if it is active, and returns whether it was. */
    pause(id: string, reason: string): boolean {
      const update = "UPDATE triggers SET status = 'paused', reason = ? WHERE id = ? AND status = 'active'";
      return database.run(update, reason, id).changes > 0;
    },

    unseen(id: string, digests: Iterable<string>): string[] {
      const query = 'SELECT 1 FROM trigger_matches WHERE trigger_id = ? AND digest = ?';
      return [...digests].filter((digest) => database.all(query, id, digest).length === 0);
    },
    seen: (id: string) =>
      database
        .all<{ digest: string }>('SELECT digest FROM trigger_matches WHERE trigger_id = ?', id)
        .map(({ digest }) => digest),
    markSeen: (id: string, digests: Iterable<string>) =>
      eachMatch('INSERT OR IGNORE INTO trigger_matches VALUES (?, ?)', id, digests),
    forget: (id: string, digests: Iterable<string>) =>
      eachMatch('DELETE FROM trigger_matches WHERE trigger_id = ? AND digest = ?', id, digests),
  };
}
