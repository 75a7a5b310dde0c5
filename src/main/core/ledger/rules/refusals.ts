// Every reason to refuse a purchase, in the order that they are reported.
import { formatUsdc } from '../../../../shared/amount.ts';
import type { Limit, Spend } from '../inputs.ts';
import { keyOn } from '../keys.ts';
import type { Purchase, Session } from '../records.ts';
import { type Refusal, unknownService } from '../refusal.ts';
import type { Ruling } from '../ruling.ts';
import { accountsOf, accountState, perCallCapOf } from './accounts.ts';
import { refusalOfAgent, servicesOf } from './agents.ts';
import { type BooksView, existing } from './books.ts';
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
  for (const account of accountsOf(books, spend)) {
    for (const { code, period, cap, used } of accountState(books, account).limits) {
      const isCounted = period === 'minute' ? counted === 'AUTHORIZING' : counted !== null;
      const left = cap - used + (isCounted ? amount : 0n);
      if (amount <= left) continue;
      const [name, advice] = CAPS[code];
      const whose =
        account.kind === 'agent' && account.name !== session.agent_id
          ? `, which it shares with agent "${account.name}"`
          : '';
      const remainder = `${formatUsdc(left > 0n ? left : 0n)} is left of the ${name} of ${formatUsdc(cap)}${whose}`;
      passed.push({ code, reason: `It costs ${formatUsdc(amount)} USDC, and ${remainder}. ${advice}` });
    }
  }
  return passed;
}

const CHEAPER = 'Take a cheaper route, or ask the operator to raise it.';
const LATER = 'A new session will not help: wait, or ask the operator to raise it.';

const CAPS: Record<Limit['code'], [name: string, advice: string]> = {
  SESSION_CAP_EXCEEDED: ['session cap', CHEAPER],
  BUDGET_EXCEEDED: ["agent's budget", 'It does not renew: ask the operator to raise it.'],
  AGENT_CAP_EXCEEDED: ["agent's 24-hour cap", LATER],
  PERMIT_CAP_EXCEEDED: ["permit's 24-hour cap", LATER],
  PAYEE_CAP_EXCEEDED: ["payee's 24-hour cap", LATER],
  WALLET_CAP_EXCEEDED: ["wallet's 24-hour cap", LATER],
  RATE_CAP_EXCEEDED: ["wallet's per-minute cap", 'Wait a minute, then try again.'],
};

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
    (['network', 'chain', 'agent_id', 'amount', 'metered', 'pay_to', 'url'] as const).every(
      (field) => stored[field] === built[field],
    );
  const refusal: Refusal | null = isSame
    ? (refusalOfHeld(books, stored, held.builtIn) ?? unaskedGuard(books, stored, held.ruling))
    : { code: 'PAYMENT_UNCERTAIN', reason: 'No committed hold names this transaction.' };
  return { keys, refusal };
}
