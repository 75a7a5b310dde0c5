// Triggers, and the matches that each has fired for.
import { hash } from 'node:crypto';
import type { Insertable, Updateable } from 'kysely';
import { z } from 'zod';
import type { FeatureDatabase } from '../../../platform/storage/feature-database.ts';
import { storedExactJson } from '../../../platform/storage/stored-json.ts';
import type { Answer } from '../../logic/types.ts';
import type { Stored } from '../runtime/rows.ts';
import { actionSchema } from '../steps/action.ts';

const MATCHES_PER_STATEMENT = 500;

const storedAction = storedExactJson(z.union([actionSchema, z.object({ reflect: z.string() })]));

export interface Trigger {
  id: string;
  agent_id: string;
  /** The agent whose quota it counts against. */
  root_id: string;
  name: string;
  namespace: string;
  /** The text that was stored with it. Null for a trigger of version 1. */
  rule: string | null;
  /** Prolog. Each distinct set of values for its variables is one match. */
  goal: string;
  action: z.output<typeof storedAction>;
  max_fires: number | null;
  created_at: number;
  status: 'active' | 'paused' | 'completed';
  /** Why it is paused, or is holding matches back. */
  reason: string | null;
  fire_count: number;
  last_fired_at: number | null;
  minute_started_at: number;
  minute_fires: number;
  /** The failed firings that have been neither retried nor dismissed. */
  failures: number;
  last_failure: string | null;
}

type Row = Stored<Trigger, 'status' | 'fire_count' | 'minute_started_at' | 'minute_fires' | 'failures'>;

interface Tables {
  triggers: Row;
  /**
   * The matches that must not fire again. A hidden one may be missing only because a fact is quarantined. A skipped one
   * never fired.
   */
  trigger_matches: { trigger_id: string; digest: string; is_hidden: number; is_skipped: number };
}

export function digestOfMatch(bindings: Answer['bindings']): string {
  const ordered = Object.keys(bindings)
    .toSorted()
    .map((name) => [name, bindings[name]]);
  return hash('sha256', JSON.stringify(ordered), 'base64url').slice(0, 22);
}

async function inBatches(digests: string[], run: (batch: string[]) => Promise<unknown>): Promise<void> {
  for (let first = 0; first < digests.length; first += MATCHES_PER_STATEMENT)
    await run(digests.slice(first, first + MATCHES_PER_STATEMENT));
}

export type TriggerStore = ReturnType<typeof createTriggerStore>;

export function createTriggerStore(database: FeatureDatabase) {
  const db = database.tables<Tables>();
  const all = db.selectFrom('triggers').selectAll().orderBy('created_at').orderBy('name');
  const read = async (query: typeof all): Promise<Trigger[]> =>
    (await query.execute()).map((row) => ({ ...row, action: storedAction.parse(row.action) }));

  const update = (id: string, changes: Updateable<Row>, status?: Trigger['status']) =>
    db
      .updateTable('triggers')
      .set(changes)
      .where((row) => row.and({ id, status }))
      .execute();

  return {
    of: (agentId: string) => read(all.where('agent_id', '=', agentId)),
    withId: async (id: string) => (await read(all.where('id', '=', id))).at(0),
    named: async (agent_id: string, name: string) =>
      (await read(all.where((row) => row.and({ agent_id, name })))).at(0),
    pausedOrFailing: () => read(all.where((row) => row('status', '=', 'paused').or('failures', '>', 0))),
    insert: (row: Insertable<Row>) => db.insertInto('triggers').values(row).execute(),
    /** With `status`, it changes the trigger only if it has that one. */
    update,
    pause: (id: string, reason: string) => update(id, { status: 'paused', reason }, 'active'),

    async remove(id: string): Promise<void> {
      await db.deleteFrom('trigger_matches').where('trigger_id', '=', id).execute();
      await db.deleteFrom('triggers').where('id', '=', id).execute();
    },

    /** Whether each match that was seen is hidden. With `among`, other matches may be left out. */
    async seen(id: string, among?: string[]): Promise<Map<string, boolean>> {
      const query = db.selectFrom('trigger_matches').selectAll().where('trigger_id', '=', id);
      const isFew = among && among.length <= MATCHES_PER_STATEMENT;
      const rows = await (isFew ? query.where('digest', 'in', among) : query).execute();
      return new Map(rows.map(({ digest, is_hidden }) => [digest, is_hidden === 1]));
    },
    async firedFor(trigger_id: string): Promise<Set<string>> {
      const query = db.selectFrom('trigger_matches').select('digest');
      const rows = await query.where((row) => row.and({ trigger_id, is_skipped: 0 })).execute();
      return new Set(rows.map(({ digest }) => digest));
    },
    /** A match that was seen before keeps its `isSkipped`. */
    markSeen(trigger_id: string, digests: string[], { isHidden = false, isSkipped = false } = {}) {
      const [is_hidden, is_skipped] = [Number(isHidden), Number(isSkipped)];
      return inBatches(digests, (batch) =>
        db
          .insertInto('trigger_matches')
          .values(batch.map((digest) => ({ trigger_id, digest, is_hidden, is_skipped })))
          .onConflict((key) => key.columns(['trigger_id', 'digest']).doUpdateSet({ is_hidden }))
          .execute(),
      );
    },
    forget: (id: string, digests: string[]) =>
      inBatches(digests, (batch) =>
        db.deleteFrom('trigger_matches').where('trigger_id', '=', id).where('digest', 'in', batch).execute(),
      ),
  };
}
