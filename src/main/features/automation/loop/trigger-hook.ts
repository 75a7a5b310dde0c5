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

type NewTrigger = z.output<typeof triggerInput> & { name: string; when: string };

export type TriggerHook = ReturnType<typeof triggerHookOver>;

export function triggerHookOver(triggers: Triggers) {
  const within = (world: World) =>
    triggers.of(agentOfWorld(world)).filter(({ namespace }) => namespace === world.namespace);

  return {
    list: (world: World) => within(world).map(viewTrigger),

    remove(world: World, name: string): void {
      const trigger = within(world).find((one) => one.name === name);
      if (trigger) triggers.remove(trigger);
    },

    async add(world: World, trigger: NewTrigger, call: AuthorizedCall) {
      const { name, when: goal, reflect, max_fires = null, fire_existing, ...steps } = trigger;
      if (reflect !== undefined && Object.values(steps).some((field) => field !== undefined))
        throw invalid('A trigger has exactly one of tool, plan and reflect.');
      const action = reflect === undefined ? steps : { reflect };
      const owner = { agent_id: agentOfWorld(world), namespace: world.namespace };
      return triggers.add({ ...owner, name, goal, action, max_fires, fire_existing }, call);
    },
  };
}
