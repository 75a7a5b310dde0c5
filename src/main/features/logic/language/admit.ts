// Checks goals and clauses against the allowlist, without running them.
import { LRUCache } from 'lru-cache';
import type { Compound, Term } from '../types.ts';
import { BUILT_IN, GOAL_ARGUMENTS, GRAPH_HELPERS, LEFT_OUT } from './built-ins.ts';
import { PrologError, type Refuse, refuserFor } from './prolog-error.ts';
import { readSentences, type Offsets } from './read.ts';
import { asGoal, compound, termProblem, isCompound, isVariable, PLAIN_NAME, predicateOf } from './terms.ts';

const MAX_ARITY = 32;

export interface AdmittedGoal {
  term: Term;
  /** Every predicate that it calls itself, through meta-calls too. */
  calls: Set<string>;
}

export interface Clause {
  head: Compound;
  /** `true` for a clause that has none. */
  body: Term;
  predicate: string;
  calls: Set<string>;
  /** The clause as its author wrote it, ending in a full stop. */
  text: string;
}

function callsOf(root: Term, rootOffset: number, offsets: Offsets, refuse: Refuse): Set<string> {
  const calls = new Set<string>();

  function visit(term: Term, offset: number, added: Term[] = []): void {
    if (isVariable(term)) {
      refuse('A variable cannot be called, because it cannot be checked. Write the goal out.', offset);
    }
    const closure = asGoal(term) ?? refuse('A number or a list is not a goal.', offset);
    const goal = { functor: closure.functor, args: [...closure.args, ...added] };
    const predicate = predicateOf(goal);
    if (goal.args.length > MAX_ARITY) refuse(`A goal has at most ${MAX_ARITY} arguments.`, offset);
    if (predicate === ':/2') refuse('There are no modules. Leave out the prefix.', offset);
    if (!BUILT_IN.has(predicate) && (LEFT_OUT.has(predicate) || !PLAIN_NAME.test(goal.functor))) {
      refuse(`${predicate.slice(0, 80)} is not allowed. docs/rules.md lists what is.`, offset);
    }
    calls.add(predicate);
    if (GRAPH_HELPERS.has(predicate)) calls.add('relation/3');

    for (const [index, argument] of goal.args.entries()) {
      const at = offsets.get(closure)?.[index] ?? offset;
      const more = GOAL_ARGUMENTS.get(predicate)?.[index] ?? null;
      if (more !== null) visit(argument, at, Array<Term>(more).fill({ variable: '_' }));
      else if (goal.functor === 'call' && index === 0) visit(argument, at, goal.args.slice(1));
    }
  }

  visit(root, rootOffset);
  return calls;
}

export function admitGoal(goal: string | Compound): AdmittedGoal {
  if (typeof goal !== 'string') {
    const problem = termProblem(goal);
    if (problem) throw new PrologError(`The goal cannot be run. ${problem}`);
    return { term: goal, calls: callsOf(goal, 0, new Map(), refuserFor(null)) };
  }
  const { sentences, offsets } = readSentences(goal);
  const refuse: Refuse = refuserFor(goal);
  const [first, second] = sentences;
  if (!first) refuse('The goal is empty.', 0);
  if (second) refuse('A query is one goal. Join its parts with commas.', second.offset);
  const [asked] = isCompound(first.term) && predicateOf(first.term) === '?-/1' ? first.term.args : [];
  const term = asked ?? first.term;
  return { term, calls: callsOf(term, first.offset, offsets, refuse) };
}

/** Why no fact or rule may have this head, or null when one may. */
export function headProblem(head: Compound, reserved: ReadonlySet<string>): string | null {
  const predicate = predicateOf(head);
  if (BUILT_IN.has(predicate) || LEFT_OUT.has(predicate))
    return `${predicate} is built in. Choose another name.`;
  if (reserved.has(predicate)) return `Governor alone states ${predicate}. Choose another name.`;
  if (!PLAIN_NAME.test(head.functor)) {
    return 'The name of a fact or rule is a lower-case letter, then up to 63 letters, digits or "_".';
  }
  return head.args.length > MAX_ARITY ? `A fact or rule has at most ${MAX_ARITY} arguments.` : null;
}

/** No clause may define one of `reserved`, such as "tool_executed/4". */
export function admitProgram(text: string, reserved: Iterable<string> = []): Clause[] {
  const { sentences, offsets } = readSentences(text);
  const refuse: Refuse = refuserFor(text);
  const closed = new Set(reserved);

  return sentences.map(({ term, offset, end }) => {
    const sentence = asGoal(term) ?? compound('');
    if ([':-/1', '?-/1'].includes(predicateOf(sentence))) {
      refuse('Directives are not allowed. Give only facts and rules.', offset);
    }
    const [written = term, body = 'true'] = predicateOf(sentence) === ':-/2' ? sentence.args : [];
    const head = asGoal(written) ?? refuse('A clause starts with a name, as in "big(X) :- ...".', offset);
    const problem = headProblem(head, closed);
    if (problem) refuse(problem, offset);

    const calls = callsOf(body, offsets.get(sentence)?.[1] ?? offset, offsets, refuse);
    const source = text.slice(offset, end);
    return {
      head,
      body,
      predicate: predicateOf(head),
      calls,
      text: source.endsWith('.') ? source : `${source}.`,
    };
  });
}

/** The predicates in `calls`, and all that the rules for them can reach. */
export function reachableFrom(calls: Iterable<string>, rulesFor: (predicate: string) => readonly Clause[]) {
  const reached = new Set(calls);
  for (const predicate of reached) {
    for (const clause of rulesFor(predicate)) for (const called of clause.calls) reached.add(called);
  }
  return reached;
}

export type Rules = ReadonlyMap<string, readonly Clause[]>;

/** The clauses of these texts, by predicate. */
export function rulesOf(texts: readonly string[]): Rules {
  return Map.groupBy(
    texts.flatMap((text) => admitProgram(text)),
    ({ predicate }) => predicate,
  );
}

const programs = new LRUCache<string, Rules>({
  maxSize: 4_000_000,
  sizeCalculation: (_, text) => text.length + 200,
  memoMethod: (text) => rulesOf([text]),
});

/** Returns the same object for the same text while it is cached. The solver's caches rely on that identity. */
export const cachedRulesOf = (text: string) => programs.memo(text);
