// A context is one owner's namespace, written "owner/namespace".
import { z } from 'zod';
import { identifier } from '../../../shared/fields.ts';
import type { Logic } from '../logic/logic.ts';
import { ownerName, ownerNamed, worldFields } from '../logic/owners.ts';
import { OPERATOR, type World } from '../logic/types.ts';

/** The id under which reports and baselines for all contexts are stored. No real context has it. */
export const ALL_CONTEXTS = '';

/** Each owner's schema_drift facts are stored in this namespace. */
export const OWN_WORLD: World = { owner: OPERATOR, namespace: 'governance' };

export const contextOf = ({ owner, namespace }: World) => `${ownerName(owner)}/${namespace}`;

/** An id with no owner in it is one of the caller's own namespaces. */
export function worldIn(context: string, caller: string): World {
  const slash = context.indexOf('/');
  return {
    owner: slash < 0 ? caller : ownerNamed(context.slice(0, slash)),
    namespace: context.slice(slash + 1),
  };
}

function isWellFormed(context: string): boolean {
  const { owner, namespace } = worldIn(context, OPERATOR);
  return identifier.safeParse(ownerName(owner)).success && worldFields.namespace.safeParse(namespace).success;
}

const error =
  'must not be blank, and is OWNER/NAMESPACE with 1 to 64 characters in each, such as buyer/default';

export const contextId = z
  .string(error)
  .refine(isWellFormed, error)
  .describe('OWNER/NAMESPACE, such as buyer/default or operator/guards. A bare namespace is your own');

export interface FactSource {
  logic: Logic;
  /** Governor's own bookkeeping, which no schema governs. */
  reserved: readonly string[];
}

/** Lists the contexts that have a governed fact, whether active or quarantined. */
export async function listContexts({ logic, reserved }: FactSource) {
  const contexts = (await logic.worlds()).map(async ({ owner, namespace, quarantined }) => {
    const world = { owner, namespace };
    const facts = (await logic.predicates(world))
      .filter(({ kind, predicate }) => kind === 'fact' && !reserved.includes(predicate))
      .reduce((sum, { count }) => sum + count, 0);
    return { world, context: contextOf(world), facts, quarantined };
  });
  return (await Promise.all(contexts)).filter(({ facts, quarantined }) => facts + quarantined > 0);
}
