// The facts of one predicate from one source, with an index on every argument.
import { nameOf } from '../store/rows.ts';
import type { Value } from '../types.ts';

const RECENT_KEPT = 4096;
const FEW_ROWS = 8;

export interface Row {
  /** A stored fact's number, or a supplied fact's key. */
  id: number | string;
  /** What an answer's support calls it. */
  handle: string | null;
  /** When it was added, on its source's clock. */
  stamp: number;
  name: string;
  args: Value[];
}

/** An atom or a number is its own key. Compounds share one for each name, which is a symbol so that no text has it. */
export type Key = string | number | symbol;
/** One for each argument. Null matches anything. */
export type Keys = readonly (Key | null)[];

export const structureKey = (name: string) => Symbol.for(name);

export function keyOf(value: Value): Key {
  if (typeof value !== 'object') return value;
  if (Array.isArray(value)) return value.length === 0 ? '[]' : structureKey('.');
  return value.args.length === 0 ? value.functor : structureKey(value.functor);
}

export class Table {
  /** When it last gained and lost a fact. */
  addedAt = 0;
  removedAt = 0;
  readonly #name: string;
  readonly #rows = new Map<Row['id'], Row>();
  /** Most keys have one row, and a set for each would treble the memory. */
  readonly #indexes: Map<Key, Row | Set<Row>>[] = [];
  #recent: Row[] = [];
  #recentAfter = 0;

  constructor(predicate: string) {
    this.#name = nameOf(predicate);
  }

  add(id: Row['id'], handle: Row['handle'], stamp: number, args: Value[]): void {
    const row = { id, handle, stamp, name: this.#name, args };
    this.#rows.set(row.id, row);
    this.addedAt = row.stamp;
    if (this.#recent.push(row) > 2 * RECENT_KEPT) {
      this.#recentAfter = this.#recent.splice(0, RECENT_KEPT).at(-1)?.stamp ?? 0;
    }
    row.args.forEach((value, position) => {
      const index = (this.#indexes[position] ??= new Map<Key, Row | Set<Row>>());
      const key = keyOf(value);
      const bucket = index.get(key);
      if (bucket instanceof Set) bucket.add(row);
      else index.set(key, bucket ? new Set([bucket, row]) : row);
    });
  }

  remove(id: Row['id'], stamp: number): void {
    this.removedAt = stamp;
    const row = this.#rows.get(id);
    if (!row) return;
    this.#rows.delete(id);
    row.args.forEach((value, position) => {
      const bucket = this.#indexes[position]?.get(keyOf(value));
      if (bucket instanceof Set) bucket.delete(row);
      if (!(bucket instanceof Set) || bucket.size === 0) this.#indexes[position]?.delete(keyOf(value));
    });
  }

  /** A superset of the rows with these keys, oldest first. */
  candidates(keys: Keys): IteratorObject<Row> {
    let fewest: Map<unknown, Row> | Set<Row> = this.#rows;
    // Among a few rows, comparing is quicker than another look-up.
    for (let position = 0; position < keys.length && fewest.size > FEW_ROWS; position++) {
      const key = keys[position] ?? null;
      if (key === null) continue;
      const bucket = this.#indexes[position]?.get(key);
      if (!(bucket instanceof Set)) return (bucket ? [bucket] : []).values();
      if (bucket.size < fewest.size) fewest = bucket;
    }
    return fewest.values();
  }

  addedAfter(stamp: number): Row[] {
    if (stamp < this.#recentAfter)
      return this.#rows
        .values()
        .filter((row) => row.stamp > stamp)
        .toArray();
    const from = this.#recent.findLastIndex((row) => row.stamp <= stamp) + 1;
    return this.#recent.slice(from).filter((row) => this.#rows.get(row.id) === row);
  }
}

export function hasKeys({ args }: Row, keys: Keys): boolean {
  for (let position = keys.length - 1; position >= 0; position--) {
    const key = keys[position];
    if (key !== null && key !== keyOf(args[position] ?? '')) return false;
  }
  return true;
}
