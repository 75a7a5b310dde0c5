import { readFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { validateDiscoveryExtension } from '@x402/extensions/bazaar';
import { parse } from 'csv-parse/sync';
import { describe, expect, test, vi } from 'vitest';
import { PASSPHRASE as passphrase, skippingClock } from './support/governor.ts';
import { startEndpoint } from './support/own-endpoint.ts';
import { scratchDirectory } from './support/scratch.ts';
import { CITY_SCHEMA, SECRET, startShop } from './support/vendor-shop.ts';

const DAY_MS = 86_400_000;
const post = (url: string, body: string) => fetch(`${url}/api/forecast`, { method: 'POST', body });

describe("a vendor's own endpoint", () => {
  test('the official client buys it, and the endpoint is called once, after payment, with its secret', async () => {
    const { vendor, endpoint, buy, balanceOf, address, payer, url } = await startShop();
    const heard = vi.fn();
    vendor.onChange((paid) => paid && heard(paid));
    const quote = JSON.parse(atob((await post(url, '')).headers.get('payment-required')!));
    expect(quote.extensions.bazaar.schema.properties.input.properties.body).toEqual(CITY_SCHEMA);
    expect(endpoint.requests).toEqual([]);

    const reply = await buy();
    const [order] = (await vendor.must('vendor_orders')).orders;
    expect([reply.status, await reply.text(), await balanceOf(address)]).toEqual([200, 'Sunny', 2000n]);
    expect(Object.fromEntries(reply.headers)).toMatchObject({
      'content-type': 'text/plain; charset=utf-8',
      'x-order-id': order.order_id,
    });
    expect(reply.headers.has('set-cookie')).toBe(false);
    const headers = { authorization: SECRET, 'idempotency-key': order.order_id, 'x-payer': payer };
    expect(endpoint.requests).toMatchObject([
      { method: 'POST', url: '/forecast', body: '{"city":"Oslo"}', headers },
    ]);
    expect(heard.mock.calls).toMatchObject([
      [{ network: 'devnet', order_id: order.order_id, status: 'SETTLED' }],
    ]);

    const shown = [quote, await (await fetch(url)).json()];
    expect(JSON.stringify(shown)).not.toContain(new URL(endpoint.url).host);
    for (const name of ['vendor_products', 'vendor_status', 'vendor_setup'])
      shown.push(await vendor.must(name));
    expect(JSON.stringify(shown)).not.toMatch(/k3y|node-secret/);
  });

  test('its quote carries a Bazaar listing that the official validator accepts', async () => {
    const { sell, url } = await startShop();
    await sell({ example: { city: 'Oslo' } });
    const { extensions } = JSON.parse(atob((await post(url, '')).headers.get('payment-required')!));
    expect(validateDiscoveryExtension(extensions.bazaar)).toMatchObject({ valid: true });
  });

  test("a buyer's input reaches only the query or the body, and a bad one is refused before payment", async () => {
    const { sell, endpoint, buy, signed, balanceOf, address } = await startShop();
    await sell({ method: 'GET', url: `${endpoint.url}?plan=basic`, secret: SECRET });
    await buy({ city: '/../admin?x=1#\r\nHost: b' });
    expect(endpoint.requests.map(({ url }) => url)).toEqual([
      '/forecast?plan=basic&city=%2F..%2Fadmin%3Fx%3D1%23%0D%0AHost%3A%20b',
    ]);

    const pay = await signed();
    const deep = `{"city":"a","b":${'['.repeat(50_000)}${']'.repeat(50_000)}}`;
    const bad = ['{}', '[]', '{"city":1}', '{"city":"a","plan":"gold"}', '{"city":"a","city":1}', deep];
    for (const body of bad) expect((await pay(body)).status, body.slice(0, 40)).toBe(400);
    expect([endpoint.requests.length, await balanceOf(address)]).toEqual([1, 2000n]);
  });

  test('each way that it can fail after payment is owed a refund, and shows neither side the secret', async () => {
    const { sell, vendor, endpoint, buy } = await startShop();
    const elsewhere = await startEndpoint();
    const failures: [RegExp, (response: ServerResponse) => unknown][] = [
      [/HTTP 500/, (response) => response.writeHead(500).end(SECRET)],
      [/redirected/, (response) => response.writeHead(307, { location: elsewhere.url }).end()],
      [/more than 1048576 bytes/, (response) => response.end(Buffer.alloc(1024 * 1024 + 1))],
      [/broke the connection/, (response) => response.destroy()],
      [/repeated its secret/, (response) => response.end(JSON.stringify({ seen: SECRET }))],
      [/repeated its secret/, (response) => response.end(JSON.stringify(SECRET).replaceAll('/', '\\/'))],
      [/repeated its secret/, (response) => response.end(encodeURIComponent(SECRET))],
      [
        /compressed/,
        (response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(SECRET)),
      ],
      [/within 1 s/, (response) => response.write('never ends')],
    ];
    for (const [reason, answer] of failures) {
      if (reason.test('within 1 s')) await sell({ timeout_seconds: 1 });
      endpoint.answer = answer;
      const reply = await buy();
      const [order] = (await vendor.must('vendor_orders', { limit: 1 })).orders;
      expect([reply.status, order.status, order.reason]).toEqual([
        500,
        'REFUND_DUE',
        expect.stringMatching(reason),
      ]);
      expect([await reply.text(), order.reason, ...vendor.logged].join()).not.toContain('k3y');
    }
    expect(elsewhere.requests).toEqual([]);
    expect(await vendor.must('vendor_status')).toMatchObject({
      revenue: '0',
      refunds_due_count: failures.length,
    });
  });

  test('a product that could not be sold is refused with the cause, and the old one stays', async () => {
    const { sell, vendor, endpoint } = await startShop();
    const before = await vendor.must('vendor_products');
    for (const [changes, cause] of [
      [{ url: `${endpoint.url}/other` }, /never sent to a new URL/],
      [{ url: 'ftp://127.0.0.1/a', secret: SECRET }, /whole URL/],
      [{ input_schema: { type: 'nonsense' } }, /schema cannot be used/],
      [{ input_schema: { description: 'a'.repeat(7000) } }, /at most 6000 bytes/],
      [{ example: { town: 'Oslo' } }, /example does not fit.*"city" is required/],
      [{ secret_header: 'Host' }, /the request itself uses/],
      [{ secret: 'two\r\nlines: here' }, /on one line/],
      [{ price: '0' }, /price must/],
      [{ built_in: 'summary', timeout_seconds: 5 }, /built-in job has no/],
      [{ product_id: 'other', url: endpoint.url }, /needs a description and a price/],
    ] as const) {
      expect(await sell(changes)).toMatchObject({
        code: 'INVALID_ARGUMENTS',
        message: expect.stringMatching(cause),
      });
    }
    expect(await vendor.must('vendor_products')).toEqual(before);
  });

  test('it is sold only on the networks named, and can be tried with no order', async () => {
    const { sell, vendor, url } = await startShop();
    const trial = await vendor.must('vendor_try_product', {
      product_id: 'forecast',
      input: { city: 'Oslo' },
      passphrase,
    });
    expect([trial.content, (await vendor.must('vendor_orders')).orders]).toEqual(['Sunny', []]);

    await sell({ networks: ['mainnet'] });
    expect((await post(url, '')).status).toBe(404);
    expect((await vendor.must('vendor_status')).problems).toMatchObject([{ code: 'NO_PRODUCTS' }]);
  });
});

describe('orders', () => {
  test('a pause or a removal stops new orders, and whoever has paid still gets the goods', async () => {
    const { vendor, signed, url, balanceOf, address } = await startShop();
    const [paid, unpaid] = [await signed(), await signed()];
    await paid();
    await vendor.must('vendor_pause');
    expect([(await post(url, '')).status, (await unpaid()).status, await (await paid()).text()]).toEqual([
      503,
      503,
      'Sunny',
    ]);
    expect(await vendor.must('vendor_status')).toMatchObject({ paused: true, ready: false });

    await vendor.must('vendor_resume');
    expect((await post(url, '')).status).toBe(402);
    await vendor.must('vendor_remove_product', { product_id: 'forecast', passphrase });
    expect([(await unpaid()).status, await (await paid()).text(), await balanceOf(address)]).toEqual([
      404,
      'Sunny',
      2000n,
    ]);
  });

  test('they are searched, summed by day and exported, and old goods are dropped', async () => {
    const clock = skippingClock();
    const { vendor, signed, buy, endpoint, payer } = await startShop({ now: clock.now });
    const oldest = await signed();
    await oldest();
    clock.skip(31 * DAY_MS);
    await buy();
    await buy();
    endpoint.answer = (response) => response.writeHead(500).end();
    await buy();
    expect(await (await oldest()).json()).toMatchObject({ code: 'GOODS_EXPIRED' });

    const { orders } = await vendor.must('vendor_orders');
    const found = async (filter: object) => (await vendor.must('vendor_orders', filter)).orders;
    expect(await found({ search: orders[1].order_id.slice(0, 12) })).toEqual([orders[1]]);
    expect(await found({ search: ` ${orders[2].transaction} ` })).toEqual([orders[2]]);
    expect(await found({ search: payer, status: 'SETTLED', limit: 2 })).toEqual(orders.slice(1, 3));
    expect(await found({ search: 'FORE' })).toEqual(orders);
    expect(await found({ search: "%' OR 1 --" })).toEqual([]);

    const { revenue, days } = await vendor.must('vendor_revenue', { days: 40 });
    const sold = days.filter((day: any) => day.orders > 0).map((day: any) => day.by_product);
    expect([revenue, days.length, sold]).toMatchObject([
      '6000',
      40,
      [[{ revenue: '2000' }], [{ revenue: '4000' }]],
    ]);

    const path = join(scratchDirectory(), 'orders.csv');
    await vendor.must('vendor_export_orders', { path, since: orders[2].created_at });
    expect(parse(readFileSync(path), { columns: true })).toMatchObject([
      {
        status: 'REFUND_DUE',
        amount_usdc: '0.002',
        revenue_usdc: '0.000',
        reason: 'The endpoint answered HTTP 500.',
      },
      { status: 'SETTLED', revenue_usdc: '0.002', buyer: payer, transaction: orders[1].transaction },
      { order_id: orders[2].order_id },
    ]);
    const overVault = await vendor.ask('vendor_export_orders', {
      path: join(vendor.dataDir, 'vendor', 'vault.json'),
    });
    expect(overVault.code).toBe('INVALID_ARGUMENTS');
  });
});
