import fc from 'fast-check';
import { expect, test } from 'vitest';
import { amountText, formatUsdc, MAX_AMOUNT, parseCoin, parseUsdc, positiveAmountText } from './amount.ts';
import { COINS } from './networks.ts';

test.each([
  ['1.5000000', 1_500_000n],
  ['0.002', 2_000n],
  ['.5', 500_000n],
  ['2.', 2_000_000n],
  [' 0.000001 USDC ', 1n],
  ['007', 7_000_000n],
  ['9223372036854.775807', MAX_AMOUNT],
])('typed %j is exactly %s', (typed, atomic) => {
  expect(parseUsdc(typed)).toBe(atomic);
});

test.each([
  ['0.0000001', /finer than 0.000001/],
  ['1e3', /exponent/],
  ['-1', /negative/],
  ['0,5', /comma/],
  ['1,000', /comma/],
  ['', /not a USDC amount/],
  ['.', /not a USDC amount/],
  ['1 000', /not a USDC amount/],
  ['0x10', /not a USDC amount/],
  ['9223372036854.775808', /largest/],
])('typed %j is refused with its cause', (typed, cause) => {
  expect(() => parseUsdc(typed)).toThrow(cause);
});

test('SOL has nine decimals', () => {
  expect(parseCoin('0.000000001 SOL', COINS.sol)).toBe(1n);
  expect(() => parseCoin('0.0000000001', COINS.sol)).toThrow(/smallest SOL/);
});

test('what is shown can be typed back', () => {
  const roundTrips = fc.property(
    fc.bigInt(0n, MAX_AMOUNT),
    (atomic) => parseUsdc(formatUsdc(atomic)) === atomic,
  );
  expect(fc.check(roundTrips, { seed: 1 }).failed).toBe(false);
});

test.each([2000, '02000', '+1', '1.0', '1e3', ' 1', '', '9223372036854775808', null])(
  '%j is not an atomic amount',
  (value) => {
    expect(amountText.safeParse(value).error?.issues[0].message).toMatch(/from "0" to "9223372036854775807"/);
  },
);

test('zero is an amount, but not a price', () => {
  expect([amountText, positiveAmountText].map((schema) => schema.safeParse('0').success)).toEqual([
    true,
    false,
  ]);
});
