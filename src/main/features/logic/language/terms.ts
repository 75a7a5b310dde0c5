import type { Compound, Term, Value } from '../types.ts';

export const MAX_DEPTH = 400;
/** What a fact or a rule may be called. */
export const PLAIN_NAME = /^[a-z]\w{0,63}$/;

export const compound = (functor: string, ...args: Term[]): Compound => ({ functor, args });
export const isCompound = (term: Term): term is Compound => typeof term === 'object' && 'functor' in term;
export const isVariable = (term: Term): term is { variable: string } =>
  typeof term === 'object' && 'variable' in term;

export const partsOf = (term: Term): Term[] =>
  Array.isArray(term) ? term : isCompound(term) ? term.args : [];
export const predicateOf = ({ functor, args }: Compound) => `${functor}/${args.length}`;

/** An atom becomes a compound with no arguments. Null for what cannot be called. */
export function asGoal(term: Term): Compound | null {
  return typeof term === 'string' ? compound(term) : isCompound(term) ? term : null;
}

export function isValue(term: Term): term is Value {
  return (
    typeof term !== 'object' || ((Array.isArray(term) || isCompound(term)) && partsOf(term).every(isValue))
  );
}

/** In order of first appearance. */
export function variablesOf(term: Term, found = new Set<string>()): Set<string> {
  if (isVariable(term)) found.add(term.variable);
  for (const part of partsOf(term)) variablesOf(part, found);
  return found;
}

export function mapVariables(term: Term, replace: (name: string) => Term): Term {
  if (isVariable(term)) return replace(term.variable);
  if (Array.isArray(term)) return term.map((item) => mapVariables(item, replace));
  if (!isCompound(term)) return term;
  return { functor: term.functor, args: term.args.map((argument) => mapVariables(argument, replace)) };
}

/** Why Prolog cannot hold this term exactly, or null when it can. */
export function termProblem(term: Term, depth = 0): string | null {
  if (depth > MAX_DEPTH) return `It is nested more than ${MAX_DEPTH} deep. Flatten it.`;
  if (typeof term === 'number' && !(Math.abs(term) <= Number.MAX_SAFE_INTEGER)) {
    return `The number ${term} is beyond ±${Number.MAX_SAFE_INTEGER}, so it is not exact. Give it as text.`;
  }
  for (const part of partsOf(term)) {
    const problem = termProblem(part, depth + 1);
    if (problem) return problem;
  }
  return null;
}

/** A goal that matches every fact of a predicate such as "lead/2". */
export function anyFactOf(predicate: string): Compound {
  const slash = predicate.lastIndexOf('/');
  const length = Number(predicate.slice(slash + 1));
  return compound(predicate.slice(0, slash), ...Array.from({ length }, (_, at) => ({ variable: `_${at}` })));
}
