// Who owns a namespace, and who may act for its owner.
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import { identifier } from '../../../shared/fields.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';
import { OPERATOR_AGENT } from '../../../shared/built-in-agents.ts';
import { OPERATOR, type World } from './types.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { assertMaySteer } from '../access/steering.ts';
import { agentCalling } from '../access/ownership.ts';

export const worldFields = {
  namespace: z
    .string()
    .regex(
      /^[A-Za-z0-9][\w.:/-]{0,63}$/,
      'must be 1 to 64 letters, digits or "_.:/-", starting with a letter or digit',
    )
    .default('default')
    .describe('Facts and rules in one namespace know nothing of another'),
  agent_id: identifier
    .optional()
    .describe(
      'Whose namespace, if it is not your own: one that was shared with you, or for the operator any agent',
    ),
};
export const ownerName = (owner: string) => (owner === OPERATOR ? OPERATOR_AGENT : owner);
/** The operator's tasks and triggers run as a built-in agent. It has the operator's facts, and none of their powers. */
export const ownerNamed = (name: string) => (name === OPERATOR_AGENT ? OPERATOR : name);

export const ownerOf = (call: AuthorizedCall) => ownerNamed(agentCalling(call) ?? OPERATOR_AGENT);

/**
 * The agent whose guards and ledger facts apply to this call, or null for the operator. An agent always gets its own.
 */
export const guardOwnerOf = (call: AuthorizedCall, { owner }: World) =>
  agentCalling(call) ?? (owner === OPERATOR ? null : owner);

/** False for a reader of a shared namespace, who sees its facts and rules and nothing else of its owner's. */
export const isOwnerOrOperator = (call: AuthorizedCall, { owner }: World) =>
  agentCalling(call) === null || ownerOf(call) === owner;

/** An agent's facts set off its triggers and loosen its guards, so the operator changes them with the passphrase. */
export async function assertMayActFor(ledger: Ledger, call: AuthorizedCall, agentId: string): Promise<void> {
  if (agentCalling(call) === agentId) return;
  if (agentCalling(call) !== null) {
    throw new GovernorError('FORBIDDEN', 'An agent changes only what is its own. Leave out agent_id.');
  }
  await ledger.agent(agentId);
  await assertMaySteer(ledger, call);
}
