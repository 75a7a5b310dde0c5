// Triggers and sensors see what their agent's queries do: one namespace, and its own spending, or for the operator
// everyone's.
import { OPERATOR_AGENT } from '../../../../shared/built-in-agents.ts';
import type { Goal, Setting, World } from '../../logic/types.ts';
import { agentOfWorld } from './agents.ts';
import type { Runtime } from './runtime.ts';

export const MOST_MATCHES = 20_000;

/** `reached` has every predicate that the goals can reach. */
export async function settingFor(
  { ledgerFacts }: Runtime,
  world: World,
  reached: Set<string>,
): Promise<Setting> {
  const asker = agentOfWorld(world);
  const derived = await ledgerFacts.sourcesFor(asker === OPERATOR_AGENT ? null : asker, reached);
  return { pool: 'triggers', asker, sources: [{ world }, ...derived], reads: reached, limit: MOST_MATCHES };
}

export async function query(runtime: Runtime, world: World, goal: Goal['goal']) {
  const reached = await runtime.logic.dependencies(goal, [{ world }]);
  return runtime.logic.query({ ...(await settingFor(runtime, world, reached)), goal });
}
