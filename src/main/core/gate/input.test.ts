import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalInput } from './input.ts';

test('key order and the whitespace around text do not make another input', () => {
  const one = canonicalInput({ text: ' Hello.\n', options: { b: [1, { y: 1, x: 2 }], a: null } });
  expect(canonicalInput({ options: { a: null, b: [1, { x: 2, y: 1 }] }, text: 'Hello.' })).toBe(one);
  expect(canonicalInput({ options: { a: null, b: [{ x: 2, y: 1 }, 1] }, text: 'Hello.' })).not.toBe(one);
});

test('the canonical text means what the input meant', () => {
  const safe = (json) => !/\d{16}|e\+/.test(json);
  fc.assert(
    fc.property(fc.json({ maxDepth: 4 }).filter(safe), (json) => {
      expect(JSON.parse(canonicalInput({ value: JSON.parse(json) }))).toEqual(
        JSON.parse(`{"value":${json}}`),
      );
    }),
    { seed: 3 },
  );
});

const nested = (depth) => (depth === 1 ? {} : { inner: nested(depth - 1) });

test.each([
  [nested(33), /at most 32 levels/],
  [{ text: 'x'.repeat(100_000) }, /at most 100000 characters/],
  [{ id: 2 ** 53 }, /as a string/],
])('input past a limit is refused with that limit', (input, message) => {
  expect(() => canonicalInput(input)).toThrow(message);
});

test('input at the limit of depth is taken', () => {
  expect(JSON.parse(canonicalInput(nested(32)))).toEqual(nested(32));
});
