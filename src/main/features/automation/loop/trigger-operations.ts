// Operations that list, pause, resume and remove triggers. logic_constrain creates them.
import { z } from 'zod';
import { identifier, nextPage, pageFields } from '../../../../shared/fields.ts';
import { ok } from '../../../../shared/reply.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { type AuthorizedCall, operationNeeding } from '../../../platform/operations/operation.ts';
import { firingView, viewFiring } from '../runs/views.ts';
import { agentIdField, agentMeant, roles } from '../runtime/agents.ts';
import type { Loop } from './loop.ts';
import type { Trigger } from './trigger-store.ts';
import { triggerView } from './views.ts';

type Needs = { ledger: Ledger; loop: Loop };
const operation = operationNeeding<Needs>();

const oneTrigger = z.strictObject({ name: identifier.describe("The trigger's name"), ...agentIdField });

const control = { roles, effect: 'write', input: oneTrigger, output: triggerView } as const;

const triggerMeant = async (
  { name, agent_id }: z.output<typeof oneTrigger>,
  { ledger, loop }: Needs,
  call: AuthorizedCall,
) => loop.triggers.named(await agentMeant(ledger, call, agent_id), name);

const replyWith = async ({ loop: { triggers } }: Needs, { agent_id, name }: Trigger) =>
  ok(await triggers.view(await triggers.named(agent_id, name)));

export const triggerOperations = [
  operation({
    name: 'governor_triggers',
    description:
      'Lists your triggers: what each watches and does, how often it has fired, and why any is paused.',
    roles,
    effect: 'read',
    command: 'trigger list [agent_id]',
    input: z.strictObject(agentIdField),
    output: z.object({ triggers: z.array(triggerView) }),
    run: async ({ agent_id }, { ledger, loop }, call) =>
      ok({ triggers: await loop.triggers.viewsOf(await agentMeant(ledger, call, agent_id)) }),
  }),

  operation({
    name: 'governor_trigger_history',
    description:
      "Gives a trigger's latest firings, newest first, each with its match and what its steps gave.",
    roles,
    effect: 'read',
    command: 'trigger history <name>',
    input: oneTrigger.extend(pageFields),
    output: z.object({ firings: z.array(firingView), next: z.int().nullable() }),
    async run(input, needs, call) {
      const { id } = await triggerMeant(input, needs, call);
      const firings = await needs.loop.firings.history(id, input);
      return ok({ firings: firings.map(viewFiring), next: nextPage(firings, input.limit) });
    },
  }),

  operation({
    ...control,
    name: 'governor_pause_trigger',
    description: 'Pauses a trigger, and drops its firings that have not run.',
    command: 'trigger pause <name>',
    async run(input, needs, call) {
      const trigger = await triggerMeant(input, needs, call);
      await needs.loop.triggers.pause(trigger, call);
      return replyWith(needs, trigger);
    },
  }),

  operation({
    ...control,
    name: 'governor_resume_trigger',
    description:
      'Resumes a paused trigger, and dismisses its failed firings unless retry is set. What came to match meanwhile does not fire.',
    command: 'trigger resume <name>',
    input: oneTrigger.extend({
      retry: z
        .boolean()
        .default(false)
        .describe('Run the failed firings again, and fire the matches that waited because of them'),
    }),
    async run(input, needs, call) {
      const trigger = await triggerMeant(input, needs, call);
      await needs.loop.triggers.resume(trigger, input.retry, call);
      return replyWith(needs, trigger);
    },
  }),

  operation({
    ...control,
    name: 'governor_remove_trigger',
    description: 'Removes a trigger, with its history. Its purchases stay in the ledger.',
    command: 'trigger remove <name>',
    async run(input, needs, call) {
      const trigger = await triggerMeant(input, needs, call);
      await needs.loop.triggers.remove(trigger.agent_id, trigger.name);
      return ok(await needs.loop.triggers.view(trigger));
    },
  }),
];
