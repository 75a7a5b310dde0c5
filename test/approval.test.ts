import { Keypair } from '@solana/web3.js';
import { base58 } from '@scure/base';
import { declareDiscoveryExtension } from '@x402/extensions/bazaar';
import { expect, onTestFinished, test } from 'vitest';
import { parseKeypair } from '../src/main/payments/solana/keys.ts';
import { pathParametersIn, withPathParameters } from '../src/main/payments/x402/endpoint-template.ts';
import { serve } from '../src/main/shells/server/serve.ts';
import { chainOn } from '../src/shared/networks.ts';
import { runCli } from './support/cli.ts';
import { startScene } from './support/faults.ts';

const SCHEMA = { type: 'object', properties: { vat: { type: 'string' } }, additionalProperties: false };

async function startApprovals() {
  const scene = await startScene();
  const { governor, asOperator, seller } = scene;
  const approve = (input: object) =>
    governor.ask('approve_service', { network: 'devnet', ...input }, asOperator);
  return { ...scene, approve, origin: new URL(seller.url).origin };
}

test('a URL alone approves a service, and the reply says what would stop a purchase', async () => {
  const { governor, seller, session, approve, origin, expectPaid } = await startApprovals();
  seller.extensions = declareDiscoveryExtension({
    method: 'POST',
    bodyType: 'json',
    inputSchema: SCHEMA,
  } as any);
  expect((await approve({ url: `${origin}/v1/check` })).data).toMatchObject({
    id: 'check',
    method: 'POST',
    pay_to: seller.payTo,
    advertised_amount: '2000',
    input_schema: SCHEMA,
    warnings: [],
  });
  expect((await session.ask('purchase_service', { service_id: 'check', input: { vat: 'PT1' } })).code).toBe(
    'SETTLED',
  );
  await expectPaid(2000);

  seller.offers = [seller.offer({ amount: '900000000' })];
  expect((await approve({ url: `${origin}/v1/check` })).data).toMatchObject({
    id: 'check',
    warnings: [expect.stringMatching(/^900.000 USDC is above the per-call cap of/)],
  });
  expect((await approve({ url: `${origin}/v2/check` })).data.id).toBe('127-0-0-1-check');

  const mainnet = chainOn('mainnet');
  seller.offers = [seller.offer({ network: mainnet.caip2, asset: mainnet.usdc })];
  expect(await approve({ url: seller.url, network: undefined })).toMatchObject({
    code: 'PAYMENT_SETUP_REQUIRED',
    message: expect.stringMatching(/No chain that is on can pay.*mainnet/),
  });
  expect((await approve({ url: seller.url, network: 'mainnet' })).data.warnings).toEqual([
    expect.stringMatching(/No chain that is on can pay it. Turn on Solana on mainnet/),
  ]);

  // The command takes the URL alone, or after the words that it has always had.
  seller.offers = [seller.offer()];
  const server = await serve(governor, { port: 0 });
  onTestFinished(() => server.close());
  const { stdout } = await runCli(governor.dataDir, ['service', 'inspect', seller.url, '--json']);
  expect(JSON.parse(stdout)).toMatchObject({ network: 'local', service_id: 'goods', max_amount: '2000' });
});

test("a seller's reason for not quoting is shown, and a sample request gets past it", async () => {
  const { governor, seller, session, approve } = await startApprovals();
  const askPrice = seller.onUnpaid;
  seller.onUnpaid = (response) =>
    /"vat":"[A-Z]{2}/.test(seller.requests.at(-1)!.body)
      ? askPrice(response)
      : void response.writeHead(422).end('{"error":"vat must start with a country code"}');

  const refused = await governor.ask('inspect_seller', { network: 'devnet', url: seller.url });
  expect(refused.message).toMatch(/422.*vat must start with a country code.*give a sample input/);
  const input = { vat: 'PT1', address: { city: 'Porto' } };
  expect((await approve({ service_id: 'vat', url: seller.url, input })).data.method).toBe('POST');
  const bought = await session.ask('purchase_service', { service_id: 'vat', input: { vat: '1' } });
  expect(bought.message).toContain('vat must start with a country code');
});

