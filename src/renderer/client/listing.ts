// The rows that a search has found so far, newest first, and how to merge further results into them.

interface Numbered {
  seq: number;
}

export interface Found<Row> {
  rows: Row[];
  next: number | null;
  searched_back_to: string | null;
  head: number;
}

export interface Listing<Row> extends Found<Row> {
  /** Rows have arrived that were kept off the list, because the user is reading it. */
  hasNewer?: boolean;
}

/** This bounds a list that is left open while purchases keep arriving. */
const MOST_WHILE_FOLLOWING = 500;

export function withOlder<Row>(
  list: Listing<Row>,
  { rows, next, searched_back_to }: Found<Row>,
): Listing<Row> {
  return { ...list, rows: [...list.rows, ...rows], next, searched_back_to };
}

export function withFresh<Row extends Numbered>(list: Listing<Row>, rows: Row[]): Listing<Row> {
  const fresh = new Map(rows.map((row) => [row.seq, row]));
  return { ...list, rows: list.rows.map((row) => fresh.get(row.seq) ?? row) };
}

/** Merges `newer`, the result of the same search for the rows that follow `after`. */
export function withNewer<Row extends Numbered>(
  list: Listing<Row>,
  newer: Found<Row>,
  after: number,
  following: boolean,
): Listing<Row> {
  if (!following) return { ...list, hasNewer: newer.rows.some(({ seq }) => seq > list.head) };
  const reached = newer.next ?? after + 1;
  // More has arrived than one answer holds, so the old rows would follow a gap.
  if (reached > list.head + 1) return newer;

  const rows = [...newer.rows, ...list.rows.filter(({ seq }) => seq < reached)];
  const last = rows[MOST_WHILE_FOLLOWING - 1];
  if (last) return { ...newer, rows: rows.slice(0, MOST_WHILE_FOLLOWING), next: last.seq };
  const next = list.next && Math.min(list.next, reached);
  return { rows, next, searched_back_to: list.searched_back_to, head: newer.head };
}
