import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { createKeyPairSignerFromBytes } from '@solana/kit';
import { VersionedTransaction } from '@solana/web3.js';
import { appendPaymentIdentifierToExtensions } from '@x402/extensions/payment-identifier';
import { decodePaymentResponseHeader, wrapFetchWithPayment, x402Client } from '@x402/fetch';
import { ExactSvmScheme } from '@x402/svm/exact/client';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createCheckout } from '../src/main/features/vendor/checkout.ts';
import { openShopDatabase } from '../src/main/features/vendor/database.ts';
import { ordersCsv } from '../src/main/features/vendor/csv.ts';
import { DEMO_PRODUCTS } from '../src/main/features/vendor/demo-products.ts';
import { createOrderStore } from '../src/main/features/vendor/orders.ts';
import { viewOrder } from '../src/main/features/vendor/views.ts';
import { vendorOperations } from '../src/main/features/vendor/operations/operations.ts';
import type { Product } from '../src/main/features/vendor/products.ts';
import type { Shop } from '../src/main/features/vendor/shop.ts';
import { fundedWallet, paymentInstructions, signedTransaction, usdcBalance } from './support/local-chain.ts';
import { type Fault, offerOf, order, payloadOf, startMarket } from './support/local-seller.ts';
import { scratchDirectory } from './support/scratch.ts';

const SUMMARY = DEMO_PRODUCTS.summary;
const ID = 'order_0123456789abcdef';
const PATIENTLY = { timeout: 30_000 };

const selling = (make: Product['make']) => ({ products: () => [{ ...SUMMARY, make }] });
const statuses = (vendor: Shop) => vendor.orders({ limit: 200 }).orders.map(({ status }) => status);
const outage = async () => new Response('down', { status: 404 });
const onSettle =
  (fault: Fault): Fault =>
  (request, forward) =>
    request.path === '/settle' ? fault(request, forward) : forward();

