import { OPERATOR_AGENT } from '../../../shared/built-in-agents.ts';
import { isPublic, type Network } from '../../../shared/networks.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { passphraseNotSet, passphraseRequired } from '../../core/ledger/refusal.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';

/** Null for the operator. As a session's `ownerId`, it lets an agent reach its own sessions and the operator all. */
export const agentCalling = ({ caller }: AuthorizedCall) => (caller.role === 'agent' ? caller.agentId : null);

/** Any program with a shell can run the CLI, so real money takes an agent's token or the passphrase. */
export const spenderOf = (call: AuthorizedCall) => ({
  ownerId: agentCalling(call),
  mayPayRealMoney: call.caller.role === 'agent' || call.seal !== undefined,
});

export async function requireMaySpend(ledger: Ledger, call: AuthorizedCall, network: Network): Promise<void> {
  if (spenderOf(call).mayPayRealMoney || !isPublic(network)) return;
  throw (await ledger.sealKey()) === undefined ? passphraseNotSet() : passphraseRequired();
}

/** The agent that a new session of this caller's belongs to. */
export function sessionOwner(call: AuthorizedCall): { agent_id: string; agentKind?: 'built_in' } {
  const agent_id = agentCalling(call);
  return agent_id === null ? { agent_id: OPERATOR_AGENT, agentKind: 'built_in' } : { agent_id };
}
