// Ajv compares floats. It is given a small placeholder for each number of an input, which is an integer if the number
// is, and the keywords that read a number's value look up its digits.
import type { Ajv, KeywordDefinition } from 'ajv';
import { compareDecimals, isMultipleOf, isWholeDecimal, normalDecimal } from '../../../shared/decimal.ts';
import { isNumber, isObject, isSameJson, isUnsafeFloat } from '../../../shared/json.ts';

/** Each placeholder's number. Ajv hands it to a keyword as `this`. */
type Digits = Map<number, string>;

/** Equal numbers get the same placeholder, as `uniqueItems` needs. */
export function withPlaceholders(input: unknown): { data: unknown; digits: Digits } {
  const placeholders = new Map<string, number>();
  function replace(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(replace);
    if (isObject(value))
      return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, replace(field)]));
    if (!isNumber(value)) return value;
    const text = normalDecimal(String(value));
    if (!placeholders.has(text)) placeholders.set(text, placeholders.size + (isWholeDecimal(text) ? 0 : 0.5));
    return placeholders.get(text);
  }
  const data = replace(input);
  return { data, digits: new Map([...placeholders].map(([text, placeholder]) => [placeholder, text])) };
}

/** A schema is kept as floats. A large one may have been rounded, so what rounds to it is left for the seller to judge. */
const roundsTo = (text: string, stated: number) => isUnsafeFloat(stated) && Number(text) === stated;

const isSame = (digits: Digits, data: unknown, stated: unknown) =>
  isSameJson(data, stated, (placeholder, number) => {
    const text = digits.get(Number(placeholder)) ?? '';
    return roundsTo(text, Number(number)) || compareDecimals(text, String(number)) === 0;
  });

const numeric = (keyword: string, rule: string, holds: (text: string, stated: number) => boolean) =>
  ({
    keyword,
    type: 'number',
    errors: false,
    error: { message: ({ schema }) => `must be ${rule} ${String(schema)}` },
    validate(this: Digits, stated: number, data: number) {
      return holds(this.get(data) ?? '', stated);
    },
  }) satisfies KeywordDefinition;

const bound = (keyword: string, sign: string, holds: (order: number) => boolean) =>
  numeric(
    keyword,
    sign,
    (text, stated) => roundsTo(text, stated) || holds(compareDecimals(text, String(stated))),
  );

const choice = (keyword: string, listOf: (stated: unknown) => unknown[]) =>
  ({
    keyword,
    errors: false,
    error: { message: ({ schema }) => `must be one of ${JSON.stringify(listOf(schema))}` },
    validate(this: Digits, stated: unknown, data: unknown) {
      return listOf(stated).some((one) => isSame(this, data, one));
    },
  }) satisfies KeywordDefinition;

const KEYWORDS = [
  bound('maximum', '<=', (order) => order <= 0),
  bound('minimum', '>=', (order) => order >= 0),
  bound('exclusiveMaximum', '<', (order) => order < 0),
  bound('exclusiveMinimum', '>', (order) => order > 0),
  numeric('multipleOf', 'multiple of', (text, stated) => isMultipleOf(text, String(stated))),
  choice('const', (stated) => [stated]),
  choice('enum', (stated) => (Array.isArray(stated) ? stated : [])),
];

/** The Ajv must have `passContext`, and must not check schemas, since that would use these keywords too. */
export function withExactKeywords<Checker extends Pick<Ajv, 'addKeyword' | 'removeKeyword'>>(ajv: Checker) {
  for (const definition of KEYWORDS) ajv.removeKeyword(definition.keyword).addKeyword(definition);
  return ajv;
}
