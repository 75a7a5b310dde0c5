// Drives Tau step by step, with no timers. Control and facts are handled here; clauses are resolved by Tau.
import { type Request, timedOut } from '../engine/protocol.ts';
import { BUILT_IN, FROM_TAU } from '../language/built-ins.ts';
import { COLLECTORS } from './collectors.ts';
import { flatScanOf, isFlat, joinedMatches, keysOf, scanOf, type FactScan } from './facts.ts';
import { LIBRARY } from './library.ts';
import {
  expected,
  integer,
  integerOf,
  NIL,
  nodeOf,
  pairOf,
  Struct,
  struct,
  TRUE,
  type Node,
} from './nodes.ts';
import { RELATIONS } from './relations.ts';
import { alsoUsing, type Equation, type Outcome, type Run, type Solution, type Used } from './run.ts';
import { hasKeys } from './table.ts';
import { resolve, step, withCut } from './tau.ts';
import { unify } from './unify.ts';
import type { View } from './view.ts';

const STEPS_BETWEEN_CLOCK_READS = 64;
const FAIL = struct('fail');

/** What is left to prove: goals joined by commas, and last the terms that are wanted. */
interface Frame {
  goals: Node;
  used: Used;
}
/** A function gives one frame at each call, and null when it has no more. */
type Choice = Frame | (() => Frame | null);

const isBuiltIn = (goal: Struct) => BUILT_IN.has(goal.indicator) || goal.id.startsWith('$');

/** Puts `goal` before `rest`. Conjunctions are flattened, so that consecutive goals can be joined. */
function then(goal: Node, rest: Node): Node {
  const pair = pairOf(goal, ',');
  return pair ? then(pair[0], then(pair[1], rest)) : new Struct(',', [goal, rest]);
}

function structOf(node: Node): Struct {
  if (node instanceof Struct) return node;
  throw expected('a goal', node);
}

