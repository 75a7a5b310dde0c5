// Tau's reader gives no positions, takes unclosed comments, and has no bound on its time. This one is linear,
// so that text can be checked in the main process before it is stored.
import type { Compound, Term } from '../types.ts';
import { INFIX, PREFIX } from './operators.ts';
import { PrologError } from './prolog-error.ts';
import { MAX_DEPTH } from './terms.ts';
import { tokenize, type Token } from './tokens.ts';

const MAX_CHARACTERS = 100_000;

export interface Sentence {
  term: Term;
  offset: number;
  end: number;
}

/** Where each argument of a compound starts. */
export type Offsets = Map<Compound, number[]>;

interface Read {
  term: Term;
  offset: number;
  priority: number;
  height: number;
}

/** The last sentence needs no full stop. Each `_` gets a name of its own, which no author can write. */
export function readSentences(text: string): { sentences: Sentence[]; offsets: Offsets } {
  if (text.length > MAX_CHARACTERS) {
    throw new PrologError(`The text is longer than ${MAX_CHARACTERS} characters. Send it in parts.`);
  }
  const tokens = tokenize(text);
  const offsets: Offsets = new Map();
  let next = 0;

  function refuse(problem: string, offset = tokens[next]?.offset ?? text.trimEnd().length): never {
    throw new PrologError(problem, { text, offset });
  }
  const tooDeep = () => refuse(`This is nested more than ${MAX_DEPTH} deep. Split it into several rules.`);
  const isPunctuation = (token: Token | undefined, symbol: string) =>
    token?.kind === 'punctuation' && token.text === symbol;
  const accept = (symbol: string) => isPunctuation(tokens[next], symbol) && ++next > 0;
  const expect = (symbol: string) =>
    accept(symbol) || refuse(`Expected an operator, "," or "${symbol}" here.`);
  const leaf = (term: Term, offset: number): Read => ({ term, offset, priority: 0, height: 0 });

  function above(parts: Read[]): number {
    const height = parts.reduce((most, part) => Math.max(most, part.height), 0) + 1;
    return height > MAX_DEPTH ? tooDeep() : height;
  }

  function build(functor: string, parts: Read[], offset: number, priority = 0): Read {
    const term = { functor, args: parts.map((part) => part.term) };
    offsets.set(
      term,
      parts.map((part) => part.offset),
    );
    return { term, offset, priority, height: above(parts) };
  }

  function items(depth: number): Read[] {
    const found = [expression(999, depth)];
    while (accept(',')) found.push(expression(999, depth));
    return found;
  }

  function list(offset: number, depth: number): Read {
    if (accept(']')) return leaf([], offset);
    const heads = items(depth);
    const tail = accept('|') ? expression(999, depth) : null;
    expect(']');
    if (tail) return heads.reduceRight((rest, head) => build('.', [head, rest], offset), tail);
    return {
      ...leaf(
        heads.map((head) => head.term),
        offset,
      ),
      height: above(heads),
    };
  }

  function startsTerm(token: Token | undefined): boolean {
    if (!token || token.kind === 'stop') return false;
    if (token.kind === 'punctuation') return token.text === '(' || token.text === '[';
    return token.kind !== 'name' || !INFIX.has(token.text) || PREFIX.has(token.text);
  }

  function named({ kind, text: name, offset, end }: Token, most: number, depth: number): Read {
    const following = tokens[next];
    const touches = following?.offset === end;
    if (touches && accept('(')) {
      const parts = items(depth);
      expect(')');
      return build(name, parts, offset);
    }
    if (kind === 'quoted') return leaf(name, offset);
    if (name === '-' && touches && following.kind === 'number') {
      next++;
      const { value } = following;
      return leaf(typeof value === 'number' ? 0 - value : { float: -Number(following.text) }, offset);
    }
    const prefix = PREFIX.get(name);
    if (!prefix || !startsTerm(following)) return leaf(name, offset);
    return build(
      name,
      [expression(Math.min(prefix.right, most), depth)],
      offset,
      Math.min(prefix.priority, most),
    );
  }

  function primary(most: number, depth: number): Read {
    const token = tokens[next];
    if (!token || token.kind === 'stop') refuse('A term is missing here.');
    const { offset } = token;
    if (accept('[')) return list(offset, depth);
    if (accept('(')) {
      const inner = expression(1200, depth);
      expect(')');
      return { ...inner, priority: 0 };
    }
    if (token.kind === 'punctuation') refuse(`A term is missing before "${token.text}".`);
    next++;
    if (token.kind === 'number') return leaf(token.value, offset);
    if (token.kind !== 'variable') return named(token, most, depth);
    if (isPunctuation(tokens[next], '('))
      refuse('The name of a predicate starts with a lower-case letter.', offset);
    return leaf({ variable: token.text === '_' ? `_#${offset}` : token.text }, offset);
  }

  function expression(most: number, depth: number): Read {
    if (depth > MAX_DEPTH) tooDeep();
    let left = primary(most, depth + 1);
    for (let token = tokens[next]; token && token.kind !== 'quoted'; token = tokens[next]) {
      if (token.text === '<=' || token.text === '=>') refuse('Prolog spells these comparisons =< and >=.');
      const infix = INFIX.get(token.text);
      if (!infix || infix.priority > most) break;
      if (left.priority > infix.left) refuse(`Put parentheses around one side of this "${token.text}".`);
      next++;
      left = build(token.text, [left, expression(infix.right, depth + 1)], left.offset, infix.priority);
    }
    return left;
  }

  const sentences: Sentence[] = [];
  while (next < tokens.length) {
    const offset = tokens[next]?.offset ?? 0;
    const { term } = expression(1200, 0);
    if (tokens[next]?.kind === 'stop') next++;
    else if (next < tokens.length) refuse('Expected an operator, "," or a full stop here.');
    sentences.push({ term, offset, end: tokens[next - 1]?.end ?? text.length });
  }
  return { sentences, offsets };
}
