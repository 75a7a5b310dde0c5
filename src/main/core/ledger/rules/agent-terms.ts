// The operator gives an agent its terms in one step, and learns which of the policy's caps would stop it short of them.
import { MAX_AMOUNT, smallest } from '../../../../shared/amount.ts';
import { invalid } from '../../../../shared/errors.ts';
import { type BindingCap, perCallCapFor, PLAY_MONEY_ONLY } from '../../../../shared/grant.ts';
import { type Network, NETWORKS } from '../../../../shared/networks.ts';
import { accountKey } from '../keys.ts';
import type { Agent, Grant } from '../records.ts';
import { leftOf, limitsOn, spendableOn, totalsOf } from './accounts.ts';
import {
  addAgent,
  agentNamed,
  changeGrant,
  grantInForce,
  lineageOf,
  type NewAgent,
  overridesPolicy,
  refusalOfAgent,
} from './agents.ts';
import { type Books, type BooksView } from './books.ts';
import { policyOf, setPolicy } from './policy.ts';

export interface Terms {
  grant: Partial<Grant>;
  /** It expires this long from now. */
  forMs?: number;
  /** Added to its budget. */
  topUp?: bigint;
  /** Also raises each cap of the policy that would bind before its own limits. */
  raisePolicy?: boolean;
}

/** An agent that is revoked, expired, suspended or not granted this network has nothing left, whatever its caps. */
export function spendableBy(books: BooksView, name: string, network: Network) {
  const agent = books.get('agents', name);
  const left = spendableOn(books, { network, agent_id: name });
  return agent && refusalOfAgent(books, agent, network) ? { ...left, spendable: 0n } : left;
}

/** An agent as its ancestors leave it, with what it and its descendants have spent on each network. */
export function agentState(books: BooksView, name: string) {
  const agent = agentNamed(books, name);
  const [grant, lineage] = [grantInForce(books, agent), lineageOf(books, agent)];
  const since = (field: 'revoked_at' | 'suspended_at') =>
    lineage.find((one) => one[field] !== null)?.[field] ?? null;
  return {
    ...agent,
    ...grant,
    revoked_at: since('revoked_at'),
    suspended_at: since('suspended_at'),
    has_children: agent.root === null && books.get('trees', name) !== undefined,
    spending: grant.networks.map((network) => {
      const { settled, held, purchases, model_settled, model_calls } = totalsOf(
        books,
        accountKey({ kind: 'agent', network, name }),
      );
      return {
        network,
        settled,
        held,
        purchases,
        model_settled,
        model_calls,
        ...spendableBy(books, name, network),
      };
    }),
  };
}

export function openAgent(books: Books, { identity, ...terms }: Terms & { identity: NewAgent }) {
  const { networks = PLAY_MONEY_ONLY.networks } = terms.grant;
  // Networks are in the order of their money's worth, so real money is the default only where there is no other.
  const opening = { tools: [], default_network: NETWORKS.find((one) => networks.includes(one)) ?? null };
  const grant = grantFrom(books, { ...PLAY_MONEY_ONLY, networks, ...opening, parent: null }, terms);
  return outcomeOf(books, addAgent(books, { ...identity, grant: { ...opening, ...grant } }), terms);
}

export function changeAgent(books: Books, { name, ...terms }: Terms & { name: string }) {
  const grant = grantFrom(books, agentNamed(books, name), terms);
  return outcomeOf(books, changeGrant(books, { name, ...grant }), terms);
}

/** The fields to set, with those that follow from them. */
function grantFrom(books: BooksView, current: Grant & Pick<Agent, 'parent'>, terms: Terms): Partial<Grant> {
  const { forMs, topUp } = terms;
  const grant = { ...terms.grant };
  if (forMs !== undefined) grant.expires_at = books.now + forMs;
  if (topUp !== undefined) {
    if (current.budget === null) throw invalid('This agent has no budget to top up. Give it one instead.');
    grant.budget = smallest(MAX_AMOUNT, current.budget + topUp);
  }
  if (grant.budget === null) grant.overrides_policy = false;
  else if (grant.budget !== undefined && current.budget === null && current.parent === null) {
    grant.overrides_policy = true;
    if (grant.per_call_cap === undefined)
      grant.per_call_cap = current.per_call_cap ?? perCallCapFor(grant.budget);
  }

  const { networks, default_network } = { ...current, ...grant };
  if (default_network === null || networks.includes(default_network)) return grant;
  if (grant.default_network)
    throw invalid(`default_network must be one of its networks, and ${default_network} is not.`);
  // Another network may have real money, so none takes its place unasked.
  return { ...grant, default_network: null };
}

function outcomeOf(books: Books, agent: Agent, { raisePolicy }: Terms) {
  const isStopped = agent.parent !== null || agent.revoked_at !== null;
  const binding = isStopped ? [] : agent.networks.flatMap((network) => bindingCaps(books, agent, network));
  if (!raisePolicy) return { ...agentState(books, agent.name), binding_caps: binding, raised_caps: [] };
  for (const network of new Set(binding.map((one) => one.network))) {
    const caps = binding
      .filter((one) => one.network === network)
      .map(({ cap, needed }) => [cap, needed] as const);
    setPolicy(books, network, Object.fromEntries(caps));
  }
  return { ...agentState(books, agent.name), binding_caps: [], raised_caps: binding };
}

/** The policy's caps that would stop this agent before its own limits do, each with what would be enough. */
function bindingCaps(books: BooksView, agent: Agent, network: Network): BindingCap[] {
  const policy = policyOf(books, network);
  const limits = limitsOn(books, { network, agent_id: agent.name });
  const limit = (name: string) => limits.find((one) => one.name === name);
  const least = (...amounts: (bigint | null)[]) =>
    amounts.every((one) => one === null) ? null : smallest(MAX_AMOUNT, ...amounts);
  const budget = limit('budget');
  const left = budget ? leftOf(budget) : null;
  // With only a monthly cap, each day must allow an even part of it.
  const daily = agent.daily_cap ?? (agent.monthly_cap === null ? null : (agent.monthly_cap + 27n) / 28n);
  const inADay =
    left === null ? least(daily, agent.monthly_cap) : least(left, agent.daily_cap, agent.monthly_cap);
  // All of a budget must fit beside what the wallet has spent lately.
  const onTopOf = (name: string, amount: bigint | null) =>
    amount === null ? null : least(amount + (amount === left ? (limit(name)?.used ?? 0n) : 0n));

  const own = overridesPolicy(agent)
    ? []
    : ([
        ['per_call_cap', agent.per_call_cap],
        ['session_cap', agent.session_cap],
        ['agent_daily_cap', daily],
      ] as const);
  const shared = [
    ['minute_cap', agent.per_call_cap],
    ['payee_daily_cap', onTopOf('wallet_daily_cap', inADay)],
    ['wallet_daily_cap', onTopOf('wallet_daily_cap', inADay)],
    ['wallet_monthly_cap', onTopOf('wallet_monthly_cap', least(left, agent.monthly_cap))],
  ] as const;
  return [...own, ...shared].flatMap(([cap, needed]) => {
    const amount = policy[cap];
    return amount !== null && needed !== null && amount < needed ? [{ network, cap, amount, needed }] : [];
  });
}
