import { expect, test } from 'vitest';
import { hostOf, isPattern, matches } from '../src/main/core/ledger/url-pattern.ts';
import { permissionsOf, tightenings } from '../src/main/core/restore/tightenings.ts';
import { bareLedger, SEAL } from './support/bare-ledger.ts';

const V1 = 'https://api.example.com/v1/*';

test.each([
  [V1, 'https://api.example.com/v1/search?q=1', true],
  [V1, 'https://API.example.com:443/v1/a/../b', true],
  [V1, 'https://api.example.com.evil.test/v1/a', false],
  [V1, 'https://api.example.com@evil.test/v1/a', false],
  [V1, 'https://user:secret@api.example.com/v1/a', false],
  [V1, 'https://api.example.com:8443/v1/a', false],
  [V1, 'http://api.example.com/v1/a', false],
  [V1, 'https://api.example.com/v10/a', false],
  [V1, 'https://api.example.com/v1/../admin', false],
  [V1, 'https://api.example.com/v1/%2e%2E/admin', false],
  [V1, 'https://api.example.com/v1/..;/admin', false],
  [V1, 'https://api.example.com/v1/..%2Fadmin', false],
  [V1, 'https://api.example.com/v1/..%5cadmin', false],
  [V1, 'https://api.example.com/v1/%252e%252e/admin', false],
  [V1, 'https://api.example.com/v1\\..\\admin', false],
  ['https://api.example.com', 'https://api.example.com/any/path', true],
  ['https://api.example.com/one', 'https://api.example.com/one/more', false],
  ['*', 'https://anyone.test/', true],
  ['https://api.example.com', 'https://api.example.com/read/https%3A%2F%2Fexample.org', true],
  [V1, 'https://api.example.com/v1/..%00/admin', false],
  [V1, 'https://api.example.com/v1/%c0%ae%c0%ae/admin', false],
  ['*', 'http://anyone.test/', false],
  ['*', 'https://0x7f.1/', false],
  ['*', 'https://[::1]/', false],
  ['*', 'https://localhost/', false],
  ['*', 'mcp://server/tool', false],
  ['*', 'not a URL', false],
])('%s covers %s: %s', (pattern, url, expected) => {
  expect(isPattern(pattern)).toBe(true);
  expect(matches(pattern, url)).toBe(expected);
});

async function permitted(terms = {}) {
  const bare = await bareLedger();
  await bare.add('buyer');
  const permit = { permit_id: 'api', network: 'sandbox', match: V1, max_amount: 3000n, ...terms } as const;
  await bare.ledger.setPermit(permit);
  const session = await bare.start('buyer');
  const buy = (amount = 2000n, url = 'https://api.example.com/v1/a?key=secret', inSession = session) =>
    bare.reserve(inSession, amount, { permit: { id: 'api', url } });
  return { ...bare, permit, buy };
}

test.each([
  'https://*.example.com/',
  'https://example.com*',
  'https://example.com/*/a',
  'https://example.com/?q=1',
  'https://example.com/v1/../*',
  'example.com',
])('%s is no pattern', async (match) => {
  const { ledger, permit } = await permitted();
  await expect(ledger.setPermit({ ...permit, match })).rejects.toMatchObject({ code: 'INVALID_ARGUMENTS' });
});

test('a purchase records its permit and its path, and never its query', async () => {
  const { ledger, buy } = await permitted();
  expect(await buy()).toMatchObject({
    status: 'AUTHORIZING',
    permit_id: 'api',
    url: 'https://api.example.com/v1/a',
  });
  expect(JSON.stringify(await ledger.lists.entries({}, { after: 0, limit: 100 }))).not.toContain('secret');
  expect(await ledger.lists.permits('sandbox')).toMatchObject([{ permit_id: 'api' }]);
});

