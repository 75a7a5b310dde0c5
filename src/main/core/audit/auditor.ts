// Anything that runs as this user can edit the ledger's file. So where money is real, decisions are checked
// against a private replay of the journal, in which every loosening carries a seal. Any difference freezes spending.
import { bindQueries, type Queries } from '../ledger/queries.ts';
import { GovernorError, messageOf, shuttingDown } from '../../../shared/errors.ts';
import { isPublic, type Network } from '../../../shared/networks.ts';
import { oneAtATime } from '../../../shared/one-at-a-time.ts';
import type { Ledger, Read } from '../ledger/ledger.ts';
import { passphraseRequired, sealKeyOf } from '../ledger/rules/authority.ts';
import type { BooksView } from '../ledger/rules/books.ts';
import { freeze, freezeReasons, isFrozen } from '../ledger/rules/controls.ts';
import type { Draft, RowWrite, Seal } from '../ledger/rules/draft.ts';
import type { Head } from '../ledger/journal.ts';
import type { Lists, Snapshot } from '../ledger/store.ts';
import { type BulkWork, createBulkWork, fullSpeed, type Pace } from '../../platform/operations/bulk-work.ts';
import { type Checkpoint, readCheckpoint, writeCheckpoint } from './checkpoint-file.ts';
import { describe, differences, differs } from './differences.ts';
import { createReplay, cutOff, type Replay, tampering } from './replay.ts';

export interface AuditorParts {
  ledger: Ledger;
  dataDir: string;
  now: () => number;
  log: (message: string) => void;
  /** Shows the audits that nobody asked for by name. */
  bulk?: BulkWork;
}

export interface Audit {
  entries: number;
  seals: number;
  head: string;
}

export type Auditor = ReturnType<typeof createAuditor>;

const MOST_ROWS_MENDED = 100_000;
const AHEAD_OF_CLOCK =
  'The journal has entries dated ahead of the clock: it was set back, or they were forged.';

