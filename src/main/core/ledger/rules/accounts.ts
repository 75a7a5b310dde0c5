// An account has totals and limits. The check of a purchase and its booking both go through `accountsOf`.
import { MAX_AMOUNT, smallest } from '../../../../shared/amount.ts';
import type { LimitName } from '../../../../shared/reply.ts';
import { monthAround } from '../../../../shared/time-zones.ts';
import type { AccountState, Limit, Spend } from '../inputs.ts';
import { accountKey, keyOn, walletAccount } from '../keys.ts';
import type { Account, Session, Totals } from '../records.ts';
import { DAY, MINUTE, MONTH, sumWithin } from '../rolling-window.ts';
import { capOf, lineageOf, overridesPolicy } from './agents.ts';
import { type BooksView, existing, type RowReader, type RowWriter } from './books.ts';
import { timeOf } from './clock.ts';
import { policyOf } from './policy.ts';

const NOTHING_YET: Totals = {
  settled: 0n,
  held: 0n,
  model_settled: 0n,
  model_held: 0n,
  model_calls: 0,
  reservations: 0,
  authorizations: 0,
  purchases: 0,
  refusals: 0,
  day: [],
  month: [],
  minute: [],
};

export const totalsOf = (rows: RowReader, key: string): Totals => rows.get('totals', key) ?? NOTHING_YET;

/** The accounts that a spend counts against, from the narrowest to the widest. */
export function accountsOf(
  rows: RowReader,
  { network, session_id, agent_id, permit_id, pay_to, host }: Spend,
): Account[] {
  const accounts: Account[] = [];
  const add = (kind: Account['kind'], name: string | null | undefined) =>
    name && accounts.push({ kind, network, name });
  add('session', session_id);
  const agent = agent_id === undefined ? undefined : rows.get('agents', agent_id);
  if (agent) for (const { name } of lineageOf(rows, agent)) add('agent', name);
  else add('agent', agent_id);
  add('permit', permit_id);
  add('payee', pay_to);
  // A seller may name a new payee in each quote, so its cap follows its host too.
  add('host', host);
  add('wallet', network);
  return accounts;
}

export function adjustAccounts(
  rows: RowWriter,
  spend: Spend,
  adjust: (totals: Totals, kind: Account['kind']) => Totals,
): void {
  for (const account of accountsOf(rows, spend)) {
    const key = accountKey(account);
    rows.put('totals', key, adjust(totalsOf(rows, key), account.kind));
  }
}

/** Each kind of cap, with the code of a purchase that it refuses and the time that it counts. */
const CAPS = {
  session_cap: ['SESSION_CAP_EXCEEDED', 'total'],
  budget: ['BUDGET_EXCEEDED', 'total'],
  agent_daily_cap: ['AGENT_CAP_EXCEEDED', 'day'],
  monthly_cap: ['MONTHLY_CAP_EXCEEDED', 'month'],
  permit_daily_cap: ['PERMIT_CAP_EXCEEDED', 'day'],
  payee_daily_cap: ['PAYEE_CAP_EXCEEDED', 'day'],
  wallet_daily_cap: ['WALLET_CAP_EXCEEDED', 'day'],
  wallet_monthly_cap: ['MONTHLY_CAP_EXCEEDED', 'month'],
  minute_cap: ['RATE_CAP_EXCEEDED', 'minute'],
} as const satisfies Record<Limit['name'], [Limit['code'], Limit['period']]>;

/** The caps that an account can have. A cap of null is not set. */
function capsOf(
  rows: RowReader,
  { kind, network, name }: Account,
): [Limit['name'], bigint | null | undefined][] {
  const policy = policyOf(rows, network);
  switch (kind) {
    case 'session':
      return [['session_cap', ownCapOf(rows, existing(rows, 'sessions', name))]];
    case 'agent': {
      const agent = rows.get('agents', name);
      // The policy's cap on a root binds its whole tree, so a child needs none of its own.
      const isExempt = agent && (agent.parent !== null || overridesPolicy(agent));
      return [
        ['budget', agent?.budget],
        ['agent_daily_cap', isExempt ? agent.daily_cap : smallest(policy.agent_daily_cap, agent?.daily_cap)],
        ['monthly_cap', agent?.monthly_cap],
      ];
    }
    case 'permit':
      return [['permit_daily_cap', rows.get('permits', keyOn(network, name))?.daily_cap]];
    case 'payee':
    case 'host':
      return [['payee_daily_cap', policy.payee_daily_cap]];
    case 'wallet':
      return [
        ['wallet_daily_cap', policy.wallet_daily_cap],
        ['wallet_monthly_cap', policy.wallet_monthly_cap],
        ['minute_cap', policy.minute_cap],
      ];
  }
}

/** An unresolved hold counts against a total, a day or a month, however old it is. */
function usedOver(books: BooksView, { network }: Account, period: Limit['period'], totals: Totals): bigint {
  switch (period) {
    case 'total':
      return totals.held + totals.settled;
    case 'minute':
      return sumWithin(MINUTE, totals.minute, timeOf(books));
    case 'day':
      return totals.held + sumWithin(DAY, totals.day, timeOf(books));
    case 'month': {
      const { start } = monthAround(books.now, policyOf(books, network).time_zone);
      return (
        totals.held +
        sumWithin(
          MONTH,
          totals.month.filter(([at]) => at >= start),
          timeOf(books),
        )
      );
    }
  }
}

