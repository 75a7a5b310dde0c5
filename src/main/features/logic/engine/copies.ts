// Keeps a child's read-only copies of stored worlds and fact feeds current. The child itself reaches no database.
import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import { LRUCache } from 'lru-cache';
import { REMOVALS_KEPT } from '../store/format.ts';
import { findWorld } from '../store/reads.ts';
import { worldKey } from '../store/rows.ts';
import type { FactTables } from '../store/tables.ts';
import type { Source, World } from '../types.ts';
import type { Child } from './child-process.ts';
import type { FactFeeds } from './fact-feeds.ts';
import type { Change, SentSource } from './protocol.ts';

const FACTS_PER_PAGE = 2000;
/** The approximate size of a child's copies of worlds. The least recently used are dropped. */
const KEPT_BYTES = 400_000_000;
const BYTES_PER_FACT = 450;

/** One statement, so that a page is of one moment. It has the facts after `after`, and all else that changed after `at`. */
async function pageOf(db: FactTables, world: number, at: number, after: number) {
  // The clock's row has the world's size in place of an id.
  const { rows } = await sql<Change | { kind: 'clock'; seq: number; id: number | null }>`
    SELECT 'clock' AS kind, seq, '' AS predicate, '' AS body, '' AS handle, (
      SELECT sum(active * ${BYTES_PER_FACT} + characters) FROM predicates WHERE world = ${world}
    ) AS id FROM clock
    UNION ALL SELECT 'removal', seq, predicate, '', '', entry_seq FROM removals
      WHERE seq > ${at === 0 ? Number.MAX_SAFE_INTEGER : at} AND world = ${world}
    UNION ALL SELECT 'removal', removed_seq, predicate, '', '', 0 FROM predicates
      WHERE world = ${world} AND kind = 'fact' AND removed_seq > ${at}
    UNION ALL SELECT 'rules', rules_seq, '', '', '', 0 FROM worlds WHERE id = ${world} AND rules_seq > ${at}
    UNION ALL SELECT kind, seq, '', body, '', 0 FROM entries INDEXED BY entries_that_are_rules
      WHERE world = (SELECT id FROM worlds WHERE id = ${world} AND rules_seq > ${at}) AND kind = 'rule' AND status = 'active'
    UNION ALL SELECT * FROM (
      SELECT kind, seq, predicate, body, handle, seq AS id FROM entries INDEXED BY entries_by_world
      WHERE world = ${world} AND seq > ${after} AND kind = 'fact' AND status = 'active' ORDER BY seq LIMIT ${sql.lit(FACTS_PER_PAGE)}
    ) AS facts`.execute(db);
  const clock = rows.find((row) => row.kind === 'clock');
  const changes = rows.filter((row) => row.kind !== 'clock').sort((one, other) => one.seq - other.seq);
  const next = changes.filter(({ kind }) => kind === 'fact')[FACTS_PER_PAGE - 1]?.seq;
  return { changes, next, clock: clock?.seq ?? 0, bytes: clock?.id ?? 0 };
}

export type Copies = ReturnType<typeof createCopies>;

export function createCopies(child: Child, factFeeds: FactFeeds) {
  const evicted = new Set<string>();
  // These two have the source's clock at the time when each copy was last brought up to date.
  const feeds = new Map<number, number>();
  const worlds = new LRUCache<string, { at: number }>({
    max: 1000,
    maxSize: KEPT_BYTES,
    dispose: (_, copy) => evicted.add(copy),
  });

  return {
    /** Gives the clock that the copy is current at. */
    async updateWorld(db: FactTables, world: World): Promise<number> {
      const [copy, found] = [worldKey(world), await findWorld(db, world)];
      const kept = worlds.get(copy) ?? { at: 0 };
      // A clock that has gone back means that the database was restored.
      const behind = found.clock >= kept.at ? found.clock - kept.at : Infinity;
      if (behind < Infinity && found.changed_seq <= kept.at) return (kept.at = found.clock);

      // Until the last page is queued, a failure leaves a partial copy that must not be used.
      worlds.delete(copy);
      let at = behind < REMOVALS_KEPT ? kept.at : 0;
      for (let after = at; ;) {
        const { changes, next, clock, bytes } = await pageOf(db, found.id ?? -1, at, after);
        child.queue({ copy, clock: 'stored', isAfresh: at === 0, changes });
        if (next === undefined) {
          worlds.set(copy, { at: clock }, { size: Math.min(bytes + 1, KEPT_BYTES) });
          return clock;
        }
        [at, after] = [clock, next];
        await child.flush();
        await setImmediate();
      }
    },

    /** The source as the child knows it. A feed's copy is brought up to date here. */
    sent(this: void, source: Source): SentSource {
      if ('world' in source) return { copy: worldKey(source.world) };
      if (!('factFeed' in source)) return source;
      const { id } = source.factFeed;
      const update = factFeeds.changesAfter(id, feeds.get(id) ?? 0);
      if (update.changes.length > 0) child.queue({ copy: String(id), clock: 'supplied', ...update });
      feeds.set(id, factFeeds.clock());
      return { copy: String(id) };
    },

    takeDropped(): string[] {
      const closed = [...feeds.keys()].filter((id) => !factFeeds.isOpen(id));
      const dropped = [...evicted].filter((copy) => !worlds.has(copy));
      for (const id of closed) feeds.delete(id);
      evicted.clear();
      return [...dropped, ...closed.map(String)];
    },
  };
}
