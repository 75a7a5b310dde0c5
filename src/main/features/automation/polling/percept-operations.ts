import { z } from 'zod';
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import { boundedInteger, boundedText, identifier, timeText } from '../../../../shared/fields.ts';
import { chainName, chainNetworkName, chainOn } from '../../../../shared/networks.ts';
import { ok } from '../../../../shared/reply.ts';
import { assertMaySteer } from '../../access/steering.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { type AuthorizedCall, operationNeeding } from '../../../platform/operations/operation.ts';
import { OPERATOR_AGENT } from '../../../../shared/built-in-agents.ts';
import { toolArguments, toolName } from '../steps/action.ts';
import { agentIdField, agentMeant, roles } from '../runtime/agents.ts';
import type { Percept, Percepts } from './percepts.ts';

const operation = operationNeeding<{ ledger: Ledger; loop: { percepts: Percepts } }>();

export const perceptView = z.object({
  name: z.string(),
  type: z.enum(['tool', 'wallet_balance']),
  source: z.string().describe('The tool and path, or the network'),
  namespace: z.string(),
  every_seconds: z.int(),
  value: z.union([z.string(), z.number()]),
  changed_at: z.iso.datetime(),
  problem: z.string().nullable().describe('Why the last poll failed'),
});

export const viewPercept = ({ source, changed_at, ...percept }: Percept) =>
  perceptView.encode({
    ...percept,
    type: source.type,
    source: source.type === 'tool' ? `${source.tool} ${source.path}` : source.network,
    changed_at: timeText(changed_at),
  });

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

function sourceOf({ tool, args, path, wallet, chain }: z.output<typeof perceptInput>): Percept['source'] {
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
    roles,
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
    roles,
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
