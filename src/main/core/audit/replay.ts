// Rebuilds the ledger from its journal alone, checking each entry on the way.
import { GovernorError, isStorageFailure, messageOf } from '../../../shared/errors.ts';
import { isPublic } from '../../../shared/networks.ts';
import { isSealedBy } from '../custody/seal.ts';
import type { Change } from '../ledger/changes.ts';
import { EMPTY_JOURNAL, type HashedEntry, hashEntry, type Head } from '../ledger/journal.ts';
import type { Projection } from '../ledger/projection.ts';
import { apply } from '../ledger/rules/apply.ts';
import { needsSeal, sealKeyOf } from '../ledger/rules/authority.ts';
import { trackClock } from '../ledger/rules/clock.ts';
import { Draft, type RowSource, type RowWrite } from '../ledger/rules/draft.ts';
import { parseEntry } from '../ledger/rules/projections.ts';
import { openScratchStore } from '../ledger/sqlite/sqlite-store.ts';
import { type Lists, pagesOf, type Snapshot } from '../ledger/store.ts';

export function tampering(finding: string): GovernorError {
  return new GovernorError('LEDGER_TAMPERED', finding);
}

const ENTRIES_PER_FLUSH = 1000;
const MOST_CLOCK_DRIFT_MS = 15 * 60_000;

/** The occasion of a checkpoint that follows a tightening. */
export const AFTER_TIGHTENING = 'tightening';

/** Where a replay keeps its rows. */
export interface ReplayRows extends Pick<RowSource, 'load'> {
  write(rows: RowWrite[]): Promise<void>;
  close(): Promise<void>;
}

/** All that a replay knows beside its rows. */
export interface Progress {
  head: Head;
  seals: number;
  /** The latest date among the entries since the last seal. */
  unsealedUntil: number;
  /** The agents without a parent that were ever granted a public network. */
  granted: string[];
}

const NO_PROGRESS: Progress = { head: EMPTY_JOURNAL, seals: 0, unsealedUntil: 0, granted: [] };

export type Replica = ReturnType<typeof replayOn>;
export type Replay = ReturnType<typeof createReplay>;

/** A replay from the journal's start, in a scratch store. */
export function createReplay(now: () => number, projections: readonly Projection[]) {
  const store = openScratchStore(now, projections, { isListed: false });
  let rowCount = 0;
  const rows: ReplayRows = {
    load: store.source().load,
    async write(writes) {
      await store.transact(() => ({ rows: writes, entries: [] }));
      for (const { before, after } of writes) rowCount += (after ? 1 : 0) - (before ? 1 : 0);
    },
    close: () => store.close(),
  };
  const replay = replayOn(rows, now, projections);
  return {
    ...replay,
    /** How many rows it has written. */
    rows: () => rowCount,
    /** All its rows. */
    async stored(): Promise<Pick<Snapshot, 'lists' | 'view' | 'projections'>> {
      await replay.flush();
      return store;
    },
  };
}

export function replayOn(
  rows: ReplayRows,
  now: () => number,
  projections: readonly Projection[],
  start = NO_PROGRESS,
) {
  let { head, seals, unsealedUntil } = start;
  const granted = new Set(start.granted);
  const newDraft = () => new Draft({ now: now(), head: () => head, load: rows.load }, projections);
  // Rows gather in memory between flushes, so following the journal costs a purchase no write.
  let pending = newDraft();
  let flushedSeq = head.seq;

  function noteGrant(draft: Draft, { data }: Change): void {
    if (!('grant' in data) || !data.grant.networks.some(isPublic)) return;
    if (draft.get('agents', data.name)?.parent === null) granted.add(data.name);
  }

  function replayEntry(draft: Draft, previous: Head, entry: HashedEntry): void {
    const name = `Journal entry ${entry.seq} (${entry.kind})`;
    if (entry.seq !== previous.seq + 1) throw tampering(`Journal entry ${previous.seq + 1} was removed.`);
    if (entry.hash !== hashEntry(previous, entry)) throw tampering(`${name} was changed.`);

    let mustBeSealed = false;
    try {
      trackClock(draft, previous, entry.at);
      const change = parseEntry(draft, entry);
      if (change) {
        mustBeSealed = needsSeal(draft, change, entry);
        apply(draft, change, entry);
        if (!('projection' in change)) noteGrant(draft, change);
      }
    } catch (error) {
      if (isStorageFailure(error)) throw error;
      throw tampering(`${name} could not have been written by Governor. ${messageOf(error).slice(0, 200)}`);
    }

    if (entry.seal === null && mustBeSealed) throw tampering(`${name} loosens a limit, and was not sealed.`);
    unsealedUntil = vouchesForDates(entry) ? 0 : Math.max(unsealedUntil, entry.at);
    if (entry.seal === null) return;
    if (!isSealedBy(sealKeyOf(draft), entry.hash, entry.seal)) {
      throw tampering(`${name} has a false seal: it, or an entry before it, was rewritten.`);
    }
    seals += 1;
  }

  async function flush(): Promise<void> {
    await rows.write(pending.writes().rows);
    pending = newDraft();
    flushedSeq = head.seq;
  }

  return {
    head: () => head,
    progress: (): Progress => ({
      head: { seq: head.seq, hash: head.hash, at: head.at },
      seals,
      unsealedUntil,
      granted: [...granted],
    }),
    flush,

    /** A forged entry dated tomorrow would age today's spending out of the rolling caps. Only a seal excuses one. */
    isAheadOfClock: () => seals > 0 && unsealedUntil > now() + MOST_CLOCK_DRIFT_MS,

    /** The books as the journal leaves them. They remember which rows were asked for. */
    books: () =>
      new Draft({ now: now(), head: () => head, load: (table, key) => pending.get(table, key) }, projections),

    /** Replays what is new, up to and including `target`. Throws at the first entry that is not as it was written. */
    async advance(journal: Lists, target: Head, afterPage?: () => Promise<void>): Promise<void> {
      const pages = head.seq < target.seq ? pagesOf((range) => journal.hashedEntries(range), head.seq) : [];
      for await (const page of pages) {
        for (const entry of page.filter(({ seq }) => seq <= target.seq)) {
          pending.run(() => replayEntry(pending, head, entry));
          head = entry;
        }
        if (head.seq - flushedSeq >= ENTRIES_PER_FLUSH) await flush();
        if (head.seq === target.seq) break;
        await afterPage?.();
      }
      if (head.seq < target.seq) throw tampering(cutOff(head.seq, target.seq));
      if (head.seq > target.seq) throw tampering(cutOff(target.seq, head.seq));
      if (head.hash !== target.hash)
        throw tampering(`Journal entry ${head.seq}, or one before it, was changed.`);
    },

    close: () => rows.close(),
  };
}

/** An agent can bring about a tightening at a moment of its choice, so the seal that follows one excuses no date. */
const vouchesForDates = ({ seal, kind, data }: HashedEntry) =>
  seal !== null && !(kind === 'CHECKPOINT' && data.includes(AFTER_TIGHTENING));

function cutOff(lastPresent: number, lastKnown: number): string {
  return `The journal was cut off: entry ${lastPresent + 1} is missing, and it had reached ${lastKnown}.`;
}