describe('a sale', () => {
  test('the official client pays, with a payment identifier, and both balances move by 2000', async () => {
    const market = await startMarket();
    const onChange = vi.fn();
    const vendor = await market.openVendor({ onChange });
    const signer = await createKeyPairSignerFromBytes(market.buyer.secretKey);
    const { network } = offerOf(vendor.address, market.facilitator.feePayer);
    const client = new x402Client()
      .register(network, new ExactSvmScheme(signer, { rpcUrl: market.chain.url }))
      .onBeforePaymentCreation(async ({ paymentRequired }) => {
        appendPaymentIdentifierToExtensions(paymentRequired.extensions!, ID);
      });
    const buy = () =>
      wrapFetchWithPayment(fetch, client)(`${vendor.url}/api/summary`, {
        method: 'POST',
        body: JSON.stringify({ text: 'One. Two! Three? Four.' }),
      });

    const reply = await buy();
    const [sold] = vendor.orders({ limit: 1 }).orders;
    expect(await reply.json()).toMatchObject({ summary: 'One. Two! Three?', order_id: sold?.order_id });
    expect(decodePaymentResponseHeader(reply.headers.get('payment-response')!)).toMatchObject({
      success: true,
      transaction: sold?.transaction,
      payer: signer.address,
    });
    // The order is taken, its job starts, and it is settled.
    expect(onChange).toHaveBeenCalledTimes(3);

    expect((await buy()).status).toBe(409);
    expect(await market.spent()).toBe(2000n);
    expect(await usdcBalance(market.chain.connection, vendor.address)).toBe(2000n);
  });

  test.for([
    ['no input', '', undefined, 402],
    ['the longest text', JSON.stringify({ text: 'é'.repeat(12_000) }), undefined, 402],
    ['the longest text in emoji', JSON.stringify({ text: '🙂'.repeat(12_000) }), undefined, 402],
    ['a longer text', JSON.stringify({ text: 'a'.repeat(12_001) }), undefined, 400],
    ['a blank text', '{"text":" "}', undefined, 400],
    ['another field', '{"text":"a","price":1}', undefined, 400],
    ['no JSON', 'text=a', undefined, 400],
    ['a header that is no payment', '{"text":"a"}', 'e30=', 400],
    ['too large a body', ' '.repeat(300_000), undefined, 413],
  ] as const)('an unpaid request with %s stores nothing', async ([, body, payment, status]) => {
    const vendor = await (await startMarket()).openVendor();
    const headers: Record<string, string> = payment ? { 'payment-signature': payment } : {};
    expect((await fetch(`${vendor.url}/api/summary`, { method: 'POST', body, headers })).status).toBe(status);
    expect(statuses(vendor)).toEqual([]);
  });

  test('a payment that is short, misdirected or unfunded gets a new quote and no order', async () => {
    const market = await startMarket();
    const vendor = await market.openVendor();
    const askedNode = (market.toChain.fault = vi.fn(outage));
    const { connection, chainId: foreignFeePayer } = market.chain;
    const transfer = paymentInstructions(market.buyer.publicKey, vendor.address, 2000n);
    for (const payment of [
      await signedTransaction(connection, foreignFeePayer, transfer, [market.buyer]),
      await market.sign(vendor.address, { amount: 1999n }),
      await market.sign(market.facilitator.feePayer),
      await market.sign(vendor.address, { from: fundedWallet(market.chain, { usdc: 1999n }) }),
    ]) {
      expect(await order(vendor, payment)).toMatchObject({ status: 402, body: { code: 'PAYMENT_REFUSED' } });
    }
    expect([statuses(vendor), askedNode.mock.calls]).toEqual([[], []]);
  });

  test('a quote says that it is paid upfront, and holds when the facilitator names another fee payer', async () => {
    const market = await startMarket();
    const vendor = await market.openVendor();
    const quote = (await fetch(`${vendor.url}/api/summary`, { method: 'POST' })).headers.get(
      'payment-required',
    );
    const { feePayer } = market.facilitator;
    expect(JSON.parse(atob(quote!)).accepts[0].extra).toEqual({ feePayer, paymentFlow: 'upfront' });

    // The official facilitator picks one of its signers at random for each answer.
    market.toFacilitator.fault = async ({ path }, forward) =>
      path === '/supported'
        ? new Response((await (await forward()).text()).replaceAll(feePayer, market.chain.chainId))
        : forward();
    await vendor.status();
    expect((await order(vendor, await market.sign(vendor.address))).status).toBe(200);
  });

  test('one payment sent ten times at once makes one order, one job and one transfer', async () => {
    const market = await startMarket();
    const make = vi.fn(SUMMARY.make);
    const vendor = await market.openVendor(selling(make));
    const payment = await market.sign(vendor.address);

    const replies = await Promise.all(Array.from({ length: 10 }, () => order(vendor, payment)));
    expect(replies[0]?.status).toBe(200);
    expect(replies).toEqual(Array(10).fill(replies[0]));
    expect([statuses(vendor), make.mock.calls.length, await market.spent()]).toEqual([['SETTLED'], 1, 2000n]);
  });

  test('a job runs only once it is paid for, so it may outlast the blockhash', async () => {
    const market = await startMarket();
    const slowJob = async () => {
      market.chain.skipBlocks(1000);
      return {
        mediaType: 'application/json',
        body: Buffer.from(`{"spentBeforehand":"${await market.spent()}"}`),
      };
    };
    const vendor = await market.openVendor(selling(slowJob));
    expect((await order(vendor, await market.sign(vendor.address))).body.spentBeforehand).toBe('2000');
  });

  test('a job that fails is listed as owing a refund, until its buyer collects what a recheck made', async () => {
    const market = await startMarket();
    const make = vi.fn(SUMMARY.make).mockRejectedValueOnce(new Error('out of ink'));
    const vendor = await market.openVendor(selling(make));
    const payment = await market.sign(vendor.address);

    const failed = await order(vendor, payment);
    expect(failed).toMatchObject({ status: 500, body: { code: 'REFUND_DUE' } });
    expect(JSON.stringify(failed)).not.toContain('ink');
    expect(await vendor.status()).toMatchObject({ revenue: '0', refunds_due: '2000', refunds_due_count: 1 });

    expect((await vendor.recheck(failed.body.data.order_id)).status).toBe('REFUND_DUE');
    expect((await order(vendor, payment)).status).toBe(200);
    expect(await vendor.status()).toMatchObject({ revenue: '2000', refunds_due: '0' });
    expect(await market.spent()).toBe(2000n);
  });
});

