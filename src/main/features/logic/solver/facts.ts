// Answers goals from the indexes.
import { nodeOf, Num, pairOf, Struct, Var, type Links, type Node } from './nodes.ts';
import { FEW_ROWS, hasKeys, keyOf, structureKey, type Key, type Keys, type Row } from './table.ts';
import { unify } from './unify.ts';
import type { Definition, View } from './view.ts';

/** One goal, and the rows to try for it. */
export interface FactScan {
  goal: Struct;
  rowsFor: (keys: Keys) => Iterator<Row>;
}

/** A match's bindings, and the row that each goal matched. It is valid only until the next match. */
export interface Match extends Links {
  rows: readonly Row[];
}

function keyOfNode(node: Node): Key | null {
  if (node instanceof Var) return null;
  if (node instanceof Num) return node.value;
  return node.args.length === 0 ? node.id : structureKey(node.id);
}

export const keysOf = (goal: Struct): Keys => goal.args.map(keyOfNode);

/**
 * Whether index keys alone decide what matches this goal. They do not for a float (2.0 has the key of 2) or a compound.
 */
export const isFlat = ({ args }: Struct) =>
  args.every((node) =>
    node instanceof Num ? !node.is_float : node instanceof Var || node.args.length === 0,
  );

export function candidatesOf({ tables }: Definition, keys: Keys): IteratorObject<Row> {
  const [only] = tables;
  if (only && tables.length === 1) return only.table.candidates(keys).values();
  return tables.values().flatMap(({ table }) => table.candidates(keys).values());
}

/** Matches any single goal. The returned function gives the next match, or null when there are no more. */
export function matches({ goal, rowsFor }: FactScan, tick: () => void): () => Match | null {
  const keys = keysOf(goal);
  const rows = rowsFor(keys);
  return () => {
    for (let next = rows.next(); !next.done; next = rows.next()) {
      tick();
      const row = next.value;
      const bindings = hasKeys(row, keys) && unify(goal, nodeOf({ functor: goal.id, args: row.args }));
      if (bindings) return Object.assign(bindings, { rows: [row] });
    }
    return null;
  };
}

/** Where a variable first occurs. */
interface Place {
  level: number;
  position: number;
}

/** Like `matches`, but joins consecutive flat goals with nested loops. No term is built until all of them match. */
export function joinedMatches(scans: readonly FactScan[], tick: () => void): () => Match | null {
  const places = new Map<string, Place>();
  const levels = scans.map(({ goal, rowsFor }, level) => {
    const repeats: { position: number; first: Place }[] = [];
    goal.args.forEach((node, position) => {
      if (!(node instanceof Var)) return;
      const first = places.get(node.id);
      if (first) repeats.push({ position, first });
      else places.set(node.id, { level, position });
    });
    return { keys: goal.args.map(keyOfNode), repeats, rowsFor };
  });
  const rows: Row[] = [];
  const open: Iterator<Row>[] = [];
  const valueAt = ({ level, position }: Place) => rows[level]?.args[position] ?? '';
  const match: Match = {
    rows,
    lookup(id) {
      const place = places.get(id);
      return place ? nodeOf(valueAt(place)) : null;
    },
  };

  function descend(): boolean {
    const level = levels[open.length];
    if (!level) return false;
    for (const { position, first } of level.repeats) {
      if (first.level < open.length) level.keys[position] = keyOf(valueAt(first));
    }
    return open.push(level.rowsFor(level.keys)) > 0;
  }

  function fits(row: Row, { keys, repeats }: (typeof levels)[number]): boolean {
    if (!hasKeys(row, keys)) return false;
    for (const { position, first } of repeats) {
      const [value, earlier] = [row.args[position] ?? '', valueAt(first)];
      if (value !== earlier && !unify(nodeOf(value), nodeOf(earlier))) return false;
    }
    return true;
  }

  descend();
  return () => {
    while (open.length > 0) {
      tick();
      const depth = open.length - 1;
      const next = open[depth]?.next();
      const level = levels[depth];
      if (!next || next.done || !level) {
        open.pop();
        continue;
      }
      rows[depth] = next.value;
      if (fits(next.value, level) && !descend()) return match;
    }
    return null;
  };
}

/** The goal's variables if index keys alone decide its solutions, and otherwise null. */
function looseVariablesOf(goal: Struct, { tables, rules }: Definition): string[] | null {
  const variables = goal.args.flatMap((node) => (node instanceof Var ? [node.id] : []));
  const isSimple = isFlat(goal) && new Set(variables).size === variables.length;
  return isSimple && tables.length > 0 && rules.length === 0 ? variables : null;
}

const COMPARISONS = new Map<string, (value: number, bound: number) => boolean>([
  ['>/2', (value, bound) => value > bound],
  ['>=/2', (value, bound) => value >= bound],
  ['</2', (value, bound) => value < bound],
  ['=</2', (value, bound) => value <= bound],
]);

/** A fast path for goals like `(purchase(_, Time), Time > 5)`, which guards count. Returns null for any other goal. */
export function comparedMatches(conjunction: Node, view: View): Row[] | null {
  const [goal, test] = pairOf(conjunction, ',') ?? [];
  if (!(goal instanceof Struct && test instanceof Struct)) return null;
  const [holds, [variable, bound]] = [COMPARISONS.get(test.indicator), test.args];
  if (!holds || !(variable instanceof Var && bound instanceof Num)) return null;
  const definition = view.definitionOf(goal.indicator);
  if (!looseVariablesOf(goal, definition)?.includes(variable.id)) return null;

  const position = goal.args.findIndex((node) => node instanceof Var && node.id === variable.id);
  const keys = keysOf(goal);
  const rows: Row[] = [];
  for (const row of candidatesOf(definition, keys)) {
    if (!hasKeys(row, keys)) continue;
    const value = row.args[position];
    // The value may be an expression or cause an error, so the general solver must handle it.
    if (typeof value !== 'number') return null;
    if (holds(value, bound.value)) rows.push(row);
  }
  return rows;
}

/** Counts matching facts from the indexes. Returns null if the keys alone cannot decide. */
export function countMatches(goal: Struct, definition: Definition): number | null {
  const variables = looseVariablesOf(goal, definition);
  if (!variables) return null;
  const { tables } = definition;
  const keys = keysOf(goal);
  let count = 0;
  for (const { table } of tables) {
    const candidates = table.candidates(keys);
    if (keys.length - variables.length <= 1 && candidates.size > FEW_ROWS) count += candidates.size;
    else for (const row of candidates.values()) count += Number(hasKeys(row, keys));
  }
  return count;
}
