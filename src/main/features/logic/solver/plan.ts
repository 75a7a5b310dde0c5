// Plans incremental checks, which find only the answers that use new facts. Each place where a goal or its rules read a
// fact gets a route: the same goal, rewritten to start from the new facts at that place.
import { admitGoal, reachableFrom, type AdmittedGoal, type Clause } from '../language/admit.ts';
import { BUILT_IN } from '../language/built-ins.ts';
import {
  asGoal,
  compound,
  isValue,
  isVariable,
  mapVariables,
  partsOf,
  predicateOf,
  variablesOf,
} from '../language/terms.ts';
import type { Compound, Term } from '../types.ts';
import { keysOf } from './facts.ts';
import { nodeOf, struct, type Node } from './nodes.ts';
import type { Keys } from './table.ts';
import type { View } from './view.ts';

const MAX_GOALS_VISITED = 200;

export interface Plan {
  /** Only a new fact with these `keys` gives a route any answer. */
  routes: { predicate: string; keys: Keys; goal: Node }[];
  /**
   * Predicates read under negation, aggregation, a cut or recursion. A change to one means that the whole goal must run
   * again.
   */
  opaque: Set<string>;
}

interface Route {
  before: Term[];
  literal: Compound;
  after: Term[];
}

const isCall = (term: Term, predicate: string) => predicateOf(asGoal(term) ?? compound('')) === predicate;
const conjunctsOf = (term: Term): Term[] =>
  isCall(term, ',/2') ? partsOf(term).flatMap(conjunctsOf) : [term];
const conjunction = (goals: Term[]) => goals.reduceRight((rest, goal) => compound(',', goal, rest));

export function planFor({ term, calls }: AdmittedGoal, view: View): Plan {
  const rulesFor = (predicate: string) => view.definitionOf(predicate).rules.flat();
  const opaque = new Set<string>();
  let visited = 0;
  let renamings = 0;

  function giveUpOn(predicates: Iterable<string>): Route[] {
    for (const predicate of reachableFrom(predicates, rulesFor))
      if (!BUILT_IN.has(predicate)) opaque.add(predicate);
    return [];
  }

  /** The clause's body as it would run for this call. */
  function unfold({ head, body }: Clause, call: Compound): Term {
    const suffix = `#${++renamings}`;
    const passed = new Map<string, Term>();
    const rename = (part: Term) =>
      mapVariables(part, (name) => passed.get(name) ?? { variable: name + suffix });
    const unmatched = head.args.flatMap((parameter, index): [Term, Term][] => {
      const argument = call.args[index] ?? '';
      if (!isVariable(parameter) || passed.has(parameter.variable) || partsOf(argument).length > 0) {
        return [[argument, parameter]];
      }
      passed.set(parameter.variable, argument);
      return [];
    });
    return conjunction([
      ...unmatched.map(([argument, parameter]) => compound('=', argument, rename(parameter))),
      rename(body),
    ]);
  }

  function routesThrough(part: Term, callers: string[]): Route[] {
    const goal = asGoal(part) ?? compound('true');
    const predicate = predicateOf(goal);
    if (predicate === ',/2') {
      const goals = conjunctsOf(goal);
      return goals.flatMap((one, index) =>
        routesThrough(one, callers).map(({ before, literal, after }) => ({
          before: [...goals.slice(0, index), ...before],
          literal,
          after: [...after, ...goals.slice(index + 1)],
        })),
      );
    }
    if (predicate === ';/2' && !isCall(goal.args[0] ?? '', '->/2')) {
      return goal.args.flatMap((branch) => routesThrough(branch, callers));
    }
    if (BUILT_IN.has(predicate)) return giveUpOn(admitGoal(goal).calls);
    const clauses = rulesFor(predicate);
    visited += 1 + clauses.length;
    if (
      visited > MAX_GOALS_VISITED ||
      callers.includes(predicate) ||
      clauses.some((one) => one.calls.has('!/0'))
    ) {
      return giveUpOn([predicate]);
    }
    const throughRules = clauses.flatMap((clause) =>
      routesThrough(unfold(clause, goal), [...callers, predicate]),
    );
    return [{ before: [], literal: goal, after: [] }, ...throughRules];
  }

  /** Whether the goal grounds its variables, and has the same solutions whether or not they were bound earlier. */
  function isPure(goal: Term): boolean {
    if (isCall(goal, '=/2')) return partsOf(goal).some(isValue);
    const predicate = predicateOf(asGoal(goal) ?? compound('true'));
    return !BUILT_IN.has(predicate) && rulesFor(predicate).length === 0;
  }

  function goalOf({ before, literal, after }: Route): Node {
    // Binding a variable early would change the meaning of an earlier goal such as \+. Such a variable is bound at its
    // original position instead.
    const bindsEarly = new Map<string, boolean>();
    for (const goal of before) {
      for (const name of variablesOf(goal)) if (!bindsEarly.has(name)) bindsEarly.set(name, isPure(goal));
    }
    const early = mapVariables(literal, (name) => ({
      variable: bindsEarly.get(name) === false ? `${name}#new` : name,
    }));
    const waits = [...variablesOf(literal)].some((name) => bindsEarly.get(name) === false);
    const inPlace = waits ? [compound('=', early, literal)] : [];
    return nodeOf(conjunction([compound('$new', early), ...before, ...inPlace, ...after]));
  }

  const routes = calls.has('!/0') ? giveUpOn(calls) : routesThrough(term, []);
  return {
    opaque,
    routes: routes.map((route) => {
      const literal = struct(route.literal.functor, ...route.literal.args.map(nodeOf));
      return { predicate: literal.indicator, keys: keysOf(literal), goal: goalOf(route) };
    }),
  };
}
