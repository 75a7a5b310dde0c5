import { z } from 'zod';
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import { boundedInteger, boundedText, identifier } from '../../../../shared/fields.ts';
import { chainName, chainNetworkName, chainOn } from '../../../../shared/networks.ts';
import { ok } from '../../../../shared/reply.ts';
import { assertMaySteer } from '../../access/steering.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { type AuthorizedCall, operationNeeding } from '../../../platform/operations/operation.ts';
import { OPERATOR_AGENT } from '../../../../shared/built-in-agents.ts';
import { toolArguments, toolName } from '../steps/action.ts';
import { agentMeant, agentIdField } from '../runtime/agents.ts';
import type { Loop } from './loop.ts';
import type { Source } from './readings.ts';
import { perceptView, viewPercept } from './views.ts';

const operation = operationNeeding<{ ledger: Ledger; loop: Loop }>();

const perceptInput = z.strictObject({
  name: identifier.describe('Its reading is the fact percept(Name, Value)'),
  tool: toolName.optional().describe('A tool that only reads. Give this or wallet'),
  args: toolArguments.default({}).describe("The tool's arguments"),
  path: boundedText(200)
    .default('data')
    .describe(
      'Where the value is in the reply, such as "data.total" or "budget.available". A list reads as its length',
    ),
  wallet: chainNetworkName.optional().describe("Watches the wallet's atomic USDC on this network"),
  chain: chainName.optional().describe('Only this chain. Otherwise all that are on, or solana on local'),
  every_seconds: boundedInteger(1, 86_400)
    .default(30)
    .describe('A public wallet is read every 10 seconds at most'),
  namespace: identifier.default('default'),
  ...agentIdField,
});

function sourceOf({ tool, args, path, wallet, chain }: z.output<typeof perceptInput>): Source {
  if (tool !== undefined && wallet === undefined) return { type: 'tool', tool, args, path };
  if (tool === undefined && wallet !== undefined)
    return { type: 'wallet_balance', network: wallet, chain: chain && chainOn(wallet, chain).name };
  throw invalid('Give exactly one of tool and wallet.');
}

/** Changing a percept changes facts that the agent's triggers and guards read, so the operator needs the passphrase. */
async function agentToChange(ledger: Ledger, call: AuthorizedCall, named?: string): Promise<string> {
  const agentId = await agentMeant(ledger, call, named);
  if (agentId !== OPERATOR_AGENT) await assertMaySteer(ledger, call);
  return agentId;
}

export const perceptOperations = [
  operation({
    name: 'governor_add_percept',
    description:
      "Polls a tool that only reads, or the wallet's balance, into the fact percept(Name, Value), so that you need not. " +
      'Each change adds percept_changed(Name, Old, New, Time), which a trigger can watch. It ends when the loop is disabled.',
    roles: ['agent', 'operator'],
    effect: 'write',
    command: 'loop watch <name>',
    input: perceptInput,
    output: perceptView,
    async run(input, { ledger, loop }, call) {
      const { name, namespace, every_seconds } = input;
      const agent_id = await agentToChange(ledger, call, input.agent_id);
      const source = sourceOf(input);
      return ok(viewPercept(await loop.percepts.add({ agent_id, name, namespace, every_seconds, source })));
    },
  }),

  operation({
    name: 'governor_remove_percept',
    description: 'Stops a percept, and removes its reading from the facts.',
    roles: ['agent', 'operator'],
    effect: 'write',
    command: 'loop unwatch <name>',
    input: z.strictObject({ name: identifier, ...agentIdField }),
    output: perceptView,
    async run({ name, agent_id }, { ledger, loop }, call) {
      const [percept] = await loop.percepts.remove(await agentToChange(ledger, call, agent_id), name);
      if (!percept)
        throw new GovernorError(
          'UNKNOWN_PERCEPT',
          `There is no percept "${name}". governor_status lists them.`,
        );
      return ok(viewPercept(percept));
    },
  }),
];
