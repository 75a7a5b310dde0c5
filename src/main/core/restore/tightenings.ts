// What it takes for one ledger to allow no more than another does.
import { isDeepStrictEqual } from 'node:util';
import { formatUsdc, smallest } from '../../../shared/amount.ts';
import { NETWORKS } from '../../../shared/networks.ts';
import { isAbove } from '../ledger/rules/authority.ts';
import type { BooksView } from '../ledger/rules/books.ts';
import type { Change } from '../ledger/changes.ts';
import { guardsOf } from '../ledger/rules/guards.ts';
import { NOBODY, type Subject } from '../ledger/journal.ts';
import { marks, ownerKey } from '../ledger/rules/keys.ts';
import { POLICY_FIELDS, policyOf } from '../ledger/rules/policy.ts';
import { type Agent, type Grant, grantSchema, type Rows, type Table } from '../ledger/records.ts';
import { toolsGranted, upstreamsOf } from '../ledger/rules/upstreams.ts';
import type { Snapshot } from '../ledger/store.ts';

/** All that the operator has set, held in memory. */
export type Settings = Pick<BooksView, 'get'> & {
  all<Name extends Table>(table: Name): [string, Rows[Name]][];
};

export interface Tightening {
  change: Change;
  subject: Subject;
  /** For the operator. */
  sentence: string;
}

const TABLES = ['policies', 'agents', 'services', 'guards'] as const;

export async function settingsOf({ lists, view }: Pick<Snapshot, 'lists' | 'view'>): Promise<Settings> {
  const tables = new Map<Table, Map<string, Rows[Table] | undefined>>();
  for (const table of TABLES)
    tables.set(table, new Map(await lists.rows(table, null, Number.MAX_SAFE_INTEGER)));
  tables.set('marks', new Map([[marks.upstreams, await view(({ load }) => load('marks', marks.upstreams))]]));
  // oxlint-disable typescript/no-unsafe-type-assertion -- rows are filed by their table
  return {
    get: (table, key) => tables.get(table)?.get(key) as never,
    all: (table) => [...(tables.get(table) ?? [])] as never,
  };
}

export function tightenings(from: Settings, to: Settings): Tightening[] {
  return [policies, agents, services, guards, upstreams].flatMap((of) => [...of(from, to)]);
}

const about = (agent_id: string | null): Subject => ({ agent_id, session_id: null });

/** Null is everything. */
function common<Item>(one: Item[] | null, other: Item[] | null): Item[] | null {
  return one === null ? other : one.filter((item) => other?.includes(item) ?? true);
}

const lower = <Limit extends bigint | number>(one: Limit | null, other: Limit | null) =>
  isAbove(one, other) ? other : one;

function* policies(from: Settings, to: Settings): Generator<Tightening> {
  for (const network of NETWORKS) {
    const [policy, bound] = [policyOf(from, network), policyOf(to, network)];
    const looser = POLICY_FIELDS.filter((field) => isAbove(policy[field], bound[field]));
    if (looser.length === 0) continue;
    const lowered = { ...policy, ...Object.fromEntries(looser.map((field) => [field, bound[field]])) };
    const caps = looser.map(
      (field) => `${field.replaceAll('_', ' ')} ${formatUsdc(bound[field] ?? 0n)} USDC`,
    );
    const sentence = `The ${network} policy has ${caps.join(', ')}.`;
    yield { change: { kind: 'POLICY_SET', data: { network, policy: lowered } }, subject: NOBODY, sentence };
  }
}

function* agents(from: Settings, to: Settings): Generator<Tightening> {
  for (const [name, agent] of from.all('agents')) {
    if (agent.revoked_at !== null) continue;
    const bound = to.get('agents', name);
    const step = (change: Change, sentence: string) => ({ change, subject: about(name), sentence });
    if (bound?.revoked_at) {
      yield step({ kind: 'AGENT_REVOKED', data: { name } }, `Agent ${name} is revoked.`);
      continue;
    }
    // An agent with no token is Governor's own, and is made when it is first needed.
    const isStranger = !bound && agent.token_digest !== null;
    if (agent.suspended_at === null && (isStranger || bound?.suspended_at))
      yield step({ kind: 'AGENT_SUSPENDED', data: { name } }, `Agent ${name} is suspended.`);
    const grant = bound && tighterGrant(agent, bound);
    const fields = grantSchema
      .keyof()
      .options.filter((field) => grant && !isDeepStrictEqual(grant[field], agent[field]));
    if (grant && fields.length > 0) {
      const sentence = `Agent ${name} has a narrower grant: ${fields.join(', ').replaceAll('_', ' ')}.`;
      yield step({ kind: 'AGENT_CHANGED', data: { name, grant } }, sentence);
    }
  }
}

function tighterGrant(one: Agent, other: Agent): Grant {
  return {
    networks: common(one.networks, other.networks) ?? [],
    services: common(one.services, other.services),
    per_call_cap: lower(one.per_call_cap, other.per_call_cap),
    session_cap: lower(one.session_cap, other.session_cap),
    daily_cap: lower(one.daily_cap, other.daily_cap),
    expires_at: lower(one.expires_at, other.expires_at),
    governance: one.governance && other.governance,
  };
}

function* services(from: Settings, to: Settings): Generator<Tightening> {
  for (const [key, service] of from.all('services')) {
    const { network, service_id } = service;
    const bound = to.get('services', key);
    const max_amount = smallest(service.max_amount, bound?.max_amount);
    const name = `Service ${service_id} on ${network}`;
    if (bound?.url !== service.url || bound.pay_to !== service.pay_to) {
      const change = { kind: 'SERVICE_REMOVED', data: { network, service_id } } as const;
      yield { change, subject: NOBODY, sentence: `${name} is not approved.` };
    } else if (max_amount < service.max_amount) {
      const change = { kind: 'SERVICE_APPROVED', data: { ...service, max_amount } } as const;
      yield { change, subject: NOBODY, sentence: `${name} may cost ${formatUsdc(max_amount)} USDC at most.` };
    }
  }
}

/** Of two guards with one name, neither can be shown to be the stricter, so the one in `from` stays. */
function* guards(from: Settings, to: Settings): Generator<Tightening> {
  for (const [key, set] of to.all('guards')) {
    const owner = key === ownerKey(null) ? null : key.slice(ownerKey('').length);
    const kept = new Set(guardsOf(from, owner).guards.map(({ name }) => name));
    for (const { seq, set_at, ...data } of set.guards.filter(({ name }) => !kept.has(name))) {
      const sentence = `The guard ${data.name}${owner === null ? '' : ` of ${owner}`} is in force.`;
      yield { change: { kind: 'GUARD_SET', data }, subject: about(owner), sentence };
    }
  }
}

function* upstreams(from: Settings, to: Settings): Generator<Tightening> {
  const registered = new Set(upstreamsOf(to).map(({ name }) => name));
  for (const { name: server, grants } of upstreamsOf(from)) {
    if (!registered.has(server)) {
      const sentence = `The MCP server ${server} is not registered.`;
      yield { change: { kind: 'UPSTREAM_REMOVED', data: { name: server } }, subject: NOBODY, sentence };
      continue;
    }
    for (const { agent, tools: granted } of grants) {
      const tools = common(granted, toolsGranted(to, server, agent));
      if (isDeepStrictEqual(tools, granted)) continue;
      const sentence = `Agent ${agent} has fewer tools of ${server}.`;
      yield {
        change: { kind: 'TOOLS_GRANTED', data: { server, agent, tools } },
        subject: about(agent),
        sentence,
      };
    }
  }
}
