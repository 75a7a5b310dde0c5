// Finds the cap that refused a purchase, if it would refuse it still, and whose setting that cap is.
import { formatUsdc } from '../../../shared/amount.ts';
import { isModelCall } from '../../../shared/model-calls.ts';
import { routes } from '../../../shared/routes.ts';
import { money, shortAddress } from '../../../shared/words.ts';
import type { AccountState, Limit } from '../../core/ledger/inputs.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { Account, Agent, Purchase } from '../../core/ledger/records.ts';
import { DAY, MINUTE } from '../../core/ledger/rolling-window.ts';
import type { Cause, Cure } from './views.ts';

type Period = Limit['period'];

/** It includes the cap's amount, so that a cap which was raised and fills again is news. */
export const capId = ({ kind, network, name }: Account, period: Period, cap: bigint) =>
  `cap/${period}/${kind}/${network}/${name}/${cap}`;

export const PERIOD_NAMES: Record<Period, string> = {
  total: 'budget',
  month: 'monthly cap',
  day: 'daily cap',
  minute: 'per-minute cap',
};

export function capName({ kind, name }: Account, period: Period): string {
  const cap = PERIOD_NAMES[period];
  return {
    session: `The cap of session ${name}`,
    agent: `The ${cap} of ${name}`,
    permit: `The ${cap} of permit ${name}`,
    payee: `The ${cap} for payee ${shortAddress(name)}`,
    host: `The ${cap} for ${name}`,
    wallet: `The wallet's ${cap}`,
  }[kind];
}

/** An operation that sets caps, with the input that says whose. */
type CapSetter = Required<Pick<Cure, 'operation' | 'input' | 'command'>>;

const policyOn = (network: string): CapSetter => ({
  operation: 'set_policy',
  input: { network },
  command: `policy set ${network}`,
});
const agentNamed = (name: string): CapSetter => ({
  operation: 'set_agent',
  input: { name },
  command: `agent set ${name}`,
});
const sessionNamed = (session_id: string): CapSetter => ({
  operation: 'set_session_cap',
  input: { session_id },
  command: `session set-cap ${session_id}`,
});

function raise(setter: CapSetter, field: string, cap: bigint, suggested: bigint): Cure {
  const flag = setter.operation === 'set_session_cap' ? '' : `--${field.replaceAll('_', '-')} `;
  return {
    ...setter,
    label: field === 'budget' ? 'Top up the budget' : 'Raise the cap',
    command: `governor ${setter.command} ${flag}"${formatUsdc(suggested)} USDC"`,
    raises: { field, cap: String(cap), suggested: String(suggested) },
  };
}

function cureOf(account: Account, { period, cap, used }: Limit, price: bigint, agent?: Agent): Cure {
  const { kind, network, name } = account;
  const suggested = used + price > 2n * cap ? used + price : 2n * cap;
  const inPolicy = (field: string) => raise(policyOn(network), field, cap, suggested);
  const ofAgent = (field: string) => raise(agentNamed(name), field, cap, suggested);
  switch (kind) {
    case 'session':
      return raise(sessionNamed(name), 'session_cap', cap, suggested);
    case 'agent':
      if (period === 'total') return ofAgent('budget');
      if (period !== 'day') return ofAgent('monthly_cap');
      return agent?.daily_cap === cap ? ofAgent('daily_cap') : inPolicy('agent_daily_cap');
    case 'permit':
      // `permit add` replaces every term, so a command that gave only the cap would drop the permit's other limits.
      return { label: 'Change the permit', route: 'services', command: `governor permit list ${network}` };
    case 'payee':
    case 'host':
      return inPolicy('payee_daily_cap');
    case 'wallet':
      if (period === 'minute') return inPolicy('minute_cap');
      return inPolicy(period === 'day' ? 'wallet_daily_cap' : 'wallet_monthly_cap');
  }
}

/** After this long, all that filled a rolling cap has left it. If it is full again, that is no longer the cause. */
const LASTS_MS: Partial<Record<Period, number>> = {
  minute: MINUTE.spanMs + MINUTE.bucketMs,
  day: DAY.spanMs + DAY.bucketMs,
};

async function accountsOf(ledger: Ledger, purchase: Purchase): Promise<AccountState[]> {
  const { network, agent_id, session_id, permit_id, pay_to, host } = purchase;
  const named = [
    ['session', session_id],
    ['permit', permit_id],
    ['payee', pay_to],
    ['host', host],
  ] as const;
  const [others, { accounts }] = await Promise.all([
    ledger.accountStates(named.flatMap(([kind, name]) => (name ? [{ kind, network, name }] : []))),
    ledger.agentLimits(network, agent_id),
  ]);
  return [...others, ...accounts];
}

/** A model call's hold is not measured against the minute's cap, which refuses one only while it is full. */
const refuses = ({ period, cap, used }: Limit, purchase: Purchase) =>
  period === 'minute' && isModelCall(purchase) ? used >= cap : used + purchase.amount > cap;

/** `lineage` is the purchase's agent and its ancestors. */
export async function capCause(ledger: Ledger, purchase: Purchase, lineage: Agent[], ageMs: number) {
  const { amount, network, code } = purchase;
  for (const { account, limits } of await accountsOf(ledger, purchase)) {
    const limit = limits.find((one) => one.code === code && refuses(one, purchase));
    if (!limit) continue;
    const { period, cap, used } = limit;
    if (amount <= cap && ageMs > (LASTS_MS[period] ?? Infinity)) return null;
    const agent = lineage.find(({ name }) => account.kind === 'agent' && name === account.name);
    const cure = cureOf(account, limit, amount, agent);
    const body = `${formatUsdc(used < cap ? cap - used : 0n)} is left of ${money(cap, network)}, and a purchase needs ${formatUsdc(amount)}.`;
    // There can be hundreds of children, so theirs are one stoppage, which offers the cure of each in turn.
    if (agent?.parent && period === 'total') {
      const root = lineage.at(-1)?.name;
      return {
        id: `children/${network}/${root}`,
        title: `A child of ${root} has used up its budget`,
        body: `For ${agent.name}, ${body}`,
        cure: { ...cure, label: `Top up ${agent.name}` },
      } satisfies Cause;
    }
    return {
      id: capId(account, period, cap),
      title: `${capName(account, period)} is refusing purchases`,
      body,
      cure,
    } satisfies Cause;
  }
  return null;
}

export async function perCallCause(ledger: Ledger, purchase: Purchase, lineage: Agent[]) {
  const { amount, network, session_id, service_id } = purchase;
  const { budget, policy } = await ledger.sessionState(session_id);
  const cap = BigInt(budget.per_call_cap);
  if (amount <= cap) return null;
  const agent = lineage.findLast(({ per_call_cap }) => per_call_cap === cap);
  const setter = agent ? agentNamed(agent.name) : policy.per_call_cap === cap ? policyOn(network) : null;
  const whose = agent ? ` of ${agent.name}` : setter ? '' : ` of session ${session_id}`;
  return {
    id: `per_call/${network}/${setter ? (agent?.name ?? '') : session_id}/${cap}`,
    title: `The per-call cap${whose} is refusing purchases`,
    body: `${service_id} costs ${money(amount, network)}, above the cap of ${formatUsdc(cap)}.`,
    // A session keeps the per-call cap that it asked for.
    cure: setter
      ? raise(setter, 'per_call_cap', cap, amount)
      : {
          label: 'See the session',
          route: routes.session(session_id),
          command: `governor session show ${session_id}`,
        },
  } satisfies Cause;
}
