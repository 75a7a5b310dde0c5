// Answers goals from the indexes.
import { COMPARISONS } from './arithmetic.ts';
import { nodeOf, Num, pairOf, Struct, Var, type Links, type Node } from './nodes.ts';
import { hasKeys, keyOf, structureKey, type Key, type Keys, type Row } from './table.ts';
import { unify } from './unify.ts';
import type { Definition, View } from './view.ts';

/** One goal, and the rows to try for it. */
export interface FactScan {
  goal: Struct;
  rowsFor: (keys: Keys) => IteratorObject<Row>;
}

/** A match's bindings, and the row that each goal matched. It is valid only until the next match. */
interface Match extends Links {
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

export function scanOf(goal: Struct, { tables }: Definition): FactScan {
  const [only] = tables;
  if (only && tables.length === 1) return { goal, rowsFor: (keys) => only.table.candidates(keys) };
  return { goal, rowsFor: (keys) => tables.values().flatMap(({ table }) => table.candidates(keys)) };
}

/** Null unless the goal is flat, and facts alone answer it. */
export function flatScanOf(goal: Node, view: View): FactScan | null {
  if (!(goal instanceof Struct)) return null;
  const definition = view.definitionOf(goal.indicator);
  const isFact = definition.tables.length > 0 && definition.rules.length === 0;
  return isFact && isFlat(goal) ? scanOf(goal, definition) : null;
}

/** Where a variable first occurs. */
interface Place {
  level: number;
  position: number;
}

/**
 * Joins consecutive flat goals with nested loops, and builds no term until all of them match. The returned function
 * gives the next match, or null when there are no more.
 */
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

/**
 * A fast path for what guards count: the rows that match a goal like `purchase(_, Time)`, perhaps followed by a test
 * like `Time > 5`. Returns null for any other goal.
 */
export function matchingRows(counted: Node, view: View): Row[] | null {
  const [goal, test] = pairOf(counted, ',') ?? [counted];
  const scan = flatScanOf(goal, view);
  if (!scan) return null;
  const names = scan.goal.args.map((node) => (node instanceof Var ? node.id : null));
  if (names.some((name, position) => name !== null && names.indexOf(name) !== position)) return null;

  const keys = keysOf(scan.goal);
  const rows: Row[] = [];
  for (const row of scan.rowsFor(keys)) if (hasKeys(row, keys)) rows.push(row);
  if (!test) return rows;

  if (!(test instanceof Struct)) return null;
  const [holds, [variable, bound]] = [COMPARISONS.get(test.indicator), test.args];
  const position = variable instanceof Var ? names.indexOf(variable.id) : -1;
  // Any other value may be an expression or cause an error, so the general solver must handle it.
  if (!holds || !(bound instanceof Num) || rows.some(({ args }) => typeof args[position] !== 'number'))
    return null;
  return rows.filter(({ args }) => holds(Number(args[position]), bound.value));
}
