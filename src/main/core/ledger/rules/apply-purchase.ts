// The life of a purchase: which state may follow which, and how each step moves the totals.
import { GovernorError } from '../../../../shared/errors.ts';
import { isModelCall } from '../../../../shared/model-calls.ts';
import type { Opening } from '../changes.ts';
import { requestKey } from '../keys.ts';
import { awaitsFinality, chainOfPayment, isFree, isLive, isRequest } from '../predicates.ts';
import type { Account, Purchase, Session, Totals } from '../records.ts';
import { invariant } from '../refusal.ts';
import { DAY, MINUTE, MONTH, type Time, withoutSpend, withSpend } from '../rolling-window.ts';
import { adjustAccounts } from './accounts.ts';
import { type Appliers, type EntryHeader, existing, type RowReader, type RowWriter } from './books.ts';
import { timeAt } from './clock.ts';
import { advanceRequest, finishRequest, listingOf, openRequest } from './requests.ts';
import { trackStuck } from './stuck-holds.ts';

export const purchaseAppliers = {
  DENIED(rows, data, entry) {
    const purchase = open(rows, data, entry);
    save(rows, { ...purchase, status: 'DENIED', code: data.code, reason: data.reason, ended_at: entry.at });
    adjustAccounts(rows, purchase, (totals) => ({ ...totals, refusals: totals.refusals + 1 }));
  },

  ANSWERED_FREE(rows, data, entry) {
    const purchase = withGoods(open(rows, data, entry), data.goods_type, entry.seq);
    const reason = 'The seller answered without asking for payment.';
    save(rows, { ...purchase, status: 'RELEASED', code: 'FREE', reason, ended_at: entry.at });
  },

  RESERVED(rows, data, entry) {
    const purchase = lock(rows, open(rows, data, entry), entry);
    adjustAccounts(rows, purchase, (totals) => ({
      ...totals,
      ...heldWith(totals, purchase, purchase.amount),
      reservations: totals.reservations + 1,
    }));
    save(rows, {
      ...purchase,
      code: data.code,
      reason: data.reason,
      expires_at: data.expires_at,
      order_seq: entry.seq,
    });
  },

  JOINED(rows, { attempt_id, idempotency_key }, entry) {
    const session = existing(rows, 'sessions', entry.session_id ?? '');
    indexRequest(rows, session, idempotency_key, existing(rows, 'purchases', attempt_id));
  },

  APPROVED(rows, { attempt_id, expires_at }) {
    const purchase = inState(rows, attempt_id, 'RESERVED');
    save(rows, { ...purchase, approved: true, code: 'PAYMENT_PENDING', reason: null, expires_at });
  },

  AUTHORIZING(rows, data, entry) {
    const isNew = 'fingerprint' in data;
    const purchase = isNew
      ? lock(rows, open(rows, data, entry), entry)
      : inState(rows, data.attempt_id, 'RESERVED');
    // A session remembers an HTTP request only for its refusal or its approval.
    if (isRequest(purchase)) rows.put('requests', inSessionKey(purchase), undefined);
    const { payment } = data;
    if (purchase.network !== 'sandbox' && !isModelCall(purchase)) claimPayment(rows, payment.id, purchase.id);
    save(rows, {
      ...purchase,
      status: 'AUTHORIZING',
      chain: chainOfPayment(payment, purchase),
      payment,
      order_seq: entry.seq,
      authorized_at: entry.at,
      expires_at: null,
    });
    adjustAccounts(rows, purchase, (totals, kind) => ({
      ...totals,
      ...heldWith(totals, purchase, isNew ? purchase.amount : 0n),
      authorizations: totals.authorizations + 1,
      minute:
        kind === 'wallet' && !isModelCall(purchase)
          ? withSpend(MINUTE, totals.minute, timeAt(rows, entry.at), purchase.amount)
          : totals.minute,
    }));
  },

  PAYMENT_RENEWED(rows, { attempt_id, payment }, { seq }) {
    const purchase = inState(rows, attempt_id, 'AUTHORIZING');
    invariant(payment.id === purchase.payment?.id, 'a hold was given another payment');
    save(rows, { ...purchase, payment, order_seq: seq, code: 'PAYMENT_PENDING', reason: null });
  },

  PAYMENT_NOT_FINAL(rows, { attempt_id, amount, receipt, reason }) {
    const purchase = inState(rows, attempt_id, 'AUTHORIZING');
    save(rows, { ...purchase, code: 'PAYMENT_NOT_FINAL', reason, receipt, seen_amount: amount });
  },

  PAYMENT_UNCERTAIN(rows, { attempt_id, code, reason }) {
    save(rows, { ...inState(rows, attempt_id, 'AUTHORIZING'), code, reason });
  },

  SETTLED(
    rows,
    { attempt_id, amount, receipt, goods_type, reason, uncollected, code = 'SETTLED' },
    { seq, at },
  ) {
    const purchase = { ...spend(rows, attempt_id, at, amount), code, reason, receipt: receipt || null };
    // A model's reply is never stored, so there are no goods to wait for.
    if (isModelCall(purchase)) return save(rows, { ...purchase, payment: null, dismissed: true });
    save(rows, goods_type === null ? purchase : withGoods(purchase, goods_type, seq));
    if (isRequest(purchase))
      advanceRequest(rows, purchase, goods_type === null ? {} : arrival(at, uncollected));
    else if (goods_type === null && purchase.goods_seq === null)
      rows.put('uncollected', purchase.fingerprint, { attempt_id, delivered_at: null });
  },

  PURCHASE_REBUILT(rows, { attempt_id, chain, amount, pay_to, receipt, payment_id, memo, paid_at }, entry) {
    const unknown = {
      service_id: 'unknown',
      fingerprint: attempt_id,
      idempotency_key: null,
      input_preview: '',
    };
    const opened = open(rows, { attempt_id, chain, amount, pay_to, ...unknown }, entry);
    claimPayment(rows, payment_id, attempt_id);
    rows.put('requests', requestKey.memo(opened.network, memo), { attempt_id });
    const session = existing(rows, 'sessions', opened.session_id);
    rows.put('sessions', session.id, { ...session, session_cap: session.session_cap + amount });
    adjustAccounts(rows, opened, (totals, kind) => ({
      ...withPurchase(totals, kind, amount, timeAt(rows, entry.at), paid_at),
      authorizations: totals.authorizations + 1,
    }));
    const reason = 'It was rebuilt from the chain, which does not keep what was ordered or delivered.';
    const dates = { created_at: paid_at, authorized_at: paid_at, ended_at: paid_at };
    save(rows, {
      ...opened,
      ...dates,
      status: 'SETTLED',
      code: 'SETTLED',
      reason,
      receipt,
      dismissed: true,
    });
  },

  RECEIPT_CHANGED(rows, { attempt_id, receipt }) {
    save(rows, { ...inState(rows, attempt_id, 'SETTLED'), receipt });
  },

  BOOKED_AS_SPENT(rows, { attempt_id }, { at }) {
    const reason = 'The operator booked it as spent. The chain never said whether it was paid.';
    const purchase = spend(rows, attempt_id, at);
    if (isRequest(purchase)) finishRequest(rows, purchase);
    save(rows, { ...purchase, code: 'BOOKED_AS_SPENT', reason, dismissed: true });
  },

  RELEASED(rows, { attempt_id, code, reason }, { at }) {
    const purchase = inState(rows, attempt_id, 'RESERVED', 'AUTHORIZING');
    const { amount, authorized_at } = purchase;
    rows.put('holds', holdKey(purchase), undefined);
    if (isRequest(purchase)) finishRequest(rows, purchase);
    const unseen = { receipt: null, seen_amount: null };
    save(rows, { ...purchase, ...unseen, status: 'RELEASED', code, reason, ended_at: at, expires_at: null });
    adjustAccounts(rows, purchase, (totals) => ({
      ...totals,
      ...heldWith(totals, purchase, -amount),
      refusals: totals.refusals + (authorized_at === null ? 1 : 0),
      minute:
        authorized_at === null || isModelCall(purchase)
          ? totals.minute
          : withoutSpend(MINUTE, totals.minute, authorized_at, amount),
    }));
  },

  DELIVERED(rows, { attempt_id, goods_type, uncollected }, { seq, at }) {
    const purchase = inState(rows, attempt_id, 'AUTHORIZING', 'SETTLED');
    if (isRequest(purchase)) advanceRequest(rows, purchase, arrival(at, uncollected));
    else if (isUncollected(rows, purchase))
      rows.put('uncollected', purchase.fingerprint, { attempt_id, delivered_at: at });
    const delivered = withGoods(
      purchase.status === 'SETTLED' ? { ...purchase, reason: null } : purchase,
      goods_type,
      seq,
    );
    if (holdKey(delivered) !== holdKey(purchase)) {
      rows.put('holds', holdKey(purchase), undefined);
      rows.put('holds', holdKey(delivered), { attempt_id });
    }
    save(rows, delivered);
  },

  GOODS_COLLECTED(rows, { attempt_id }) {
    const purchase = inState(rows, attempt_id, 'AUTHORIZING', 'SETTLED');
    if (isRequest(purchase)) advanceRequest(rows, purchase, { collected: true });
    else endWait(rows, purchase);
  },

  UNDELIVERED_DISMISSED(rows, { attempt_id }) {
    const purchase = inState(rows, attempt_id, 'SETTLED');
    if (isRequest(purchase)) finishRequest(rows, purchase);
    else endWait(rows, purchase);
    save(rows, { ...purchase, dismissed: true });
  },
} satisfies Partial<Appliers>;

