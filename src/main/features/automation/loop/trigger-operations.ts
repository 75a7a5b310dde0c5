// Operations that list, pause, resume and remove triggers. logic_constrain creates them.
import { z } from 'zod';
import { identifier, nextPage, pageFields } from '../../../../shared/fields.ts';
import { ok } from '../../../../shared/reply.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { type AuthorizedCall, operationNeeding } from '../../../platform/operations/operation.ts';
import { firingView, viewFiring } from '../scheduler/views.ts';
import { agentMeant, agentIdField } from '../runtime/agents.ts';
import type { Loop } from './loop.ts';
import { triggerView, viewTrigger } from './views.ts';

interface Needs {
  ledger: Ledger;
  loop: Loop;
}

const operation = operationNeeding<Needs>();

const oneTrigger = z.strictObject({ name: identifier.describe("The trigger's name"), ...agentIdField });

async function triggerFor(
  { name, agent_id }: z.output<typeof oneTrigger>,
  needs: Needs,
  call: AuthorizedCall,
) {
  return needs.loop.triggers.named(await agentMeant(needs.ledger, call, agent_id), name);
}

export const triggerOperations = [
  operation({
    name: 'governor_triggers',
    description:
      'Lists your triggers: what each watches and does, how often it has fired, and why any is paused.',
    roles: ['agent', 'operator'],
    effect: 'read',
    command: 'trigger list [agent_id]',
    input: z.strictObject(agentIdField),
    output: z.object({ triggers: z.array(triggerView) }),
    run: async ({ agent_id }, { ledger, loop }, call) =>
      ok({ triggers: loop.triggers.of(await agentMeant(ledger, call, agent_id)).map(viewTrigger) }),
  }),

  operation({
    name: 'governor_trigger_history',
    description:
      "Gives a trigger's latest firings, newest first, each with its match and what its steps gave.",
    roles: ['agent', 'operator'],
    effect: 'read',
    command: 'trigger history <name>',
    input: oneTrigger.extend(pageFields),
    output: z.object({ firings: z.array(firingView), next: z.int().nullable() }),
    async run(input, needs, call) {
      const firings = needs.loop.firer.firings.history((await triggerFor(input, needs, call)).id, input);
      return ok({ firings: firings.map(viewFiring), next: nextPage(firings, input.limit) });
    },
  }),

  operation({
    name: 'governor_pause_trigger',
    description: 'Pauses a trigger, and drops its firings that have not run.',
    roles: ['agent', 'operator'],
    effect: 'write',
    command: 'trigger pause <name>',
    input: oneTrigger,
    output: triggerView,
    async run(input, needs, call) {
      needs.loop.triggers.pause(await triggerFor(input, needs, call), call);
      return ok(viewTrigger(await triggerFor(input, needs, call)));
    },
  }),

  operation({
    name: 'governor_resume_trigger',
    description: 'Resumes a paused trigger. What came to match meanwhile does not fire it.',
    roles: ['agent', 'operator'],
    effect: 'write',
    command: 'trigger resume <name>',
    input: oneTrigger,
    output: triggerView,
    async run(input, needs, call) {
      await needs.loop.triggers.resume(await triggerFor(input, needs, call), call);
      return ok(viewTrigger(await triggerFor(input, needs, call)));
    },
  }),

  operation({
    name: 'governor_remove_trigger',
    description: 'Removes a trigger, with its history. Its purchases stay in the ledger.',
    roles: ['agent', 'operator'],
    effect: 'write',
    command: 'trigger remove <name>',
    input: oneTrigger,
    output: triggerView,
    async run(input, needs, call) {
      const trigger = await triggerFor(input, needs, call);
      needs.loop.triggers.remove(trigger);
      return ok(viewTrigger(trigger));
    },
  }),
];
