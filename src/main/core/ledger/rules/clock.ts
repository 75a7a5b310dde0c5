// The clock may be set back. An entry dated before the one that it follows is how the ledger learns of it.
import type { Head } from '../journal.ts';
import type { Time } from '../rolling-window.ts';
import {
  amendSettings,
  type Books,
  type BooksView,
  type RowReader,
  type RowWriter,
  settingsOf,
} from './books.ts';

/** Applied for every entry, notes included. */
export function trackClock(rows: RowWriter, previous: Head, at: number): void {
  if (at < previous.at) amendSettings(rows, { clock_set_back_at: at });
}

export const isClockSetBack = (books: BooksView) => books.now < books.head().at;

/** Journals a clock that was set back, since what was dated ahead starts to age only from then. */
export function noteClockSetBack(books: Books): void {
  if (isClockSetBack(books)) books.note('CLOCK_SET_BACK', { by_ms: books.head().at - books.now });
}

/** The time of an entry that is being applied. */
export function timeAt(rows: RowReader, now: number): Time {
  return { now, setBackAt: settingsOf(rows).clock_set_back_at ?? now };
}

export function timeOf(books: BooksView): Time {
  const { now } = books;
  return isClockSetBack(books) ? { now, setBackAt: now } : timeAt(books, now);
}
