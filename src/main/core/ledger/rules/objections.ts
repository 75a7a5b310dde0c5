// Every reason to refuse a purchase, in the order that they are reported.
import { formatUsdc, smallest } from '../../../../shared/amount.ts';
import { barTo } from './agents.ts';
import { type BooksView, existing } from './books.ts';
import { timeOf } from './clock.ts';
import { freezeBar, networkBar } from './controls.ts';
import { scopes, serviceKey } from './keys.ts';
import { policyOf } from './policy.ts';
import type { Purchase, Session } from '../records.ts';
import type { Refusal } from './refusal.ts';
import { MINUTE, sumWithin } from './rolling-window.ts';
import { sessionCapOf, usedIn } from './session-budget.ts';
import { perCallCapOf } from './sessions.ts';
import { totalsOf, usedToday } from './totals.ts';
import { barToToolAt } from './upstreams.ts';

/** What forbids buying this service at any price. */
export function barToBuying(books: BooksView, session: Session, serviceId: string): Refusal | null {
  const agent = existing(books, 'agents', session.agent_id);
  const bar =
    freezeBar(books) ?? barTo(agent, session.network, books.now) ?? networkBar(books, session.network);
  if (bar) return bar;
  if (session.status === 'STOPPED') {
    return { code: 'SESSION_FINISHED', reason: `Session "${session.id}" was stopped.` };
  }
  if (agent.services && !agent.services.includes(serviceId)) return unknownService(serviceId);
  if (session.network === 'sandbox') return null;
  return barToToolAt(books, agent.name, books.get('services', serviceKey(session.network, serviceId))?.url);
}

export function unknownService(serviceId: string): Refusal {
  return {
    code: 'UNKNOWN_SERVICE',
    reason: `"${serviceId}" is not a service that this session may buy. list_services gives those that are.`,
  };
}

/** Checks a price against the operator's approval as it stands now, which may not be as it stood at the quote. */
export function objectionFromApproval(
  books: BooksView,
  { network, service_id, pay_to, amount }: Pick<Purchase, 'network' | 'service_id' | 'pay_to' | 'amount'>,
): Refusal | null {
  const approval = books.get('services', serviceKey(network, service_id));
  if (approval?.pay_to !== pay_to) return unknownService(service_id);
  return priceRise(amount, approval.max_amount);
}

export function priceRise(amount: bigint, maxAmount: bigint): Refusal | null {
  if (amount <= maxAmount) return null;
  return {
    code: 'PRICE_CHANGED',
    reason: `The seller now asks ${formatUsdc(amount)} USDC, above its listed ${formatUsdc(maxAmount)}. Nothing was signed.`,
  };
}

/**
 * The caps that this price would pass. A price equal to what is left is allowed.
 * `counted` is the state of the purchase, if it is already in the totals.
 */
export function capsPassed(
  books: BooksView,
  session: Session,
  { amount, pay_to }: Pick<Purchase, 'amount' | 'pay_to'>,
  counted: Purchase['status'] | null,
): Refusal[] {
  const { network, agent_id } = session;
  const policy = policyOf(books, network);
  const agentCap = smallest(policy.agent_daily_cap, existing(books, 'agents', agent_id).daily_cap);
  const ownHold = counted === null ? 0n : amount;
  const leftToday = (cap: bigint, scope: string) => cap - usedToday(books, totalsOf(books, scope)) + ownHold;
  const thisMinute = sumWithin(MINUTE, totalsOf(books, scopes.wallet(network)).minute, timeOf(books));

  const passed: Refusal[] = [];
  const check = (code: Refusal['code'], left: bigint, name: string, cap: bigint, next: string) => {
    if (amount <= left) return;
    const remainder = `${formatUsdc(left > 0n ? left : 0n)} is left of the ${name} of ${formatUsdc(cap)}`;
    passed.push({ code, reason: `It costs ${formatUsdc(amount)} USDC, and ${remainder}. ${next}` });
  };

  const perCallCap = perCallCapOf(books, session);
  if (amount > perCallCap) {
    const reason = `It costs ${formatUsdc(amount)} USDC, above the per-call cap of ${formatUsdc(perCallCap)}. ${CHEAPER}`;
    passed.push({ code: 'PER_CALL_CAP_EXCEEDED', reason });
  }
  const sessionCap = sessionCapOf(books, session);
  check(
    'SESSION_CAP_EXCEEDED',
    sessionCap - usedIn(books, session) + ownHold,
    'session cap',
    sessionCap,
    CHEAPER,
  );
  check(
    'AGENT_CAP_EXCEEDED',
    leftToday(agentCap, scopes.agent(network, agent_id)),
    "agent's 24-hour cap",
    agentCap,
    LATER,
  );
  check(
    'PAYEE_CAP_EXCEEDED',
    leftToday(policy.payee_daily_cap, scopes.payee(network, pay_to ?? '')),
    "payee's 24-hour cap",
    policy.payee_daily_cap,
    LATER,
  );
  check(
    'WALLET_CAP_EXCEEDED',
    leftToday(policy.wallet_daily_cap, scopes.wallet(network)),
    "wallet's 24-hour cap",
    policy.wallet_daily_cap,
    LATER,
  );
  check(
    'RATE_CAP_EXCEEDED',
    policy.minute_cap - thisMinute + (counted === 'AUTHORIZING' ? amount : 0n),
    "wallet's per-minute cap",
    policy.minute_cap,
    'Wait a minute, then try again.',
  );
  return passed;
}

const CHEAPER = 'Take a cheaper route, or ask the operator to raise it.';
const LATER = 'A new session will not help: wait, or ask the operator to raise it.';

export function needsApproval(books: BooksView, session: Session, amount: bigint): boolean {
  const threshold = policyOf(books, session.network).approval_above;
  return threshold !== null && amount > threshold;
}

/** What stands against a purchase that already holds its funds: asked after an approval, and again by the signer. */
export function objectionToHeld(books: BooksView, purchase: Purchase, builtIn: boolean): Refusal | null {
  const session = existing(books, 'sessions', purchase.session_id);
  const objection =
    barToBuying(books, session, purchase.service_id) ??
    capsPassed(books, session, purchase, purchase.status)[0] ??
    (builtIn ? null : objectionFromApproval(books, purchase));
  if (objection || purchase.approved || !needsApproval(books, session, purchase.amount)) return objection;
  return { code: 'APPROVAL_DENIED', reason: 'The operator has not approved it.' };
}