describe('a payment that comes again', () => {
  test('gets the same goods after a restart and expiry, with the chain and the facilitator down', async () => {
    const market = await startMarket();
    const first = await market.openVendor();
    const payment = await market.sign(first.address);
    const bought = await order(first, payment, { id: ID });
    await first.close();

    market.chain.skipBlocks(10_000);
    market.toChain.fault = market.toFacilitator.fault = outage;
    expect(await order(await market.openVendor(), payment, { id: ID })).toEqual(bought);
    expect([bought.status, await market.spent()]).toEqual([200, 2000n]);
  });

  test('gets nothing without the signature, the input and the identifier of the first', async () => {
    const market = await startMarket();
    const vendor = await market.openVendor();
    const { body } = await order(vendor, await market.sign(vendor.address), { id: ID });
    const landed = await market.chain.connection.getTransaction(body.transaction, {
      maxSupportedTransactionVersion: 0,
    });
    const unsigned = new VersionedTransaction(landed!.transaction.message);
    const rebuilt = new VersionedTransaction(unsigned.message);
    rebuilt.sign([market.buyer]);

    const replies = [
      await order(vendor, unsigned, { id: ID }),
      await order(vendor, rebuilt, { id: ID, text: 'Another text.' }),
      await order(vendor, rebuilt),
    ];
    expect(replies.map(({ status }) => status)).toEqual([402, 409, 409]);
    expect(JSON.stringify(replies)).not.toMatch(new RegExp(`${body.order_id}|Two`));
    expect(statuses(vendor)).toEqual(['SETTLED']);
  });

  test('a transfer that reached the chain without an order buys nothing', async () => {
    const market = await startMarket();
    const vendor = await market.openVendor();
    const payment = await market.sign(vendor.address);
    const offer = offerOf(vendor.address, market.facilitator.feePayer);
    const settlement = {
      x402Version: 2,
      paymentPayload: payloadOf(payment, offer),
      paymentRequirements: offer,
    };
    const settled = await fetch(`${market.facilitator.url}/settle`, {
      method: 'POST',
      body: JSON.stringify(settlement),
    });

    expect([await market.spent(), (await order(vendor, payment)).status]).toEqual([2000n, 402]);
    expect(statuses(vendor)).toEqual([]);

    // Nor through a facilitator that takes a replay for a new payment.
    market.chain.skipBlocks(1);
    const receipt = await settled.json();
    market.toFacilitator.fault = async () => Response.json({ isValid: true, ...receipt });
    expect((await order(vendor, payment)).body.code).toBe('PAYMENT_PENDING');
  });

  test("a payment identifier is checked, charges once, and is each buyer's own", async () => {
    const market = await startMarket();
    const vendor = await market.openVendor();
    const buy = async (id: string, from = market.buyer) =>
      (await order(vendor, await market.sign(vendor.address, { from }), { id })).status;

    expect(await buy('short')).toBe(400);
    expect((await Promise.all([buy(ID), buy(ID), buy(ID)])).sort((one, other) => one - other)).toEqual([
      200, 409, 409,
    ]);
    expect(await buy(ID, fundedWallet(market.chain, { usdc: 2000n }))).toBe(200);
    expect(await market.spent()).toBe(2000n);
  });
});

