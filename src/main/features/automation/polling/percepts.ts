// Keeps facts current with no model: percept(Name, Value), and percept_changed(Name, Old, New, Time).
import type { Updateable } from 'kysely';
import { z } from 'zod';
import { GovernorError } from '../../../../shared/errors.ts';
import { storedExactJson, storedJson } from '../../../platform/storage/stored-json.ts';
import { worldOf } from '../runtime/agents.ts';
import { quotaFor } from '../runtime/quota.ts';
import type { Stored } from '../runtime/rows.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Poll, PollResult } from './poller.ts';
import { perceptSource, read, type Reading } from './sources.ts';

const CHANGES_KEPT = 1_000;

const perceptRow = z.object({
  id: z.number(),
  agent_id: z.string(),
  /** The agent whose quota it counts against. */
  root_id: z.string(),
  name: z.string(),
  namespace: z.string(),
  source: storedExactJson(perceptSource),
  every_seconds: z.number(),
  value: storedJson(z.union([z.string(), z.number()])),
  changed_at: z.number(),
  /** Why the last poll failed. The fact keeps the last value that was read. */
  problem: z.string().nullable(),
});

export type Percept = z.infer<typeof perceptRow>;
type Row = Stored<Percept, 'id'>;
type Definition = Pick<Percept, 'agent_id' | 'name' | 'namespace' | 'source' | 'every_seconds'>;
type Filter = Partial<Pick<Percept, 'id' | 'agent_id' | 'name' | 'namespace'>>;

export type Percepts = ReturnType<typeof createPercepts>;

export function createPercepts(runtime: Runtime) {
  const { database, sessions, logic, now, onChange } = runtime;
  const db = database.tables<{ percepts: Row }>();

  async function list(filter: Filter): Promise<Percept[]> {
    const all = db.selectFrom('percepts').selectAll().orderBy('name');
    return (await all.where((row) => row.and(filter)).execute()).map((row) => perceptRow.parse(row));
  }

  const erase = (filter: Filter) =>
    db
      .deleteFrom('percepts')
      .where((row) => row.and(filter))
      .execute();

  const setFact = ({ agent_id, namespace, name }: Percept, value?: Reading) =>
    logic.write(worldOf(agent_id, namespace), {
      remove: { predicate: 'percept/2', subject: name },
      facts: value === undefined ? [] : [{ name: 'percept', args: [name, value] }],
      tag: 'percept',
    });

  /** Gives false if the percept has been removed. */
  async function save(id: number, changes: Updateable<Row>): Promise<boolean> {
    const saved = await db.updateTable('percepts').set(changes).where('id', '=', id).executeTakeFirst();
    onChange();
    return saved.numUpdatedRows > 0n;
  }

  async function record(percept: Percept, result: PollResult): Promise<void> {
    const { id, agent_id, namespace, name } = percept;
    if (typeof result === 'object' || result === percept.value) {
      const problem = typeof result === 'object' ? result.problem : null;
      if (problem !== percept.problem) await save(id, { problem });
      return;
    }
    if ((await list({ id })).length === 0) return;
    // The fact comes first, so that a failure to store it is tried again at the next poll.
    await setFact(percept, result);
    const change = { name: 'percept_changed', args: [name, percept.value, result, now()] };
    logic.record(worldOf(agent_id, namespace), [change], CHANGES_KEPT);
    if (await save(id, { value: JSON.stringify(result), changed_at: now(), problem: null })) return;
    // It was removed or replaced meanwhile.
    const [successor] = await list({ agent_id, name, namespace });
    await setFact(percept, successor?.value);
  }

  /** Removes the percept of this name, or else all of the agent's, with their facts. Gives those that it removed. */
  async function remove(agent_id: string, name?: string): Promise<Percept[]> {
    const removing = (await list({ agent_id, name })).map(async (percept) => {
      await erase({ id: percept.id });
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
    list,
    remove,

    polls: async () =>
      (await list({}))
        .filter(({ agent_id }) => sessions.modeOf(agent_id) === 'full')
        .map((percept): Poll => ({
          ...percept,
          readAt: percept.changed_at,
          record: (result) => record(percept, result),
        })),

    /** Takes the first reading at once, and adds nothing if that fails. One of the same name is replaced. */
    async add(definition: Definition): Promise<Percept> {
      const { agent_id, name, source } = definition;
      await assertLoopIsOn(agent_id);
      const { root_id, assertRoom } = await quotaFor(runtime, 'percepts', definition);
      const value = await read(runtime, agent_id, source);
      await remove(agent_id, name);
      const percept = await database.transact(async () => {
        await assertLoopIsOn(agent_id);
        await assertRoom();
        await erase({ agent_id, name });
        const row = { ...definition, root_id, source: JSON.stringify(source), value: JSON.stringify(value) };
        const insert = db.insertInto('percepts').values({ ...row, changed_at: now() });
        return perceptRow.parse(await insert.returningAll().executeTakeFirst());
      });
      await setFact(percept, value).catch(async (error: unknown) => {
        await erase({ id: percept.id });
        throw error;
      });
      onChange();
      return percept;
    },
  };
}
