// Anything that runs as this user can edit the ledger's file. So where money is real, decisions are checked
// against a private replay of the journal, in which every loosening carries a seal. Any difference freezes spending.
import { GovernorError, messageOf, shuttingDown } from '../../../shared/errors.ts';
import { isPublic, type Network, PUBLIC_NETWORKS } from '../../../shared/networks.ts';
import { oneAtATime } from '../../../shared/one-at-a-time.ts';
import {
  type LongJobs,
  createLongJobs,
  yieldOnly,
  type ReportProgress,
} from '../../platform/operations/long-jobs.ts';
import type { Seal } from '../ledger/inputs.ts';
import type { Head } from '../ledger/journal.ts';
import { walletAccount } from '../ledger/keys.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { bindQueries, type Queries, type Read } from '../ledger/queries.ts';
import { passphraseRequired } from '../ledger/refusal.ts';
import { accountState } from '../ledger/rules/accounts.ts';
import { freezeReasons, isFrozen, setupsOn } from '../ledger/rules/controls.ts';
import type { Draft, RowWrite } from '../ledger/rules/draft.ts';
import type { Lists, Snapshot } from '../ledger/store.ts';
import { type Checkpoint, readCheckpoint, writeCheckpoint } from './checkpoint-file.ts';
import { describe, differences, differs } from './differences.ts';
import { createReplay, cutOff, type Replay, tampering } from './replay.ts';

export interface AuditorParts {
  ledger: Ledger;
  dataDir: string;
  now: () => number;
  log: (message: string) => void;
  /** Shows the audits that nobody asked for by name. */
  longJobs?: LongJobs;
}

export interface Audit {
  entries: number;
  seals: number;
  head: string;
}

export type Auditor = ReturnType<typeof createAuditor>;

const MOST_ROWS_REPAIRED = 100_000;
const AHEAD_OF_CLOCK =
  'The journal has entries dated ahead of the clock: it was set back, or they were forged.';