test('path parameters are filled from the input, and a template is never sent', async () => {
  const { seller, session, approve, origin, expectPaid } = await startApprovals();
  const buy = (service_id: string, input: object) => session.ask('purchase_service', { service_id, input });

  const { data } = await approve({ url: `${origin}/firms/:id` });
  expect(data).toMatchObject({ id: 'firms', method: 'GET', input_schema: { required: ['id'] } });
  expect((await buy('firms', { id: '4711', year: 2026 })).code).toBe('SETTLED');
  await approve({ service_id: 'post', url: `${origin}/firms/{id}`, method: 'POST', input_schema: SCHEMA });
  expect((await buy('post', { id: 4711, vat: 'PT1' })).code).toBe('SETTLED');
  for (const input of [{}, { id: '..' }, { id: 'a/b' }, { id: ['a'] }])
    expect((await buy('firms', input)).code).toBe('INVALID_ARGUMENTS');

  expect([...new Set(seller.requests.map(({ method, url, body }) => `${method} ${url} ${body}`))]).toEqual([
    'GET /firms/1 ',
    'GET /firms/4711?year=2026 ',
    'POST /firms/1 {}',
    'POST /firms/4711 {"vat":"PT1"}',
  ]);
  expect(
    (await session.ask('find_service', { url: `${origin}/firms/a%20b?year=1`, method: 'GET' })).data,
  ).toMatchObject({
    service_id: 'firms',
    input: { id: 'a b', year: '1' },
  });
  await expectPaid(4000);
});

test.each([
  ['/networks/{net}/tokens/{id}', 'a?b#c', '/networks/eip155:1/tokens/a%3Fb%23c'],
  ['/networks/:net/[id]', '$&', '/networks/eip155:1/%24%26'],
  ['/:net/{id}.json', 'é', '/eip155:1/%C3%A9.json'],
])('%s with %s is %s, and is read back', (path, id, expected) => {
  const template = new URL(`https://api.example.com${path}`);
  const values = { net: 'eip155:1', id };
  expect(withPathParameters(template.href, JSON.stringify(values)).url.href).toBe(template.origin + expected);
  expect(pathParametersIn(template.pathname, expected)).toEqual(values);
  expect(pathParametersIn(template.pathname, `${expected}/more`)).toBeNull();
});

test.each(['', '.', '..', '..;', 'a/b', 'a\\b', '%2e%2e', 'a%2Fb', true])('%j is no path parameter', (id) => {
  expect(() => withPathParameters('https://api.example.com/a/:id/b', JSON.stringify({ id }))).toThrow(/"id"/);
});

test('a colon within a segment is no parameter', () => {
  const url = 'https://api.example.com/v1/models/flash:generate';
  expect(withPathParameters(url, '{}').url.href).toBe(url);
});

test('a malformed part of a quote is named, and the sound parts beside it are used', async () => {
  const { governor, seller } = await startApprovals();
  const inspect = () => governor.must('inspect_seller', { network: 'devnet', url: seller.url });
  const schema = { properties: { input: { properties: { body: SCHEMA } }, output: 'broken' } };
  seller.extensions = { bazaar: { info: { input: { method: 'POST' } }, schema } };
  expect(await inspect()).toMatchObject({
    method: 'POST',
    input_schema: SCHEMA,
    warnings: [expect.stringContaining('schema.properties.output is malformed')],
  });
  seller.extensions = { bazaar: { info: { input: { method: 'POST' } }, schema: [] } };
  expect(await inspect()).toMatchObject({
    method: 'POST',
    input_schema: null,
    warnings: [expect.stringContaining('bazaar.schema')],
  });

  const { amount, ...offer } = seller.offer({
    network: 'solana-devnet',
    description: 7,
    outputSchema: 'broken',
  });
  const quote = { x402Version: 1, accepts: [{ ...offer, maxAmountRequired: amount }] };
  seller.onUnpaid = (response) => void response.writeHead(402).end(JSON.stringify(quote));
  expect(await inspect()).toMatchObject({
    max_amount: '2000',
    warnings: [expect.stringContaining('outputSchema')],
  });
});

test('a key is read as Phantom exports it, and an address is not taken for one', () => {
  const { secretKey, publicKey } = Keypair.generate();
  expect(parseKeypair(`${base58.encode(secretKey)}\r\n`, 'The file')).toEqual(secretKey.slice(0, 32));
  expect(() => parseKeypair(publicKey.toBase58(), 'The file')).toThrow('looks like an address');
  const damaged = base58.encode(secretKey.with(40, secretKey[40] ^ 1));
  expect(() => parseKeypair(damaged, 'The file')).toThrow('public half does not belong');
});