const arrival = (delivered_at: number, uncollected?: true) => ({ delivered_at, collected: !uncollected });
const inSessionKey = ({ session_id, fingerprint }: Purchase) => requestKey.inSession(session_id, fingerprint);
/** Identical HTTP requests may be under way together, and a purchase that only awaits finality holds up no other. */
const holdKey = (purchase: Purchase) =>
  isRequest(purchase) || awaitsFinality(purchase) ? purchase.id : purchase.fingerprint;

/** Whether it still answers the idempotency key that names it. */
export const answersKey = (purchase: Purchase) => isLive(purchase) || isFree(purchase);

/** Whether it still answers a request that has no key. The operator ends that by dismissing it, undelivered. */
export function answersInSession(purchase: Purchase): boolean {
  const isGivenUp = purchase.dismissed && purchase.code === 'SETTLED' && purchase.goods_seq === null;
  return answersKey(purchase) && !isGivenUp && !isRequest(purchase) && !isModelCall(purchase);
}

export function isUncollected(rows: RowReader, purchase: Purchase): boolean {
  if (!isRequest(purchase)) return rows.get('uncollected', purchase.fingerprint)?.attempt_id === purchase.id;
  const listing = listingOf(rows, purchase);
  return listing !== undefined && !listing.collected;
}

