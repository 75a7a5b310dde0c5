import type { Ledger } from '../../core/ledger/ledger.ts';
import { OPERATOR_AGENT } from '../../../shared/built-in-agents.ts';
import { isPublic, type Network } from '../../../shared/networks.ts';
import { addAgent, changeGrant } from '../../core/ledger/rules/agents.ts';
import { passphraseNotSet, passphraseRequired, sealKeyOf } from '../../core/ledger/rules/authority.ts';
import type { Books, BooksView } from '../../core/ledger/rules/books.ts';
import type { Session } from '../../core/ledger/records.ts';
import { sessionNamed } from '../../core/ledger/rules/sessions.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';

/** An agent reaches its own sessions, and the operator all of them. */
export function sessionFor(books: BooksView, { caller }: AuthorizedCall, sessionId: string): Session {
  return sessionNamed(books, sessionId, caller.role === 'agent' ? caller.agentId : null);
}

/** Any program with a shell can run the CLI, so real money takes an agent's token or the passphrase. */
export function assertMaySpend(books: BooksView, call: AuthorizedCall, network: Network): void {
  if (call.caller.role === 'agent' || !isPublic(network) || call.seal) return;
  throw sealKeyOf(books) === undefined ? passphraseNotSet() : passphraseRequired();
}

/** The name that a new session of this caller's goes under. */
export function agentFor(books: Books, call: AuthorizedCall, network: Network): string {
  if (call.caller.role === 'agent') return call.caller.agentId;
  assertMaySpend(books, call, network);
  return builtInAgent(books, OPERATOR_AGENT, network);
}

/** Has no token. It gets a public network when the operator, with the passphrase, first sends it there. */
export function builtInAgent(books: Books, name: string, network: Network): string {
  const agent = books.get('agents', name) ?? addAgent(books, { name, kind: 'built_in', token_digest: null });
  if (isPublic(network) && !agent.networks.includes(network)) {
    changeGrant(books, name, { networks: [...agent.networks, network] });
  }
  return name;
}

/** Null for the operator. As the owner of a session, it lets an agent reach its own and the operator all. */
export const agentCalling = ({ caller }: AuthorizedCall) => (caller.role === 'agent' ? caller.agentId : null);

/** Any program with a shell can run the CLI, so real money takes an agent's token or the passphrase. */
export async function requireMaySpend(ledger: Ledger, call: AuthorizedCall, network: Network): Promise<void> {
  if (call.caller.role === 'agent' || !isPublic(network) || call.seal) return;
  throw (await ledger.sealKey()) === undefined ? passphraseNotSet() : passphraseRequired();
}