describe('recovery', () => {
  test('a vendor killed between settling and replying fulfils the order once, by itself', async () => {
    const market = await startMarket();
    const program = `const { startLocalShop } = await import(process.argv[1] + 'shop.ts');
      const { DEMO_PRODUCTS } = await import(process.argv[1] + 'demo-products.ts');
      const products = () => [DEMO_PRODUCTS.summary];
      const vendor = await startLocalShop({ ...JSON.parse(process.argv[2]), products, log() {}, onChange() {} });
      console.log(JSON.stringify(vendor));`;
    const source = new URL('../src/main/features/vendor/', import.meta.url).href;
    const child = spawn(process.execPath, [
      '--input-type=module',
      '-e',
      program,
      source,
      JSON.stringify(market.settings),
    ]);
    onTestFinished(() => void child.kill('SIGKILL'));
    const exited = once(child, 'exit');
    const doomed = JSON.parse((await once(createInterface(child.stdout), 'line'))[0]);
    market.chain.fundOnce(doomed.address, {});
    market.toFacilitator.fault = onSettle(async (_request, forward) => {
      const reply = await forward();
      child.kill('SIGKILL');
      await exited;
      return reply;
    });
    const payment = await market.sign(doomed.address);
    await expect(order(doomed, payment)).rejects.toThrow('fetch failed');

    market.chain.skipBlocks(1000);
    const make = vi.fn(SUMMARY.make);
    const vendor = await market.openVendor(selling(make));
    await expect.poll(() => statuses(vendor), PATIENTLY).toEqual(['SETTLED']);
    expect((await order(vendor, payment)).body.summary).toBe('One. Two. Three.');
    expect([make.mock.calls.length, await market.spent()]).toEqual([1, 2000n]);
  });

  test("the chain's word counts, whether the facilitator's reply is lost or false", async () => {
    const market = await startMarket();
    const vendor = await market.openVendor();
    market.toFacilitator.fault = onSettle((_request, forward) => forward().then(outage));
    const paid = await order(vendor, await market.sign(vendor.address));
    expect(paid.status).toBe(200);

    const boast = { success: true, transaction: paid.body.transaction, network: 'solana' };
    market.toFacilitator.fault = onSettle(async () => Response.json(boast));
    const unpaid = await order(vendor, await market.sign(vendor.address));
    expect(unpaid).toMatchObject({ status: 503, body: { code: 'PAYMENT_PENDING' } });
  });

  test('a payment that lands late is found by the timer', async () => {
    const market = await startMarket();
    const vendor = await market.openVendor();
    const withheld = Promise.withResolvers<() => Promise<Response>>();
    market.toFacilitator.fault = onSettle((_request, forward) => (withheld.resolve(forward), outage()));
    expect((await order(vendor, await market.sign(vendor.address))).status).toBe(503);

    const settleNow = await withheld.promise;
    await settleNow();
    await expect.poll(() => statuses(vendor), PATIENTLY).toEqual(['SETTLED']);
  });

  test('a payment that was never sent is settled when its buyer returns, or else expires', async () => {
    const market = await startMarket();
    const vendor = await market.openVendor();
    market.toFacilitator.fault = onSettle(outage);
    const [returning, abandoned] = [await market.sign(vendor.address), await market.sign(vendor.address)];
    await order(vendor, returning);
    const orderId = (await order(vendor, abandoned, { id: ID })).body.data.order_id;

    market.toFacilitator.fault = null;
    expect((await order(vendor, returning)).status).toBe(200);
    market.chain.skipBlocks(150);
    expect((await vendor.recheck(orderId)).status).toBe('PENDING');
    market.chain.skipBlocks(100);
    await expect.poll(async () => (await vendor.recheck(orderId)).status, PATIENTLY).toBe('UNPAID');

    expect((await order(vendor, abandoned, { id: ID })).status).toBe(402);
    expect((await order(vendor, await market.sign(vendor.address), { id: ID })).status).toBe(200);
    expect(await vendor.status()).toMatchObject({ revenue: '4000', settled_count: 2, pending_count: 0 });
  });
});