function endWait(rows: RowWriter, purchase: Purchase): void {
  if (isUncollected(rows, purchase)) rows.put('uncollected', purchase.fingerprint, undefined);
}

export function purchaseFor(rows: RowReader, key: string): Purchase | undefined {
  const attemptId = rows.get('requests', key)?.attempt_id;
  return attemptId === undefined ? undefined : existing(rows, 'purchases', attemptId);
}

export function claimPayment(rows: RowWriter, paymentId: string, ownerId: string): void {
  const earlierId = rows.get('payments', paymentId)?.owner_id;
  const earlier =
    earlierId === undefined
      ? undefined
      : (rows.get('purchases', earlierId) ?? rows.get('transfers', earlierId));
  // A key keeps its nonce, so a new try may take the id of a payment that can no longer land.
  if (earlierId !== undefined && earlier?.status !== 'RELEASED') {
    throw new GovernorError(
      'MESSAGE_TAKEN',
      'Another hold has this very transaction. Nothing was signed. Try again.',
    );
  }
  rows.put('payments', paymentId, { owner_id: ownerId });
}

function open(rows: RowWriter, opening: Opening, entry: EntryHeader): Purchase {
  const { attempt_id, fingerprint, idempotency_key } = opening;
  const session = existing(rows, 'sessions', entry.session_id ?? '');
  invariant(!rows.get('purchases', attempt_id), 'an attempt was opened twice');

  // Nothing asks again for a model call that went ahead.
  if (!isModelCall(opening) || fingerprint !== attempt_id)
    indexRequest(rows, session, idempotency_key, { id: attempt_id, fingerprint });

  return {
    id: attempt_id,
    seq: entry.seq,
    session_id: session.id,
    agent_id: session.agent_id,
    network: session.network,
    chain: opening.chain ?? null,
    service_id: opening.service_id,
    fingerprint,
    input_preview: opening.input_preview,
    task_id: opening.task_id ?? null,
    permit_id: opening.permit_id ?? null,
    url: opening.url ?? null,
    host: opening.host ?? null,
    max_amount: opening.amount,
    metered: opening.metered ?? false,
    seen_amount: null,
    amount: opening.amount,
    pay_to: opening.pay_to,
    status: 'RESERVED',
    code: 'PAYMENT_PENDING',
    reason: null,
    created_at: entry.at,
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
    refund: null,
  };
}

