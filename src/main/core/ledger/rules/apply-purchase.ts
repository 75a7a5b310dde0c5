// The life of a purchase: which state may follow which, and how each step moves the totals.
import { GovernorError } from '../../../../shared/errors.ts';
import { type Appliers, existing, invariant, type Sheet, type Stamp } from './books.ts';
import { type Opening, withId } from '../changes.ts';
import { timeAt } from './clock.ts';
import { marks, scopes } from './keys.ts';
import type { Purchase, Session, Totals } from '../records.ts';
import { DAY, MINUTE, type Time, withoutSpend, withSpend } from './rolling-window.ts';
import { trackTask } from './runway/progress.ts';
import { withPricePaid } from './runway/tally.ts';
import { totalsOf } from './totals.ts';

export const purchaseAppliers = {
  DENIED(sheet, data, stamp) {
    const purchase = open(sheet, data, stamp);
    save(sheet, { ...purchase, status: 'DENIED', code: data.code, reason: data.reason, ended_at: stamp.at });
    adjustTotals(sheet, purchase, (totals) => ({ ...totals, refusals: totals.refusals + 1 }));
  },

  RESERVED(sheet, data, stamp) {
    const purchase = lock(sheet, open(sheet, data, stamp));
    adjustTotals(sheet, purchase, (totals) => ({
      ...totals,
      held: totals.held + purchase.amount,
      reservations: totals.reservations + 1,
    }));
    save(sheet, {
      ...purchase,
      code: data.code,
      reason: data.reason,
      expires_at: data.expires_at,
      order_seq: stamp.seq,
    });
  },

  JOINED(sheet, { attempt_id, idempotency_key }, stamp) {
    const session = existing(sheet, 'sessions', stamp.session_id ?? '');
    giveNames(sheet, session, idempotency_key, existing(sheet, 'purchases', attempt_id));
  },

  APPROVED(sheet, { attempt_id, expires_at }) {
    const purchase = inState(sheet, attempt_id, 'RESERVED');
    save(sheet, { ...purchase, approved: true, code: 'PAYMENT_PENDING', reason: null, expires_at });
  },

  AUTHORIZING(sheet, data, stamp) {
    const isNew = 'fingerprint' in data;
    const purchase = isNew
      ? lock(sheet, open(sheet, data, stamp))
      : inState(sheet, data.attempt_id, 'RESERVED');
    const payment = withId(data.payment);
    if (purchase.network !== 'sandbox') claimPayment(sheet, payment.id, purchase.id);
    save(sheet, {
      ...purchase,
      status: 'AUTHORIZING',
      payment,
      order_seq: stamp.seq,
      authorized_at: stamp.at,
      expires_at: null,
    });
    adjustTotals(sheet, purchase, (totals, level) => ({
      ...totals,
      held: isNew ? totals.held + purchase.amount : totals.held,
      authorizations: totals.authorizations + 1,
      minute:
        level === 'wallet'
          ? withSpend(MINUTE, totals.minute, timeAt(sheet, stamp.at), purchase.amount)
          : totals.minute,
    }));
  },

  PAYMENT_UNCERTAIN(sheet, { attempt_id, code, reason }) {
    save(sheet, { ...inState(sheet, attempt_id, 'AUTHORIZING'), code, reason });
  },

  SETTLED(sheet, { attempt_id, receipt, goods_type, reason }, { seq, at }) {
    const purchase = { ...spend(sheet, attempt_id, at), code: 'SETTLED', reason, receipt };
    save(sheet, goods_type === null ? purchase : withGoods(purchase, goods_type, seq));
    if (goods_type === null && purchase.goods_seq === null)
      sheet.put('uncollected', purchase.fingerprint, { attempt_id, delivered_at: null });
  },

  PURCHASE_REBUILT(sheet, { attempt_id, amount, pay_to, receipt, payment_id, memo, paid_at }, stamp) {
    const unknown = {
      service_id: 'unknown',
      fingerprint: attempt_id,
      idempotency_key: null,
      input_preview: '',
    };
    const opened = open(sheet, { attempt_id, amount, pay_to, ...unknown }, stamp);
    claimPayment(sheet, payment_id, attempt_id);
    sheet.put('marks', marks.rebuilt(opened.network, memo), { value: attempt_id });
    const session = existing(sheet, 'sessions', opened.session_id);
    sheet.put('sessions', session.id, { ...session, session_cap: session.session_cap + amount });
    adjustTotals(sheet, opened, (totals, level) => ({
      ...withPurchase(totals, level, opened, timeAt(sheet, stamp.at), paid_at),
      authorizations: totals.authorizations + 1,
    }));
    const reason = 'It was rebuilt from the chain, which does not keep what was ordered or delivered.';
    const dates = { created_at: paid_at, authorized_at: paid_at, ended_at: paid_at };
    save(sheet, {
      ...opened,
      ...dates,
      status: 'SETTLED',
      code: 'SETTLED',
      reason,
      receipt,
      dismissed: true,
    });
  },

  BOOKED_AS_SPENT(sheet, { attempt_id }, { at }) {
    const reason = 'The operator booked it as spent. The chain never said whether it was paid.';
    save(sheet, { ...spend(sheet, attempt_id, at), code: 'BOOKED_AS_SPENT', reason, dismissed: true });
  },

  RELEASED(sheet, { attempt_id, code, reason }, { at }) {
    const purchase = inState(sheet, attempt_id, 'RESERVED', 'AUTHORIZING');
    const { amount, authorized_at } = purchase;
    sheet.put('holds', purchase.fingerprint, undefined);
    trackTask(sheet, purchase, 'released');
    save(sheet, { ...purchase, status: 'RELEASED', code, reason, ended_at: at, expires_at: null });
    adjustTotals(sheet, purchase, (totals) => ({
      ...totals,
      held: totals.held - amount,
      refusals: totals.refusals + (authorized_at === null ? 1 : 0),
      minute:
        authorized_at === null ? totals.minute : withoutSpend(MINUTE, totals.minute, authorized_at, amount),
    }));
  },

  DELIVERED(sheet, { attempt_id, goods_type }, { seq, at }) {
    const purchase = inState(sheet, attempt_id, 'AUTHORIZING', 'SETTLED');
    if (isUncollected(sheet, purchase))
      sheet.put('uncollected', purchase.fingerprint, { attempt_id, delivered_at: at });
    save(
      sheet,
      withGoods(purchase.status === 'SETTLED' ? { ...purchase, reason: null } : purchase, goods_type, seq),
    );
  },

  GOODS_COLLECTED: (sheet, { attempt_id }) => endWait(sheet, inState(sheet, attempt_id, 'SETTLED')),

  UNDELIVERED_DISMISSED(sheet, { attempt_id }) {
    const purchase = inState(sheet, attempt_id, 'SETTLED');
    endWait(sheet, purchase);
    save(sheet, { ...purchase, dismissed: true });
  },
} satisfies Partial<Appliers>;

