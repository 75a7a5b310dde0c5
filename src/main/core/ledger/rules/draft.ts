import { digestOf } from '../../../platform/digest.ts';
import { type Change, isChangeKind } from '../changes.ts';
import type { FundsOn } from '../funds.ts';
import type { Seal } from '../inputs.ts';
import { type HashedEntry, hashEntry, type Head, NOBODY, type Subject, toJson } from '../journal.ts';
import type { FeatureChange, Projection } from '../projection.ts';
import type { Rows, Table } from '../records.ts';
import { invariant, passphraseRequired } from '../refusal.ts';
import { apply } from './apply.ts';
import { needsSeal, sealKeyOf, tightens } from './authority.ts';
import type { Books, BooksView, RowWriter } from './books.ts';
import { trackClock } from './clock.ts';
import { countEntry } from './disk-shares.ts';
import { recordReactions } from './projections.ts';

/** What a store gives the rules while it holds the lock. */
export interface RowSource {
  readonly now: number;
  head: () => Head;
  load: <Name extends Table>(table: Name, key: string) => Rows[Name] | undefined;
}

export interface RowWrite<Name extends Table = Table> {
  table: Name;
  key: string;
  before: Rows[Name] | undefined;
  after: Rows[Name] | undefined;
}

export interface NewEntry extends HashedEntry {
  content: Uint8Array | null;
}

/** What a store writes in one transaction. */
export interface Writes {
  rows: RowWrite[];
  entries: NewEntry[];
  /** The entries whose content is removed. Each keeps its digest. */
  expired?: number[];
}

export function viewOf(
  { now, head, load }: RowSource,
  projections: readonly Projection[],
  fundsOn?: FundsOn,
): BooksView {
  return { now, head, get: load, projections, fundsOn };
}

/**
 * The books as the commands of one commit leave them. A row is loaded once and written once,
 * however many of those commands touch it.
 */
export class Draft implements Books, RowWriter {
  now: number;
  readonly projections: readonly Projection[];
  readonly fundsOn: FundsOn | undefined;
  readonly #source: RowSource;
  readonly #slots = new Map<Table, Map<string, RowWrite>>();
  readonly #touched: RowWrite[] = [];
  readonly #entries: NewEntry[] = [];
  #undo: [slot: RowWrite, row: RowWrite['after']][] = [];
  #storedHead: Head | undefined;
  #seal: Seal | undefined;

  constructor(source: RowSource, projections: readonly Projection[], fundsOn?: FundsOn) {
    this.projections = projections;
    this.fundsOn = fundsOn;
    this.#source = source;
    this.now = source.now;
  }

  /** Runs one command. If it throws, it leaves no trace, and the others go on. `at` dates its entries. */
  run<Result>(rule: (books: Books) => Result, seal?: Seal, at = this.#source.now): Result {
    this.now = at;
    const entryCount = this.#entries.length;
    this.#undo = [];
    this.#seal = seal;
    try {
      return rule(this);
    } catch (error) {
      for (const [slot, row] of this.#undo.toReversed()) slot.after = row;
      this.#entries.length = entryCount;
      throw error;
    }
  }

  get<Name extends Table>(table: Name, key: string): Rows[Name] | undefined {
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- slots are filed by their table
    return this.#slot(table, key).after as Rows[Name] | undefined;
  }

  put<Name extends Table>(table: Name, key: string, row: Rows[Name] | undefined): void {
    const slot = this.#slot(table, key);
    this.#undo.push([slot, slot.after]);
    slot.after = row;
  }

  record(change: Change | FeatureChange, subject = NOBODY): void {
    const sealed = needsSeal(this, change, subject);
    const entry = this.#append(
      change.kind,
      change.data,
      subject,
      'content' in change ? change.content : null,
    );
    if (sealed && !this.#seal) throw passphraseRequired();
    // A tightening needs no seal, but gets one whenever its caller has the passphrase.
    if (this.#seal && (sealed || (tightens(entry, this.projections) && sealKeyOf(this) !== undefined)))
      entry.seal = this.#seal(entry.hash);
    apply(this, change, entry);
    countEntry(this, entry);
    recordReactions(this, change.kind, subject);
  }

  note(kind: Uppercase<string>, data: object, subject = NOBODY, content?: Uint8Array): void {
    const isTaken =
      isChangeKind(kind) || this.projections.some(({ entries }) => Object.hasOwn(entries, kind));
    invariant(!isTaken, 'a note took the name of a change');
    countEntry(this, this.#append(kind, data, subject, content));
  }

  head(): Head {
    return this.#entries.at(-1) ?? (this.#storedHead ??= this.#source.head());
  }

  /** Every row that was looked at, changed or not. */
  touched(): readonly RowWrite[] {
    return this.#touched;
  }

  writes(): Writes {
    const rows = this.touched().filter(({ before, after }) => before !== after);
    return { rows, entries: this.#entries };
  }

  #slot(table: Table, key: string): RowWrite {
    let slots = this.#slots.get(table);
    if (!slots) this.#slots.set(table, (slots = new Map<string, RowWrite>()));
    let slot = slots.get(key);
    if (!slot) {
      const row = this.#source.load(table, key);
      slots.set(key, (slot = { table, key, before: row, after: row }));
      this.#touched.push(slot);
    }
    return slot;
  }

  #append(
    kind: string,
    data: unknown,
    { agent_id, session_id }: Subject,
    content: Uint8Array | null = null,
  ): NewEntry {
    const previous = this.head();
    const seq = previous.seq + 1;
    const entry: NewEntry = {
      seq,
      at: this.now,
      kind,
      agent_id,
      session_id,
      data: toJson(data),
      content,
      content_digest: content && digestOf(content),
      hash: '',
      seal: null,
    };
    entry.hash = hashEntry(previous, entry);
    this.#entries.push(entry);
    trackClock(this, previous, entry.at);
    return entry;
  }
}
