// Finds the agent whose loop a call is about.
import { GovernorError } from '../../../../shared/errors.ts';
import { identifier } from '../../../../shared/fields.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import { OPERATOR_AGENT } from '../../../../shared/built-in-agents.ts';
import { ownerName, ownerNamed } from '../../logic/owners.ts';
import type { World } from '../../logic/types.ts';

/** Automation's operations are for both, unless they say otherwise. */
export const roles = ['agent', 'operator'] as const;

export const agentIdField = {
  agent_id: identifier
    .optional()
    .describe("For the operator: whose loop, by default the operator's own. An agent leaves it out"),
};

export async function agentMeant(
  ledger: Ledger,
  { caller }: AuthorizedCall,
  named?: string,
): Promise<string> {
  if (caller.role === 'agent') {
    if (named === undefined || named === caller.agentId) return caller.agentId;
    throw new GovernorError('FORBIDDEN', 'An agent reaches only its own loop. Leave out agent_id.');
  }
  if (named === undefined || named === OPERATOR_AGENT) return OPERATOR_AGENT;
  return (await ledger.agent(named)).name;
}

/** Throws if the agent is revoked or has expired. It creates the operator's built-in agent on first use. */
export async function assertMayRun(ledger: Ledger, agentId: string): Promise<void> {
  if (agentId === OPERATOR_AGENT) await ledger.ensureAgent({ name: agentId, network: 'sandbox' });
  await ledger.requireMayAct(agentId);
}

/** The operator's own agent watches the operator's facts. */
export const worldOf = (agentId: string, namespace: string): World => ({
  owner: ownerNamed(agentId),
  namespace,
});

export const agentOfWorld = ({ owner }: World) => ownerName(owner);
