import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { filesUnder } from '../src/main/platform/storage/data-directory.ts';
import { addBase, startBaseShop } from './support/base-shop.ts';
import { newCoinbaseKey, startCoinbaseFacilitator } from './support/coinbase-facilitator.ts';
import { faults } from './support/faulty-rpc.ts';
import { PASSPHRASE as passphrase } from './support/governor.ts';
import { BASE_SEPOLIA, ETH, newBaseAccount } from './support/local-base.ts';
import type { Fault } from './support/local-seller.ts';
import { DEVNET, serveOnLoopback } from './support/official-facilitator.ts';
import { onTestFinished } from './support/teardown.ts';
import { startShop } from './support/vendor-shop.ts';

const FINALITY_MS = 22 * 60_000;
const failing = (response) => response.writeHead(500).end();
const onSettle =
  (answer: object): Fault =>
  async ({ path }, forward) =>
    path === '/settle' ? Response.json({ network: BASE_SEPOLIA, ...answer }) : forward();
const NOT_SENT = onSettle({ success: false, transaction: '' });

async function offersAt(url: string) {
  const quote = await fetch(`${url}/api/forecast`, { method: 'POST' });
  return JSON.parse(atob(quote.headers.get('payment-required')!)).accepts.map(({ network }) => network);
}

function editOrders(dataDir: string, sql: string) {
  const database = new Database(join(dataDir, 'vendor', 'devnet', 'orders.sqlite3'));
  database.exec(sql).close();
}

test('one URL sells on Solana and Base, and each chain refunds, owes and withdraws for itself', async () => {
  const solana = await startShop();
  const { vendor, endpoint } = solana;
  const base = await addBase(vendor);
  expect(await offersAt(base.url)).toEqual([DEVNET, BASE_SEPOLIA]);
  const [listed] = (await (await fetch(`${base.url}/discovery/resources?network=${BASE_SEPOLIA}`)).json())
    .items;
  expect(listed).toMatchObject({
    resource: `${base.url}/api/forecast`,
    accepts: [{}, { payTo: base.address }],
  });

  const sold = await base.buy();
  expect(await sold.text()).toBe('Sunny');
  expect(JSON.parse(atob(sold.headers.get('payment-response')!))).toMatchObject({
    network: BASE_SEPOLIA,
    payer: base.payer,
  });
  endpoint.answer = failing;
  for (const buy of [() => solana.buy(undefined, base.url), base.buy]) expect((await buy()).status).toBe(500);
  expect(await vendor.must('vendor_status')).toMatchObject({
    address: solana.address,
    revenue: '2000',
    refunds_due: '4000',
    chains: [
      { chain: 'solana', refunds_due: '2000', balances: { usdc: '2000' } },
      { chain: 'base', refunds_due: '2000', balances: { usdc: '4000', native: '0' } },
    ],
  });

  const { orders } = await vendor.must('vendor_orders', { search: base.payer.toLowerCase() });
  expect(orders).toMatchObject([{ chain: 'base' }, { chain: 'base' }]);

  const to = newBaseAccount().address;
  const withdraw = (changes: object) =>
    vendor.ask('vendor_withdraw', { network: 'devnet', chain: 'base', to, passphrase, ...changes });
  expect(await withdraw({ amount: '2001' })).toMatchObject({ code: 'REFUNDS_OWED' });
  // The wallet has no ETH, so the facilitator sends these.
  expect(await withdraw({ amount: '1500' })).toMatchObject({ ok: true, data: { chain: 'base' } });
  expect(await withdraw({ amount: '1500', to: to.toLowerCase() })).toMatchObject({ code: 'ALREADY_SENT' });

  solana.node.fault = faults.down;
  expect((await vendor.ask('vendor_refund_due', { passphrase })).data).toMatchObject({
    refunded: '2000',
    still_owed: '2000',
  });
  expect(await base.chain.usdcOf(base.payer)).toBe(998_000n);
  expect(await vendor.must('vendor_status')).toMatchObject({
    ready: true,
    problems: [{ code: 'RPC_UNAVAILABLE', chain: 'solana' }],
  });
  solana.node.fault = faults.none;
  await vendor.must('vendor_refund_due', { passphrase });
  expect(await solana.balanceOf(solana.payer)).toBe(1_000_000n);

  await base.chain.fund(base.address, { wei: ETH });
  base.toFacilitator.fault = async () => new Response(null, { status: 502 });
  expect(await withdraw({ amount: '500' })).toMatchObject({ ok: true });
  expect(await withdraw({ amount: '7', asset: 'eth' })).toMatchObject({ ok: true });
  expect([await base.chain.usdcOf(to), await base.chain.client.getBalance({ address: to })]).toEqual([
    2000n,
    7n,
  ]);

  await vendor.must('vendor_status');
  expect(await offersAt(base.url)).toEqual([DEVNET]);
});

