import { z } from 'zod';
import { networkName } from '../../../../shared/networks.ts';
import { storedExactJson, storedJson } from '../../../platform/storage/stored-json.ts';
import type { LoopDatabase } from '../runtime/database.ts';
import { toolArguments } from '../scheduler/firing/action.ts';

export const PERCEPT_TABLES = `
  CREATE TABLE percepts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent_id TEXT NOT NULL,
    name TEXT NOT NULL,
    namespace TEXT NOT NULL,
    source TEXT NOT NULL,
    every_seconds INTEGER NOT NULL,
    value TEXT NOT NULL,
    changed_at INTEGER NOT NULL,
    problem TEXT,
    UNIQUE (agent_id, name)
  ) STRICT;`;

const definitionRow = z.object({
  agent_id: z.string(),
  name: z.string(),
  namespace: z.string(),
  source: storedExactJson(
    z.discriminatedUnion('type', [
      z.object({ type: z.literal('tool'), tool: z.string(), args: toolArguments, path: z.string() }),
      z.object({ type: z.literal('wallet_balance'), network: networkName, chain: z.string().optional() }),
    ]),
  ),
  every_seconds: z.number(),
});

const perceptRow = definitionRow.extend({
  id: z.number(),
  value: storedJson(z.union([z.string(), z.number()])),
  changed_at: z.number(),
  /** Why the last poll failed. The fact keeps the last value that was read. */
  problem: z.string().nullable(),
});

export type PerceptDefinition = z.output<typeof definitionRow>;
export type Percept = z.output<typeof perceptRow>;
export type PerceptSource = Percept['source'];
export type PerceptValue = Percept['value'];

export function createPerceptStore(database: LoopDatabase) {
  const select = (where: string, ...values: unknown[]) =>
    database.select(perceptRow, `SELECT * FROM percepts WHERE ${where}`, ...values);

  return {
    of: (agentId: string) => select('agent_id = ? ORDER BY name', agentId),
    named: (agentId: string, name: string): Percept | undefined =>
      select('agent_id = ? AND name = ?', agentId, name)[0],
    has: ({ id }: Percept) => select('id = ?', id).length > 0,
    running: () =>
      select("agent_id IN (SELECT agent_id FROM loop_sessions WHERE ended_at IS NULL AND mode = 'full')"),

    insert(fields: Omit<Percept, 'id'>): Percept {
      const row = { ...fields, value: JSON.stringify(fields.value) };
      const { lastInsertRowid } = database.insert('percepts', row, 'REPLACE');
      return { ...fields, id: Number(lastInsertRowid) };
    },
    saveValue: ({ id, value, changed_at, problem }: Percept) =>
      database.update('percepts', 'id', id, { value: JSON.stringify(value), changed_at, problem }),
    remove: ({ id }: Percept) => void database.run('DELETE FROM percepts WHERE id = ?', id),
  };
}