describe('what was never paid', () => {
  test('a late search for an expired order leaves alone the paid order that replaced it', async () => {
    const database = openShopDatabase(scratchDirectory(), Date.now);
    onTestFinished(() => database.close());
    const orders = createOrderStore(database, () => {});
    const terms = { paymentId: null, productId: 'a', productVersion: null, amount: '1', inputHash: '' };
    const claim = async (id: string) =>
      (await orders.claim(
        { ...terms, id, chain: 'base', payer: '', messageHash: 'nonce', payment: '{}' },
        '{}',
      ))!;

    const searchedFor = await claim('expired');
    await orders.record(searchedFor, { status: 'UNPAID' });
    await orders.record(await claim('signed again'), { status: 'SETTLED', receipt: '0x1' });
    await createCheckout({ orders } as any, () => {}).apply(searchedFor, { state: 'expired' });
    expect(orders.byId('signed again')).toMatchObject({ status: 'SETTLED', receipt: '0x1' });
  });

  test('one buyer can leave only so many payments waiting, and others still buy', async () => {
    const market = await startMarket();
    const vendor = await market.openVendor();
    market.toFacilitator.fault = onSettle(outage);
    await Promise.all(
      Array.from({ length: 50 }, async () => order(vendor, await market.sign(vendor.address))),
    );
    market.toFacilitator.fault = null;

    expect((await order(vendor, await market.sign(vendor.address))).body.code).toBe('VENDOR_BUSY');
    const from = fundedWallet(market.chain, { usdc: 2000n });
    expect((await order(vendor, await market.sign(vendor.address, { from }))).status).toBe(200);
    expect(statuses(vendor)).toHaveLength(51);
  });

  test('only the latest 10,000 unpaid orders are kept, and what a spreadsheet would run is exported as text', async () => {
    const database = openShopDatabase(scratchDirectory(), Date.now);
    onTestFinished(() => database.close());
    const orders = createOrderStore(database, () => {});
    const common = {
      paymentId: null,
      productId: 'summary',
      productVersion: null,
      amount: '2000',
      inputHash: '',
    };
    const payment = { chain: 'solana', payer: '', payment: '{}' };
    await Promise.all(
      Array.from({ length: 10_050 }, async (_, index) => {
        const claimed = await orders.claim(
          { id: `${index}`, messageHash: `${index}`, ...common, ...payment },
          '{}',
        );
        await orders.record(claimed!, { status: index === 0 ? 'SETTLED' : 'UNPAID', reason: '=1+1' });
      }),
    );
    expect([orders.total('UNPAID').count, orders.byId('0')?.status, orders.byId('49')]).toEqual([
      10_000n,
      'SETTLED',
      undefined,
    ]);

    const settled = orders.list({ status: 'SETTLED', limit: 1 }).map((one) => viewOrder(one, 'local'));
    const lines = await Array.fromAsync(ordersCsv({ orders: () => ({ orders: settled, next: null }) }, {}));
    expect(lines[1]).toMatch(/,'=1\+1,,solana\n$/);
  });
});

describe('operations', () => {
  async function run(vendor: Shop, name: string, input = {}): Promise<any> {
    const operation: any = vendorOperations.find((one) => one.name === name);
    const needs = { vendorService: { shop: async () => vendor } };
    return operation.output.parse((await operation.run(operation.input.parse(input), needs)).data);
  }

  test('the status names what stops a sale, and never shows a false zero', async () => {
    const market = await startMarket();
    const vendor = await market.openVendor({ funded: false });
    expect(await run(vendor, 'vendor_status')).toMatchObject({
      ready: false,
      problems: [{ code: 'TOKEN_ACCOUNT_MISSING' }],
      balances: { known: true, usdc: null },
    });

    market.chain.fund(vendor.address, { usdc: 7n });
    expect(await run(vendor, 'vendor_status')).toMatchObject({
      ready: true,
      revenue: '0',
      balances: { usdc: '7' },
    });

    market.toChain.fault = market.toFacilitator.fault = outage;
    expect(await run(vendor, 'vendor_status')).toMatchObject({
      problems: [{ code: 'FACILITATOR_UNAVAILABLE' }, { code: 'RPC_UNAVAILABLE' }],
      balances: { known: false },
    });
  });

  test('orders are paged newest first', async () => {
    const market = await startMarket();
    const vendor = await market.openVendor();
    const ids: string[] = [];
    for (let count = 0; count < 3; count++) {
      ids.unshift((await order(vendor, await market.sign(vendor.address))).body.order_id);
    }
    const first = await run(vendor, 'vendor_orders', { limit: 2 });
    const second = await run(vendor, 'vendor_orders', { limit: 2, before: first.next });
    expect([...first.orders, ...second.orders].map((one) => one.order_id)).toEqual(ids);
    expect(second.next).toBeNull();
    await expect(run(vendor, 'vendor_recheck_order', { order_id: '0'.repeat(32) })).rejects.toMatchObject({
      code: 'UNKNOWN_ORDER',
    });
  });
});