test('a payment is charged once, and only for its own terms and request', async () => {
  const { sign, chain, address, endpoint, vendor } = await startBaseShop();
  const stranger = newBaseAccount().address;
  for (const changes of [
    { value: '1999' },
    { value: '2001' },
    { to: stranger },
    { from: stranger },
    { seconds: 7200 },
    { seconds: -5 },
  ])
    expect(await (await sign(changes)).post(), JSON.stringify(changes)).toBe('402 PAYMENT_REFUSED');
  expect((await vendor.must('vendor_orders')).orders).toEqual([]);

  const { post, nonce } = await sign();
  expect(await Promise.all([post(), post(), post()])).toEqual(['Sunny', 'Sunny', 'Sunny']);
  expect(await (await sign({ nonce, seconds: 300 })).post()).toBe('Sunny');
  expect(await post('{"city":"Lima"}')).toBe('409 PAYMENT_ALREADY_USED');
  const seen = await sign();
  await seen.land();
  expect(await seen.post()).toBe('402 PAYMENT_REFUSED');
  expect([await chain.usdcOf(address), endpoint.requests.length]).toEqual([4000n, 1]);
});

test('only the chain ends an order: through a lying facilitator, a renewed window and a nonce that is spent elsewhere', async () => {
  const { sign, chain, node, toFacilitator, endpoint, vendor } = await startBaseShop();
  node.isLimited = false;
  async function recheck() {
    const [{ order_id }] = (await vendor.must('vendor_orders')).orders;
    return (await vendor.must('vendor_recheck_order', { order_id })).status;
  }

  toFacilitator.fault = onSettle({ success: true, transaction: `0x${'1'.repeat(64)}` });
  const first = await sign();
  expect(await first.post()).toBe('503 PAYMENT_PENDING');
  const renewed = await sign({ nonce: first.nonce, seconds: 3000 });
  expect(await renewed.post()).toBe('503 PAYMENT_PENDING');
  expect(await (await sign({ nonce: first.nonce, value: '1' })).post()).toBe('402 PAYMENT_REFUSED');
  chain.advance(FINALITY_MS);
  expect([await recheck(), endpoint.requests.length]).toEqual(['PENDING', 0]);
  await renewed.land();
  await expect.poll(() => endpoint.requests.length, { timeout: 20_000 }).toBe(1);
  expect(await renewed.post()).toBe('Sunny');

  toFacilitator.fault = NOT_SENT;
  const unused = await sign();
  await unused.post();
  chain.advance(120_000);
  expect(await recheck()).toBe('PENDING');
  chain.advance(FINALITY_MS);
  expect(await recheck()).toBe('UNPAID');
  toFacilitator.fault = null;
  expect(await (await sign({ nonce: unused.nonce })).post()).toBe('Sunny');

  toFacilitator.fault = NOT_SENT;
  const diverted = await sign();
  await diverted.post();
  await (await sign({ nonce: diverted.nonce, to: newBaseAccount().address })).land();
  expect(await recheck()).toBe('PENDING');
  chain.advance(FINALITY_MS);
  expect([await recheck(), endpoint.requests.length]).toEqual(['UNPAID', 2]);
});

