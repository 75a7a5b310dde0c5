// The ledger that a restore replaces. It may be damaged or of an older format, so only its journal is read.
import { connect } from '../../platform/storage/connect.ts';
import type { Database } from '../../platform/storage/database.ts';
import { readCheckpoint } from '../audit/checkpoint-file.ts';
import { createReplay, type Replay } from '../audit/replay.ts';
import type { Head } from '../ledger/journal.ts';
import type { Projection } from '../ledger/projection.ts';
import { listsOf } from '../ledger/sql/lists.ts';
import { sqliteReader } from '../ledger/sqlite/reader.ts';
import { ledgerPath } from '../ledger/sqlite/sqlite-store.ts';
import type { Lists } from '../ledger/store.ts';

export interface ReplacedLedger {
  journal: Pick<Lists, 'entries' | 'content'>;
  /** Of the entries that pass the audit, up to the first that does not. */
  replay: Replay;
  /** They all do, and none is known to be missing from its end. */
  isWhole: boolean;
  close(): Promise<void>;
}

/** Null if there is none, or not one entry of it can be trusted. */
export async function openReplaced(
  dataDir: string,
  now: () => number,
  projections: readonly Projection[],
): Promise<ReplacedLedger | null> {
  const replay = createReplay(now, projections);
  let database: Database | undefined;
  let journal: Lists | undefined;
  let isWhole = false;
  try {
    database = connect(ledgerPath(dataDir), { readonly: true, fileMustExist: true });
    journal = listsOf(sqliteReader(database, async (read) => read()));
    const end = database.prepare<[], Head>('SELECT seq, hash, 0 AS at FROM journal_head').get();
    if (end) await replay.advance(journal, end);
    const checkpoint = readCheckpoint(dataDir) ?? end;
    isWhole = checkpoint !== undefined && (await hashAt(journal, checkpoint.seq)) === checkpoint.hash;
  } catch {
    // The replay has stopped at the last entry that was sound.
  }

  async function close(): Promise<void> {
    database?.close();
    await replay.close();
  }
  if (journal && replay.head().seq > 0) return { journal, replay, isWhole, close };
  await close();
  return null;
}

export async function hashAt(journal: Pick<Lists, 'entries'>, seq: number): Promise<string | undefined> {
  const [entry] = await journal.entries({}, { after: seq - 1, limit: 1 });
  return entry?.hash;
}
