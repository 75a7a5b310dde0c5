// The ledger's facts in an indexed table, so that memory does not grow with the journal. The database is private to
// this process, which lets guards trust it as they trust the journal that it is made from.
import { type Format, openScratchDatabase } from '../../../platform/storage/database.ts';
import type { Fact } from '../types.ts';
import type { LedgerPredicate } from './predicates.ts';

const FORMAT: Format = {
  name: "scratch copy of the ledger's facts",
  applicationId: 0x476f7643, // "GovC"
  migrations: [],
};

/** The transaction is never committed, so a rollback drops the tables and later reads fail instead of being stale. */
const TABLES = `BEGIN;
  CREATE TABLE facts (list INTEGER, key TEXT, at INTEGER, fact TEXT, UNIQUE (list, key)) STRICT;
  CREATE INDEX facts_by_time ON facts (list, at);
  CREATE TABLE sessions (id TEXT PRIMARY KEY, json TEXT) STRICT, WITHOUT ROWID`;

export interface Slot {
  key: string;
  fact: Fact;
  /** Never earlier than the previous slot's time. If the clock is set back, a fact is only kept longer. */
  at: number;
}

type Row = Omit<Slot, 'fact'> & { fact: string };

// oxlint-disable-next-line typescript/no-unsafe-type-assertion -- written by `put`
const slotOf = (row: Row): Slot => ({ ...row, fact: JSON.parse(row.fact) as Fact });

export type FactTable = ReturnType<typeof openFactTable>;
export type FactList = ReturnType<FactTable['list']>;

export function openFactTable() {
  const database = openScratchDatabase(FORMAT).exec(TABLES);
  const select = (rest: string) =>
    database.prepare<unknown[], Row>(`SELECT key, at, fact FROM facts WHERE list = ? ${rest}`);
  const byKey = select('AND key = ?');
  const byTime = select('AND at > ? AND at <= ? ORDER BY at, rowid');
  const oldest = select('ORDER BY at, rowid LIMIT 1');
  const insert = database.prepare('INSERT OR IGNORE INTO facts VALUES (?, ?, ?, ?)');
  const update = database.prepare('UPDATE facts SET fact = ? WHERE list = ? AND key = ?');
  const erase = database.prepare('DELETE FROM facts WHERE list = ? AND key = ?');
  let lists = 0;

  /** One predicate's facts for one agent on one network, oldest first. `onChange` gets no slot for a removal. */
  function list({ keptMs, most }: LedgerPredicate, onChange: (key: string, slot?: Slot) => void) {
    const id = ++lists;
    let size = 0;
    let latestAt = -Infinity;
    let forgottenAt = -Infinity;
    /** No fact is older than this, so that most calls to `expire` read nothing. */
    let earliestAt = Infinity;

    function remove(key: string): void {
      if (erase.run(id, key).changes === 0) return;
      size -= 1;
      onChange(key);
    }

    return {
      remove,
      all: () => byTime.all(id, -Infinity, Infinity).map(slotOf),
      /** The facts later than `after` and no later than `until`. */
      between: (after: number, until: number) => byTime.all(id, after, until).map(slotOf),
      get: (key: string) => byKey.all(id, key).map(slotOf)[0]?.fact,

      /** A fact that replaces another keeps its place in time. */
      put(key: string, fact: Fact, time: number): void {
        const [at, json] = [size > 0 ? Math.max(time, latestAt) : time, JSON.stringify(fact)];
        if (insert.run(id, key, at, json).changes === 0) {
          update.run(json, id, key);
          return onChange(key, { key, fact, at: byKey.get(id, key)?.at ?? at });
        }
        [latestAt, earliestAt] = [at, Math.min(at, earliestAt)];
        onChange(key, { key, fact, at });
        const dropped = ++size > most && oldest.get(id);
        if (!dropped) return;
        forgottenAt = Math.max(forgottenAt, dropped.at);
        remove(dropped.key);
      },

      expire(now: number): void {
        const cutoff = now - (keptMs ?? Infinity);
        if (earliestAt > cutoff) return;
        for (const { key } of byTime.all(id, -Infinity, cutoff)) remove(key);
        earliestAt = oldest.get(id)?.at ?? Infinity;
      },

      /** False if the size limit has dropped a fact later than `time`. */
      isCompleteAfter: (time: number) => forgottenAt <= time,
    };
  }

  return {
    list,
    /** Any session may be resumed, so none is dropped. */
    sessions: {
      put: database.prepare<[id: string, json: string]>('REPLACE INTO sessions VALUES (?, ?)'),
      get: database.prepare<[id: string], string>('SELECT json FROM sessions WHERE id = ?').pluck(),
    },
    close: () => void database.close(),
  };
}
