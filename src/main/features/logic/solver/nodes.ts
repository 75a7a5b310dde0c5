// Tau's terms, called nodes here: building them, reading them and ordering them.
import pl from 'tau-prolog';
import { GovernorError } from '../../../../shared/errors.ts';
import { isCompound, isVariable, MAX_DEPTH } from '../language/terms.ts';
import { termText } from '../language/write.ts';
import type { Term, Value } from '../types.ts';

export type Node = pl.Node;
export type Links = pl.Links;
export type Struct = pl.type.Term;
export type Num = pl.type.Num;
export const { Var, Num, Term: Struct } = pl.type;

const MAX_LIST_ITEMS = 1_000_000;

export const struct = (name: string, ...args: Node[]) => new Struct(name, args);
export const integer = (value: number) => new Num(value + 0, false);
export const NIL = struct('[]');
export const TRUE = struct('true');

export const isAtom = (node: Node): node is Struct & { args: [] } =>
  node instanceof Struct && node.args.length === 0;

/** The arguments of `node`, if it has this name and two of them. */
export function pairOf(node: Node, name: string): [Node, Node] | null {
  return node instanceof Struct && node.id === name && node.args.length === 2
    ? (node.args as [Node, Node])
    : null;
}

export const listOf = (items: readonly Node[], tail: Node = NIL) =>
  items.reduceRight<Node>((rest, item) => struct('.', item, rest), tail);

export function nodeOf(term: Term): Node {
  if (typeof term === 'string') return new Struct(term);
  if (typeof term === 'number') return new Num(term, !Number.isInteger(term));
  if (Array.isArray(term)) return listOf(term.map(nodeOf));
  // The prefix keeps them apart from the names that Tau makes.
  if (isVariable(term)) return new Var(`V${term.variable}`);
  return isCompound(term) ? new Struct(term.functor, term.args.map(nodeOf)) : new Num(term.float, true);
}

export function spineOf(list: Node): { items: Node[]; tail: Node } {
  const items: Node[] = [];
  let tail = list;
  for (let cell = pairOf(tail, '.'); cell; cell = pairOf(tail, '.')) {
    items.push(cell[0]);
    tail = cell[1];
  }
  return { items, tail };
}

export const isNil = (node: Node) => isAtom(node) && node.id === '[]';

export const overLimit = (what: string) =>
  new GovernorError('PROLOG_LIMIT', `The query ${what}. Narrow it, or count with aggregate_all/3.`);

/** Reads nodes as values, up to about this many characters in all. */
export function valueReader(characters: number) {
  let left = characters;
  return function valueOf(node: Node, depth = 0): Value {
    left -= 8 + (node instanceof Struct ? node.id.length : 0);
    if (left < 0 || depth > MAX_DEPTH)
      throw overLimit('gives answers that are too large or too deeply nested');
    if (node instanceof Num) return node.value;
    if (node instanceof Var) return '_';
    if (node.args.length === 0) return node.id === '[]' ? [] : node.id;
    const { items, tail } = spineOf(node);
    if (isNil(tail)) return items.map((item) => valueOf(item, depth + 1));
    return { functor: node.id, args: node.args.map((argument) => valueOf(argument, depth + 1)) };
  };
}

export function describe(node: Node): string {
  try {
    return node instanceof Num && node.is_float
      ? termText({ float: node.value })
      : termText(valueReader(400)(node));
  } catch {
    return 'a long term';
  }
}

export const fault = (problem: string) => new GovernorError('PROLOG_ERROR', problem);

export function expected(what: string, found: Node): GovernorError {
  return fault(
    found instanceof Var
      ? `A variable is still unbound where ${what} is needed. Bind it in an earlier goal.`
      : `Expected ${what}, but found ${describe(found)}.`,
  );
}

export function itemsOf(list: Node): Node[] {
  const { items, tail } = spineOf(list);
  if (!isNil(tail)) throw expected('a list', tail instanceof Var ? tail : list);
  return items;
}

export function integerOf(node: Node): number {
  if (node instanceof Num && !node.is_float) return node.value;
  throw expected('an integer', node);
}

export function buildList(length: number, itemAt: (index: number) => Node): Node {
  if (length > MAX_LIST_ITEMS) throw overLimit(`builds a list of more than ${MAX_LIST_ITEMS} items`);
  return listOf(Array.from({ length }, (_, index) => itemAt(index)));
}

export function variablesIn(node: Node, found = new Map<string, Node>()): Map<string, Node> {
  for (const pending = [node]; pending.length > 0;) {
    const next = pending.pop();
    if (next instanceof Var) found.set(next.id, next);
    else if (next instanceof Struct && !next.ground) pending.push(...next.args.toReversed());
  }
  return found;
}

const order = <Key>(left: Key, right: Key) => (left < right ? -1 : left > right ? 1 : 0);
const rankOf = (node: Node) => (node instanceof Var ? 0 : node instanceof Num ? 1 : isNil(node) ? 2 : 3);

/** SWI's standard order. Tau's puts every float before every integer. */
export function compareNodes(first: Node, second: Node, variablesDiffer = true): number {
  for (const pending = [second, first]; ;) {
    const left = pending.pop();
    const right = pending.pop();
    if (!left || !right) return 0;
    if (left === right) continue;
    let result = order(rankOf(left), rankOf(right));
    if (left instanceof Var && right instanceof Var) {
      result = variablesDiffer ? order(left.id, right.id) : 0;
    } else if (left instanceof Num && right instanceof Num) {
      result = order(left.value, right.value) || order(right.is_float, left.is_float);
    } else if (left instanceof Struct && right instanceof Struct) {
      result ||= order(left.args.length, right.args.length) || order(left.id, right.id);
      for (let index = left.args.length - 1; index >= 0; index--) {
        pending.push(right.args[index] ?? NIL, left.args[index] ?? NIL);
      }
    }
    if (result !== 0) return result;
  }
}

/** `how` is as in sort/4. */
export function sorted(items: Node[], keyOf = (item: Node) => item, how = '@<'): Node[] {
  const direction = how.includes('<') ? 1 : -1;
  const compare = (left: Node, right: Node) => direction * compareNodes(keyOf(left), keyOf(right));
  const all = items.toSorted(compare);
  if (how.includes('=')) return all;
  return all.filter((item, index) => index === 0 || compare(all[index - 1] ?? item, item) !== 0);
}
