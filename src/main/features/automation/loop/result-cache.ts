// Stores tool results by cache_ref. Purchases are not stored here: their cache_ref is the attempt id, and the ledger
// has the goods.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../../shared/errors.ts';
import { parseExact } from '../../../../shared/json.ts';
import { newId, timeOf } from '../../../platform/ids.ts';
import type { LoopDatabase } from '../runtime/database.ts';

export const CACHE_TABLES = `
  CREATE TABLE cached_results (
    agent_id TEXT NOT NULL,
    ref TEXT NOT NULL,
    tool TEXT NOT NULL,
    cached_at INTEGER NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (agent_id, ref)
  ) STRICT;`;

export const RESULTS_KEPT = 200;
const MOST_CHARACTERS = 100_000;
const SAVE_DELAY_MS = 1_000;
const ARRIVAL_MS = 3_000;
const POLL_MS = 100;

interface Cached {
  ref: string;
  tool: string;
  cached_at: number;
  json: string;
}

export type ResultCache = ReturnType<typeof createResultCache>;

export function createResultCache(parts: { database: LoopDatabase; log: (message: string) => void }) {
  const { database, log } = parts;
  const unsaved = new Map<string, Cached[]>();
  let timer: NodeJS.Timeout | undefined;

  function saveAll(): void {
    for (const [agentId, results] of unsaved) {
      for (const result of results) database.insert('cached_results', { agent_id: agentId, ...result });
      database.run(
        `DELETE FROM cached_results WHERE rowid IN
         (SELECT rowid FROM cached_results WHERE agent_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ${RESULTS_KEPT})`,
        agentId,
      );
    }
  }

  /** No call waits for this, so a crash may lose the last second's results. */
  function save(): void {
    clearTimeout(timer);
    timer = undefined;
    try {
      if (unsaved.size > 0) database.transact(saveAll);
    } catch (error) {
      log(`Cached results could not be stored: ${messageOf(error)}`);
    }
    unsaved.clear();
  }

  const find = (agentId: string, ref: string) =>
    unsaved.get(agentId)?.find((result) => result.ref === ref) ??
    database.all<Cached>('SELECT * FROM cached_results WHERE agent_id = ? AND ref = ?', agentId, ref)[0];

  return {
    save,

    /** Gives its cache_ref, or null for a result that is too large to keep. */
    put(agentId: string, tool: string, data: unknown, now: number): string | null {
      const json = JSON.stringify(data ?? null);
      if (json.length > MOST_CHARACTERS) return null;
      const ref = newId(now);
      const results = unsaved.get(agentId) ?? [];
      unsaved.set(agentId, results);
      if (results.push({ ref, tool, cached_at: now, json }) > RESULTS_KEPT) results.shift();
      timer ??= setTimeout(save, SAVE_DELAY_MS).unref();
      return ref;
    },

    /** Waits briefly for a recent ref, because another instance may not have saved it yet. */
    async get(agentId: string, ref: string, now: number) {
      const waitMs = Math.min(timeOf(ref) + ARRIVAL_MS - now, ARRIVAL_MS);
      let cached = find(agentId, ref);
      for (let waitedMs = 0; !cached && waitedMs < waitMs; waitedMs += POLL_MS) {
        await sleep(POLL_MS);
        cached = find(agentId, ref);
      }
      return cached && { ...cached, result: parseExact(cached.json) };
    },
  };
}
