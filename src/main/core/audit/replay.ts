// Rebuilds the ledger from its journal alone, in a scratch store, checking each entry on the way.
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { isSealedBy } from '../custody/seal.ts';
import { EMPTY_JOURNAL, type HashedEntry, hashEntry, type Head } from '../ledger/journal.ts';
import type { Projection } from '../ledger/projection.ts';
import { apply } from '../ledger/rules/apply.ts';
import { needsSeal, sealKeyOf } from '../ledger/rules/authority.ts';
import { trackClock } from '../ledger/rules/clock.ts';
import { Draft } from '../ledger/rules/draft.ts';
import { parseEntry } from '../ledger/rules/projections.ts';
import { openScratchStore } from '../ledger/sqlite/sqlite-store.ts';
import { type Lists, pagesOf, type Snapshot } from '../ledger/store.ts';

export function tampering(finding: string): GovernorError {
  return new GovernorError('LEDGER_TAMPERED', finding);
}

const ENTRIES_PER_FLUSH = 1000;
const MOST_CLOCK_DRIFT_MS = 15 * 60_000;

export type Replay = ReturnType<typeof createReplay>;

export function createReplay(now: () => number, projections: readonly Projection[]) {
  const store = openScratchStore(now, projections, { isListed: false });
  // Rows gather in memory between flushes, so following the journal costs a purchase no write.
  let pending = new Draft(store.source(), projections);
  let head = EMPTY_JOURNAL;
  let flushedSeq = 0;
  let seals = 0;
  let rows = 0;
  /** The latest date among the entries since the last seal. */
  let unsealedUntil = 0;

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
      }
    } catch (error) {
      throw tampering(`${name} could not have been written by Governor. ${messageOf(error).slice(0, 200)}`);
    }

    if (entry.seal === null && mustBeSealed) throw tampering(`${name} loosens a limit, and was not sealed.`);
    unsealedUntil = entry.seal === null ? Math.max(unsealedUntil, entry.at) : 0;
    if (entry.seal === null) return;
    if (!isSealedBy(sealKeyOf(draft), entry.hash, entry.seal)) {
      throw tampering(`${name} has a false seal: it, or an entry before it, was rewritten.`);
    }
    seals += 1;
  }

  async function flush(): Promise<void> {
    const writes = pending.writes();
    await store.transact(() => writes);
    for (const { before, after } of writes.rows) rows += (after ? 1 : 0) - (before ? 1 : 0);
    pending = new Draft(store.source(), projections);
    flushedSeq = head.seq;
  }

  return {
    head: () => head,
    seals: () => seals,
    /** How many rows it has written. */
    rows: () => rows,

    /** A forged entry dated tomorrow would age today's spending out of the rolling caps. Only a seal excuses one. */
    isAheadOfClock: () => seals > 0 && unsealedUntil > now() + MOST_CLOCK_DRIFT_MS,

    /** The books as the journal leaves them. They remember which rows were asked for. */
    books: () =>
      new Draft({ now: now(), head: () => head, load: (table, key) => pending.get(table, key) }, projections),

    /** All its rows. */
    async stored(): Promise<Pick<Snapshot, 'lists' | 'view' | 'projections'>> {
      await flush();
      return store;
    },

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

    close: () => store.close(),
  };
}

export function cutOff(lastPresent: number, lastKnown: number): string {
  return `The journal was cut off: entry ${lastPresent + 1} is missing, and it had reached ${lastKnown}.`;
}
