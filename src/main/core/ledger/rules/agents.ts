import { smallest } from '../../../../shared/amount.ts';
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import { PLAY_MONEY_ONLY } from '../../../../shared/grant.ts';
import { isPublic, type Network } from '../../../../shared/networks.ts';
import type { ChangeData } from '../changes.ts';
import { aboutAgent } from '../journal.ts';
import { common, isAbove } from '../predicates.ts';
import { type Agent, type Grant, GRANT_FIELDS } from '../records.ts';
import { invariant, type Refusal, refusalError } from '../refusal.ts';
import { type Books, type BooksView, existing, type RowReader } from './books.ts';
import { policyOf } from './policy.ts';

export function agentNamed(books: BooksView, name: string): Agent {
  const agent = books.get('agents', name);
  if (!agent)
    throw new GovernorError('UNKNOWN_AGENT', `There is no agent "${name}". See \`governor agent list\`.`);
  return agent;
}

/** The agent, its parent, that agent's parent and so on. The limits of all of them bind it. */
export function lineageOf(rows: RowReader, agent: Agent): Agent[] {
  const lineage = [agent];
  for (let child = agent; child.parent !== null;) {
    const parent = existing(rows, 'agents', child.parent);
    invariant(parent.seq < child.seq, 'an agent is older than its parent');
    lineage.push((child = parent));
  }
  return lineage;
}

/** The agent that the operator added, from which this one descends. It may be this one. */
export const rootOf = (rows: RowReader, agent: Agent) =>
  agent.root === null ? agent : existing(rows, 'agents', agent.root);

/** The same by name, for an agent that may not exist yet. */
export const rootNameOf = (rows: RowReader, name: string) => rows.get('agents', name)?.root ?? name;

/** Whether this agent's budget stands in place of the policy's caps on an agent. Only a root's can. */
export const overridesPolicy = (root: Agent | undefined) =>
  root?.overrides_policy === true && root.budget !== null;

export function grantOf(agent: Grant): Grant {
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- these are all of a grant's fields
  return Object.fromEntries(GRANT_FIELDS.map((field) => [field, agent[field]])) as Grant;
}

export const GRANT_LIMITS = [
  'per_call_cap',
  'session_cap',
  'daily_cap',
  'monthly_cap',
  'budget',
  'expires_at',
] as const;

/** What both grants allow. Tags allow nothing, so they are the first one's. */
export function tighterGrant(one: Grant, other: Grant): Grant {
  const lower = GRANT_LIMITS.filter((limit) => isAbove(one[limit], other[limit]));
  return {
    ...grantOf(one),
    ...Object.fromEntries(lower.map((limit) => [limit, other[limit]])),
    networks: common(one.networks, other.networks) ?? [],
    services: common(one.services, other.services),
    providers: common(one.providers, other.providers) ?? [],
    tools: common(one.tools, other.tools),
    governance: one.governance && other.governance,
    overrides_policy: one.overrides_policy && other.overrides_policy,
  };
}

/** What the agent and all its ancestors allow. */
export function grantInForce(rows: RowReader, agent: Agent): Grant {
  return lineageOf(rows, agent).reduce<Grant>(tighterGrant, agent);
}

/** The agent that has this token, and why it may not act, if that is so. */
export function agentWithToken(books: BooksView, tokenDigest: string) {
  const name = books.get('tokens', tokenDigest)?.agent_id;
  const agent = name === undefined ? undefined : books.get('agents', name);
  return agent?.token_digest === tokenDigest ? { agent, refusal: refusalOfAgent(books, agent) } : undefined;
}

export interface NewAgent extends Pick<Agent, 'name' | 'kind' | 'token_digest'> {
  grant?: Partial<Grant>;
  delegation_key?: string;
}

export function addAgent(books: Books, { grant, ...identity }: NewAgent): Agent {
  const { name } = identity;
  if (books.get('agents', name)) {
    throw new GovernorError('AGENT_EXISTS', `There is already an agent "${name}". Choose another name.`);
  }
  const data = { ...identity, grant: { ...PLAY_MONEY_ONLY, ...grant } };
  books.record({ kind: 'AGENT_ADDED', data }, aboutAgent(name));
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

export function changeGrant(books: Books, { name, ...fields }: { name: string } & Partial<Grant>): Agent {
  const grant = { ...grantOf(agentNamed(books, name)), ...fields };
  books.record({ kind: 'AGENT_CHANGED', data: { name, grant } }, aboutAgent(name));
  return existing(books, 'agents', name);
}

/** Its old token stops working, and so do its children's, which follow from that one. Its sessions and totals stay. */
export function replaceToken(books: Books, data: ChangeData['AGENT_TOKEN_REPLACED']): Agent {
  const { name, root, token_digest, revoked_at } = agentNamed(books, data.name);
  if (token_digest === null || revoked_at !== null)
    throw invalid(`Agent "${name}" ${revoked_at === null ? 'is built in, and has no token' : 'is revoked'}.`);
  books.record({ kind: 'AGENT_TOKEN_REPLACED', data }, aboutAgent(name));
  for (const member of books.get('trees', root ?? name)?.members ?? []) {
    if (existing(books, 'agents', member).parent === name) revokeAgent(books, member);
  }
  return existing(books, 'agents', name);
}

/** Final: its token never works again. Its holds stay until the chain ends them. */
export function revokeAgent(books: Books, name: string): Agent {
  if (agentNamed(books, name).revoked_at === null) {
    books.record({ kind: 'AGENT_REVOKED', data: { name } }, aboutAgent(name));
  }
  return existing(books, 'agents', name);
}

export function confirmAgent(books: Books, name: string): Agent {
  if (agentNamed(books, name).suspended_at !== null) {
    books.record({ kind: 'AGENT_CONFIRMED', data: { name } }, aboutAgent(name));
  }
  return existing(books, 'agents', name);
}

function ownRefusal(agent: Agent, now: number): Refusal | null {
  if (agent.revoked_at !== null) {
    return {
      code: 'AGENT_REVOKED',
      reason: `${agent.parent === null ? `The operator revoked agent "${agent.name}"` : `Agent "${agent.name}" was revoked`}. Ask for a new token.`,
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
  return lineageOf(rows, agent).reduce<string[] | null>((all, { services }) => common(all, services), null);
}

/** The lowest of the policy's cap and those of the agent, which may not exist yet, and its ancestors. */
export function capOf(
  rows: RowReader,
  network: Network,
  name: string,
  field: 'per_call_cap' | 'session_cap',
): bigint {
  const agent = rows.get('agents', name);
  const lineage = agent ? lineageOf(rows, agent) : [];
  return smallest(ceilingOf(rows, network, lineage, field), ...lineage.map((one) => one[field]));
}

/** The policy's cap, or what stands in its place for an agent with this lineage. */
export function ceilingOf(
  rows: RowReader,
  network: Network,
  lineage: readonly Agent[],
  field: 'per_call_cap' | 'session_cap',
): bigint {
  const root = lineage.at(-1);
  const own = overridesPolicy(root) ? root?.[field === 'session_cap' ? 'budget' : field] : null;
  if (typeof own !== 'bigint') return policyOf(rows, network)[field];
  return field === 'session_cap' ? smallest(own, ...lineage.map(({ budget }) => budget)) : own;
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