/** Whether money has gone, or may yet go. Any other purchase signed nothing that can land. */
export function isLive(purchase: Purchase): boolean {
  return purchase.status !== 'DENIED' && purchase.status !== 'RELEASED';
}

/** Whether it still answers a request that has no key. The operator ends that by dismissing it, undelivered. */
export function answersInSession(purchase: Purchase): boolean {
  return (
    isLive(purchase) && !(purchase.dismissed && purchase.code === 'SETTLED' && purchase.goods_seq === null)
  );
}

export function isUncollected(rows: Pick<Sheet, 'get'>, { id, fingerprint }: Purchase): boolean {
  return rows.get('uncollected', fingerprint)?.attempt_id === id;
}

function endWait(sheet: Sheet, purchase: Purchase): void {
  if (isUncollected(sheet, purchase)) sheet.put('uncollected', purchase.fingerprint, undefined);
}

/** Whether a purchase in this state holds funds, and has not ended. */
export const isHeld = (status: string | undefined) => status === 'RESERVED' || status === 'AUTHORIZING';

export function markedPurchase(rows: Pick<Sheet, 'get'>, mark: string): Purchase | undefined {
  const attemptId = rows.get('marks', mark)?.value;
  return attemptId === undefined ? undefined : existing(rows, 'purchases', attemptId);
}

export function claimPayment(sheet: Sheet, paymentId: string, ownerId: string): void {
  const mark = marks.payment(paymentId);
  if (sheet.get('marks', mark)) {
    throw new GovernorError(
      'MESSAGE_TAKEN',
      'Another hold has this very transaction. Nothing was signed. Try again.',
    );
  }
  sheet.put('marks', mark, { value: ownerId });
}

