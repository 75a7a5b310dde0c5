// What it takes for one ledger to allow no more than another does.
import { isDeepStrictEqual } from 'node:util';
import { formatUsdc, smallest } from '../../../shared/amount.ts';
import { isPublic, NETWORKS } from '../../../shared/networks.ts';
import type { Change } from '../ledger/changes.ts';
import { aboutAgent, NOBODY } from '../ledger/journal.ts';
import { ownerOfKey } from '../ledger/keys.ts';
import { common, isAbove } from '../ledger/predicates.ts';
import type { FeatureChange, Tightening } from '../ledger/projection.ts';
import { GRANT_FIELDS, POLICY_FIELDS, type Rows, type Table } from '../ledger/records.ts';
import { tighterGrant } from '../ledger/rules/agents.ts';
import type { RowReader } from '../ledger/rules/books.ts';
import { guardsOf } from '../ledger/rules/guards.ts';
import { policyOf } from '../ledger/rules/policy.ts';
import { projectionKey, stateOf } from '../ledger/rules/projections.ts';
import type { Snapshot } from '../ledger/store.ts';

/** All that the operator has set, held in memory. */
export type Permissions = RowReader & {
  all<Name extends Table>(table: Name): [string, Rows[Name]][];
};

export type Step = Tightening<Change | FeatureChange>;

const TABLES = ['policies', 'agents', 'services', 'permits', 'guards'] as const;

export async function permissionsOf({
  lists,
  view,
  projections,
}: Omit<Snapshot, 'close'>): Promise<Permissions> {
  const tables = new Map<Table, Map<string, Rows[Table] | undefined>>();
  for (const table of TABLES)
    tables.set(table, new Map(await lists.rows(table, null, Number.MAX_SAFE_INTEGER)));
  const keys = projections.filter(({ scope }) => scope === 'global').map((one) => projectionKey(one, NOBODY));
  tables.set(
    'projections',
    await view(({ load }) => new Map(keys.map((key) => [key, load('projections', key)]))),
  );
  // oxlint-disable typescript/no-unsafe-type-assertion -- rows are filed by their table
  return {
    projections,
    get: (table, key) => tables.get(table)?.get(key) as never,
    all: (table) => [...(tables.get(table) ?? [])] as never,
  };
}

export function tightenings(from: Permissions, to: Permissions): Step[] {
  return [policies, agents, services, permits, guards, features].flatMap((of) => [...of(from, to)]);
}

const lower = <Limit extends bigint | number>(one: Limit | null, other: Limit | null) =>
  isAbove(one, other) ? other : one;

function* policies(from: Permissions, to: Permissions): Generator<Step> {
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

function* agents(from: Permissions, to: Permissions): Generator<Step> {
  for (const [name, agent] of from.all('agents')) {
    if (agent.revoked_at !== null) continue;
    const bound = to.get('agents', name);
    const step = (change: Change, sentence: string) => ({ change, subject: aboutAgent(name), sentence });
    if (bound?.revoked_at) {
      yield step({ kind: 'AGENT_REVOKED', data: { name } }, `Agent ${name} is revoked.`);
      continue;
    }
    // An agent with no token is Governor's own, and is made when it is first needed. A child is bound by its root.
    const isStranger = !bound && agent.token_digest !== null && agent.parent === null;
    if (agent.suspended_at === null && (isStranger || bound?.suspended_at))
      yield step({ kind: 'AGENT_SUSPENDED', data: { name } }, `Agent ${name} is suspended.`);
    // Where its calls go by default is a loosening only if that is a public network.
    const goesBack = agent.default_network !== null && isPublic(agent.default_network);
    const grant = bound && {
      ...tighterGrant(agent, bound),
      ...(goesBack && { default_network: bound.default_network }),
    };
    const fields = GRANT_FIELDS.filter((field) => grant && !isDeepStrictEqual(grant[field], agent[field]));
    if (grant && fields.length > 0) {
      const sentence = `Agent ${name} has a narrower grant: ${fields.join(', ').replaceAll('_', ' ')}.`;
      yield step({ kind: 'AGENT_CHANGED', data: { name, grant } }, sentence);
    }
  }
}

function* services(from: Permissions, to: Permissions): Generator<Step> {
  for (const [key, service] of from.all('services')) {
    const { network, service_id } = service;
    const bound = to.get('services', key);
    const max_amount = smallest(service.max_amount, bound?.max_amount);
    const name = `Service ${service_id} on ${network}`;
    if (bound?.url !== service.url || bound.pay_to !== service.pay_to) {
      const change = { kind: 'SERVICE_REMOVED', data: { network, service_id } } as const;
      yield { change, subject: NOBODY, sentence: `${name} is not approved.` };
      continue;
    }
    const other_payees = service.other_payees.filter((payee) => bound.other_payees.includes(payee));
    const isCheaper = max_amount < service.max_amount;
    if (!isCheaper && other_payees.length === service.other_payees.length) continue;
    const change = { kind: 'SERVICE_APPROVED', data: { ...service, max_amount, other_payees } } as const;
    const limit = isCheaper ? `may cost ${formatUsdc(max_amount)} USDC at most` : 'has fewer payees';
    yield { change, subject: NOBODY, sentence: `${name} ${limit}.` };
  }
}

function* permits(from: Permissions, to: Permissions): Generator<Step> {
  for (const [key, permit] of from.all('permits')) {
    const { network, permit_id } = permit;
    const bound = to.get('permits', key);
    const name = `Permit ${permit_id} on ${network}`;
    // A permit for any payee can be narrowed to one, but two patterns or two payees cannot be compared.
    if (
      bound?.match !== permit.match ||
      (bound.pay_to ?? permit.pay_to) !== (permit.pay_to ?? bound.pay_to)
    ) {
      yield {
        change: { kind: 'PERMIT_REMOVED', data: { network, permit_id } },
        subject: NOBODY,
        sentence: `${name} is removed.`,
      };
      continue;
    }
    const data = {
      ...permit,
      max_amount: smallest(permit.max_amount, bound.max_amount),
      pay_to: permit.pay_to ?? bound.pay_to,
      daily_cap: lower(permit.daily_cap, bound.daily_cap),
      agents: common(permit.agents, bound.agents),
      expires_at: lower(permit.expires_at, bound.expires_at),
    };
    if (!isDeepStrictEqual(data, permit))
      yield { change: { kind: 'PERMIT_SET', data }, subject: NOBODY, sentence: `${name} is narrower.` };
  }
}

/** Of two guards with one name, neither can be shown to be the stricter, so the one in `from` stays. */
function* guards(from: Permissions, to: Permissions): Generator<Step> {
  for (const [key, set] of to.all('guards')) {
    const owner = ownerOfKey(key);
    const kept = new Set(guardsOf(from, owner).guards.map(({ name }) => name));
    for (const { seq, set_at, ...data } of set.guards.filter(({ name }) => !kept.has(name))) {
      const sentence = `The guard ${data.name}${owner === null ? '' : ` of ${owner}`} is in force.`;
      yield { change: { kind: 'GUARD_SET', data }, subject: aboutAgent(owner), sentence };
    }
  }
}

function* features(from: Permissions, to: Permissions): Generator<Step> {
  for (const projection of from.projections) {
    const steps = projection.tighten?.(stateOf(from, projection, NOBODY), stateOf(to, projection, NOBODY));
    for (const step of steps ?? []) yield { ...step, change: { ...step.change, projection } };
  }
}
