// Runs the features' projections beside the core's own rules.
import { isStorageFailure } from '../../../../shared/errors.ts';
import { type Change, parseChange } from '../changes.ts';
import type { FeatureEntry } from '../inputs.ts';
import { NOBODY, type Subject, toJson } from '../journal.ts';
import { ownerKey } from '../keys.ts';
import type { FeatureChange, Projection } from '../projection.ts';
import type { Refusal } from '../refusal.ts';
import { spendableIn } from './accounts.ts';
import { rootNameOf } from './agents.ts';
import {
  type Books,
  type BooksView,
  type EntryHeader,
  existing,
  type RowReader,
  type RowWriter,
} from './books.ts';
import { timeAt, timeOf } from './clock.ts';

/** Reads a journal entry back. Null for a note. */
export function parseEntry(
  { projections }: Pick<RowReader, 'projections'>,
  entry: { kind: string; data: string },
): Change | FeatureChange | null {
  const { kind, data } = entry;
  const projection = projections.find(({ entries }) => Object.hasOwn(entries, kind));
  return projection
    ? { projection, kind, data: projection.entries[kind]?.parse(JSON.parse(data)) }
    : parseChange(entry);
}

export function projectionKey({ name, scope }: Projection, { session_id, agent_id }: Subject): string {
  if (scope === 'global') return name;
  return `${name}/${scope === 'session' ? session_id : ownerKey(agent_id)}`;
}

export function stateOf(rows: RowReader, projection: Projection, subject: Subject): unknown {
  return rows.get('projections', projectionKey(projection, subject))?.state ?? projection.initial;
}

/** The state of each projection that has this scope, by name. */
export function statesOf(
  rows: RowReader,
  scope: Projection['scope'],
  subject = NOBODY,
): Record<string, unknown> {
  const states: Record<string, unknown> = {};
  for (const projection of rows.projections) {
    if (projection.scope !== scope) continue;
    states[projection.name] =
      unlessDamaged(projection, () => stateOf(rows, projection, subject)) ?? projection.initial;
  }
  return states;
}

/** Advice must never stop a payment. Its damaged row is left for the audit to find. */
function unlessDamaged<Result>({ isAdvisory }: Projection, work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (isAdvisory && !isStorageFailure(error)) return undefined;
    throw error;
  }
}

export function reduceInto(
  rows: RowWriter,
  projection: Projection,
  change: Change | FeatureChange,
  entry: EntryHeader,
): void {
  const purchase =
    !('projection' in change) && 'attempt_id' in change.data
      ? rows.get('purchases', change.data.attempt_id)
      : undefined;
  const before = stateOf(rows, projection, entry);
  const state = projection.reduce(before, change, { seq: entry.seq, time: timeAt(rows, entry.at), purchase });
  if (state !== before) rows.put('projections', projectionKey(projection, entry), { state });
}

export function informFollowers(rows: RowWriter, change: Change, entry: EntryHeader): void {
  for (const projection of rows.projections) {
    if (projection.follows?.includes(change.kind))
      unlessDamaged(projection, () => reduceInto(rows, projection, change, entry));
  }
}

export function recordReactions(books: Books, trigger: string, subject: Subject): void {
  const { session_id } = subject;
  if (session_id === null) return;
  for (const projection of books.projections) {
    const { reaction } = projection;
    if (!reaction || reaction.kind === trigger) continue;
    const spendable = () => spendableIn(books, existing(books, 'sessions', session_id)).remaining;
    const data = unlessDamaged(projection, () => {
      const found = reaction.dataFor(stateOf(books, projection, subject), { trigger, spendable });
      // A damaged state must not put an entry in the journal that could never be replayed.
      return found && projection.entries[reaction.kind]?.parse(found);
    });
    if (data) books.record({ projection, kind: reaction.kind, data }, subject);
  }
}

/** What the features have against this agent buying from this URL. */
export function refusalByFeatures(rows: RowReader, agentId: string, url: string | undefined): Refusal | null {
  if (url === undefined) return null;
  // A child has what its root was granted.
  const agent_id = rootNameOf(rows, agentId);
  for (const projection of rows.projections) {
    const refusal = projection.refuse?.(stateOf(rows, projection, NOBODY), { agent_id, url });
    if (refusal) return refusal;
  }
  return null;
}

/** Whether this is a projection's entry that would leave its state as it is. */
export function isRepeat(books: BooksView, { kind, data }: FeatureEntry, subject: Subject): boolean {
  const change = parseEntry(books, { kind, data: toJson(data) });
  if (!change || !('projection' in change)) return false;
  const { projection } = change;
  const context = { seq: books.head().seq + 1, time: timeOf(books), purchase: undefined };
  const isSame = unlessDamaged(projection, () => {
    const state = stateOf(books, projection, subject);
    return projection.reduce(state, change, context) === state;
  });
  return isSame === true;
}

/** Leaves out an entry that is a repeat, so that callers which race journal it once. */
export function recordEntries(books: Books, entries: readonly FeatureEntry[] = [], subject = NOBODY): void {
  for (const entry of entries) {
    const { kind, data, content } = entry;
    const change = parseEntry(books, { kind, data: toJson(data) });
    if (!change || !('projection' in change)) books.note(kind, data, subject, content);
    else if (!isRepeat(books, entry, subject)) books.record(change, subject);
  }
}
