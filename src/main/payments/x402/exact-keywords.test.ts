import { expect, test } from 'vitest';
import { compileInputSchema } from './input-schema.ts';

const check = (field, json) =>
  compileInputSchema({ properties: { n: field } })(`{"n":${json},"other":1e400}`);

test.each([
  [{ type: 'integer', minimum: 0, maximum: 2 ** 64 }, '18446744073709551615'],
  [{ type: 'number', exclusiveMinimum: 1 }, '1.000000000000000001'],
  [{ exclusiveMaximum: 1 }, '0.999999999999999999'],
  [{ multipleOf: 1e-18 }, '1.123456789012345678'],
  [{ uniqueItems: true }, '[9007199254740992,9007199254740993]'],
  [{ enum: ['a', { at: [7] }] }, '{"at":[7.0]}'],
  [{ propertyNames: { const: 'a' }, maximum: 0 }, '{"a":1}'],
])('%j takes %s', (field, json) => expect(() => check(field, json)).not.toThrow());

test.each([
  [{ type: 'integer' }, '1.000000000000000001', 'must be integer'],
  [{ type: 'object' }, '18446744073709551615', 'must be object'],
  [{ maximum: 1 }, '1.000000000000000001', 'must be <= 1'],
  [{ minimum: 1 }, '0.999999999999999999', 'must be >= 1'],
  [{ maximum: 5 }, '6', 'must be <= 5'],
  [{ multipleOf: 2 }, '9007199254740993', 'must be multiple of 2'],
  [{ enum: [1, 2] }, '1.000000000000000001', 'must be one of [1,2]'],
  [{ const: 1 }, '1.000000000000000001', 'must be one of [1]'],
  [{ uniqueItems: true }, '[1e30,10e29]', 'duplicate items'],
])('%j refuses %s', (field, json, rule) => expect(() => check(field, json)).toThrow(rule));
