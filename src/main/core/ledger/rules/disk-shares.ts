// What an agent and its descendants may make Governor store. The count is kept in the commit that stores, but no
// money depends on it, so it is no part of the journal's replay.
import { timeText } from '../../../../shared/fields.ts';
import type { Subject } from '../journal.ts';
import { ONLY_ROW } from '../keys.ts';
import { type DiskUse, SHARE_NAMES, type StorageSettings } from '../records.ts';
import { type Refusal, refusalError } from '../refusal.ts';
import { DAY, sumWithin, whenAgedOut, type Window, withSpend } from '../rolling-window.ts';
import { rootNameOf } from './agents.ts';
import type { BooksView, RowReader, RowWriter } from './books.ts';
import { timeOf } from './clock.ts';
import { freezeReasons, freezeRefusal } from './controls.ts';

const DEFAULT_STORAGE: StorageSettings = {
  retention_days: 30,
  remove_earlier: false,
  daily_records_mb: 250,
  daily_data_mb: 4000,
};

const MEGABYTE = 1_000_000;
const WINDOW: Window = { spanMs: DAY.spanMs, bucketMs: 60 * 60_000 };
const NOTHING_STORED: DiskUse = { records: [], data: [], frozen_since: 0, frozen_bytes: 0 };
/** Enough to open a session and learn of the freeze, many times over. */
const MOST_BYTES_WHILE_FROZEN = 2 * MEGABYTE;

/** An entry's hash, subject and indexes. */
const ENTRY_BYTES = 250;
/** A small purchase, with all of its entries and rows. */
const PURCHASE_BYTES = 4096;
/** The caps already bound these, so an ordinary purchase is spared the count. It is counted if it ends unpaid. */
const PURCHASE_STEPS = new Set([
  'RESERVED',
  'AUTHORIZING',
  'PAYMENT_UNCERTAIN',
  'PAYMENT_NOT_FINAL',
  'SETTLED',
  'DELIVERED',
  'GOODS_COLLECTED',
]);

export const storageSettingsOf = (rows: RowReader) => rows.get('storage', ONLY_ROW) ?? DEFAULT_STORAGE;

/** `records` stay for good. `data` can be removed: goods, inputs, facts, tasks and results. */
export function countStored(
  books: BooksView & RowWriter,
  agentId: string,
  { records = 0, data = 0 }: { records?: number; data?: number },
): void {
  if (records + data === 0) return;
  const root = rootNameOf(books, agentId);
  const use = books.get('disk_use', root) ?? NOTHING_STORED;
  const plus = (buckets: DiskUse['data'], bytes: number) =>
    bytes === 0 ? buckets : withSpend(WINDOW, buckets, timeOf(books), BigInt(bytes));
  const since = freezeReasons(books)[0]?.since ?? 0;
  books.put('disk_use', root, {
    records: plus(use.records, records),
    data: plus(use.data, data),
    frozen_since: since,
    frozen_bytes: since === 0 ? 0 : (use.frozen_since === since ? use.frozen_bytes : 0) + records + data,
  });
}

export function countEntry(
  books: BooksView & RowWriter,
  entry: Subject & { kind: string; data: string; content: Uint8Array | null },
): void {
  const { agent_id, kind, data, content } = entry;
  if (agent_id === null) return;
  const contentBytes = content?.length ?? 0;
  if (kind === 'RELEASED' || (kind === 'SETTLED' && data.includes('"amount":"0"')))
    return countStored(books, agent_id, { records: PURCHASE_BYTES, data: contentBytes });
  if (PURCHASE_STEPS.has(kind))
    return countStored(books, agent_id, { data: contentBytes > PURCHASE_BYTES ? contentBytes : 0 });
  // Most of what an entry says is in a row as well.
  const records = ENTRY_BYTES + 2 * Buffer.byteLength(data);
  const isGoods = kind === 'ANSWERED_FREE';
  countStored(
    books,
    agent_id,
    isGoods ? { records, data: contentBytes } : { records: records + contentBytes },
  );
}

/** Each of a tree's two shares, with what it has stored in the last 24 hours. */
export function diskSharesOf(books: BooksView, agentId: string) {
  const root = rootNameOf(books, agentId);
  const [use, settings] = [books.get('disk_use', root) ?? NOTHING_STORED, storageSettingsOf(books)];
  const shares = (['records', 'data'] as const).map((kind) => ({
    kind,
    megabytes: settings[`daily_${kind}_mb`],
    used: Number(sumWithin(WINDOW, use[kind], timeOf(books))) / MEGABYTE,
  }));
  const fullest = Math.max(...shares.map(({ used, megabytes }) => used / megabytes));
  return { root, use, shares, fullest, full: shares.find(({ used, megabytes }) => used >= megabytes) };
}

/** Why this agent may store nothing more, if that is so. */
export function diskRefusal(books: BooksView, agentId: string): Refusal | null {
  const { root, use, full } = diskSharesOf(books, agentId);
  if (full) {
    const excess = BigInt(Math.ceil((full.used - full.megabytes) * MEGABYTE) + 1);
    const at = whenAgedOut(WINDOW, use[full.kind], timeOf(books), excess) ?? books.now + WINDOW.spanMs;
    return {
      code: 'DISK_SHARE_EXCEEDED',
      reason: `Agent "${root}" and its children have used their share of disk: ${full.megabytes} MB of ${SHARE_NAMES[full.kind]} in 24 hours. Nothing was stored or paid. Wait until ${timeText(at)}, or ask the operator to raise the share.`,
    };
  }
  const isPastFrozenShare =
    use.frozen_bytes >= MOST_BYTES_WHILE_FROZEN && use.frozen_since === freezeReasons(books)[0]?.since;
  return isPastFrozenShare ? freezeRefusal(books) : null;
}

/** It throws rather than record a refusal, which would take more of the disk. */
export function requireDiskRoom(books: BooksView, agentId: string): void {
  const refusal = diskRefusal(books, agentId);
  if (refusal) throw refusalError(refusal);
}
