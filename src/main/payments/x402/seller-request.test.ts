import fc from 'fast-check';
import { expect, test } from 'vitest';
import { requestFor } from './seller-request.ts';

const APPROVED = 'https://seller.example/v1/a%2Fb?plan=basic+x&api_key=1';
const urlFor = (input) =>
  requestFor({ url: APPROVED, method: 'GET', allowPrivate: false }, JSON.stringify(input)).url;

test('input follows the approved query, encoded', () => {
  expect(urlFor({}).href).toBe(APPROVED);
  expect(urlFor({ q: 'a b&plan=#', tags: [1, true], none: null }).href).toBe(
    `${APPROVED}&q=a%20b%26plan%3D%23&tags=1&tags=true`,
  );
});

test.for(['plan', 'PLAN', 'plan[]', '[plan]', ' plan', 'api.key'])(
  '"%s" cannot override a parameter',
  (name) => {
    expect(() => urlFor({ [name]: 'gold' })).toThrow('fixed by the approved URL');
  },
);

test.for([
  [{ q: { nested: 1 } }, '"q" must be text'],
  [{ q: [[1]] }, '"q" must be text'],
  [{ q: 'x'.repeat(8_000) }, 'at most 8000'],
] as const)('input %# does not fit a URL', ([input, cause]) => {
  expect(() => urlFor(input)).toThrow(cause);
});

test('any text arrives as it was, and changes nothing before it', () => {
  const text = fc.oneof(fc.string(), fc.string({ unit: 'grapheme' }));
  fc.assert(
    fc.property(text, text, (name, value) => {
      const url = urlFor({ [`q${name}`]: value });
      expect(url.href.startsWith(`${APPROVED}&`)).toBe(true);
      expect([...url.searchParams].slice(2)).toEqual([[`q${name}`, value]]);
    }),
    { seed: 1 },
  );
});