function open(sheet: Sheet, opening: Opening, stamp: Stamp): Purchase {
  const { attempt_id, fingerprint, idempotency_key } = opening;
  const session = existing(sheet, 'sessions', stamp.session_id ?? '');
  invariant(!sheet.get('purchases', attempt_id), 'an attempt was opened twice');

  giveNames(sheet, session, idempotency_key, { id: attempt_id, fingerprint });

  return {
    id: attempt_id,
    seq: stamp.seq,
    session_id: session.id,
    agent_id: session.agent_id,
    network: session.network,
    service_id: opening.service_id,
    fingerprint,
    input_preview: opening.input_preview,
    task_id: opening.task_id ?? null,
    amount: opening.amount,
    pay_to: opening.pay_to,
    status: 'RESERVED',
    code: 'PAYMENT_PENDING',
    reason: null,
    created_at: stamp.at,
    authorized_at: null,
    ended_at: null,
    expires_at: null,
    approved: false,
    payment: null,
    receipt: null,
    order_seq: null,
    goods_seq: null,
    goods_type: null,
    dismissed: false,
  };
}

/** Points a request's key and session at a purchase, so that the same request finds it again. */
function giveNames(
  sheet: Sheet,
  session: Session,
  key: string | null,
  purchase: Pick<Purchase, 'id' | 'fingerprint'>,
): void {
  const inSession = marks.inSession(session.id, purchase.fingerprint);
  const earlier = markedPurchase(sheet, inSession);
  // A new key buys again on purpose, and leaves the session's name with the first purchase.
  if (earlier && answersInSession(earlier)) invariant(key !== null, 'a purchase was made twice');
  else sheet.put('marks', inSession, { value: purchase.id });
  if (key === null) return;

  const byKey = marks.idempotencyKey(session.agent_id, key);
  const named = markedPurchase(sheet, byKey);
  invariant(!named || !isLive(named), 'a purchase was made twice');
  sheet.put('marks', byKey, { value: purchase.id });
}

/** Until it ends, its agent cannot buy the same thing again. */
function lock(sheet: Sheet, purchase: Purchase): Purchase {
  invariant(!sheet.get('holds', purchase.fingerprint), 'an unresolved purchase was made again');
  sheet.put('holds', purchase.fingerprint, { attempt_id: purchase.id });
  trackTask(sheet, purchase, 'held');
  return purchase;
}

function spend(sheet: Sheet, attemptId: string, at: number): Purchase {
  const purchase = inState(sheet, attemptId, 'AUTHORIZING');
  const { amount } = purchase;
  // A clock that was set back meanwhile must not age it.
  const spentAt = Math.max(at, purchase.authorized_at ?? at);
  sheet.put('holds', purchase.fingerprint, undefined);
  trackTask(sheet, purchase, 'spent');
  const time = timeAt(sheet, at);
  adjustTotals(sheet, purchase, (totals, level) => ({
    ...withPurchase(totals, level, purchase, time, spentAt),
    held: totals.held - amount,
  }));
  return { ...purchase, status: 'SETTLED', ended_at: at };
}

function withPurchase(
  totals: Totals,
  level: keyof typeof scopes,
  { service_id, amount }: Purchase,
  time: Time,
  spentAt: number,
): Totals {
  return {
    ...totals,
    settled: totals.settled + amount,
    purchases: totals.purchases + 1,
    day: level === 'session' ? totals.day : withSpend(DAY, totals.day, time, amount, spentAt),
    prices: level === 'session' ? withPricePaid(totals.prices, service_id, amount) : totals.prices,
  };
}

function withGoods(purchase: Purchase, goods_type: string, goods_seq: number): Purchase {
  invariant(purchase.goods_seq === null, 'goods were delivered twice');
  // Paid and delivered, it needs its message no more, and a row that shrinks spares its page a split.
  const payment = purchase.status === 'SETTLED' ? null : purchase.payment;
  return { ...purchase, goods_seq, goods_type, payment };
}

function inState(sheet: Sheet, attemptId: string, ...allowed: Purchase['status'][]): Purchase {
  const purchase = existing(sheet, 'purchases', attemptId);
  invariant(allowed.includes(purchase.status), 'a purchase took a step that its state does not allow');
  return purchase;
}

function save(sheet: Sheet, purchase: Purchase): void {
  sheet.put('purchases', purchase.id, purchase);
}

function adjustTotals(
  sheet: Sheet,
  { network, session_id, agent_id, pay_to }: Purchase,
  adjust: (totals: Totals, level: keyof typeof scopes) => Totals,
): void {
  const at = (level: keyof typeof scopes, scope: string) =>
    sheet.put('totals', scope, adjust(totalsOf(sheet, scope), level));
  at('session', scopes.session(session_id));
  at('agent', scopes.agent(network, agent_id));
  at('wallet', scopes.wallet(network));
  if (pay_to !== null) at('payee', scopes.payee(network, pay_to));
}
