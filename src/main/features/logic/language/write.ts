import type { Fact, Term } from '../types.ts';
import { INFIX, PREFIX } from './operators.ts';
import { isCompound, isVariable } from './terms.ts';

const ESCAPES: Record<string, string> = { '\n': '\\n', '\t': '\\t', '\\': '\\\\', "'": "\\'" };

function atomText(name: string): string {
  if (/^[a-z]\w*$/.test(name) && !INFIX.has(name) && !PREFIX.has(name)) return name;
  const escape = (one: string) => ESCAPES[one] ?? `\\x${one.codePointAt(0)?.toString(16)}\\`;
  return `'${name.replace(/['\\\p{Cc}\p{Cs}\p{Zl}\p{Zp}]/gu, escape)}'`;
}

export const floatText = (value: number) => String(value).replace(/^(-?\d+)(e|$)/, '$1.0$2');

/** Text that reads back as the same term, where no operator binds looser than `most`. */
export function termText(term: Term, most = 1200): string {
  if (typeof term === 'string') return atomText(term);
  if (typeof term === 'number') return Number.isInteger(term) ? String(term) : floatText(term);
  if (Array.isArray(term)) return `[${listed(term)}]`;
  if (isVariable(term)) return term.variable.includes('#') ? '_' : term.variable;
  if (!isCompound(term)) return floatText(term.float);

  const { functor, args } = term;
  const [left, right] = args;
  if (left === undefined) return atomText(functor);
  const infix = INFIX.get(functor);
  if (right !== undefined && args.length === 2) {
    if (functor === '.') return `[${termText(left, 999)}|${termText(right, 999)}]`;
    if (infix) {
      const text = `${termText(left, infix.left)}${functor === ',' ? '' : ' '}${functor} ${termText(right, infix.right)}`;
      return infix.priority > most ? `(${text})` : text;
    }
  }
  return `${functor === '\\+' ? functor : atomText(functor)}(${listed(args)})`;
}

const listed = (terms: Term[]) => terms.map((term) => termText(term, 999)).join(', ');

export const factText = ({ name, args }: Fact) => termText({ functor: name, args });
