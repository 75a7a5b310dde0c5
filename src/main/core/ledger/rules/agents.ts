import { GovernorError } from '../../../../shared/errors.ts';
import { PLAY_MONEY_ONLY } from '../../../../shared/grant.ts';
import { type Network } from '../../../../shared/networks.ts';
import { type Books, type BooksView, existing } from './books.ts';
import { marks } from './keys.ts';
import type { Agent, Grant } from '../records.ts';
import type { Refusal } from './refusal.ts';

export function agentNamed(books: BooksView, name: string): Agent {
  const agent = books.get('agents', name);
  if (!agent)
    throw new GovernorError('UNKNOWN_AGENT', `There is no agent "${name}". See \`governor agent list\`.`);
  return agent;
}

export function agentWithToken(books: BooksView, tokenDigest: string): Agent | undefined {
  const name = books.get('marks', marks.token(tokenDigest))?.value;
  const agent = name === undefined ? undefined : books.get('agents', name);
  return agent?.token_digest === tokenDigest ? agent : undefined;
}

export function addAgent(
  books: Books,
  identity: Pick<Agent, 'name' | 'kind' | 'token_digest'>,
  grant: Partial<Grant> = {},
): Agent {
  const { name } = identity;
  if (books.get('agents', name)) {
    throw new GovernorError('AGENT_EXISTS', `There is already an agent "${name}". Choose another name.`);
  }
  const data = { ...identity, grant: { ...PLAY_MONEY_ONLY, ...grant } };
  books.record({ kind: 'AGENT_ADDED', data }, { agent_id: name, session_id: null });
  return existing(books, 'agents', name);
}

export function changeGrant(books: Books, name: string, fields: Partial<Grant>): Agent {
  const { networks, services, per_call_cap, session_cap, daily_cap, expires_at, governance } = agentNamed(
    books,
    name,
  );
  const grant = {
    networks,
    services,
    per_call_cap,
    session_cap,
    daily_cap,
    expires_at,
    governance,
    ...fields,
  };
  books.record({ kind: 'AGENT_CHANGED', data: { name, grant } }, { agent_id: name, session_id: null });
  return existing(books, 'agents', name);
}

/** Final: its token never works again. Its holds stay until the chain ends them. */
export function revokeAgent(books: Books, name: string): Agent {
  if (agentNamed(books, name).revoked_at === null) {
    books.record({ kind: 'AGENT_REVOKED', data: { name } }, { agent_id: name, session_id: null });
  }
  return existing(books, 'agents', name);
}

export function confirmAgent(books: Books, name: string): Agent {
  if (agentNamed(books, name).suspended_at !== null) {
    books.record({ kind: 'AGENT_CONFIRMED', data: { name } }, { agent_id: name, session_id: null });
  }
  return existing(books, 'agents', name);
}

/** Why this agent may no longer act at all, if that is so. */
export function dismissalOf(agent: Agent, now: number): Refusal | null {
  if (agent.revoked_at !== null) {
    return {
      code: 'AGENT_REVOKED',
      reason: `The operator revoked agent "${agent.name}". Ask for a new token.`,
    };
  }
  if (agent.suspended_at !== null) {
    return {
      code: 'AGENT_SUSPENDED',
      reason: `Agent "${agent.name}" is suspended after a restore. The operator can confirm it: governor agent confirm ${agent.name}`,
    };
  }
  if (agent.expires_at !== null && agent.expires_at <= now) {
    const when = new Date(agent.expires_at).toISOString();
    return {
      code: 'AGENT_EXPIRED',
      reason: `Agent "${agent.name}" expired at ${when}. The operator can extend it.`,
    };
  }
  return null;
}

export function mayGovern(books: BooksView, name: string): boolean {
  const agent = books.get('agents', name);
  return agent?.governance === true && dismissalOf(agent, books.now) === null;
}

/** Why this agent may not spend on this network, if that is so. */
export function barTo(agent: Agent, network: Network, now: number): Refusal | null {
  const dismissal = dismissalOf(agent, now);
  if (dismissal || agent.networks.includes(network)) return dismissal;
  const command = `governor agent set ${agent.name} --networks ${[...agent.networks, network].join()}`;
  return {
    code: 'NETWORK_NOT_GRANTED',
    reason: `Agent "${agent.name}" may not use ${network}. The operator can grant it: ${command}`,
  };
}
