import { GovernorError } from '../../../../shared/errors.ts';
import type { Change, ChangeData, ChangeKind } from '../changes.ts';
import type { Entry, Head, Subject } from '../journal.ts';
import type { Rows, Table } from '../records.ts';

/** The ledger at one moment. */
export interface BooksView {
  readonly now: number;
  /** The journal's last entry. */
  head(): Head;
  get<Name extends Table>(table: Name, key: string): Rows[Name] | undefined;
}

/**
 * All that a rule can touch. A rule is a pure function of this: it reads rows and records what should change.
 * What it records takes effect together, or not at all if it throws.
 */
export interface Books extends BooksView {
  record(change: Change, subject?: Subject): void;
  /** Journals something that changes no row. Its `content` is hashed with it, and left out of lists and reports. */
  note(kind: Uppercase<string>, data: object, subject?: Subject, content?: Uint8Array): void;
}

/** What applying a change may do. Rules are never handed this. */
export interface Sheet extends Pick<BooksView, 'get'> {
  put<Name extends Table>(table: Name, key: string, row: Rows[Name] | undefined): void;
}

export type Stamp = Pick<Entry, 'seq' | 'at' | 'agent_id' | 'session_id'>;

export type Appliers = {
  [Kind in ChangeKind]: (sheet: Sheet, data: ChangeData[Kind], stamp: Stamp) => void;
};

/** For a row that the ledger's own entries say must be there. */
export function existing<Name extends Table>(
  rows: Pick<BooksView, 'get'>,
  table: Name,
  key: string,
): Rows[Name] {
  const row = rows.get(table, key);
  if (row === undefined) throw inconsistency(`${table} has no row "${key}"`);
  return row;
}

/** No rule can break one of these. Rows that were edited, or an entry that was forged, can. */
export function invariant(holds: boolean, otherwise: string): asserts holds {
  if (!holds) throw inconsistency(otherwise);
}

function inconsistency(finding: string): GovernorError {
  return new GovernorError(
    'LEDGER_TAMPERED',
    `The ledger contradicts itself: ${finding}. Run: governor audit verify`,
  );
}
