// The second commit of a purchase. The gate, the reconciler and other processes may all report on one hold,
// so each rule here is harmless to repeat.
import type { Goods, Verdict } from '../../../../shared/commerce.ts';
import { GovernorError } from '../../../../shared/errors.ts';
import { isUncollected } from './apply-purchase.ts';
import { type Books, type BooksView, existing } from './books.ts';
import type { Change } from '../changes.ts';
import type { Purchase } from '../records.ts';
import type { Refusal } from './refusal.ts';

/** What came back from the seller: the goods, or why not. */
export interface Delivery {
  goods: Goods | null;
  problem: string | null;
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

/** Only the chain's verdict ends a hold that has a message. */
export function recordVerdict(
  books: Books,
  attemptId: string,
  verdict: Verdict,
  delivery = NOT_HEARD,
): Purchase {
  const purchase = existing(books, 'purchases', attemptId);
  if (purchase.status !== 'AUTHORIZING') return recordGoods(books, attemptId, delivery.goods);

  switch (verdict.state) {
    case 'settled': {
      const goods = newGoods(purchase, delivery.goods);
      const delivered = goods !== null || purchase.goods_seq !== null;
      const reason = delivered
        ? null
        : `Paid, but not delivered. ${delivery.problem ?? 'No reply came from the seller.'}`;
      const data = {
        ...endingOf(purchase),
        receipt: verdict.receipt,
        goods_type: goods?.mediaType ?? null,
        reason,
      };
      return step(books, purchase, { kind: 'SETTLED', data, content: goods?.body });
    }
    case 'released':
      return release(books, purchase, { code: verdict.code, reason: verdict.reason });
    case 'open': {
      const reason = delivery.problem === null ? verdict.reason : `${delivery.problem} ${verdict.reason}`;
      if (purchase.code === 'PAYMENT_PENDING') {
        step(books, purchase, {
          kind: 'PAYMENT_UNCERTAIN',
          data: { attempt_id: attemptId, code: verdict.code, reason },
        });
      }
      return recordGoods(books, attemptId, delivery.goods);
    }
  }
}

/** Payment and delivery are separate facts: goods may come before the chain's word, or long after. */
export function recordGoods(books: Books, attemptId: string, delivered: Goods | null): Purchase {
  const purchase = existing(books, 'purchases', attemptId);
  const goods = newGoods(purchase, delivered);
  if (!goods) return purchase;
  const data = { attempt_id: attemptId, goods_type: goods.mediaType };
  return step(books, purchase, { kind: 'DELIVERED', data, content: goods.body });
}

export function release(books: Books, purchase: Purchase, { code, reason }: Refusal): Purchase {
  const data = { ...endingOf(purchase), code, reason };
  return step(books, purchase, { kind: 'RELEASED', data });
}

/** The operator's way out of a hold that the chain will never speak on. There is no way to book one as free. */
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

export function isUndelivered(purchase: Purchase): boolean {
  return purchase.status === 'SETTLED' && purchase.goods_seq === null;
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

/** The first delivery stands. */
function newGoods(purchase: Purchase, goods: Goods | null): Goods | null {
  return purchase.goods_seq === null && purchase.status !== 'RELEASED' ? goods : null;
}
