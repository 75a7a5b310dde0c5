import { smallest } from '../../../../shared/amount.ts';
import { GovernorError } from '../../../../shared/errors.ts';
import { PLAY_MONEY_ONLY } from '../../../../shared/grant.ts';
import { isPublic, type Network } from '../../../../shared/networks.ts';
import { common } from '../predicates.ts';
import type { Agent, Grant } from '../records.ts';
import { invariant, type Refusal, refusalError } from '../refusal.ts';
import { type Books, type BooksView, existing, type RowReader } from './books.ts';
import { policyOf } from './policy.ts';

export function agentNamed(books: BooksView, name: string): Agent {
  const agent = books.get('agents', name);
  if (!agent)
    throw new GovernorError('UNKNOWN_AGENT', `There is no agent "${name}". See \`governor agent list\`.`);
  return agent;
}

/** The agent's parent, that agent's parent and so on. */
export function ancestorsOf(rows: RowReader, agent: Agent | undefined): Agent[] {
  if (!agent?.parent) return [];
  const parent = existing(rows, 'agents', agent.parent);
  invariant(parent.seq < agent.seq, 'an agent is older than its parent');
  return [parent, ...ancestorsOf(rows, parent)];
}

/** The agent and its ancestors, all of whose limits bind it. */
export const lineageOf = (rows: RowReader, agent: Agent) => [agent, ...ancestorsOf(rows, agent)];

/** The agent that has this token, and why it may not act, if that is so. */
export function agentWithToken(books: BooksView, tokenDigest: string) {
  const name = books.get('tokens', tokenDigest)?.agent_id;
  const agent = name === undefined ? undefined : books.get('agents', name);
  return agent?.token_digest === tokenDigest ? { agent, refusal: refusalOfAgent(books, agent) } : undefined;
}

export interface NewAgent extends Pick<Agent, 'name' | 'kind' | 'token_digest'> {
  grant?: Partial<Grant>;
  parent?: string;
  budget?: bigint;
}

export function addAgent(books: Books, { grant, ...identity }: NewAgent): Agent {
  const { name, parent } = identity;
  if (parent !== undefined) requireMayAct(books, parent);
  if (books.get('agents', name)) {
    throw new GovernorError('AGENT_EXISTS', `There is already an agent "${name}". Choose another name.`);
  }
  const data = { ...identity, grant: { ...PLAY_MONEY_ONLY, ...grant } };
  books.record({ kind: 'AGENT_ADDED', data }, { agent_id: name, session_id: null });
  return existing(books, 'agents', name);
}

/** Adds an agent of Governor's own if it is missing. It gets a public network when the operator first sends it there. */
export function ensureAgent(
  books: Books,
  { name, network, kind = 'built_in' }: { name: string; network: Network; kind?: 'built_in' | 'demo' },
): void {
  const { networks } = books.get('agents', name) ?? addAgent(books, { name, kind, token_digest: null });
  if (isPublic(network) && !networks.includes(network))
    changeGrant(books, { name, networks: [...networks, network] });
}

export function setBudget(books: Books, data: { name: string; budget: bigint | null }): Agent {
  const { name } = agentNamed(books, data.name);
  books.record({ kind: 'AGENT_BUDGET_SET', data }, { agent_id: name, session_id: null });
  return existing(books, 'agents', name);
}

export function changeGrant(books: Books, { name, ...fields }: { name: string } & Partial<Grant>): Agent {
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

function ownRefusal(agent: Agent, now: number): Refusal | null {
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

/** Why this agent may not act at all, or may not spend on this network, if that is so. */
export function refusalOfAgent(books: BooksView, agent: Agent, network?: Network): Refusal | null {
  for (const one of lineageOf(books, agent)) {
    const refusal = ownRefusal(one, books.now) ?? (network && ungrantedNetwork(one, network));
    if (refusal) return refusal;
  }
  return null;
}

export function requireMayAct(books: BooksView, name: string, network?: Network): void {
  const refusal = refusalOfAgent(books, agentNamed(books, name), network);
  if (refusal) throw refusalError(refusal);
}

export function mayGovern(books: BooksView, name: string): boolean {
  const agent = books.get('agents', name);
  if (!agent || refusalOfAgent(books, agent)) return false;
  return lineageOf(books, agent).every(({ governance }) => governance);
}

/** The only services that the agent and all its ancestors may buy; null for all. */
export function servicesOf(rows: RowReader, agent: Agent): string[] | null {
  return ancestorsOf(rows, agent).reduce((all, { services }) => common(all, services), agent.services);
}

/** The lowest of the policy's cap and those of the agent, which may not exist yet, and its ancestors. */
export function capOf(
  rows: RowReader,
  network: Network,
  name: string,
  field: 'per_call_cap' | 'session_cap',
): bigint {
  const agent = rows.get('agents', name);
  return smallest(
    policyOf(rows, network)[field],
    agent?.[field],
    ...ancestorsOf(rows, agent).map((one) => one[field]),
  );
}

function ungrantedNetwork(agent: Agent, network: Network): Refusal | null {
  if (agent.networks.includes(network)) return null;
  const command = `governor agent set ${agent.name} --networks ${[...agent.networks, network].join()}`;
  return {
    code: 'NETWORK_NOT_GRANTED',
    reason: `Agent "${agent.name}" may not use ${network}. The operator can grant it: ${command}`,
  };
}

export function isRevoked(rows: RowReader, name: string): boolean {
  const agent = rows.get('agents', name);
  return agent !== undefined && lineageOf(rows, agent).some(({ revoked_at }) => revoked_at !== null);
}
