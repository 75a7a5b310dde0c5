import type { BooksView } from './books.ts';
import { timeOf } from './clock.ts';
import type { Totals } from '../records.ts';
import { DAY, sumWithin } from './rolling-window.ts';

const NOTHING_YET: Totals = {
  settled: 0n,
  held: 0n,
  reservations: 0,
  authorizations: 0,
  purchases: 0,
  refusals: 0,
  day: [],
  minute: [],
  prices: '',
};

export function totalsOf(rows: Pick<BooksView, 'get'>, scope: string): Totals {
  return rows.get('totals', scope) ?? NOTHING_YET;
}

/** What counts against a daily cap. An unresolved hold does, however old it is. */
export function usedToday(books: BooksView, totals: Totals): bigint {
  return totals.held + sumWithin(DAY, totals.day, timeOf(books));
}