test('a refund is proved from the chain, and is sent once whatever the order book says', async () => {
  const { buy, sign, chain, payer, address, vendor } = await startBaseShop();
  await buy();
  await chain.fund(address, { usdc: 50_000n });
  const [{ order_id }] = (await vendor.must('vendor_orders')).orders;
  const refund = () => vendor.ask('vendor_refund', { order_id, passphrase });

  editOrders(vendor.dataDir, 'UPDATE orders SET amount = 9000');
  expect(await refund()).toMatchObject({ code: 'ORDER_TAMPERED' });
  editOrders(vendor.dataDir, 'UPDATE orders SET amount = 2000');
  const { receipt, explorer_url } = (await refund()).data;
  expect(explorer_url).toBe(`https://sepolia.basescan.org/tx/${receipt}`);

  editOrders(
    vendor.dataDir,
    "DELETE FROM transfers; UPDATE orders SET status = 'SETTLED', refund_receipt = NULL",
  );
  chain.advance(3_600_000);
  expect(await refund()).toMatchObject({ ok: true, data: { receipt } });
  expect(await chain.usdcOf(payer)).toBe(1_000_000n);

  expect(await (await sign()).post()).toBe('Sunny');
  await chain.reorg(30);
  const [undone] = (await vendor.must('vendor_orders')).orders;
  expect(await vendor.ask('vendor_refund', { order_id: undone.order_id, passphrase })).toMatchObject({
    code: 'RPC_UNAVAILABLE',
  });
});

test("a facilitator's credentials are checked, kept encrypted and sent only to it, and it can list a public shop's products", async () => {
  const { vendor, servers, facilitator, buy } = await startBaseShop();
  const keys = [newCoinbaseKey('ES256'), newCoinbaseKey()];
  const coinbase = await startCoinbaseFacilitator(facilitator.url, keys);
  const use = (changes: object) =>
    vendor.ask('vendor_set_network', { ...servers, facilitator_url: coinbase.url, passphrase, ...changes });

  expect((await use({})).message).toContain('needs credentials');
  expect((await use({ key_id: keys[1]!.id, secret: newCoinbaseKey().secret })).message).toContain(
    'refused the credentials',
  );
  expect((await use({ key_id: keys[1]!.id, secret: 'not a key at all' })).message).toContain(
    'not a Coinbase API key',
  );
  // As the key's JSON file has it.
  for (const { id, secret } of keys)
    expect(await use({ key_id: id, secret: secret.replaceAll('\n', '\\n') })).toMatchObject({ ok: true });
  const kept = await use({});
  expect(kept.data.networks[0].chains).toMatchObject([{ credentials: 'coinbase' }]);
  const stored = filesUnder(vendor.dataDir, 'vendor/**/*').map((name) =>
    readFileSync(join(vendor.dataDir, name), 'latin1'),
  );
  expect([...stored, JSON.stringify(kept), ...vendor.logged].join()).not.toContain(keys[1]!.secret);

  expect((await buy(undefined, (await vendor.must('vendor_status')).url)).status).toBe(200);
  expect(coinbase.catalogue).toEqual([]);
  const front = { network: 'devnet', public_url: 'https://shop.example', behind_proxy: true, passphrase };
  await vendor.must('vendor_listen', front);
  const [shop] = await vendor.start();
  const proxy = await serveOnLoopback((asked, response) => {
    const headers = { ...asked.headers, host: 'shop.example', 'x-forwarded-proto': 'https' };
    const target = {
      host: '127.0.0.1',
      port: shop!.listener.port(),
      path: asked.url,
      method: 'POST',
      headers,
    };
    asked.pipe(request(target, (reply) => reply.pipe(response.writeHead(reply.statusCode!, reply.headers))));
  });
  onTestFinished(proxy.close);
  expect((await buy(undefined, proxy.url)).status).toBe(200);
  expect(coinbase.catalogue).toMatchObject([
    { resourceUrl: 'https://shop.example/api/forecast', description: 'The weather', method: 'POST' },
  ]);

  const seen: unknown[] = [];
  const other = await serveOnLoopback(({ headers }, response) => {
    seen.push(headers.authorization ?? headers['x-api-key']);
    response.writeHead(401).end();
  });
  onTestFinished(other.close);
  await use({ facilitator_url: other.url });
  await use({ facilitator_url: other.url, secret_header: 'X-API-Key', secret: 'a-fixed-secret' });
  expect(seen).toEqual([undefined, 'a-fixed-secret']);
});
