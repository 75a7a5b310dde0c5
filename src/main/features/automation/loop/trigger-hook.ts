// Lets the logic tools add, list and remove the triggers of a world.
import { z } from 'zod';
import { invalid } from '../../../../shared/errors.ts';
import { boundedInteger, boundedText } from '../../../../shared/fields.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import type { World } from '../../logic/types.ts';
import { actionFields } from '../scheduler/firing/action.ts';
import { agentOfWorld } from '../runtime/agents.ts';
import type { Triggers } from './triggers.ts';
import { viewTrigger } from './views.ts';

export const triggerInput = z.strictObject({
  when: boundedText(4000)
    .optional()
    .describe("The Prolog goal to watch. Unless given, the head of the rule's first clause"),
  ...actionFields,
  reflect: boundedText(2000).optional().describe('In place of a tool: wakes a model, with this instruction'),
  max_fires: boundedInteger(1, 1_000_000).optional().describe('It ends after firing this often'),
  fire_existing: z.boolean().optional().describe('Whether what matches already fires too'),
});

export const triggerView = z.looseObject({ name: z.string(), when: z.string() });

export interface TriggerHook {
  /** Replaces the owner's trigger of that name. Throws a `GovernorError`, and adds nothing, if it could not run. */
  add(
    world: World,
    trigger: z.output<typeof triggerInput> & { name: string; when: string },
    call: AuthorizedCall,
  ): Promise<{ name: string; already_matching: number }>;
  /** False when the world has no such trigger. */
  remove(world: World, name: string): boolean;
  /** Further fields, such as the action and the fire count, are passed through to the reply. */
  list(world: World): z.input<typeof triggerView>[];
}

export function triggerHookOver(triggers: Triggers): TriggerHook {
  const within = (world: World) =>
    triggers.of(agentOfWorld(world)).filter(({ namespace }) => namespace === world.namespace);

  return {
    list: (world) => within(world).map(viewTrigger),

    remove(world, name) {
      const trigger = within(world).find((one) => one.name === name);
      if (trigger) triggers.remove(trigger);
      return trigger !== undefined;
    },

    async add(world, { name, when, reflect, max_fires, fire_existing, ...steps }, call) {
      if (reflect !== undefined && Object.values(steps).some((field) => field !== undefined))
        throw invalid('A trigger has exactly one of tool, plan and reflect.');
      const action = reflect === undefined ? steps : { reflect };
      const limits = { maxFires: max_fires, fireExisting: fire_existing };
      return triggers.add(
        { agentId: agentOfWorld(world), namespace: world.namespace, name, when, action, ...limits },
        call,
      );
    },
  };
}
