// Replays the whole journal, and compares every stored row with the result.
import type { ReportProgress } from '../../platform/operations/long-jobs.ts';
import type { Head } from '../ledger/journal.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { RowWrite } from '../ledger/rules/draft.ts';
import type { Lists, Snapshot } from '../ledger/store.ts';
import { assertReaches, type Checkpoint } from './checkpoint-file.ts';
import { describe, differences } from './differences.ts';
import { createReplay, type Replay, tampering } from './replay.ts';

const MOST_ROWS_REPAIRED = 100_000;

export interface Auditing {
  ledger: Ledger;
  now: () => number;
  /** Awaited after each page. It stops the audit by throwing. */
  afterPage: ReportProgress;
}

/** Replays the journal up to a snapshot, then lets `inspect` see where the two differ. */
async function replayAll(
  { ledger, now, afterPage }: Auditing,
  inspect: (found: AsyncIterable<RowWrite>, stored: Snapshot, head: Head) => Promise<void>,
): Promise<Replay> {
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

/** `checkpoints` are entries known from elsewhere, which the journal must still hold. */
export function auditAll(
  auditing: Auditing,
  checkpoints: (Checkpoint | null | undefined)[],
): Promise<Replay> {
  return replayAll(auditing, async (found, stored) => {
    for (const checkpoint of checkpoints) await assertReaches(stored.lists, checkpoint);
    for await (const difference of found) throw tampering(describe(difference));
  });
}

/** Rewrites every row that differs from the journal, which must itself be sound. */
export async function repairAll(auditing: Auditing): Promise<{ replay: Replay; rowsMended: number }> {
  const writes: RowWrite[] = [];
  const replay = await replayAll(auditing, async (found, _stored, head) => {
    for await (const difference of found) {
      if (writes.push(difference) === MOST_ROWS_REPAIRED) break;
    }
    if (writes.length > 0) await auditing.ledger.repair(head, writes);
  });
  return { replay, rowsMended: writes.length };
}
