// Built-ins that run a goal to its end. Each gives pairs to unify, with the facts that went into them.
import { add, evaluate } from './arithmetic.ts';
import { matchingRows } from './facts.ts';
import {
  compareNodes,
  expected,
  integer,
  listOf,
  NIL,
  pairOf,
  sorted,
  Struct,
  struct,
  valueReader,
  variablesIn,
  type Node,
} from './nodes.ts';
import { alsoUsing, gather, MAX_SUPPORT, type Equation, type Run, type Solution, type Used } from './run.ts';
import type { Row } from './table.ts';
import { copiesOf, freshVariable } from './tau.ts';

type Total = { result: Node; rows: Iterable<Row> };
type Results = Generator<Equation>;
type Collector = (run: Run, used: Used, ...args: Node[]) => Results;

function solutionsOf(run: Run, goal: Node, ...wanted: Node[]): Solution[] {
  const solutions: Solution[] = [];
  run.solve(goal, wanted, ({ values, used }) => void solutions.push({ values: copiesOf(values), used }));
  return solutions;
}

function usedBy(solutions: readonly { used: Used }[], earlier: Used): Used {
  const rows = new Set<Row>();
  for (const { used } of solutions) if (used) gather(used, rows);
  return alsoUsing(earlier, rows);
}

/** Keeps one running total, so that memory does not grow with the solutions. */
function sum(run: Run, goal: Node, expression: Node): Total {
  const total = { result: integer(0), rows: new Set<Row>() };
  run.solve(goal, [expression], ({ values: [value = NIL], used }) => {
    total.result = add(total.result, evaluate(value));
    if (used) gather(used, total.rows);
  });
  return total;
}

function count(run: Run, goal: Node): Total {
  const rows = matchingRows(goal, run.view);
  if (!rows) return sum(run, goal, integer(1));
  return { result: integer(rows.length), rows: rows.slice(0, run.tracksSupport ? MAX_SUPPORT : 0) };
}

function* aggregateAll(run: Run, earlier: Used, kind: Node, goal: Node, result: Node): Results {
  const { id, indicator, args } = kind instanceof Struct ? kind : NIL;
  const [expression = NIL, witness] = args;

  if (['count/0', 'count/1', 'sum/1'].includes(indicator)) {
    const total = id === 'count' ? count(run, goal) : sum(run, goal, expression);
    yield [result, total.result, alsoUsing(earlier, total.rows)];
  } else if (indicator === 'bag/1' || indicator === 'set/1') {
    const solutions = solutionsOf(run, goal, expression);
    const items = solutions.flatMap(({ values }) => values);
    yield [result, listOf(id === 'set' ? sorted(items) : items), usedBy(solutions, earlier)];
  } else if (['max/1', 'min/1', 'max/2', 'min/2'].includes(indicator)) {
    const scored = solutionsOf(run, goal, expression, witness ?? NIL).map(
      ({ values: [score = NIL, shown = NIL], used }) => ({ score: evaluate(score), shown, used }),
    );
    if (scored.length === 0) return;
    const direction = id === 'max' ? 1 : -1;
    const best = scored.reduce((one, other) =>
      direction * (other.score.value - one.score.value) > 0 ? other : one,
    );
    yield [result, witness ? struct(id, best.score, best.shown) : best.score, usedBy([best], earlier)];
  } else {
    throw expected('count, sum(X), max(X), min(X), max(X, Witness), min(X, Witness), bag(X) or set(X)', kind);
  }
}

/** One list for each binding of the goal's other variables. */
const grouped = (arrange: (items: Node[]) => Node[]): Collector =>
  function* (run, earlier, template, quantified, result) {
    const taken = variablesIn(template);
    let goal = quantified;
    for (let parts = pairOf(goal, '^'); parts; parts = pairOf(goal, '^')) {
      variablesIn(parts[0], taken);
      goal = parts[1];
    }
    const free = listOf(
      [...variablesIn(goal)].filter(([id]) => !taken.has(id)).map(([, variable]) => variable),
    );
    const solutions = solutionsOf(run, goal, free, template)
      .map(({ values: [key = NIL, item = NIL], used }) => ({ key, item, used }))
      .sort((left, right) => compareNodes(left.key, right.key, false));

    for (let from = 0, to = 0; from < solutions.length; from = to) {
      const key = solutions[from]?.key ?? NIL;
      while (to < solutions.length && compareNodes(key, solutions[to]?.key ?? NIL, false) === 0) to++;
      const group = solutions.slice(from, to);
      const found = listOf([listOf(arrange(group.map(({ item }) => item))), ...group.map((one) => one.key)]);
      yield [listOf([result, ...group.map(() => free)]), found, usedBy(group, earlier)];
    }
  };

/** Breadth first along relation/3, so each node comes once, by a shortest path, and cycles end. */
function* walk(run: Run, earlier: Used, from: Node, relation: Node, to: Node, backwards: Node): Results {
  const valueOf = valueReader(Infinity);
  const seen = new Set<string>();
  const next = freshVariable();
  const queue = [{ node: from, trail: listOf([from]), used: earlier }];
  for (const { node, trail, used } of queue) {
    for (const edge of solutionsOf(run, struct('relation', node, relation, next), next)) {
      const [target = NIL] = edge.values;
      const key = JSON.stringify(valueOf(target));
      if (seen.has(key)) continue;
      seen.add(key);
      const reached = { node: target, trail: listOf([target], trail), used: usedBy([edge], used) };
      queue.push(reached);
      yield [listOf([to, backwards]), listOf([reached.node, reached.trail]), reached.used];
    }
  }
}

export const COLLECTORS = new Map<string, Collector>([
  ['aggregate_all/3', aggregateAll],
  ['bagof/3', grouped((items) => items)],
  ['setof/3', grouped(sorted)],
  ['$walk/4', walk],
]);
