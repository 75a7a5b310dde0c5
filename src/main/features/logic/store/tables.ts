// The fact store's tables, as queries see them.
import type { Generated, Kysely } from 'kysely';
import type { Entry, Status, World } from '../types.ts';
import type { Row } from './rows.ts';

export type FactTables = Kysely<FactSchema>;

export interface FactSchema {
  clock: { seq: number };
  worlds: World & {
    id: Generated<number>;
    account: string;
    updated_at: number;
    changed_seq: Generated<number>;
    rules_seq: Generated<number>;
  };
  entries: Row & { world: number };
  predicates: Tally;
  removals: { seq: number; world: number; predicate: string; entry_seq: number };
  shares: { reader: string; world: number };
  fact_marks: {
    handle: string;
    pinned: number | null;
    held_at: number | null;
    held_for: string | null;
    held_from: string | null;
    released_from: string | null;
  };
}

export interface Tally extends Pick<Entry, 'predicate' | 'kind'>, Record<Status, number> {
  world: number;
  characters: number;
  added_seq: number;
  removed_seq: number;
}

/** Both databases limit a statement's parameters. */
const ROWS_AT_ONCE = 500;

export function* inChunks<Item>(items: readonly Item[], size = ROWS_AT_ONCE): Generator<Item[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}