export function createAuditor({
  ledger,
  dataDir,
  now,
  log,
  longJobs = createLongJobs(() => {}),
}: AuditorParts) {
  const closing = new AbortController();
  /** A replay that has passed a full audit, and follows the journal from there. */
  let verifiedReplica: Replay | null = null;
  const withReplica = oneAtATime();
  let turns = 0;
  const verifying = oneAtATime();
  const stopIfClosing = async () => closing.signal.throwIfAborted();

  /** Tampering that `work` finds freezes spending. */
  const freezingOnTampering = <Result>(work: Promise<Result>) =>
    work.catch(async (error: unknown) => {
      if (error instanceof GovernorError && error.code === 'LEDGER_TAMPERED')
        await freezeForTampering(error.message);
      throw error;
    });

  /** One at a time, since all share the verified replica. */
  function serially<Result>(work: () => Promise<Result>): Promise<Result> {
    turns += 1;
    return withReplica(() => freezingOnTampering(work()).finally(() => (turns -= 1)));
  }

  async function freezeForTampering(finding: string): Promise<void> {
    await ledger
      .freeze({ cause: 'tampering', reason: finding })
      .catch((error: unknown) => log(`${finding} The freeze could not be stored: ${messageOf(error)}`));
  }

  /** Replays the journal up to a snapshot, then lets `inspect` see where the two differ. */
  async function replayAll(
    reportProgress: ReportProgress,
    inspect: (found: AsyncIterable<RowWrite>, stored: Snapshot, head: Head) => Promise<void>,
  ): Promise<Replay> {
    const afterPage: ReportProgress = (...progress) => reportProgress(...progress).then(stopIfClosing);
    const replay = createReplay(now, ledger.projections);
    const replayTo = (journal: Lists, head: Head) =>
      replay.advance(journal, head, () => afterPage('Checking the journal', replay.head().seq, head.seq));
    let stored: Snapshot | undefined;
    try {
      // An open snapshot slows every commit. The journal only grows, so all but its end is read without one.
      await replayTo(ledger.lists, await ledger.head());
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
    await verifiedReplica?.close();
    return (verifiedReplica = replay);
  }

  /** `checkpoints` are entries known from elsewhere, which the journal must still hold. */
  function audit(
    checkpoints: (Checkpoint | null | undefined)[],
    reportProgress: ReportProgress,
  ): Promise<Replay> {
    return replayAll(reportProgress, async (found, stored, head) => {
      for (const checkpoint of checkpoints)
        if (checkpoint?.seq) await assertReaches(stored, head, checkpoint);
      for await (const difference of found) throw tampering(describe(difference));
    });
  }

  const fullAudit = (reportProgress: ReportProgress) =>
    audit([readCheckpoint(dataDir), verifiedReplica?.head()], reportProgress);

  /** Call it in a turn. */
  async function firstAudit(isUrgent: () => boolean): Promise<Replay> {
    return adopt(await longJobs.run(null, { isUrgent }, fullAudit));
  }

  async function catchUp(replay: Replay): Promise<void> {
    await replay.advance(ledger.lists, await ledger.head(), stopIfClosing);
  }

  /** It takes no turn while it replays, so real money is paid meanwhile. */
  async function verify(reportProgress: ReportProgress): Promise<Audit> {
    const replay = await fullAudit(reportProgress);
    const { seq: entries, hash: head } = replay.head();
    const seals = replay.seals();
    // An existing replica has followed the same journal, and further.
    await serially<unknown>(() => (verifiedReplica ? replay.close() : adopt(replay)));
    return { entries, seals, head };
  }

  /** Answers from the journal's replay, and checks the stored rows that the answer rests on. */
  const readVerified: Read = (question) =>
    serially(async () => {
      const replay = verifiedReplica ?? (await firstAudit(() => true));
      await catchUp(replay);
      // This freezes without failing the read, so that holds still end when it is only the clock that is wrong.
      if (
        replay.isAheadOfClock() &&
        !freezeReasons(replay.books()).some(({ reason }) => reason === AHEAD_OF_CLOCK)
      ) {
        await freezeForTampering(AHEAD_OF_CLOCK);
        await catchUp(replay);
      }

      const trusted = replay.books();
      try {
        return question(trusted);
      } finally {
        // Also when the answer is a refusal: an edited row may be why it was asked.
        await assertSameRows(ledger, trusted);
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

  const verified = bindQueries(readVerified);

  return {
    /** The same queries as the ledger's, answered by the verified replica. */
    verified,
    /** The queries that an edited row cannot mislead, where the network's money is real. */
    trusted: (network: Network): Queries => (isPublic(network) ? verified : ledger),

    /** The public chains that have a wallet. It also checks the rows that are most worth editing. */
    publicWallets: () =>
      readVerified((books) => {
        isFrozen(books);
        for (const network of PUBLIC_NETWORKS) accountState(books, walletAccount(network));
        return setupsOn(books).filter(({ wallet }) => wallet !== null);
      }),

    /** Audits before anything asks, giving way to payments until one does. */
    async warmUp(): Promise<void> {
      await serially(async () => verifiedReplica ?? (await firstAudit(() => turns > 1)));
      await verified.freezeReasons();
    },

    /** Throws LEDGER_TAMPERED, naming the first entry or row that is wrong. */
    verify: (reportProgress = yieldOnly): Promise<Audit> =>
      verifying(() => freezingOnTampering(verify(reportProgress))),

    /** The operator accepts a journal that is consistent in itself, though it may be an older copy. */
    async acceptIfSound(seal: Seal | undefined): Promise<void> {
      if (!seal && (await ledger.sealKey()) !== undefined) throw passphraseRequired();
      await serially(async () =>
        adopt(
          await longJobs.run('unfreeze', { isUrgent: () => true }, (reportProgress) =>
            audit([], reportProgress),
          ),
        ),
      );
    },

    /** Rewrites every row that differs from the journal. The journal itself must be sound. Gives how many. */
    repair: (reportProgress: ReportProgress): Promise<number> =>
      serially(async () => {
        const writes: RowWrite[] = [];
        const replay = await replayAll(reportProgress, async (found, _stored, head) => {
          for await (const difference of found) {
            if (writes.push(difference) === MOST_ROWS_REPAIRED) break;
          }
          if (writes.length > 0) await ledger.repair(head, writes);
        });
        await adopt(replay);
        return writes.length;
      }),

    /** Seals the journal as it stands, once it has been checked. Does nothing if its last entry is sealed. */
    async checkpoint(seal: Seal, occasion: string): Promise<void> {
      const [last] = await ledger.lists.entries({}, { before: undefined, limit: 1 });
      if (last?.seal) return;
      await verified.sealKey();
      await ledger.checkpoint(occasion, seal);
    },

    async close(): Promise<void> {
      closing.abort(shuttingDown());
      await verifying(async () => {});
      await withReplica(async () => verifiedReplica?.close());
      verifiedReplica = null;
      stopFollowing();
    },
  };
}

async function assertSameRows(ledger: Ledger, trusted: Draft): Promise<void> {
  const touched = trusted.touched();
  const stored = await ledger.rowsAt(trusted.head().seq, touched);
  // If the ledger has moved on, its rows cannot be compared. The replica's answer is safe either way.
  const changed = stored && touched.map((row, index) => ({ ...row, before: stored[index] })).find(differs);
  if (changed) throw tampering(describe(changed));
}

async function assertReaches(stored: Snapshot, head: Head, checkpoint: Checkpoint): Promise<void> {
  if (checkpoint.seq > head.seq) throw tampering(cutOff(head.seq, checkpoint.seq));
  const [entry] = await stored.lists.entries({}, { after: checkpoint.seq - 1, limit: 1 });
  if (entry?.hash !== checkpoint.hash) {
    throw tampering(
      `Journal entry ${checkpoint.seq} is not the one seen before: the journal was cut off or rewritten.`,
    );
  }
}
