// Every reason to refuse a purchase, in the order that they are reported.
import { formatUsdc } from '../../../../shared/amount.ts';
import { timeText } from '../../../../shared/fields.ts';
import { LIMIT_NAMES } from '../../../../shared/reply.ts';
import { monthAround } from '../../../../shared/time-zones.ts';
import { counted as countOf } from '../../../../shared/words.ts';
import type { Limit, Spend } from '../inputs.ts';
import { accountKey, keyOn } from '../keys.ts';
import { MinuteFull } from '../minute-full.ts';
import type { Purchase, Session } from '../records.ts';
import { type Refusal, unknownService } from '../refusal.ts';
import { DAY, MINUTE, whenAgedOut } from '../rolling-window.ts';
import type { Ruling } from '../ruling.ts';
import { limitsOn, perCallCapOf, totalsOf } from './accounts.ts';
import { refusalOfAgent, servicesOf } from './agents.ts';
import { type BooksView, existing } from './books.ts';
import { timeOf } from './clock.ts';
import { chainRefusal, freezeRefusal, keyStateOf, networkRefusal } from './controls.ts';
import { unaskedGuard } from './guards.ts';
import { refusalByPermit } from './permits.ts';
import { policyOf } from './policy.ts';
import { refusalByFeatures } from './projections.ts';

/** What forbids buying this service, or from this URL, at any price. */
export function refusalToBuy(
  books: BooksView,
  session: Session,
  serviceId: string,
  url: string | null,
): Refusal | null {
  const { network } = session;
  const agent = existing(books, 'agents', session.agent_id);
  const refusal =
    freezeRefusal(books) ?? refusalOfAgent(books, agent, network) ?? networkRefusal(books, network);
  if (refusal) return refusal;
  if (session.status === 'STOPPED') {
    return { code: 'SESSION_FINISHED', reason: `Session "${session.id}" was stopped.` };
  }
  // An agent that is limited to some services may buy under no other permit.
  const services = servicesOf(books, agent);
  if (services && (url !== null || !services.includes(serviceId))) return unknownService(serviceId);
  if (network === 'sandbox') return null;
  return refusalByFeatures(books, agent.name, url ?? books.get('services', keyOn(network, serviceId))?.url);
}

/**
 * The caps that this price would pass. A price equal to what is left is allowed.
 * `counted` is the state of the purchase, if it is already in the totals.
 */
export function capsPassed(
  books: BooksView,
  session: Session,
  spend: Spend & { amount: bigint },
  counted: Purchase['status'] | null,
): Refusal[] {
  const { amount } = spend;
  const passed: Refusal[] = [];
  const perCallCap = perCallCapOf(books, session);
  if (amount > perCallCap) {
    const reason = `It costs ${formatUsdc(amount)} USDC, above the per-call cap of ${formatUsdc(perCallCap)}. ${CHEAPER}`;
    passed.push({ code: 'PER_CALL_CAP_EXCEEDED', reason });
  }
  for (const limit of limitsOn(books, spend)) {
    const { name, period, cap, used } = limit;
    const isCounted = period === 'minute' ? counted === 'AUTHORIZING' : counted !== null;
    const left = cap - used + (isCounted ? amount : 0n);
    if (amount <= left) continue;
    const refusal = refusalByCap(books, session, { ...limit, used: cap - left }, { amount });
    // A small budget is its agent's per-call cap too, and it is the budget that must be raised.
    if (name === 'budget' && cap <= perCallCap && amount > cap) passed.unshift(refusal);
    else passed.push(refusal);
  }
  return passed;
}

/** Throws `MinuteFull` if waiting would cure all of these refusals. */
export function waitIfOnlyMinute(
  books: BooksView,
  { network }: Session,
  amount: bigint,
  refusals: Refusal[],
): void {
  const isOnlyMinute = refusals.length > 0 && refusals.every(({ code }) => code === 'RATE_CAP_EXCEEDED');
  if (isOnlyMinute && amount <= policyOf(books, network).minute_cap)
    throw new MinuteFull(network, amount, books.now);
}

