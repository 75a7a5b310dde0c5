import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { amount, positiveAmount } from '../../../shared/amount.ts';
import { GovernorError } from '../../../shared/errors.ts';
import { identifier, instant } from '../../../shared/fields.ts';
import { ok } from '../../../shared/reply.ts';
import { freeExpiredHolds } from '../../core/gate/reconciler.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { keysOf } from '../../core/ledger/token-keys.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { spendingView } from './agent-views.ts';
import { agentCalling } from './ownership.ts';

const operation = operationNeeding<{ ledger: Ledger }>();

const childView = z.object({
  name: z.string().describe('What you called it'),
  agent_id: z.string().describe('Its name as an agent, which has a suffix if yours was taken'),
  amount: amount.nullable(),
  expires_at: instant.nullable(),
  revoked_at: instant.nullable(),
  spending: spendingView,
});

function viewChild(child: Awaited<ReturnType<Ledger['agentState']>>): z.input<typeof childView> {
  const { name: agent_id, delegation, budget } = child;
  return childView.encode({ ...child, name: delegation?.label ?? agent_id, agent_id, amount: budget });
}

export const delegationOperations = [
  operation({
    name: 'delegate_budget',
    description:
      'Gives a token for a sub-agent that may spend up to `amount` of your money. Repeating a request gives the same token.',
    roles: ['agent'],
    effect: 'write',
    input: z.strictObject({
      name: identifier,
      amount: positiveAmount,
      expires_at: instant.optional().describe('It never outlives you'),
    }),
    output: z.object({ token: z.string(), ...childView.shape }),
    async run({ name: label, expires_at = null, ...asked }, { ledger }, { caller }) {
      if (caller.role !== 'agent' || !caller.token) {
        throw new GovernorError(
          'FORBIDDEN',
          "Only a call that is made with the agent's own token can add a child.",
        );
      }
      const parent = { parent: caller.agentId, keys: keysOf(caller.token()) };
      const salt = randomBytes(16).toString('hex');
      const { child, token } = await ledger.delegate({ ...parent, ...asked, label, expires_at, salt });
      return ok({ token, ...viewChild(await ledger.agentState(child.name)) });
    },
  }),

  operation({
    name: 'list_delegations',
    description:
      'Lists your children that are neither revoked nor expired, with what each has spent and has left.',
    roles: ['agent'],
    effect: 'read',
    input: z.strictObject({}),
    output: z.object({ children: z.array(childView) }),
    run: async (_input, { ledger }, call) =>
      ok({ children: (await ledger.childrenOf(agentCalling(call) ?? '')).map(viewChild) }),
  }),

  operation({
    name: 'revoke_delegation',
    description: 'Ends a sub-agent and its own children for good, and gives what they spent.',
    roles: ['agent'],
    effect: 'write',
    input: z.strictObject({ name: identifier }),
    output: childView,
    async run({ name }, { ledger }, call) {
      const child = await ledger.revokeDelegation({ parent: agentCalling(call) ?? '', name });
      await freeExpiredHolds(ledger);
      return ok(viewChild(await ledger.agentState(child.name)));
    },
  }),
];