test.each([
  ['another path', {}, 2000n, 'https://api.example.com/v2/a', 'UNKNOWN_SERVICE'],
  ['an encoded slash', {}, 2000n, 'https://api.example.com/v1/..%2fa', 'UNKNOWN_SERVICE'],
  ['a higher price', {}, 3001n, undefined, 'PRICE_CHANGED'],
  ['another payee', { pay_to: 'other' }, 2000n, undefined, 'UNKNOWN_SERVICE'],
  ['another agent', { agents: ['other'] }, 2000n, undefined, 'UNKNOWN_SERVICE'],
  ['a late request', { expires_at: 1 }, 2000n, undefined, 'UNKNOWN_SERVICE'],
  ['more than its day allows', { daily_cap: 1999n }, 2000n, undefined, 'PERMIT_CAP_EXCEEDED'],
])('a permit refuses %s', async (_name, terms, amount, url, code) => {
  const { buy, totalsOf } = await permitted(terms);
  expect((await buy(amount, url)).code).toBe(code);
  expect((await totalsOf('wallet', 'sandbox')).held).toBe(0n);
});

test("a permit's daily cap is shared by its agents and their descendants", async () => {
  const { add, start, buy } = await permitted({ agents: ['buyer'], daily_cap: 3000n });
  await add('child', { parent: 'buyer' });
  expect((await buy(2000n, undefined, await start('child'))).status).toBe('AUTHORIZING');
  expect((await buy(2000n)).code).toBe('PERMIT_CAP_EXCEEDED');
});

test("permits add up, and a child's own name gives it none", async () => {
  const { ledger, permit, add, start, buy } = await permitted({ daily_cap: 2000n });
  await ledger.setPermit({
    ...permit,
    permit_id: 'any',
    match: '*',
    max_amount: 5000n,
    daily_cap: null,
    agents: ['buyer', 'child'],
  });
  const used = [await buy(4000n), await buy(2000n), await buy(2000n)].map(
    ({ status, permit_id }) => status === 'AUTHORIZING' && permit_id,
  );
  expect(used).toEqual(['any', 'api', 'any']);
  expect((await buy(6000n)).reason).toMatch(/above the 0.005 that its permit allows/);

  await add('other');
  await add('child', { parent: 'other' });
  expect(await buy(4000n, undefined, await start('child'))).toMatchObject({
    status: 'DENIED',
    permit_id: 'api',
  });
  await ledger.setPermit({ ...permit, match: 'https://moved.example.com' });
  expect((await buy(1n, undefined, await start('other'))).code).toBe('UNKNOWN_SERVICE');
});

test('a host is one seller on any port, in any spelling', () => {
  const spellings = ['https://API.example.com/a', 'https://api.example.com.:8443/b'];
  expect(spellings.map(hostOf)).toEqual(['api.example.com', 'api.example.com']);
});

test('setting a permit needs the seal, and removing one stops what it holds from being signed', async () => {
  const { ledger, permit, buy, setPassphrase } = await permitted();
  await setPassphrase();
  await expect(ledger.setPermit(permit)).rejects.toMatchObject({ code: 'PASSPHRASE_REQUIRED' });
  await ledger.setPermit(permit, SEAL.sign);
  const held = {
    purchase: await buy(),
    builtIn: false,
    ruling: { seq: 0, counted: [], refusal: null, approval: null },
  };
  expect((await ledger.signingCheck(held)).refusal).toBeNull();

  await ledger.removePermit(permit);
  expect((await ledger.signingCheck(held)).refusal?.code).toBe('UNKNOWN_SERVICE');
  await expect(ledger.removePermit(permit)).rejects.toMatchObject({ code: 'UNKNOWN_PERMIT' });
});

test('a restore narrows a permit to the backup, and removes one that the backup lacks', async () => {
  const { ledger, store, permit } = await permitted({ pay_to: 'seller', daily_cap: 5000n });
  const backup = await permissionsOf(store);
  await ledger.setPermit({ ...permit, max_amount: 9000n, pay_to: null, daily_cap: 4000n });
  await ledger.setPermit({ ...permit, permit_id: 'later' });
  expect(tightenings(await permissionsOf(store), backup).map(({ change }) => change)).toMatchObject([
    { kind: 'PERMIT_SET', data: { max_amount: 3000n, pay_to: 'seller', daily_cap: 4000n } },
    { kind: 'PERMIT_REMOVED', data: { permit_id: 'later' } },
  ]);
});