/** `cost` begins the reason. */
export function refusalByCap(
  books: BooksView,
  session: Session,
  limit: Limit,
  { amount, cost = `It costs ${formatUsdc(amount)} USDC` }: { amount: bigint; cost?: string },
): Refusal {
  const { name, account, code, cap, used } = limit;
  const left = cap - used;
  const words = name === 'minute_cap' ? "wallet's per-minute cap" : LIMIT_NAMES[name];
  const whose =
    account.kind === 'agent' && account.name !== session.agent_id
      ? `, which it shares with agent "${account.name}"`
      : '';
  const remainder = `${formatUsdc(left > 0n ? left : 0n)} is left of the ${words} of ${formatUsdc(cap)}${whose}`;
  return { code, reason: `${cost}, and ${remainder}. ${adviceOn(books, limit, amount, amount - left)}` };
}

const CHEAPER = 'Take a cheaper route, or ask the operator to raise it.';

/** When enough of a cap will be free again to make up a shortfall. Null if waiting cannot do that. */
function whenFreed(books: BooksView, { account, period }: Limit, shortfall: bigint): number | null {
  const totals = totalsOf(books, accountKey(account));
  switch (period) {
    case 'total':
      return null;
    case 'minute':
      return whenAgedOut(MINUTE, totals.minute, timeOf(books), shortfall);
    case 'day':
      return whenAgedOut(DAY, totals.day, timeOf(books), shortfall);
    case 'month':
      return monthAround(books.now, policyOf(books, account.network).time_zone).end;
  }
}

function adviceOn(books: BooksView, limit: Limit, amount: bigint, shortfall: bigint): string {
  if (limit.name === 'budget') {
    const isChild = books.get('agents', limit.account.name)?.parent !== null;
    return `It does not renew: ask ${isChild ? 'whoever gave it' : 'the operator'} for more.`;
  }
  if (limit.name === 'session_cap' || amount > limit.cap) return CHEAPER;
  const at = whenFreed(books, limit, shortfall);
  if (at !== null && limit.period === 'minute')
    return `Try again in ${countOf(Math.ceil((at - books.now) / 1000), 'second')}.`;
  return `A new session will not help: wait${at === null ? '' : ` until ${timeText(at)}`}, or ask the operator to raise it.`;
}

export function needsApproval(books: BooksView, session: Session, amount: bigint): boolean {
  const threshold = policyOf(books, session.network).approval_above;
  return threshold !== null && amount > threshold;
}

/** Why a purchase that already holds its funds may not be signed. It is asked after an approval, and again by the signer. */
export function refusalOfHeld(books: BooksView, purchase: Purchase, builtIn: boolean): Refusal | null {
  const session = existing(books, 'sessions', purchase.session_id);
  const refusal =
    refusalToBuy(books, session, purchase.service_id, purchase.url) ??
    chainRefusal(books, purchase) ??
    capsPassed(books, session, purchase, purchase.status)[0] ??
    (builtIn ? null : refusalByPermit(books, purchase));
  if (refusal || purchase.approved || !needsApproval(books, session, purchase.amount)) return refusal;
  return { code: 'APPROVAL_DENIED', reason: 'The operator has not approved it.' };
}

/** For the signer. With `held`, a committed hold must name its payment. Without it, only a freeze refuses. */
export function signingCheck(
  books: BooksView,
  held?: { purchase: Purchase; builtIn: boolean; ruling: Ruling },
) {
  const keys = keyStateOf(books);
  if (!held) return { keys, refusal: freezeRefusal(books) };
  const [built, stored] = [held.purchase, existing(books, 'purchases', held.purchase.id)];
  const isSame =
    stored.status === 'AUTHORIZING' &&
    stored.payment?.id === built.payment?.id &&
    stored.payment?.renewals === built.payment?.renewals &&
    (['network', 'chain', 'agent_id', 'amount', 'metered', 'pay_to', 'url'] as const).every(
      (field) => stored[field] === built[field],
    );
  const refusal: Refusal | null = isSame
    ? (refusalOfHeld(books, stored, held.builtIn) ?? unaskedGuard(books, stored, held.ruling))
    : { code: 'PAYMENT_UNCERTAIN', reason: 'No committed hold names this transaction.' };
  return { keys, refusal };
}
