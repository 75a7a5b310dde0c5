// An HTTP request is a new purchase each time, unless an identical one is unfinished and has no caller.
// A purchase is finished once it is released or dismissed, or once it is paid for and a caller has had its goods.
import type { Intent } from '../inputs.ts';
import { isHeld } from '../predicates.ts';
import type { Purchase, Rows } from '../records.ts';
import { DAY, isWithin, type Time } from '../rolling-window.ts';
import { type BooksView, existing, type RowReader, type RowWriter } from './books.ts';
import { timeOf } from './clock.ts';

type Listed = Rows['unfinished']['purchases'];

const listedUnder = (rows: RowReader, fingerprint: string): Listed =>
  rows.get('unfinished', fingerprint)?.purchases ?? [];

function list(rows: RowWriter, fingerprint: string, purchases: Listed): void {
  rows.put('unfinished', fingerprint, purchases.length > 0 ? { purchases } : undefined);
}

/** Goods wait a day to be asked for. */
const hasLapsed = ({ delivered_at }: Listed[number], purchase: () => Purchase, time: Time) =>
  delivered_at !== undefined && !isWithin(DAY, delivered_at, time) && !isHeld(purchase().status);

export function openRequest(rows: RowWriter, { id, fingerprint }: Purchase, time: Time): void {
  const current = listedUnder(rows, fingerprint).filter(
    (one) => !hasLapsed(one, () => existing(rows, 'purchases', one.id), time),
  );
  list(rows, fingerprint, [...current, { id }]);
}

export function finishRequest(rows: RowWriter, { id, fingerprint }: Purchase): void {
  const others = listedUnder(rows, fingerprint).filter((one) => one.id !== id);
  list(rows, fingerprint, others);
}

/** Follows a step of a purchase. `news` says that goods came with it, or that a caller has had them. */
export function advanceRequest(rows: RowWriter, purchase: Purchase, news: Omit<Listed[number], 'id'>): void {
  const { id, fingerprint, status, metered } = purchase;
  const listed = listedUnder(rows, fingerprint).map((one) => (one.id === id ? { ...one, ...news } : one));
  const isFinished = (one: Listed[number]) =>
    one.id === id && one.collected && (status === 'SETTLED' || metered);
  list(
    rows,
    fingerprint,
    listed.filter((one) => !isFinished(one)),
  );
}

export const listingOf = (rows: RowReader, { id, fingerprint }: Purchase) =>
  listedUnder(rows, fingerprint).find((one) => one.id === id);

/** The identical purchase that this request takes over. A new key buys anew unless the payment is unresolved. */
export function unfinishedRequest(books: BooksView, intent: Intent): string | undefined {
  const { fingerprint, idempotencyKey, request } = intent;
  const purchaseOf = ({ id }: Listed[number]) => existing(books, 'purchases', id);
  const candidates = listedUnder(books, fingerprint)
    .filter(({ id }) => !request?.attended.has(id))
    .filter((one) => !hasLapsed(one, () => purchaseOf(one), timeOf(books)))
    .map(purchaseOf)
    .filter(({ status }) => idempotencyKey === null || isHeld(status));
  return (candidates.find(({ code }) => code !== 'APPROVAL_PENDING') ?? candidates[0])?.id;
}
