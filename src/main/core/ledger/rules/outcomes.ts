// The second commit of a purchase. The gate, the reconciler and other processes may all report on one hold,
// so each rule here is harmless to repeat.
import { meteredText } from '../../../../shared/commerce.ts';
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import type { Change } from '../changes.ts';
import type { Delivery } from '../inputs.ts';
import { awaitsFinality, isUndelivered } from '../predicates.ts';
import type { Purchase } from '../records.ts';
import type { Refusal } from '../refusal.ts';
import { encodeGoods } from '../stored-goods.ts';
import { isUncollected } from './apply-purchase.ts';
import { type Books, type BooksView, existing } from './books.ts';

interface Report {
  attemptId: string;
  delivery?: Delivery;
}

interface Seen {
  receipt: string;
  amount: bigint;
}

const NOT_HEARD: Delivery = { goods: null, problem: null };

export function purchaseNamed(books: BooksView, attemptId: string): Purchase {
  const purchase = books.get('purchases', attemptId);
  if (!purchase) throw unknownAttempt(attemptId);
  return purchase;
}

export function unknownAttempt(attemptId: string): GovernorError {
  return new GovernorError(
    'UNKNOWN_ATTEMPT',
    `There is no attempt ${attemptId} here. Check the id and the session.`,
  );
}

/** Ends a signed hold as paid. `amount` is what was really taken, if that is known. A fixed price never counts for less. */
export function settle(
  books: Books,
  { attemptId, receipt, amount, delivery = NOT_HEARD }: Report & { receipt: string; amount?: bigint },
): Purchase {
  const purchase = existing(books, 'purchases', attemptId);
  if (purchase.status !== 'AUTHORIZING') return recordGoods(books, attemptId, delivery);
  if (amount !== undefined && amount < 0n) throw invalid('A payment cannot take less than nothing.');
  const goods = newGoods(purchase, delivery);
  const isDelivered = goods !== null || purchase.goods_seq !== null;
  const reason = isDelivered
    ? null
    : `Paid, but not delivered. ${delivery.problem ?? 'No reply came from the seller.'}`;
  const data = {
    ...endingOf(purchase),
    amount:
      amount !== undefined && (purchase.metered || amount > purchase.max_amount)
        ? amount
        : purchase.max_amount,
    receipt,
    goods_type: null,
    ...goods?.data,
    reason,
  };
  return step(books, purchase, { kind: 'SETTLED', data, content: goods?.content });
}

/**
 * Frees a signed hold. Only evidence that its payment can never land may be given as the reason. `renewals`
 * is the count of the payment that was judged: evidence about an earlier time window says nothing of a later one.
 */
export function releaseSigned(
  books: Books,
  { attemptId, delivery = NOT_HEARD, renewals, ...why }: Report & Refusal & { renewals?: number },
): Purchase {
  const purchase = existing(books, 'purchases', attemptId);
  if (purchase.status !== 'AUTHORIZING' || purchase.payment?.renewals !== renewals)
    return recordGoods(books, attemptId, delivery);
  // The seller delivered and took nothing, so the purchase still answers its request.
  if (awaitsFinality(purchase)) return settle(books, { attemptId, receipt: '', amount: 0n });
  return release(books, purchase, why);
}

/** Records why a signed hold stays open, and any goods that came. */
export function keepHold(
  books: Books,
  { attemptId, code, reason, seen, delivery = NOT_HEARD }: Report & Refusal & { seen?: Seen },
): Purchase {
  const purchase = existing(books, 'purchases', attemptId);
  if (purchase.status === 'AUTHORIZING' && purchase.metered && (seen || delivery.goods)) {
    noteTaken(books, purchase, seen, delivery);
  } else if (purchase.status === 'AUTHORIZING' && purchase.code === 'PAYMENT_PENDING') {
    const data = {
      attempt_id: attemptId,
      code,
      reason: delivery.problem === null ? reason : `${delivery.problem} ${reason}`,
    };
    step(books, purchase, { kind: 'PAYMENT_UNCERTAIN', data });
  }
  return recordGoods(books, attemptId, delivery);
}

