// Rules read rows one by one and cannot wait for a network. So they run on what this instance last saw, with unknown
// rows taken as absent, and then all that they read is loaded in one trip. If any guess was wrong, they run again.
// Rules are pure, so a run that is thrown away leaves no trace.
import type { RowSource, Writes } from '../rules/draft.ts';
import { EMPTY_JOURNAL } from '../journal.ts';
import type { Rows, Table } from '../records.ts';
import { codecOf } from '../sql/codec.ts';
import type { Keys, Loaded, Position } from './statements.ts';

/** For each table. More than the purchases of one commit touch. */
const MOST_ROWS = 8192;
/** Network delay moves the measured difference between the clocks by less. */
const CLOCK_JUMP_MS = 1_000;

interface Known {
  /** The row was so in this generation, which lasts until another instance commits. */
  generation: number;
  row: Rows[Table] | undefined;
  /** Not read yet. Reading may throw, and that must spoil only the rule that asked. */
  values?: unknown[];
}

/** What one run read. `unconfirmed` is the part that is not known to be current. */
export interface Reads {
  all: Keys;
  unconfirmed: Keys;
}

function note(keys: Keys, table: Table, key: string): void {
  if (!keys.get(table)?.add(key)) keys.set(table, new Set([key]));
}

export type KnownRows = ReturnType<typeof createKnownRows>;

export function createKnownRows() {
  const byTable = new Map<Table, Map<string, Known>>();
  let [version, head, generation, clockAheadMs] = ['', EMPTY_JOURNAL, 0, 0];

  function rowsOf(table: Table): Map<string, Known> {
    const rows = byTable.get(table) ?? new Map<string, Known>();
    byTable.set(table, rows);
    return rows;
  }

  /** Gives whether all is as it was taken to be. */
  function moveTo(position: Position): boolean {
    const aheadMs = position.now - Date.now();
    const isSame = position.version === version && Math.abs(aheadMs - clockAheadMs) < CLOCK_JUMP_MS;
    if (position.version !== version) generation += 1;
    ({ version, head } = position);
    clockAheadMs = aheadMs;
    return isSame;
  }

  /** The database's clock, as nearly as the last trip showed. */
  const now = () => Date.now() + clockAheadMs;

  return {
    now,
    head: () => head,

    /** Runs `work` on the rows at hand. What it gives or throws counts only if the rows that it read hold. */
    guess<Result>(work: (source: RowSource) => Result, at = now()): Reads & { outcome: () => Result } {
      const reads: Reads = { all: new Map(), unconfirmed: new Map() };
      function load<Name extends Table>(table: Name, asked: string): Rows[Name] | undefined {
        const key = asked.toWellFormed();
        const known = rowsOf(table).get(key);
        note(reads.all, table, key);
        if (known?.generation !== generation) note(reads.unconfirmed, table, key);
        if (known?.values)
          Object.assign(known, { row: codecOf(table).rowFrom(known.values), values: undefined });
        // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- rows are filed by their table
        return known?.row as Rows[Name] | undefined;
      }
      try {
        const result = work({ now: at, head: () => head, load });
        return { ...reads, outcome: () => result };
      } catch (error) {
        return {
          ...reads,
          outcome() {
            throw error;
          },
        };
      }
    },

    /** Takes in what was loaded for `asked`. Gives whether every guess was right. */
    learn(loaded: Loaded, asked: Keys = new Map()): boolean {
      let wereRight = moveTo(loaded) && loaded.rows.length === 0;
      for (const [table, keys] of asked) {
        const rows = rowsOf(table);
        for (const key of keys) {
          const before = rows.get(key);
          if (before?.row ?? before?.values) wereRight = false;
          rows.set(key, { generation, row: undefined });
        }
      }
      for (const [table, key, values] of loaded.rows)
        rowsOf(table).set(key, { generation, row: undefined, values });
      return wereRight;
    },

    committed({ rows, entries }: Writes, newVersion: string): void {
      for (const { table, key, after } of rows)
        rowsOf(table).set(key.toWellFormed(), { generation, row: after });
      head = entries.at(-1) ?? head;
      version = newVersion;
    },

    /** Between jobs only: a job must keep all that it has loaded, or it could go round for ever. */
    trim(): void {
      for (const rows of byTable.values()) if (rows.size > MOST_ROWS) rows.clear();
    },
  };
}
