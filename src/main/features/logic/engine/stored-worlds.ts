// Keeps a child's read-only copies of stored worlds current. The child itself reaches no database.
import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import { LRUCache } from 'lru-cache';
import { REMOVALS_KEPT } from '../store/format.ts';
import { findWorld } from '../store/reads.ts';
import { worldKey } from '../store/rows.ts';
import type { FactTables } from '../store/tables.ts';
import type { Status, World } from '../types.ts';
import type { Child } from './child-process.ts';
import type { WorldChange } from './protocol.ts';

const FACTS_PER_PAGE = 2000;
/** The approximate size of a child's copies. The least recently used are dropped. */
const KEPT_BYTES = 400_000_000;
const BYTES_PER_FACT = 450;

/** One statement, so that a page is of one moment. It has the facts after `after`, and all else that changed after `at`. */
async function pageOf(db: FactTables, world: number, status: Status, at: number, after: number) {
  const { rows } = await sql<WorldChange>`
    SELECT 'clock' AS kind, seq, '' AS predicate, '' AS body, '' AS handle, (
      SELECT sum(active * ${BYTES_PER_FACT} + characters) FROM predicates WHERE world = ${world}
    ) AS number FROM clock
    UNION ALL SELECT 'removal', seq, predicate, '', '', entry_seq FROM removals
      WHERE seq > ${at === 0 ? Number.MAX_SAFE_INTEGER : at} AND world = ${world}
    UNION ALL SELECT 'last removal', removed_seq, predicate, '', '', 0 FROM predicates
      WHERE world = ${world} AND kind = 'fact' AND removed_seq > ${at}
    UNION ALL SELECT 'rules', rules_seq, '', '', '', 0 FROM worlds WHERE id = ${world} AND rules_seq > ${at}
    UNION ALL SELECT kind, seq, '', body, '', 0 FROM entries INDEXED BY entries_that_are_rules
      WHERE world = (SELECT id FROM worlds WHERE id = ${world} AND rules_seq > ${at}) AND kind = 'rule' AND status = ${sql.lit(status)}
    UNION ALL SELECT * FROM (
      SELECT kind, seq, predicate, body, handle, 0 FROM entries INDEXED BY ${sql.raw(status === 'active' ? 'entries_by_world' : 'entries_in_quarantine')}
      WHERE world = ${world} AND seq > ${after} AND kind = 'fact' AND status = ${sql.lit(status)} ORDER BY seq LIMIT ${FACTS_PER_PAGE}
    ) AS facts`.execute(db);
  const clock = rows.find(({ kind }) => kind === 'clock');
  const changes = rows.filter((row) => row !== clock).sort((one, other) => one.seq - other.seq);
  const next = changes.filter(({ kind }) => kind === 'fact')[FACTS_PER_PAGE - 1]?.seq;
  return { changes, next, clock: clock?.seq ?? 0, bytes: clock?.number ?? 0 };
}

export function createWorldCopies(child: Child) {
  const dropped = new Set<string>();
  /** The store's clock when each copy was last brought up to date. */
  const copies = new LRUCache<string, { at: number }>({
    max: 1000,
    maxSize: KEPT_BYTES,
    dispose: (_, key) => dropped.add(key),
  });

  return {
    /** Gives the clock that the copy is current at, and whether the child will take long to load it. */
    async update(
      this: void,
      db: FactTables,
      world: World,
      status: Status = 'active',
    ): Promise<{ clock: number; isLarge: boolean }> {
      const [key, found] = [worldKey(world, status), await findWorld(db, world)];
      const kept = copies.get(key) ?? { at: 0 };
      // A clock that has gone back means that the database was restored.
      const behind = found.clock >= kept.at ? found.clock - kept.at : Infinity;
      if (behind < Infinity && found.changed_seq <= kept.at)
        return { clock: (kept.at = found.clock), isLarge: false };

      // Until the last page is sent, a failure leaves a partial copy that must not be used.
      copies.delete(key);
      let at = status === 'active' && behind < REMOVALS_KEPT ? kept.at : 0;
      let isLarge = at === 0 || found.rules_seq > at;
      for (let after = at; ;) {
        const { changes, next, clock, bytes } = await pageOf(db, found.id ?? -1, status, at, after);
        await child.load({ key, isAfresh: at === 0, changes });
        isLarge ||= changes.length > FACTS_PER_PAGE / 4;
        if (next === undefined) {
          copies.set(key, { at: clock }, { size: Math.min(bytes + 1, KEPT_BYTES) });
          return { clock, isLarge };
        }
        [at, after] = [clock, next];
        await setImmediate();
      }
    },

    /** The copies that the child may drop once it has answered. */
    takeDropped(): string[] {
      const keys = [...dropped].filter((key) => !copies.has(key));
      dropped.clear();
      return keys;
    },
  };
}
