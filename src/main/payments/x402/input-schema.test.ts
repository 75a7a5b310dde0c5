import { expect, test } from 'vitest';
import { compileInputSchema } from './input-schema.ts';

const check = (schema, input) => () => compileInputSchema(schema)(JSON.stringify(input));

const SCHEMA = {
  properties: {
    text: { type: 'string', format: 'unheard-of' },
    unit: { enum: ['C', 'F'] },
    place: { properties: { zip: { pattern: '^\\d+$' } } },
  },
  required: ['text'],
  additionalProperties: false,
};

test('input that fits passes, and the schema is compiled once', () => {
  expect(check(SCHEMA, { text: '', place: { zip: '1' } })).not.toThrow();
  expect(compileInputSchema(structuredClone(SCHEMA))).toBe(compileInputSchema(SCHEMA));
});

test.for([
  [{}, '"text" is required'],
  [{ text: 1 }, '"text" must be string'],
  [{ text: '', other: 1 }, '"other" is not one'],
  [{ text: '', unit: 'K' }, '"unit" must be one of ["C","F"]'],
  [{ text: '', place: { zip: 'x' } }, '"place.zip" must match'],
] as const)('%j is refused by field', ([input, cause]) => {
  expect(check(SCHEMA, input)).toThrow(cause);
});

test('draft 7 keeps its own meaning', () => {
  const $schema = 'http://json-schema.org/draft-07/schema#';
  const schema = { $schema, properties: { pair: { items: [{ type: 'string' }] } } };
  expect(check(schema, { pair: [1] })).toThrow('"pair.0" must be string');
});

test.for([
  ['remote', { $ref: 'https://seller.example/schema.json' }],
  ['asynchronous', { $async: true }],
  ['malformed', { type: 'thing' }],
  ['huge', { description: 'x'.repeat(40_000) }],
  ['deep', JSON.parse(`${'{"not":'.repeat(5_000)}{}${'}'.repeat(5_000)}`)],
] as const)('a %s schema cannot be used', ([, schema]) => {
  expect(check(schema, {})).toThrow('cannot be used');
});

const doubling = Array.from({ length: 60 }, (_, level) => {
  const next = { $ref: `#/$defs/${level + 1}` };
  return [level, level < 59 ? { allOf: [next, next] } : { type: 'object' }];
});

test.for([
  ['pattern', { properties: { text: { pattern: '^(a+)+$' } } }],
  ['web of references', { $defs: Object.fromEntries(doubling), $ref: '#/$defs/0' }],
  ['loop of references', { allOf: [{ $ref: '#' }] }],
] as const)('a runaway %s is cut off', ([, schema]) => {
  expect(check(schema, { text: `${'a'.repeat(60)}!` })).toThrow('too long to check');
});
