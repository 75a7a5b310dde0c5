// Finds the mistakes that would make a guard silently match nothing.
import { admitProgram, type Clause } from '../logic/language/admit.ts';
import { BUILT_IN } from '../logic/language/built-ins.ts';
import { refuserFor } from '../logic/language/prolog-error.ts';
import { mistakeFinder } from './mistakes.ts';
import { GUARD_NAMESPACE, GUARD_READS, VERDICTS } from './vocabulary.ts';

export const isVerdict = ({ predicate }: Clause) => VERDICTS.includes(predicate);

/** `stored` lists the predicates in the owner's guards namespace. Throws a PrologError with the mistake's position. */
export function admitGuard(rule: string, stored: Iterable<string>): void {
  const clauses = admitProgram(rule, GUARD_READS.keys());
  const known = new Set([...GUARD_READS.keys(), ...stored, ...clauses.map(({ predicate }) => predicate)]);

  const refuse = refuserFor(rule);
  const mistakeIn = mistakeFinder(clauses);
  let offset = 0;
  for (const clause of clauses) {
    offset = rule.indexOf(clause.text.slice(0, -1), offset);
    // The agent sees the reason. It must be a literal, so that it cannot reveal another agent's facts.
    if (/^(deny|require_approval)$/.test(clause.head.functor)) {
      if (!isVerdict(clause) || typeof clause.head.args[0] !== 'string') {
        refuse(`Write the reason out, as in ${clause.head.functor}('Too many failures').`, offset);
      }
    }
    const unknown = [...clause.calls].find((called) => !known.has(called) && !BUILT_IN.has(called));
    if (unknown !== undefined) {
      const name = unknown.slice(0, unknown.lastIndexOf('/'));
      const within = Math.max(0, clause.text.search(new RegExp(`\\b${name}\\b`)));
      refuse(unknownPredicate(unknown, name), offset + within);
    }
    const mistake = mistakeIn(clause);
    if (mistake) refuse(mistake.problem, offset + mistake.offset);
    offset += clause.text.length - 1;
  }
  if (!clauses.some(isVerdict))
    refuse("A guard needs a clause for deny('Why') or require_approval('Why').", 0);
}

function unknownPredicate(predicate: string, name: string): string {
  const meant = [...GUARD_READS.values()].find(({ form }) => form.startsWith(`${name}(`));
  return meant
    ? `There is no ${predicate}. Write ${meant.form}.`
    : `${predicate} is not defined. Check its spelling, define it here, or first add a fact of it to the namespace "${GUARD_NAMESPACE}".`;
}