/** Points a request's key and session at a purchase, so that the same request finds it again. */
function indexRequest(
  rows: RowWriter,
  session: Session,
  key: string | null,
  purchase: Pick<Purchase, 'id' | 'fingerprint'>,
): void {
  const inSession = requestKey.inSession(session.id, purchase.fingerprint);
  const earlier = purchaseFor(rows, inSession);
  // A new key buys again on purpose, and a request with no key still finds the first purchase.
  if (earlier && answersInSession(earlier)) invariant(key !== null, 'a purchase was made twice');
  else rows.put('requests', inSession, { attempt_id: purchase.id });
  if (key === null) return;

  const byKey = requestKey.idempotency(session.agent_id, key);
  const named = purchaseFor(rows, byKey);
  invariant(!named || !answersKey(named), 'a purchase was made twice');
  rows.put('requests', byKey, { attempt_id: purchase.id });
}

/** Until it ends, its agent cannot buy the same thing again. */
function lock(rows: RowWriter, purchase: Purchase, { at }: EntryHeader): Purchase {
  invariant(!rows.get('holds', holdKey(purchase)), 'an unresolved purchase was made again');
  rows.put('holds', holdKey(purchase), { attempt_id: purchase.id });
  if (isRequest(purchase)) openRequest(rows, purchase, timeAt(rows, at));
  return purchase;
}

/** Ends the hold, and counts what was taken in its place. Without `taken`, that is all of the hold. */
function spend(rows: RowWriter, attemptId: string, at: number, taken?: bigint): Purchase {
  const purchase = inState(rows, attemptId, 'AUTHORIZING');
  const { max_amount } = purchase;
  const amount = taken ?? max_amount;
  // A settlement needs no seal, so a forged one must not make a fixed price count for less.
  invariant(purchase.metered || amount >= max_amount, 'a fixed price was settled for less');
  const authorizedAt = purchase.authorized_at ?? at;
  rows.put('holds', holdKey(purchase), undefined);
  const time = timeAt(rows, at);
  adjustAccounts(rows, purchase, (totals, kind) => ({
    // A clock that was set back meanwhile must not age it.
    ...withPurchase(totals, kind, amount, time, Math.max(at, authorizedAt)),
    ...heldWith(totals, purchase, -max_amount),
    ...(isModelCall(purchase)
      ? afterModelCall(totals, kind, amount, time)
      : amount !== max_amount && {
          minute: withoutSpend(MINUTE, totals.minute, authorizedAt, max_amount - amount),
        }),
  }));
  return { ...purchase, amount, seen_amount: null, status: 'SETTLED', ended_at: at };
}

function heldWith({ held, model_held }: Totals, purchase: Purchase, more: bigint) {
  return { held: held + more, model_held: isModelCall(purchase) ? model_held + more : model_held };
}

/** A model call's hold is far above its cost, so the minute counts it only now. */
function afterModelCall(totals: Totals, kind: Account['kind'], amount: bigint, time: Time) {
  return {
    model_settled: totals.model_settled + amount,
    model_calls: totals.model_calls + 1,
    minute: kind === 'wallet' ? withSpend(MINUTE, totals.minute, time, amount) : totals.minute,
  };
}

function withPurchase(
  totals: Totals,
  kind: Account['kind'],
  amount: bigint,
  time: Time,
  spentAt: number,
): Totals {
  return {
    ...totals,
    settled: totals.settled + amount,
    purchases: totals.purchases + 1,
    day: kind === 'session' ? totals.day : withSpend(DAY, totals.day, time, amount, spentAt),
    month:
      kind === 'agent' || kind === 'wallet'
        ? withSpend(MONTH, totals.month, time, amount, spentAt)
        : totals.month,
  };
}

function withGoods(purchase: Purchase, goods_type: string, goods_seq: number): Purchase {
  invariant(purchase.goods_seq === null, 'goods were delivered twice');
  // Paid and delivered, it no longer needs its payment, and a smaller row is cheaper to write.
  const payment = purchase.status === 'SETTLED' ? null : purchase.payment;
  return { ...purchase, goods_seq, goods_type, payment };
}

function inState(rows: RowWriter, attemptId: string, ...allowed: Purchase['status'][]): Purchase {
  const purchase = existing(rows, 'purchases', attemptId);
  invariant(allowed.includes(purchase.status), 'a purchase took a step that its state does not allow');
  return purchase;
}

function save(rows: RowWriter, purchase: Purchase): void {
  trackStuck(rows, purchase);
  rows.put('purchases', purchase.id, purchase);
}
