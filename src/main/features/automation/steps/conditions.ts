// A condition is a tree of comparisons. Nothing in it is ever run as code.
import { z } from 'zod';
import { compareDecimals, normalDecimal } from '../../../../shared/decimal.ts';
import { invalid } from '../../../../shared/errors.ts';
import { isNumber, isObject, isSameJson } from '../../../../shared/json.ts';
import { resolve } from './references.ts';

const operand = (meaning: string) => z.unknown().optional().describe(meaning);

const comparisons = {
  equals: operand(
    'The same JSON value. Text is compared in any letter case, and a number equals the text of its digits',
  ),
  not_equals: operand('Any other value'),
  above: operand('A number, or an amount as digits'),
  at_least: operand('A number, or an amount as digits'),
  below: operand('A number, or an amount as digits'),
  at_most: operand('A number, or an amount as digits'),
  contains: operand('Part of a text, in any letter case, or an item of a list'),
  one_of: operand('A list that has the value'),
  empty: z.boolean().optional().describe('Whether it is null, or a text, list or object with nothing in it'),
};
const TESTS = z.object(comparisons).keyof().options;

type Test = (typeof TESTS)[number];

export interface Condition extends Partial<Record<Test | 'value', unknown>> {
  all?: Condition[];
  any?: Condition[];
  not?: Condition;
}

export const condition: z.ZodType<Condition> = z
  .strictObject(
    {
      value: operand('What is compared, usually a {"$ref": ...}'),
      ...comparisons,
      get all() {
        return z.array(condition).min(1).optional();
      },
      get any() {
        return z.array(condition).min(1).optional();
      },
      get not() {
        return condition.optional();
      },
    },
    {
      error: ({ code }) =>
        code === 'invalid_type'
          ? 'must be a condition, such as {"value": {"$ref": "item.total"}, "above": 100}'
          : undefined,
    },
  )
  .refine(
    (given) => {
      const count = Object.keys(given).length;
      const tests = TESTS.filter((test) => test in given).length;
      return 'value' in given ? tests > 0 && count === tests + 1 : tests === 0 && count === 1;
    },
    { error: `must have value with one or more of ${TESTS.join(', ')}; or else one of all, any, not` },
  )
  .meta({ id: 'condition' });

/** Returns a number in normal form. A string of digits counts too, because amounts are strings. */
function numberIn(value: unknown): string | undefined {
  const isDigits = typeof value === 'string' && /^-?\d{1,80}(\.\d{1,80})?$/.test(value);
  return isDigits || isNumber(value) ? normalDecimal(String(value)) : undefined;
}

/** As in a spreadsheet, "Urgent" is "urgent". */
const folded = (text: string) => text.normalize('NFKC').toLowerCase();

function isSame(left: unknown, right: unknown): boolean {
  if (typeof left === 'string' && typeof right === 'string') return folded(left) === folded(right);
  if (isObject(left) && isObject(right))
    return isSameJson(left, right, (one, other) => numberIn(one) === numberIn(other));
  const one = numberIn(left);
  return one === undefined ? left === right : one === numberIn(right);
}

/** Returns index keys. Two values are equal if they share one. */
function keysOf(value: unknown, isInList: boolean): string[] {
  const digits = numberIn(value);
  if (isNumber(value)) return [`number ${digits}`, ...(isInList ? [] : [`digits ${digits}`])];
  if (typeof value !== 'string') return [];
  return [
    `text ${folded(value)}`,
    ...(digits === undefined ? [] : [`${isInList ? 'digits' : 'number'} ${digits}`]),
  ];
}

const indexes = new WeakMap<unknown[], Map<string, number>>();

/** Returns the value's position, or -1. The list is indexed, because a loop searches it once for each item. */
export function indexIn(list: unknown[], value: unknown): number {
  const keys = keysOf(value, false);
  if (keys.length === 0) return list.findIndex((item) => isSame(item, value));
  const index =
    indexes.get(list) ??
    new Map(list.flatMap((item, place) => keysOf(item, true).map((key) => [key, place] as const)).reverse());
  indexes.set(list, index);
  return keys.map((key) => index.get(key)).find((place) => place !== undefined) ?? -1;
}

function passes(test: Test, value: unknown, wanted: unknown, place: string): boolean {
  const needs = (kind: string, found: unknown) =>
    invalid(`${place} needs ${kind}, and found ${JSON.stringify(found).slice(0, 60)}.`);

  if (test === 'equals' || test === 'not_equals') return isSame(value, wanted) === (test === 'equals');
  if (test === 'empty')
    return (
      wanted === (value === null || value === '' || (isObject(value) && Object.keys(value).length === 0))
    );
  if (test === 'one_of') {
    if (!Array.isArray(wanted)) throw needs('a list', wanted);
    return indexIn(wanted, value) >= 0;
  }
  // An empty cell or a skipped step has nothing to compare.
  if (value === null) return false;
  if (test === 'contains') {
    if (Array.isArray(value)) return indexIn(value, wanted) >= 0;
    if (typeof value !== 'string') throw needs('a text or a list', value);
    if (typeof wanted !== 'string') throw needs('a text', wanted);
    return folded(value).includes(folded(wanted));
  }
  const [left, right] = [numberIn(value), numberIn(wanted)];
  if (left === undefined || right === undefined) throw needs('a number', left === undefined ? value : wanted);
  const order = compareDecimals(left, right);
  return { above: order > 0, at_least: order >= 0, below: order < 0, at_most: order <= 0 }[test];
}

export function evaluateCondition(given: Condition, scope: object, place = 'if'): boolean {
  if (given.all)
    return given.all.every((one, index) => evaluateCondition(one, scope, `${place}.all.${index}`));
  if (given.any)
    return given.any.some((one, index) => evaluateCondition(one, scope, `${place}.any.${index}`));
  if (given.not) return !evaluateCondition(given.not, scope, `${place}.not`);
  const value = resolve(given.value, scope, [place, 'value']);
  return TESTS.every(
    (test) =>
      !(test in given) || passes(test, value, resolve(given[test], scope, [place, test]), `${place}.${test}`),
  );
}
