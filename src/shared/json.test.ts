import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareDecimals, isMultipleOf, normalDecimal } from './decimal.ts';
import { ExactNumber, hasExactNumber, parseExact, stringifyExact } from './json.ts';

test.each([
  '1.123456789012345678',
  '1.000000000000000001',
  '9007199254740992',
  '-18446744073709551615',
  '1000000000000000000000000',
  '123456789e9',
  '1E400',
  '1e-400',
  '1e99999999999999999999',
])('%s is written back as it was read', (text) => {
  const json = `{"é":["二",${text}],"__proto__":${text}}`;
  expect(parseExact(text)).toEqual(new ExactNumber(text));
  expect(JSON.stringify(parseExact(json))).toBe(json);
  expect(stringifyExact(parseExact(json))).toBe(json);
});

test.each([
  '1.0',
  '1e0',
  '0.1',
  '0.30000000000000004',
  '9007199254740991',
  '1.50000000000000000000',
  '5e-324',
])('%s stays a plain number', (text) => expect(parseExact(text)).toBe(Number(text)));

test('digits in a string stay text, whatever is escaped before them', () => {
  const awkward = fc.string({ unit: fc.constantFrom('"', '\\', ' 18446744073709551615', ':', '1e400') });
  fc.assert(
    fc.property(awkward, (text) => {
      const json = `{${JSON.stringify(text)}:[${JSON.stringify(text)},1e400]}`;
      expect(parseExact(json)).toEqual({ [text]: [text, new ExactNumber('1e400')] });
    }),
    { seed: 15 },
  );
});

test.each(['{18446744073709551615:1}', '[018446744073709551615]', '[1e400,]', '[1e400 1e400]', '"a 1e400'])(
  '%s is still not JSON',
  (text) => expect(() => parseExact(text)).toThrow(/JSON/),
);

test('a number is kept at any depth', () => {
  const deep = parseExact(`${'['.repeat(100_000)}1e400${']'.repeat(100_000)}`);
  expect(hasExactNumber(deep)).toBe(true);
});

test('a bigint is written as a number, and a float that may have been rounded is refused', () => {
  expect(stringifyExact({ id: 2n ** 64n })).toBe('{"id":18446744073709551616}');
  for (const id of [2 ** 64, Number.NaN]) expect(() => stringifyExact({ id })).toThrow(RangeError);
  expect(() => new ExactNumber('1,"admin":true')).toThrow(SyntaxError);
});

test('decimals are ordered, spelt and divided as integer arithmetic says', () => {
  const decimal = fc
    .tuple(fc.bigInt(-2000n, 2000n), fc.integer({ min: -3, max: 3 }))
    .map(([digits, power]) => ({ text: `${digits}e${power}`, scaled: digits * 10n ** BigInt(power + 3) }));
  fc.assert(
    fc.property(decimal, decimal, (one, other) => {
      expect(Math.sign(compareDecimals(one.text, other.text))).toBe(
        Math.sign(Number(one.scaled - other.scaled)),
      );
      expect(normalDecimal(one.text)).toBe(String(Number(one.text)));
      if (other.scaled !== 0n)
        expect(isMultipleOf(one.text, other.text)).toBe(one.scaled % other.scaled === 0n);
    }),
    { seed: 15, numRuns: 1000 },
  );
});
