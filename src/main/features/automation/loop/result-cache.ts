// Stores tool results by cache_ref. Purchases are not stored here: their cache_ref is the attempt id, and the ledger
// has the goods.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../../shared/errors.ts';
import { parseExact } from '../../../../shared/json.ts';
import { newId, timeOf } from '../../../platform/ids.ts';
import type { Runtime } from '../runtime/runtime.ts';

export const RESULTS_KEPT = 200;
const MOST_CHARACTERS = 100_000;
const SAVE_DELAY_MS = 1_000;
const ARRIVAL_MS = 3_000;
const POLL_MS = 100;

type Cached = Record<'agent_id' | 'ref' | 'tool' | 'json', string> & { cached_at: number };

export type ResultCache = ReturnType<typeof createResultCache>;

export function createResultCache({ database, log }: Runtime) {
  const db = database.tables<{ cached_results: Cached }>();
  const unsaved = new Map<string, Cached[]>();
  let saving = Promise.resolve();
  let timer: NodeJS.Timeout | undefined;

  async function store(agentId: string, results: Cached[]): Promise<void> {
    for (const result of results) await db.insertInto('cached_results').values(result).execute();
    const own = db.selectFrom('cached_results').select('ref').where('agent_id', '=', agentId);
    const newest = own.orderBy('cached_at', 'desc').orderBy('ref', 'desc').limit(RESULTS_KEPT);
    await db
      .deleteFrom('cached_results')
      .where('agent_id', '=', agentId)
      .where('ref', 'not in', newest)
      .execute();
  }

  /** No call waits for this, so a crash may lose the last second's results. */
  function save(): Promise<void> {
    clearTimeout(timer);
    timer = undefined;
    const writes = [...unsaved].map((entry) =>
      database.transact(() => store(...entry), { isDurable: false }),
    );
    unsaved.clear();
    return (saving = Promise.all([saving, ...writes]).then(
      () => {},
      (error: unknown) => log(`Cached results could not be stored: ${messageOf(error)}`),
    ));
  }

  async function find(agent_id: string, ref: string): Promise<Cached | undefined> {
    const stored = db
      .selectFrom('cached_results')
      .selectAll()
      .where((row) => row.and({ agent_id, ref }));
    const waiting = unsaved.get(agent_id)?.find((result) => result.ref === ref);
    return waiting ?? saving.then(() => stored.executeTakeFirst());
  }

  return {
    save,

    /** Gives its cache_ref, or null for a result that is too large to keep. */
    put(agent_id: string, tool: string, data: unknown, now: number): string | null {
      const json = JSON.stringify(data ?? null);
      if (json.length > MOST_CHARACTERS) return null;
      const ref = newId(now);
      const results = unsaved.get(agent_id) ?? [];
      unsaved.set(agent_id, results);
      if (results.push({ agent_id, ref, tool, cached_at: now, json }) > RESULTS_KEPT) results.shift();
      timer ??= setTimeout(() => void save(), SAVE_DELAY_MS).unref();
      return ref;
    },

    /** Waits briefly for a recent ref, because another instance may not have saved it yet. */
    async get(agentId: string, ref: string, now: number) {
      const waitMs = Math.min(timeOf(ref) + ARRIVAL_MS - now, ARRIVAL_MS);
      let cached = await find(agentId, ref);
      for (let waitedMs = 0; !cached && waitedMs < waitMs; waitedMs += POLL_MS) {
        await sleep(POLL_MS);
        cached = await find(agentId, ref);
      }
      return cached && { ...cached, result: parseExact(cached.json) };
    },
  };
}
