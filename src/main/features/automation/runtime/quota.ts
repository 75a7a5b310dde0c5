import { GovernorError } from '../../../../shared/errors.ts';
import type { Runtime } from './runtime.ts';

const QUOTAS = {
  triggers: { most: 200, code: 'TOO_MANY_TRIGGERS', cure: 'governor_remove_trigger' },
  percepts: { most: 50, code: 'TOO_MANY_PERCEPTS', cure: 'governor_remove_percept' },
} as const;

type Owned = Record<'agent_id' | 'root_id' | 'name', string>;

/**
 * An agent shares a quota with its children, apart from those that are revoked. Throws if there is no room for this
 * name. Call `assertRoom` again in the transaction that adds it.
 */
export async function quotaFor(
  { database, ledger }: Runtime,
  table: keyof typeof QUOTAS,
  { agent_id, name }: Omit<Owned, 'root_id'>,
) {
  const { most, code, cure } = QUOTAS[table];
  const root_id = await ledger.rootIdOf(agent_id);
  const owned = database
    .tables<Record<typeof table, Owned>>()
    .selectFrom(table)
    .where('root_id', '=', root_id);
  const owners = await owned.select('agent_id').distinct().execute();
  const revoked = new Set(await ledger.revokedAmong(owners.map((one) => one.agent_id)));

  async function assertRoom(): Promise<void> {
    const rows = await owned.select(['agent_id', 'name']).execute();
    const others = rows.filter((one) => one.agent_id !== agent_id || one.name !== name);
    if (others.filter((one) => !revoked.has(one.agent_id)).length < most) return;
    throw new GovernorError(
      code,
      `An agent may have ${most} ${table}, with its children's. Remove one with ${cure}.`,
    );
  }
  await assertRoom();
  return { root_id, assertRoom };
}