function noteTaken(books: Books, purchase: Purchase, seen: Seen | undefined, { problem }: Delivery): void {
  const { receipt, amount } = seen ?? { receipt: purchase.receipt, amount: purchase.seen_amount ?? 0n };
  if (purchase.code === 'PAYMENT_NOT_FINAL' && purchase.receipt === receipt) return;
  const text = meteredText(purchase.max_amount, amount);
  const standing =
    receipt === null
      ? `${text} so far. All of it stays held until the seller can no longer take it.`
      : `${text}. The rest stays held until the chain has made that final.`;
  const reason = problem === null ? standing : `${problem} ${standing}`;
  step(books, purchase, {
    kind: 'PAYMENT_NOT_FINAL',
    data: { attempt_id: purchase.id, amount, receipt, reason },
  });
}

/** Payment and delivery are separate facts: goods may come before the chain's verdict, or long after. */
export function recordGoods(books: Books, attemptId: string, delivery: Omit<Delivery, 'problem'>): Purchase {
  const purchase = existing(books, 'purchases', attemptId);
  const goods = newGoods(purchase, delivery);
  if (!goods) return purchase;
  const data = { attempt_id: attemptId, ...goods.data };
  return step(books, purchase, { kind: 'DELIVERED', data, content: goods.content });
}

export function release(books: Books, purchase: Purchase, { code, reason }: Refusal): Purchase {
  const data = { ...endingOf(purchase), code, reason };
  return step(books, purchase, { kind: 'RELEASED', data });
}

/** The operator's way out of a hold on which the chain will never give a verdict. There is no way to book one as free. */
export function bookAsSpent(books: Books, attemptId: string): Purchase {
  const purchase = purchaseNamed(books, attemptId);
  if (purchase.status !== 'AUTHORIZING') {
    throw new GovernorError(
      'NOT_AN_OPEN_HOLD',
      `Attempt ${attemptId} is ${purchase.status}, not a signed hold.`,
    );
  }
  return step(books, purchase, {
    kind: 'BOOKED_AS_SPENT',
    data: endingOf(purchase),
  });
}

/** Once its agent has had them, goods that came late no longer answer the same request from another session. */
export function collectGoods(books: Books, attemptId: string): void {
  const purchase = existing(books, 'purchases', attemptId);
  if (awaitsCollection(books, purchase))
    step(books, purchase, { kind: 'GOODS_COLLECTED', data: { attempt_id: attemptId } });
}

export function awaitsCollection(books: BooksView, purchase: Purchase): boolean {
  return purchase.goods_seq !== null && isUncollected(books, purchase);
}

export function dismissUndelivered(books: Books, attemptId: string): Purchase {
  const purchase = purchaseNamed(books, attemptId);
  if (!isUndelivered(purchase)) {
    throw new GovernorError(
      'NOT_UNDELIVERED',
      `Attempt ${attemptId} is not one that was paid and not delivered.`,
    );
  }
  if (purchase.dismissed) return purchase;
  return step(books, purchase, { kind: 'UNDELIVERED_DISMISSED', data: { attempt_id: attemptId } });
}

/** Records a change to a purchase, and gives the purchase as it then stands. */
export function step(books: Books, purchase: Purchase, change: Change): Purchase {
  books.record(change, purchase);
  return existing(books, 'purchases', purchase.id);
}

function endingOf({ id, service_id, amount }: Purchase) {
  return { attempt_id: id, service_id, amount };
}

/** Only the first delivery is kept. */
function newGoods(purchase: Purchase, { goods, ...delivery }: Omit<Delivery, 'problem'>) {
  if (!goods || purchase.goods_seq !== null || purchase.status === 'RELEASED') return null;
  const { data, content } = encodeGoods(goods);
  return { data: { ...data, uncollected: delivery.isUncollected || undefined }, content };
}

/** A demo leaves a simulated payment unresolved on purpose, so nobody need look at it again. */
export function isDemoHold(books: BooksView, { network, code, agent_id }: Purchase): boolean {
  return (
    network === 'sandbox' && code === 'PAYMENT_UNCERTAIN' && books.get('agents', agent_id)?.kind === 'demo'
  );
}
