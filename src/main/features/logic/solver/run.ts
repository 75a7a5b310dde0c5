import type { Node } from './nodes.ts';
import type { Row } from './table.ts';
import type { View } from './view.ts';

export const MAX_SUPPORT = 50;

/** The facts that a proof has used so far, last first. */
export type Used = { row: Row; earlier: Used } | null;

/** A pair to unify, and the facts that the proof has used if that succeeds. Those are as before, unless given. */
export type Equation = readonly [Node, Node, Used?];

/** What a built-in gives: whether it holds, its one equation, or an equation for each solution. */
export type Outcome = boolean | Equation | IteratorObject<Equation>;

export interface Solution {
  values: Node[];
  used: Used;
}

export interface Run {
  view: View;
  tracksSupport: boolean;
  /** Calls `onSolution` with what each solution binds `wanted` to, until it returns false. Calls may be nested. */
  solve(goal: Node, wanted: Node[], onSolution: (solution: Solution) => boolean | void): void;
}

/** Adds to `rows`, first used first, until there are `MAX_SUPPORT`. */
export function gather(used: Used, rows = new Set<Row>()): Set<Row> {
  const backwards: Row[] = [];
  for (let link = rows.size < MAX_SUPPORT ? used : null; link; link = link.earlier) backwards.push(link.row);
  for (const row of backwards.reverse()) if (rows.size < MAX_SUPPORT) rows.add(row);
  return rows;
}

export function alsoUsing(used: Used, rows: Iterable<Row>): Used {
  return Iterator.from(rows).reduce<Used>((earlier, row) => ({ row, earlier }), used);
}
