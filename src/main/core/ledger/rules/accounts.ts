// An account has totals and limits. The check of a purchase and its booking both go through `accountsOf`.
import { smallest } from '../../../../shared/amount.ts';
import type { AccountState, Limit, Spend } from '../inputs.ts';
import { accountKey, keyOn } from '../keys.ts';
import type { Account, Session, Totals } from '../records.ts';
import { DAY, MINUTE, sumWithin, type Time } from '../rolling-window.ts';
import { hostOf } from '../url-pattern.ts';
import { ancestorsOf, capOf, lineageOf } from './agents.ts';
import { type BooksView, existing, type RowReader, type RowWriter } from './books.ts';
import { timeOf } from './clock.ts';
import { policyOf } from './policy.ts';

const NOTHING_YET: Totals = {
  settled: 0n,
  held: 0n,
  reservations: 0,
  authorizations: 0,
  purchases: 0,
  refusals: 0,
  day: [],
  minute: [],
};

export const totalsOf = (rows: RowReader, key: string): Totals => rows.get('totals', key) ?? NOTHING_YET;

/** The accounts that a spend counts against, from the narrowest to the widest. */
export function accountsOf(
  rows: RowReader,
  { network, session_id, agent_id, permit_id, pay_to, url }: Spend,
): Account[] {
  const accounts: Account[] = [];
  const add = (kind: Account['kind'], name: string | null | undefined) =>
    name && accounts.push({ kind, network, name });
  add('session', session_id);
  add('agent', agent_id);
  if (agent_id) for (const { name } of ancestorsOf(rows, rows.get('agents', agent_id))) add('agent', name);
  add('permit', permit_id);
  add('payee', pay_to);
  // A seller may name a new payee in each quote, so its cap follows its host too.
  add('host', pay_to && url && hostOf(url));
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

/** The caps that an account can have. A cap of null is not set. */
function capsOf(
  rows: RowReader,
  { kind, network, name }: Account,
): [Limit['code'], Limit['period'], bigint | null | undefined][] {
  const policy = policyOf(rows, network);
  switch (kind) {
    case 'session':
      return [['SESSION_CAP_EXCEEDED', 'total', sessionCapOf(rows, existing(rows, 'sessions', name))]];
    case 'agent': {
      const agent = rows.get('agents', name);
      return [
        ['BUDGET_EXCEEDED', 'total', agent?.budget],
        ['AGENT_CAP_EXCEEDED', 'day', smallest(policy.agent_daily_cap, agent?.daily_cap)],
      ];
    }
    case 'permit':
      return [['PERMIT_CAP_EXCEEDED', 'day', rows.get('permits', keyOn(network, name))?.daily_cap]];
    case 'payee':
    case 'host':
      return [['PAYEE_CAP_EXCEEDED', 'day', policy.payee_daily_cap]];
    case 'wallet':
      return [
        ['WALLET_CAP_EXCEEDED', 'day', policy.wallet_daily_cap],
        ['RATE_CAP_EXCEEDED', 'minute', policy.minute_cap],
      ];
  }
}

/** An unresolved hold counts against a total or a day, however old it is. */
function usedOver(period: Limit['period'], { settled, held, day, minute }: Totals, time: Time): bigint {
  if (period === 'minute') return sumWithin(MINUTE, minute, time);
  return held + (period === 'day' ? sumWithin(DAY, day, time) : settled);
}

export function accountState(books: BooksView, account: Account): AccountState {
  const [totals, time] = [totalsOf(books, accountKey(account)), timeOf(books)];
  const limits: Limit[] = [];
  for (const [code, period, cap] of capsOf(books, account)) {
    if (typeof cap === 'bigint') limits.push({ code, period, cap, used: usedOver(period, totals, time) });
  }
  return { account, totals, limits };
}

/** The session's own cap, or its agent's if that was lowered since. What is already used may be above it. */
export function sessionCapOf(rows: RowReader, session: Session): bigint {
  const lineage = lineageOf(rows, existing(rows, 'agents', session.agent_id));
  const lowered = lineage.filter(({ session_cap_seq }) => session_cap_seq > session.session_cap_seq);
  return smallest(session.session_cap, ...lowered.map(({ session_cap }) => session_cap));
}

export function perCallCapOf(rows: RowReader, session: Session): bigint {
  return smallest(capOf(rows, session.network, session.agent_id, 'per_call_cap'), session.per_call_cap);
}

export const sessionTotals = (rows: RowReader, { id, network }: Session) =>
  totalsOf(rows, accountKey({ kind: 'session', network, name: id }));

export function availableIn(rows: RowReader, session: Session): bigint {
  const { settled, held } = sessionTotals(rows, session);
  const left = sessionCapOf(rows, session) - settled - held;
  return left > 0n ? left : 0n;
}
