// Finds what is valid Prolog, and yet makes a guard match no purchase or every purchase.
import { chainName, NETWORKS } from '../../../shared/networks.ts';
import type { Clause } from '../logic/language/admit.ts';
import { isCompound, isVariable, partsOf, predicateOf, variablesOf } from '../logic/language/terms.ts';
import { tokenize } from '../logic/language/tokens.ts';
import type { Compound, Term } from '../logic/types.ts';
import { isPayee } from './addresses.ts';
import { DAYS, GUARD_READS } from './vocabulary.ts';

export interface Mistake {
  problem: string;
  /** Where it is in the clause's text. */
  offset: number;
}

const ARITHMETIC = new Set(['is', '<', '>', '=<', '>=', '=:=', '=\\=']);
/** A longer name that is used once is more likely misspelt than a placeholder such as A or Now. */
const LONGEST_PLACEHOLDER = 3;

const CHOICES: Record<string, readonly string[]> = {
  Network: NETWORKS,
  Chain: [...chainName.options, 'none'],
  Day: DAYS,
  Kind: ['uncertain', 'undelivered', 'released'],
};

/** Every compound within a term, outermost first, apart from arithmetic. */
function compoundsIn(term: Term): Compound[] {
  if (!isCompound(term)) return partsOf(term).flatMap(compoundsIn);
  return ARITHMETIC.has(term.functor) ? [] : [term, ...term.args.flatMap(compoundsIn)];
}

/** The arguments that a clause gives to the predicates that Governor states, each with its documented name. */
const argumentsRead = ({ body }: Clause) =>
  compoundsIn(body).flatMap((goal) => {
    const names = GUARD_READS.get(predicateOf(goal))?.form.match(/[A-Z]\w*/g) ?? [];
    return names.map((name, index) => ({ name, value: goal.args[index] ?? '' }));
  });

/** The name that was meant by a term such as vendor-summary, which Prolog reads as a subtraction. */
export function unquotedName(term: Term): string | undefined {
  if (!isCompound(term) || predicateOf(term) !== '-/2') return undefined;
  const [left = 0, right] = term.args;
  const start = typeof left === 'string' ? left : unquotedName(left);
  return start && (typeof right === 'string' || typeof right === 'number') ? `${start}-${right}` : undefined;
}

export const needsQuotes = (name: string) =>
  `Write '${name}' in quotes. Without them Prolog reads a subtraction, which never matches a name.`;

function argumentProblem(name: string, value: string): string | undefined {
  if (name === 'Payee' && value !== 'none' && !isPayee(value))
    return `${value} is not an address, so it is never a payee.`;
  if (name === 'Amount') return `An amount is a number without quotes, so it is never '${value}'.`;
  const choices = CHOICES[name];
  if (!choices || choices.includes(value)) return undefined;
  return `${name} is never ${value}. It is one of ${choices.join(', ')}.`;
}

function loneVariable(clause: Clause): Mistake | undefined {
  const placeholders = argumentsRead(clause).flatMap(({ name, value }) =>
    isVariable(value) && (value.variable === name || value.variable.length <= LONGEST_PLACEHOLDER)
      ? value.variable
      : [],
  );
  const variables = tokenize(clause.text).filter(({ kind, text }) => kind === 'variable' && text[0] !== '_');
  for (const [name, [first, second]] of Map.groupBy(variables, ({ text }) => text)) {
    if (!first || second || placeholders.includes(name)) continue;
    const problem = `The variable ${name} is used only once. Correct its spelling, write _ if any value will do, or put it in quotes if it is a name.`;
    return { problem, offset: first.offset };
  }
  return undefined;
}

/** Returns the function that finds the first mistake in one of these clauses. */
export function mistakeFinder(clauses: Clause[]): (clause: Clause) => Mistake | undefined {
  const compoundsOf = ({ head, body }: Clause) => [head, body].flatMap(compoundsIn);
  // In a guard that takes pairs apart, as with Agent-Limit, ann-100 is a pair.
  const hasPairs = clauses
    .flatMap(compoundsOf)
    .some((term) => predicateOf(term) === '-/2' && variablesOf(term).size > 0);

  return (clause) => {
    const at = (text: string, problem: string) => ({
      problem,
      offset: Math.max(0, clause.text.indexOf(text)),
    });
    const read = argumentsRead(clause);
    const suspects = hasPairs ? read.map(({ value }) => value) : compoundsOf(clause);
    const unquoted = suspects.map(unquotedName).find(Boolean);
    if (unquoted) return at(unquoted, needsQuotes(unquoted));
    for (const { name, value } of read) {
      const problem = typeof value === 'string' && argumentProblem(name, value);
      if (problem) return at(value, problem);
    }
    return loneVariable(clause);
  };
}
