// Which goods and inputs are old enough to be removed. An entry keeps the digest of its content, so its hash still holds.
import type { Entry } from '../journal.ts';
import { ONLY_ROW } from '../keys.ts';
import { isHeld, isUndelivered } from '../predicates.ts';
import { DAY } from '../rolling-window.ts';
import type { BooksView, RowWriter } from './books.ts';
import { storageSettingsOf } from './disk-shares.ts';

/** The entries that have an order or goods, and those after which a purchase may no longer need its own. */
const REVIEWED = new Set([
  'ANSWERED_FREE',
  'RESERVED',
  'AUTHORIZING',
  'PAYMENT_RENEWED',
  'SETTLED',
  'DELIVERED',
  'RELEASED',
  'BOOKED_AS_SPENT',
]);

/** Where the removal goes on, and the date before which it removes. That is null if all is kept. */
export function retentionOf(books: BooksView) {
  const { retention_days, remove_earlier } = storageSettingsOf(books);
  const stored = books.get('retention', ONLY_ROW) ?? { upgraded_seq: 0, reviewed_seq: 0 };
  const position = remove_earlier && stored.upgraded_seq > 0 ? { upgraded_seq: 0, reviewed_seq: 0 } : stored;
  return { ...position, before: retention_days === null ? null : books.now - retention_days * DAY.spanMs };
}

/**
 * Moves the removal past the entries of `page` that are old enough, and gives those whose content may go. A purchase
 * that is still held or undelivered keeps its own, and is met again at the entry that ends it.
 */
export function expireContent(books: BooksView & RowWriter, page: readonly Entry[]): number[] {
  const { upgraded_seq, reviewed_seq, before } = retentionOf(books);
  // Another process has been first.
  if (before === null || page[0]?.seq !== reviewed_seq + 1) return [];
  const firstYoung = page.findIndex(({ at }) => at >= before);
  const old = firstYoung === -1 ? page : page.slice(0, firstYoung);
  const last = old.at(-1);
  if (!last) return [];
  books.put('retention', ONLY_ROW, { upgraded_seq, reviewed_seq: last.seq });

  const expired = old.flatMap(({ seq, kind, data }) => {
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- each of these kinds has one
    const named = REVIEWED.has(kind) ? (JSON.parse(data) as { attempt_id: string }) : null;
    const purchase = named && books.get('purchases', named.attempt_id);
    if (!purchase) return [];
    const own = [purchase.order_seq, purchase.goods_seq].filter((one) => one !== null);
    if (isHeld(purchase.status) || isUndelivered(purchase)) return own.includes(seq) ? [] : [seq];
    return [seq, ...own.filter((one) => one < seq)];
  });
  return [...new Set(expired)].filter((seq) => seq > upgraded_seq);
}