/** Starts the clock for one goal. A predicate that nothing defines fails. */
export function createRun(request: Request, view: View): Run {
  const { since, now, deadlineMs, support: tracksSupport } = request;
  const deadline = performance.now() + deadlineMs;
  const choices: Choice[] = [];
  const run: Run = { view, tracksSupport, solve };
  let steps = 0;

  function tick(): void {
    if (++steps % STEPS_BETWEEN_CLOCK_READS === 0 && performance.now() > deadline) throw timedOut(deadlineMs);
  }

  const height = () => integer(choices.length);

  function pushResolvents(resolvents: Node[], used: Used): void {
    for (const goals of resolvents) choices.push({ goals, used });
  }

  /** For a goal that index keys alone cannot decide. */
  function* equationsOf({ goal, rowsFor }: FactScan, used: Used): Generator<Equation> {
    const keys = keysOf(goal);
    for (const row of rowsFor(keys)) {
      tick();
      if (hasKeys(row, keys))
        yield [
          goal,
          nodeOf({ functor: goal.id, args: row.args }),
          tracksSupport ? alsoUsing(used, [row]) : null,
        ];
    }
  }

  function pushFacts(first: FactScan, following: Node, used: Used): void {
    if (!isFlat(first.goal)) return pushOutcome(equationsOf(first, used), following, used);
    const scans = [first];
    let rest = following;
    for (let pair = pairOf(rest, ','); pair; pair = pairOf(rest, ',')) {
      const scan = flatScanOf(pair[0], view);
      if (!scan) break;
      scans.push(scan);
      rest = pair[1];
    }
    const nextMatch = joinedMatches(scans, tick);
    choices.push(() => {
      const match = nextMatch();
      return match && { goals: rest.apply(match), used: tracksSupport ? alsoUsing(used, match.rows) : null };
    });
  }

  function pushOutcome(outcome: Outcome, rest: Node, earlier: Used): void {
    const frameFor = ([left, right, used = earlier]: Equation) => {
      const bindings = unify(left, right);
      return bindings && { goals: rest.apply(bindings), used };
    };
    if (typeof outcome === 'boolean' || !('next' in outcome)) {
      const frame =
        typeof outcome === 'boolean' ? outcome && { goals: rest, used: earlier } : frameFor(outcome);
      if (frame) choices.push(frame);
      return;
    }
    choices.push(() => {
      for (let next = outcome.next(); !next.done; next = outcome.next()) {
        tick();
        const frame = frameFor(next.value);
        if (frame) return frame;
      }
      return null;
    });
  }

  function pushBranches(condition: Node, consequence: Node, alternative: Node, rest: Node, used: Used): void {
    const commit = struct('$cut', height());
    choices.push({ goals: then(alternative, rest), used });
    choices.push({ goals: then(withCut(condition, height()), then(commit, then(consequence, rest))), used });
  }

  function pushDefined(goal: Struct, rest: Node, used: Used): void {
    const definition = view.definitionOf(goal.indicator);
    const { tables, rules } = definition;
    const floor = choices.length;
    for (let index = rules.length - 1; index >= 0; index--) {
      pushResolvents(resolve(rules[index] ?? [], goal, integer(floor), rest), used);
    }
    if (tables.length > 0) pushFacts(scanOf(goal, definition), rest, used);
  }

  /** Only the facts that were added after `since`. */
  function pushNew(goal: Struct, rest: Node, used: Used): void {
    const { tables } = view.definitionOf(goal.indicator);
    const rows = tables.flatMap(({ table, clock }) => table.addedAfter(since?.[clock] ?? 0));
    pushFacts({ goal, rowsFor: () => rows.values() }, rest, used);
  }

  function pushCall(goal: Struct, rest: Node, used: Used): void {
    const { indicator, args } = goal;
    const outcome = RELATIONS.get(indicator)?.(...args) ?? COLLECTORS.get(indicator)?.(run, used, ...args);
    if (outcome !== undefined) return pushOutcome(outcome, rest, used);
    if (FROM_TAU.has(indicator)) return pushResolvents(step(goal, rest), used);
    return pushResolvents(resolve(LIBRARY.get(indicator) ?? [], goal, height(), rest), used);
  }

  function advance(goal: Struct, rest: Node, used: Used): void {
    if (!isBuiltIn(goal)) return pushDefined(goal, rest, used);
    const [first = NIL, second = NIL] = goal.args;
    const proceed = (goals: Node) => void choices.push({ goals, used });
    switch (goal.indicator) {
      case ',/2':
        return proceed(then(goal, rest));
      case '$cut/1':
        choices.length = integerOf(first);
        return proceed(rest);
      case ';/2': {
        const branch = pairOf(first, '->');
        if (branch) return pushBranches(...branch, second, rest, used);
        return pushResolvents([then(second, rest), then(first, rest)], used);
      }
      case '->/2':
        return pushBranches(first, second, FAIL, rest, used);
      case '\\+/1':
        return pushBranches(first, FAIL, TRUE, rest, used);
      case 'now/1':
        return pushOutcome([first, integer(now)], rest, used);
      case '$new/1':
        return pushNew(structOf(first), rest, used);
      default: {
        if (goal.id !== 'call') return pushCall(goal, rest, used);
        const closure = structOf(first);
        return proceed(
          then(withCut(struct(closure.id, ...closure.args, ...goal.args.slice(1)), height()), rest),
        );
      }
    }
  }

  function solve(goal: Node, wanted: Node[], onSolution: (solution: Solution) => boolean | void): void {
    const floor = choices.length;
    choices.push({ goals: then(withCut(goal, height()), new Struct('found', wanted)), used: null });
    while (choices.length > floor) {
      tick();
      const choice = choices[choices.length - 1];
      const frame = typeof choice === 'function' ? choice() : choice;
      if (!frame || frame === choice) choices.pop();
      if (!frame) continue;
      const pair = pairOf(frame.goals, ',');
      if (pair) advance(structOf(pair[0]), pair[1], frame.used);
      else if (onSolution({ values: structOf(frame.goals).args, used: frame.used }) === false)
        choices.length = floor;
    }
  }

  return run;
}
