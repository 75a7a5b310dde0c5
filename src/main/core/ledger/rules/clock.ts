// The clock may be set back. An entry dated before the one that it follows is how the ledger learns of it.
import type { Books, BooksView, Sheet } from './books.ts';
import type { Head } from '../journal.ts';
import { marks } from './keys.ts';
import type { Time } from './rolling-window.ts';

/** Applied for every entry, notes included. */
export function trackClock(sheet: Sheet, previous: Head, at: number): void {
  if (at < previous.at) sheet.put('marks', marks.clockSetBack, { value: String(at) });
}

export const isClockSetBack = (books: BooksView) => books.now < books.head().at;

/** Journals a clock that was set back, since what was dated ahead starts to age only from then. */
export function noteClockSetBack(books: Books): void {
  if (isClockSetBack(books)) books.note('CLOCK_SET_BACK', { by_ms: books.head().at - books.now });
}

/** The time of an entry that is being applied. */
export function timeAt(rows: Pick<BooksView, 'get'>, now: number): Time {
  return { now, setBackAt: Number(rows.get('marks', marks.clockSetBack)?.value ?? now) };
}

export function timeOf(books: BooksView): Time {
  const { now } = books;
  return isClockSetBack(books) ? { now, setBackAt: now } : timeAt(books, now);
}
