// Operations that list, pause, resume and remove triggers. logic_constrain creates them.
import { z } from 'zod';
import { identifier, nextPage, pageFields } from '../../../../shared/fields.ts';
import { ok } from '../../../../shared/reply.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { operationNeeding } from '../../../platform/operations/operation.ts';
import { firingView, viewFiring } from '../scheduler/views.ts';
import { agentMeant, agentIdField } from '../runtime/agents.ts';
import type { Loop } from './loop.ts';
import { triggerView, viewTrigger } from './views.ts';

const operation = operationNeeding<{ ledger: Ledger; loop: Loop }>();

const oneTrigger = z.strictObject({ name: identifier.describe("The trigger's name"), ...agentIdField });

function controlOperation<const Verb extends 'pause' | 'resume' | 'remove'>(verb: Verb, description: string) {
  return operation({
    name: `governor_${verb}_trigger` as const,
    description,
    roles: ['agent', 'operator'],
    effect: 'write',
    command: `trigger ${verb} <name>`,
    input: oneTrigger,
    output: triggerView,
    async run({ name, agent_id }, { ledger, loop: { triggers } }, call) {
      const trigger = triggers.named(await agentMeant(ledger, call, agent_id), name);
      await triggers[verb](trigger, call);
      return ok(viewTrigger(verb === 'remove' ? trigger : triggers.named(trigger.agent_id, name)));
    },
  });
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
    async run({ name, agent_id, ...page }, { ledger, loop }, call) {
      const { id } = loop.triggers.named(await agentMeant(ledger, call, agent_id), name);
      const firings = loop.firer.firings.history(id, page);
      return ok({ firings: firings.map(viewFiring), next: nextPage(firings, page.limit) });
    },
  }),

  controlOperation('pause', 'Pauses a trigger, and drops its firings that have not run.'),
  controlOperation('resume', 'Resumes a paused trigger. What came to match meanwhile does not fire it.'),
  controlOperation('remove', 'Removes a trigger, with its history. Its purchases stay in the ledger.'),
];
