// Money that a seller has sent back. It gives no cap or budget back, so a seller cannot make an agent's limit last longer.
import type { ChangeData } from '../changes.ts';
import { invariant } from '../refusal.ts';
import { type Appliers, type Books, existing, type RowReader } from './books.ts';

const keyOf = (receipt: string) => `refund/${receipt}`;

function mayRefund(rows: RowReader, { attempt_id, amount, receipt }: ChangeData['REFUNDED']): boolean {
  const purchase = existing(rows, 'purchases', attempt_id);
  const isPaid = purchase.status === 'SETTLED' && amount <= purchase.amount;
  return isPaid && purchase.refund === null && !rows.get('requests', keyOf(receipt));
}

/** Records nothing if the purchase has a refund already, or if the transaction is another purchase's refund. */
export function recordRefund(books: Books, data: ChangeData['REFUNDED']): void {
  if (mayRefund(books, data))
    books.record({ kind: 'REFUNDED', data }, existing(books, 'purchases', data.attempt_id));
}

export const refundAppliers = {
  REFUNDED(rows, data) {
    const { attempt_id, amount, receipt, refunded_at: at } = data;
    invariant(mayRefund(rows, data), 'a refund does not fit its purchase');
    rows.put('requests', keyOf(receipt), { attempt_id });
    const refund = { amount: String(amount), receipt, at };
    rows.put('purchases', attempt_id, { ...existing(rows, 'purchases', attempt_id), refund });
  },
} satisfies Partial<Appliers>;