export function createAuditor({ ledger, dataDir, now, log, bulk = createBulkWork(() => {}) }: AuditorParts) {
  const closing = new AbortController();
  /** A replay that has passed a full audit, and follows the journal from there. */
  let witness: Replay | null = null;
  const withWitness = oneAtATime();
  let turns = 0;
  const verifying = oneAtATime();
  const stopIfClosing = async () => closing.signal.throwIfAborted();

  /** Tampering that `work` finds freezes spending. */
  const underAlarm = <Result>(work: Promise<Result>) =>
    work.catch(async (error: unknown) => {
      if (error instanceof GovernorError && error.code === 'LEDGER_TAMPERED') await raiseAlarm(error.message);
      throw error;
    });

  /** One at a time, since all share the witness. */
  function inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    turns += 1;
    return withWitness(() => underAlarm(work()).finally(() => (turns -= 1)));
  }

  async function raiseAlarm(finding: string): Promise<void> {
    await ledger
      .commit((books) => freeze(books, 'tampering', finding))
      .catch((error: unknown) => log(`${finding} The freeze could not be stored: ${messageOf(error)}`));
  }

  /** Replays the journal up to a snapshot, then lets `inspect` see where the two differ. */
  async function replayAll(
    pace: Pace,
    inspect: (found: AsyncIterable<RowWrite>, stored: Snapshot, head: Head) => Promise<void>,
  ): Promise<Replay> {
    const afterPage: Pace = (...progress) => pace(...progress).then(stopIfClosing);
    const replay = createReplay(now);
    const replayTo = (journal: Lists, head: Head) =>
      replay.advance(journal, head, () => afterPage('Checking the journal', replay.head().seq, head.seq));
    let stored: Snapshot | undefined;
    try {
      // An open snapshot slows every commit. The journal only grows, so all but its end is read without one.
      await replayTo(ledger.lists, await ledger.read((books) => books.head()));
      stored = await ledger.snapshot();
      const head = await stored.view((source) => source.head());
      await replayTo(stored.lists, head);
      const [beyond] = await stored.lists.entries({}, { after: head.seq, limit: 1 });
      if (beyond)
        throw tampering(`Journal entry ${beyond.seq} (${beyond.kind}) was added after the journal's end.`);
      const found = differences(stored.lists, (await replay.stored()).lists, (rows) =>
        afterPage('Comparing the books with the journal', rows, replay.rows()),
      );
      await inspect(found, stored, head);
      return replay;
    } catch (error) {
      await replay.close();
      throw error;
    } finally {
      await stored?.close();
    }
  }

  async function adopt(replay: Replay): Promise<Replay> {
    await witness?.close();
    return (witness = replay);
  }

  /** `landmarks` are entries known from elsewhere, which the journal must still hold. */
  function audit(landmarks: (Checkpoint | null | undefined)[], pace: Pace): Promise<Replay> {
    return replayAll(pace, async (found, stored, head) => {
      for (const landmark of landmarks) if (landmark?.seq) await assertReaches(stored, head, landmark);
      for await (const difference of found) throw tampering(describe(difference));
    });
  }

  const fullAudit = (pace: Pace) => audit([readCheckpoint(dataDir), witness?.head()], pace);

  /** Call it in a turn. */
  async function firstAudit(isUrgent: () => boolean): Promise<Replay> {
    return adopt(await bulk.run(null, { isUrgent }, fullAudit));
  }

  async function catchUp(replay: Replay): Promise<void> {
    await replay.advance(ledger.lists, await ledger.read((books) => books.head()), stopIfClosing);
  }

  /** It takes no turn while it replays, so real money is paid meanwhile. */
  async function verify(pace: Pace): Promise<Audit> {
    const replay = await fullAudit(pace);
    const { seq: entries, hash: head } = replay.head();
    const seals = replay.seals();
    // A witness has followed the same journal, and further.
    await inTurn<unknown>(() => (witness ? replay.close() : adopt(replay)));
    return { entries, seals, head };
  }

  /** Answers from the journal's replay, and checks the stored rows that the answer rests on. */
  const replayed: Read = (question) =>
    inTurn(async () => {
      const replay = witness ?? (await firstAudit(() => true));
      await catchUp(replay);
      // This freezes without failing the read, so that holds still end when it is only the clock that is wrong.
      if (
        replay.isAheadOfClock() &&
        !freezeReasons(replay.books()).some(({ reason }) => reason === AHEAD_OF_CLOCK)
      ) {
        await raiseAlarm(AHEAD_OF_CLOCK);
        await catchUp(replay);
      }

      const trusted = replay.books();
      try {
        return question(trusted);
      } finally {
        // Also when the answer is a refusal: an edited row may be why it was asked.
        await ledger.read((stored) => assertSameRows(stored, trusted));
      }
    });

  const stopFollowing = ledger.onCommit((entries) => {
    const sealed = entries.findLast(({ seal }) => seal !== null);
    try {
      if (sealed) writeCheckpoint(dataDir, sealed);
    } catch (error) {
      log(`The checkpoint could not be written: ${messageOf(error)}`);
    }
  });

  const verified = Object.assign(replayed, bindQueries(replayed));
  const stored = Object.assign(
    (question: never) => ledger.read(question),
    bindQueries(ledger.read),
  ) as typeof verified;

  return {
    replayed,
    /** The same queries as the ledger's, answered by the verified replica. */
    verified: verified as Queries,
    trusted: (network: Network) => (isPublic(network) ? verified : stored),

    /** Audits before anything asks, giving way to payments until one does. */
    async warmUp(): Promise<void> {
      await inTurn(async () => witness ?? (await firstAudit(() => turns > 1)));
      await replayed(isFrozen);
    },

    /** Throws LEDGER_TAMPERED, naming the first entry or row that is wrong. */
    verify: (pace = fullSpeed): Promise<Audit> => verifying(() => underAlarm(verify(pace))),

    /** The operator's word that a journal which is sound in itself is the right one, though it may be an older copy. */
    async acceptIfSound(seal: Seal | undefined): Promise<void> {
      if (!seal && (await ledger.read(sealKeyOf)) !== undefined) throw passphraseRequired();
      await inTurn(async () =>
        adopt(await bulk.run('unfreeze', { isUrgent: () => true }, (pace) => audit([], pace))),
      );
    },

    /** Rewrites every row that differs from the journal. The journal itself must be sound. Gives how many. */
    mend: (pace: Pace): Promise<number> =>
      inTurn(async () => {
        const writes: RowWrite[] = [];
        const replay = await replayAll(pace, async (found, _stored, head) => {
          for await (const difference of found) {
            if (writes.push(difference) === MOST_ROWS_MENDED) break;
          }
          if (writes.length > 0) await ledger.mend(head, writes);
        });
        await adopt(replay);
        return writes.length;
      }),

    /** Seals the journal as it stands, once it has been checked. Does nothing if its last entry is sealed. */
    async checkpoint(seal: Seal, occasion: string): Promise<void> {
      const [last] = await ledger.lists.entries({}, { before: undefined, limit: 1 });
      if (last?.seal) return;
      await replayed(sealKeyOf);
      await ledger.commit((books) => books.record({ kind: 'CHECKPOINT', data: { occasion } }), seal);
    },

    async close(): Promise<void> {
      closing.abort(shuttingDown());
      await verifying(async () => {});
      await withWitness(async () => witness?.close());
      witness = null;
      stopFollowing();
    },
  };
}

function assertSameRows(stored: BooksView, trusted: Draft): void {
  // If the ledger has moved on, its rows cannot be compared. The replay's answer is safe either way.
  if (stored.head().seq !== trusted.head().seq) return;
  const changed = trusted
    .touched()
    .map((row) => ({ ...row, before: stored.get(row.table, row.key) }))
    .find(differs);
  if (changed) throw tampering(describe(changed));
}

async function assertReaches(stored: Snapshot, head: Head, landmark: Checkpoint): Promise<void> {
  if (landmark.seq > head.seq) throw tampering(cutOff(head.seq, landmark.seq));
  const [entry] = await stored.lists.entries({}, { after: landmark.seq - 1, limit: 1 });
  if (entry?.hash !== landmark.hash) {
    throw tampering(
      `Journal entry ${landmark.seq} is not the one seen before: the journal was cut off or rewritten.`,
    );
  }
}
