import type { Change, ChangeData, ChangeKind } from '../changes.ts';
import type { FundsOn } from '../funds.ts';
import type { Entry, Head, Subject } from '../journal.ts';
import { ONLY_ROW } from '../keys.ts';
import type { FeatureChange, Projection } from '../projection.ts';
import type { Rows, Settings, Table } from '../records.ts';
import { inconsistency } from '../refusal.ts';

export interface RowReader {
  readonly projections: readonly Projection[];
  get<Name extends Table>(table: Name, key: string): Rows[Name] | undefined;
}

/** The ledger at one moment. */
export interface BooksView extends RowReader {
  readonly now: number;
  /** The journal's last entry. */
  head(): Head;
  /** Only for saying what is left. No rule decides by it. */
  readonly fundsOn?: FundsOn | undefined;
}

/**
 * All that a rule can touch. A rule is a pure function of this: it reads rows and records what should change.
 * What it records takes effect together, or not at all if it throws.
 */
export interface Books extends BooksView {
  record(change: Change | FeatureChange, subject?: Subject): void;
  /** Journals something that changes no row. Its `content` is hashed with it, and left out of lists and reports. */
  note(kind: Uppercase<string>, data: object, subject?: Subject, content?: Uint8Array): void;
}

/** What applying a change may do. Rules are never handed this. */
export interface RowWriter extends RowReader {
  put<Name extends Table>(table: Name, key: string, row: Rows[Name] | undefined): void;
}

export type EntryHeader = Pick<Entry, 'seq' | 'at' | 'agent_id' | 'session_id'>;

export type Appliers = {
  [Kind in ChangeKind]: (rows: RowWriter, data: ChangeData[Kind], entry: EntryHeader) => void;
};

/** For a row that the ledger's own entries say must be there. */
export function existing<Name extends Table>(rows: RowReader, table: Name, key: string): Rows[Name] {
  const row = rows.get(table, key);
  if (row === undefined) throw inconsistency(`${table} has no row "${key}"`);
  return row;
}

const NO_SETTINGS: Settings = {
  seal_key: null,
  locked_seq: 0,
  signed_out_seq: 0,
  clock_set_back_at: null,
  restored_at: null,
};

export const settingsOf = (rows: RowReader): Settings => rows.get('settings', ONLY_ROW) ?? NO_SETTINGS;

export function amendSettings(rows: RowWriter, fields: Partial<Settings>): void {
  rows.put('settings', ONLY_ROW, { ...settingsOf(rows), ...fields });
}
