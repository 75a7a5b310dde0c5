// Built-ins that call no goal, and that Tau lacks or does badly. Its sub_atom/5 takes cubic time, it splits emoji,
// its atomic_list_concat/3 drops separators, its keysort/2 mixes up pairs, and it walks lists a clause at a time.
import { tokenize } from '../language/tokens.ts';
import { floatText } from '../language/write.ts';
import { add, COMPARISONS, evaluate } from './arithmetic.ts';
import {
  buildList,
  expected,
  integer,
  integerOf,
  isAtom,
  isNil,
  itemsOf,
  listOf,
  nodeOf,
  Num,
  pairOf,
  sorted,
  spineOf,
  Struct,
  struct,
  Var,
  type Node,
} from './nodes.ts';
import type { Equation, Outcome } from './run.ts';
import { freshVariable } from './tau.ts';

type Relation = (...args: Node[]) => Outcome;

const tuple = (...items: Node[]) => struct('', ...items);

function* range(from: number, to: number) {
  for (let value = from; value <= to; value++) yield value;
}

function textOf(node: Node): string {
  if (node instanceof Num) return node.is_float ? floatText(node.value) : String(node.value);
  if (isAtom(node)) return node.id;
  throw expected('an atom or a number', node);
}

function naturalOf(node: Node): number {
  if (integerOf(node) < 0) throw expected('an integer that is not negative', node);
  return integerOf(node);
}

function sortBy(key: Node, order: Node, list: Node, result: Node): Outcome {
  const name = textOf(order);
  if (!['@<', '@=<', '@>', '@>='].includes(name)) throw expected('one of @<, @=<, @> and @>=', order);
  const position = naturalOf(key);
  const keyOf = (item: Node) => {
    const found = position === 0 ? item : item instanceof Struct && item.args[position - 1];
    if (!found) throw expected(`a term with ${position} arguments or more`, item);
    return found;
  };
  return [result, listOf(sorted(itemsOf(list), keyOf, name))];
}

function length(list: Node, size: Node): Outcome {
  const { items, tail } = spineOf(list);
  if (!(size instanceof Var)) integerOf(size);
  if (isNil(tail)) return [size, integer(items.length)];
  if (!(tail instanceof Var)) throw expected('a list', list);
  const [least, most] = size instanceof Var ? [items.length, Infinity] : [naturalOf(size), naturalOf(size)];
  return range(Math.max(least, items.length), most).map((total) => [
    tuple(tail, size),
    tuple(buildList(total - items.length, freshVariable), integer(total)),
  ]);
}

const nth =
  (base: number): Relation =>
  (index, list, item) => {
    const items = itemsOf(list);
    if (index instanceof Var)
      return items.values().map((one, at) => [tuple(index, item), tuple(integer(at + base), one)]);
    const found = items[naturalOf(index) - base];
    return found ? [item, found] : false;
  };

const extreme =
  (name: 'min' | 'max'): Relation =>
  (list, result) => {
    const items = itemsOf(list);
    return items.length > 0 && [result, items.reduce((best, item) => evaluate(struct(name, best, item)))];
  };

function* subAtom(atom: Node, before: Node, size: Node, after: Node, part: Node): Generator<Equation> {
  const characters = Array.from(textOf(atom));
  const total = characters.length;
  const known = (node: Node) => (node instanceof Var ? null : integerOf(node));
  const wanted = part instanceof Var ? null : textOf(part);
  const [skipped, left] = [known(before), known(after)];
  const width = wanted === null ? known(size) : Array.from(wanted).length;
  const start = skipped ?? (width === null || left === null ? null : total - width - left);

  for (const from of range(Math.max(start ?? 0, 0), start ?? total)) {
    const taken = width ?? (left === null ? null : total - from - left);
    for (const count of range(Math.max(taken ?? 0, 0), Math.min(taken ?? total, total - from))) {
      const text = characters.slice(from, from + count).join('');
      if (wanted !== null && text !== wanted) continue;
      yield [
        tuple(before, size, after, part),
        tuple(
          integer(from),
          integer(count),
          integer(total - from - count),
          wanted === null ? struct(text) : part,
        ),
      ];
    }
  }
}

function atomNumber(atom: Node, number: Node): Outcome {
  if (atom instanceof Var) return [atom, struct(textOf(number))];
  if (!isAtom(atom)) throw expected('an atom', atom);
  const [, sign, digits] = /^([+-]?)(\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)$/.exec(atom.id) ?? [];
  const [token] = tokenize(digits ?? '');
  return token?.kind === 'number' && [number, evaluate(struct(sign || '+', nodeOf(token.value)))];
}

function joinAtoms(list: Node, separator: Node, whole: Node): Outcome {
  const between = textOf(separator);
  if (list.ground || !between) return [whole, struct(itemsOf(list).map(textOf).join(between))];
  return [list, nodeOf(textOf(whole).split(between))];
}

const sum: Relation = (list, total) => [total, itemsOf(list).map(evaluate).reduce(add, integer(0))];

const comparison =
  (holds: (left: number, right: number) => boolean): Relation =>
  (left, right) =>
    holds(evaluate(left).value, evaluate(right).value);

export const RELATIONS = new Map<string, Relation>([
  ...COMPARISONS.entries().map(([predicate, holds]) => [predicate, comparison(holds)] as const),
  ...Object.entries<Relation>({
    'true/0': () => true,
    '=/2': (left, right) => [left, right],
    'is/2': (result, expression) => [result, evaluate(expression)],
    'succ/2': (low, high) =>
      low instanceof Var
        ? naturalOf(high) > 0 && [low, integer(integerOf(high) - 1)]
        : [high, add(integer(naturalOf(low)), integer(1))],
    'between/3': (low, high, value) => {
      const least = integerOf(low);
      const most =
        isAtom(high) && ['inf', 'infinite'].includes(high.id) ? Number.MAX_SAFE_INTEGER : integerOf(high);
      if (value instanceof Var) return range(least, most).map((one) => [value, integer(one)]);
      return least <= integerOf(value) && integerOf(value) <= most;
    },

    'sub_atom/5': subAtom,
    'atom_number/2': atomNumber,
    'atom_chars/2': (atom, list) => {
      if (atom instanceof Var) return joinAtoms(list, struct(''), atom);
      const characters = Array.from(textOf(atom));
      return [list, buildList(characters.length, (index) => struct(characters[index] ?? ''))];
    },
    'atomic_list_concat/2': (list, whole) => joinAtoms(list, struct(''), whole),
    'atomic_list_concat/3': joinAtoms,

    'length/2': length,
    'member/2': (item, list) =>
      itemsOf(list)
        .values()
        .map((one) => [item, one]),
    'nth0/3': nth(0),
    'nth1/3': nth(1),
    'numlist/3': (low, high, list) =>
      integerOf(low) <= integerOf(high) && [
        list,
        buildList(integerOf(high) - integerOf(low) + 1, (index) => integer(integerOf(low) + index)),
      ],
    'sum_list/2': sum,
    'sumlist/2': sum,
    'min_list/2': extreme('min'),
    'max_list/2': extreme('max'),
    'sort/4': sortBy,
    'keysort/2': (list, result) => {
      const stranger = itemsOf(list).find((item) => !pairOf(item, '-'));
      if (stranger) throw expected('a Key-Value pair', stranger);
      return sortBy(integer(1), struct('@=<'), list, result);
    },
    'list_to_set/2': (list, result) => {
      const items = itemsOf(list);
      const firsts = new Set(sorted(items));
      return [result, listOf(items.filter((item) => firsts.delete(item)))];
    },
  }),
]);
