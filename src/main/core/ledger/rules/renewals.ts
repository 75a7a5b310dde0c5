import type { Offer } from '../inputs.ts';
import { isRenewable } from '../predicates.ts';
import type { Purchase } from '../records.ts';
import type { Refusal } from '../refusal.ts';
import type { Ruling } from '../ruling.ts';
import { type Books, existing } from './books.ts';
import { refusalByGuards } from './guards.ts';
import { step } from './outcomes.ts';
import { refusalOfHeld } from './refusals.ts';

/**
 * Gives a signed hold's payment a new time window, if it is the same payment and everything still allows it. Otherwise
 * the hold stays as it is, since the earlier signature can still land.
 */
export function renew(books: Books, attemptId: string, offer: Offer | Refusal, ruling: Ruling): Purchase {
  const purchase = existing(books, 'purchases', attemptId);
  if (!isRenewable(purchase) || 'code' in offer || 'code' in offer.payment) return purchase;
  const { payment } = offer;
  const isNext =
    payment.id === purchase.payment?.id &&
    payment.renewals === (purchase.payment.renewals ?? 0) + 1 &&
    offer.amount === purchase.max_amount &&
    offer.payTo === purchase.pay_to;
  if (!isNext || refusalOfHeld(books, purchase, offer.builtIn) || refusalByGuards(books, purchase, ruling))
    return purchase;
  const data = { attempt_id: attemptId, payment };
  return step(books, purchase, { kind: 'PAYMENT_RENEWED', data, content: offer.order });
}