export function accountState(books: BooksView, account: Account): AccountState {
  const totals = totalsOf(books, accountKey(account));
  const limits: Limit[] = [];
  for (const [name, cap] of capsOf(books, account)) {
    if (typeof cap !== 'bigint') continue;
    const [code, period] = CAPS[name];
    const [used, modelHeld] = [
      usedOver(books, account, period, totals),
      period === 'minute' ? 0n : totals.model_held,
    ];
    limits.push({ name, account, code, period, cap, used, modelHeld });
  }
  return { account, totals, limits };
}

/** Every cap that a spend must fit, from the narrowest account to the widest. */
export function limitsOn(books: BooksView, spend: Spend): Limit[] {
  const limits: Limit[] = [];
  for (const account of accountsOf(books, spend)) limits.push(...accountState(books, account).limits);
  return limits;
}

export const leftOf = ({ cap, used }: Pick<Limit, 'cap' | 'used'>) => (cap > used ? cap - used : 0n);

/** The session's own cap, or its agent's if that was lowered since. Null if only a budget bounds it. */
function ownCapOf(rows: RowReader, session: Session): bigint | null {
  const lineage = lineageOf(rows, existing(rows, 'agents', session.agent_id));
  let lowered: bigint | null = null;
  for (const { session_cap, session_cap_seq } of lineage) {
    if (session_cap !== null && session_cap_seq > session.session_cap_seq)
      lowered = smallest(session_cap, lowered);
  }
  if (!session.follows_budget) return smallest(session.session_cap, lowered);
  if (overridesPolicy(lineage.at(-1))) return lowered;
  return capOf(rows, session.network, session.agent_id, 'session_cap');
}

/** The cap in force. What is already used may be above it. */
export function sessionCapOf(rows: RowReader, session: Session): bigint {
  return ownCapOf(rows, session) ?? capOf(rows, session.network, session.agent_id, 'session_cap');
}

export function perCallCapOf(rows: RowReader, session: Session): bigint {
  return smallest(capOf(rows, session.network, session.agent_id, 'per_call_cap'), session.per_call_cap);
}

export const sessionTotals = (rows: RowReader, { id, network }: Session) =>
  totalsOf(rows, accountKey({ kind: 'session', network, name: id }));

/** What is left of the session's cap. For a session that follows a budget, that is what is left of the budget. */
export function availableIn(rows: RowReader, session: Session): bigint {
  const leftIn = (limit: bigint, { settled, held }: Totals) => leftOf({ cap: limit, used: settled + held });
  const cap = ownCapOf(rows, session);
  const own = cap === null ? MAX_AMOUNT : leftIn(cap, sessionTotals(rows, session));
  if (!session.follows_budget) return own;
  const { network, agent_id } = session;
  const budgets = lineageOf(rows, existing(rows, 'agents', agent_id)).map(({ name, budget }) =>
    budget === null ? null : leftIn(budget, totalsOf(rows, accountKey({ kind: 'agent', network, name }))),
  );
  return smallest(own, ...budgets);
}

/**
 * The least that is left under any cap or budget, or in the wallet. The minute's cap only makes a purchase wait, so it
 * is left out.
 */
export function spendableOn(
  books: BooksView,
  spend: Spend,
  paysSellers = false,
): { spendable: bigint; limited_by: LimitName; remaining: bigint } {
  let least = { spendable: MAX_AMOUNT, limited_by: 'wallet_daily_cap' as LimitName };
  let remaining = MAX_AMOUNT;
  for (const limit of limitsOn(books, spend)) {
    if (limit.name === 'minute_cap') continue;
    if (leftOf(limit) < least.spendable) least = { spendable: leftOf(limit), limited_by: limit.name };
    remaining = smallest(remaining, leftOf({ cap: limit.cap, used: limit.used - limit.modelHeld }));
  }
  // No wallet pays for a model, so its balance is no limit while all of the money may go to models.
  const mayBeModels = !paysSellers && books.get('agents', spend.agent_id ?? '')?.providers.length;
  const inWallets = mayBeModels ? null : fundsLeft(books, spend);
  if (inWallets !== null && inWallets < least.spendable)
    least = { spendable: inWallets, limited_by: 'wallet_balance' };
  return { ...least, remaining: smallest(remaining, inWallets) };
}

/** Null if it is not known. */
function fundsLeft(books: BooksView, { network }: Spend): bigint | null {
  const known = books.fundsOn?.(network);
  if (!known) return null;
  const [then, now] = [known.totals, totalsOf(books, accountKey(walletAccount(network)))];
  const used = now.settled - now.model_settled + now.held - now.model_held;
  return leftOf({ cap: known.usdc + then.settled - then.model_settled, used });
}

export function spendableIn(books: BooksView, { id, network, agent_id, seller }: Session) {
  const spend = { ...(seller === 'several' ? null : seller), network, agent_id, session_id: id };
  return spendableOn(books, spend, seller !== null);
}
