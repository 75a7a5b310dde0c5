// Keeps facts current with no model: percept(Name, Value), and percept_changed(Name, Old, New, Time).
import type { Selectable } from 'kysely';
import { z } from 'zod';
import { GovernorError } from '../../../../shared/errors.ts';
import { storedExactJson, storedJson } from '../../../platform/storage/stored-json.ts';
import { worldOf } from '../runtime/agents.ts';
import type { LoopParts } from './parts.ts';
import type { Poll } from './poller.ts';
import { quotaFor } from './quota.ts';
import { periodFor, read, type Reading, sourceSchema } from './readings.ts';
import type { LoopTables } from './tables.ts';

const CHANGES_KEPT = 1_000;

const jsonColumns = z.object({
  source: storedExactJson(sourceSchema),
  value: storedJson(z.union([z.string(), z.number()])),
});
const perceptOf = (row: Selectable<LoopTables['percepts']>) => ({ ...row, ...jsonColumns.parse(row) });

export type Percept = ReturnType<typeof perceptOf>;
type Definition = Pick<Percept, 'agent_id' | 'name' | 'namespace' | 'source' | 'every_seconds'>;

export function createPercepts(parts: LoopParts, markPolled: (id: string) => void) {
  const { database, sessions, logic, now, onChange } = parts;
  const db = database.tables<LoopTables>();
  const all = db.selectFrom('percepts').selectAll().orderBy('name');

  const setFact = ({ agent_id, namespace, name }: Percept, value?: Reading) =>
    logic.write(worldOf(agent_id, namespace), {
      remove: { predicate: 'percept/2', subject: name },
      facts: value === undefined ? [] : [{ name: 'percept', args: [name, value] }],
      tag: 'percept',
    });

  /** Gives false if the percept has been removed. */
  async function save(
    { id }: Percept,
    changes: { value?: string; changed_at?: number; problem: string | null },
  ) {
    const saved = await db.updateTable('percepts').set(changes).where('id', '=', id).executeTakeFirst();
    onChange();
    return saved.numUpdatedRows > 0n;
  }

  async function record(percept: Percept, value: Reading): Promise<void> {
    const { id, agent_id, namespace, name } = percept;
    if (value === percept.value) {
      if (percept.problem !== null) await save(percept, { problem: null });
      return;
    }
    if (!(await all.where('id', '=', id).executeTakeFirst())) return;
    // The fact comes first, so that a failure to store it is tried again at the next poll.
    await setFact(percept, value);
    const change = { name: 'percept_changed', args: [name, percept.value, value, now()] };
    logic.record(worldOf(agent_id, namespace), [change], CHANGES_KEPT);
    if (await save(percept, { value: JSON.stringify(value), changed_at: now(), problem: null })) return;
    // It was removed or replaced meanwhile.
    const successor = await all.where((row) => row.and({ agent_id, name, namespace })).executeTakeFirst();
    await setFact(percept, successor && perceptOf(successor).value);
  }

  const pollOf = (percept: Percept): Poll => ({
    id: `percept-${percept.id}`,
    agent_id: percept.agent_id,
    everySeconds: periodFor(percept.source, percept.every_seconds),
    async read(signal) {
      const value = await read(parts, percept.agent_id, percept.source, signal);
      return () => record(percept, value);
    },
    async fail(problem) {
      if (problem !== percept.problem) await save(percept, { problem });
    },
  });

  /** Removes the percept of this name, or else all of the agent's, with their facts. Gives those that it removed. */
  async function remove(agent_id: string, name?: string): Promise<Percept[]> {
    const rows = await all
      .where((row) => row.and(name === undefined ? { agent_id } : { agent_id, name }))
      .execute();
    const removing = rows.map(perceptOf).map(async (percept) => {
      await db.deleteFrom('percepts').where('id', '=', percept.id).execute();
      await setFact(percept);
      onChange();
      return percept;
    });
    return Promise.all(removing);
  }

  async function assertLoopIsOn(agentId: string): Promise<void> {
    if ((await sessions.storedModeOf(agentId)) !== 'full')
      throw new GovernorError('LOOP_DISABLED', 'Percepts need the loop. Call governor_enable first.');
  }

  return {
    of: async (agentId: string) => (await all.where('agent_id', '=', agentId).execute()).map(perceptOf),
    remove,

    polls: async () =>
      (await all.execute())
        .filter(({ agent_id }) => sessions.modeOf(agent_id) === 'full')
        .map(perceptOf)
        .map(pollOf),

    /** Takes the first reading at once, and adds nothing if that fails. One of the same name is replaced. */
    async add(definition: Definition): Promise<Percept> {
      const { agent_id, name, source } = definition;
      await assertLoopIsOn(agent_id);
      const { root_id, assertRoom } = await quotaFor(parts, 'percepts', definition);
      const value = await read(parts, agent_id, source);
      await remove(agent_id, name);
      const percept = await database.transact(async () => {
        await assertLoopIsOn(agent_id);
        await assertRoom();
        await db
          .deleteFrom('percepts')
          .where((row) => row.and({ agent_id, name }))
          .execute();
        const row = { ...definition, root_id, source: JSON.stringify(source), value: JSON.stringify(value) };
        const insert = db.insertInto('percepts').values({ ...row, changed_at: now() });
        return perceptOf(await insert.returningAll().executeTakeFirstOrThrow());
      });
      markPolled(pollOf(percept).id);
      await setFact(percept, value).catch(async (error: unknown) => {
        await db.deleteFrom('percepts').where('id', '=', percept.id).execute();
        throw error;
      });
      onChange();
      return percept;
    },
  };
}
