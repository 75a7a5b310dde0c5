// A child's copy of the stored worlds, which it reads from SQLite itself and keeps current.
import { existsSync } from 'node:fs';
import { LRUCache } from 'lru-cache';
import { connect } from '../../../platform/storage/connect.ts';
import { rulesOf } from '../language/admit.ts';
import { REMOVALS_KEPT } from '../store/format.ts';
import { argumentsOf, nameOf } from '../store/rows.ts';
import {
  clockOf,
  findWorld,
  ruleTextsOf,
  statementsOf,
  worldKey,
  type Statements,
} from '../store/statements.ts';
import type { World } from '../types.ts';
import { emptyBase, tableOf, type Base } from './view.ts';

/** Fewer changes than this load quickly, so the parent is not asked to suspend the deadline. */
const QUICK_CHANGES = 500;
/** The approximate size of the cache. The least recently used worlds are evicted. */
const KEPT_BYTES = 400_000_000;
const BYTES_PER_FACT = 400;

interface Copy extends Base {
  /** The store's clock when this was last brought up to date, or null before it was loaded. */
  at: number | null;
}

function readAdditions(sql: Statements, world: number, copy: Copy): void {
  const names = new Map<string, string>();
  const rows = sql.iterate<{ seq: number; predicate: string; body: string }>(
    `SELECT seq, predicate, body FROM entries INDEXED BY entries_by_world
     WHERE world = ? AND seq > ? AND kind = 'fact' AND status = 'active' ORDER BY seq`,
    world,
    copy.at ?? 0,
  );
  for (const { seq, predicate, body } of rows) {
    const name = names.get(predicate) ?? nameOf(predicate);
    names.set(predicate, name);
    tableOf(copy, predicate).add({ id: seq, stamp: seq, name, args: argumentsOf(body) });
  }
}

/** Brings the copy up to date, and returns its approximate size in bytes. */
function readChanges(sql: Statements, found: NonNullable<ReturnType<typeof findWorld>>, copy: Copy): number {
  if (copy.at !== null) {
    const removals = sql.all<{ seq: number; predicate: string; entry_seq: number }>(
      'SELECT seq, predicate, entry_seq FROM removals WHERE seq > ? AND world = ?',
      copy.at,
      found.id,
    );
    for (const { seq, predicate, entry_seq } of removals) copy.tables.get(predicate)?.remove(entry_seq, seq);
  }
  readAdditions(sql, found.id, copy);
  if (found.rules_seq > copy.rulesAt) {
    copy.rules = rulesOf(ruleTextsOf(sql, found.id));
    copy.rulesAt = found.rules_seq;
  }

  const totals = sql.all<{ predicate: string; removed_seq: number; active: number; characters: number }>(
    "SELECT predicate, removed_seq, active, characters FROM predicates WHERE world = ? AND kind = 'fact'",
    found.id,
  );
  for (const { predicate, removed_seq } of totals) tableOf(copy, predicate).removedAt = removed_seq;
  return totals.reduce((bytes, { active, characters }) => bytes + active * BYTES_PER_FACT + characters, 0);
}

export function openWorlds(path: string) {
  const copies = new LRUCache<string, Copy>({ max: 1000, maxSize: KEPT_BYTES });
  let connection: { sql: Statements; inTransaction: (work: () => void) => void } | undefined;

  function open() {
    if (connection || !existsSync(path)) return connection;
    const database = connect(path, { readonly: true });
    return (connection = {
      sql: statementsOf(database),
      inTransaction: database.transaction((work: () => void) => work()),
    });
  }

  function update(sql: Statements, world: World, clock: number): Base {
    const key = worldKey(world);
    const kept = copies.get(key);
    if (kept?.at === clock) return kept;
    const found = findWorld(sql, world);
    if (!found) return emptyBase('stored');
    if (kept && found.changed_seq <= (kept.at ?? 0)) return Object.assign(kept, { at: clock });

    // The copy leaves the cache during the update, so that a failed read cannot leave a partial copy there.
    copies.delete(key);
    const copy = kept && clock - (kept.at ?? 0) < REMOVALS_KEPT ? kept : { ...emptyBase('stored'), at: null };
    const bytes = readChanges(sql, found, copy);
    copy.at = clock;
    copies.set(key, copy, { size: Math.min(bytes + 1, KEPT_BYTES) });
    return copy;
  }

  return {
    /** Whether reading these may take long. */
    areFarBehind(worlds: readonly World[]): boolean {
      return worlds.some((world) => {
        const sql = open()?.sql;
        const found = sql && findWorld(sql, world);
        const at = copies.peek(worldKey(world))?.at ?? 0;
        if (!found || found.changed_seq <= at) return false;
        return at === 0 || found.rules_seq > at || clockOf(sql) - at > QUICK_CHANGES;
      });
    },

    /** Gives a base for each world, or none while there is no store. Without worlds, it leaves the store closed. */
    read(worlds: readonly World[]) {
      const snapshot = { clock: 0, bases: [] as Base[] };
      const opened = worlds.length > 0 ? open() : undefined;
      opened?.inTransaction(() => {
        snapshot.clock = clockOf(opened.sql);
        snapshot.bases = worlds.map((world) => update(opened.sql, world, snapshot.clock));
      });
      return snapshot;
    },

    handleOf: (seq: number) =>
      connection?.sql.get<{ handle: string }>('SELECT handle FROM entries WHERE seq = ?', seq)?.handle ??
      null,
  };
}
