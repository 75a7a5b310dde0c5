// How much a shop asks of its node.
import { expect, onTestFinished, test, vi } from 'vitest';
import { startRecovery } from '../src/main/features/vendor/recovery.ts';
import { PASSPHRASE as passphrase } from './support/governor.ts';
import { order, startMarket } from './support/local-seller.ts';
import { openTestVendor, startShop } from './support/vendor-shop.ts';

const HOUR_MS = 60 * 60_000;

test('a shop with nothing pending opens and waits without a call', async () => {
  const { vendor, node, buy } = await startShop();
  await buy();
  await vendor.close();
  node.calls.length = 0;
  vi.useFakeTimers({ toFake: ['setTimeout', 'setInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const restarted = openTestVendor(vendor.dataDir);
  await restarted.start();
  await vi.advanceTimersByTimeAsync(24 * HOUR_MS);
  vi.useRealTimers();
  await restarted.close();
  expect(node.calls).toEqual([]);
});

test('under the public limits, 120 sales are delivered at the first try, and 30 refunds go in one call', async () => {
  const { vendor, node, buy, endpoint, balanceOf, payer } = await startShop();
  const buyTen = () => Promise.all(Array.from({ length: 10 }, async () => (await buy()).status));
  node.calls.length = 0;
  for (let round = 0; round < 12; round++) expect(await buyTen()).toEqual(Array(10).fill(200));
  expect(node.calls.length).toBeLessThanOrEqual(3 * 120);
  expect(node.calls).not.toContain('getTransaction');

  endpoint.answer = (response) => response.writeHead(500).end();
  for (let round = 0; round < 3; round++) await buyTen();
  node.calls.length = 0;
  expect(await vendor.must('vendor_refund_due', { passphrase })).toMatchObject({ refunded_count: 30 });
  expect(await balanceOf(payer)).toBe(1_000_000n - 120n * 2000n);
});

test('an order that the node cannot decide is looked for under 150 times in a day, and at once on a new node', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const stuck = { id: 'stuck', seq: 1, chain: 'solana', payment: '{}', createdMs: Date.now() };
  let searches = 0;
  const findAll = async (orders) => ((searches += orders.length), []);
  const recovery = startRecovery({
    now: Date.now,
    orders: { total: () => ({ count: 1n }), list: ({ before }) => (before ? [] : [stuck]) },
    checkout: { isRunning: () => false },
    chains: () => [{ chain: { name: 'solana' }, connect: async () => ({ recovery: { findAll } }) }],
  } as any);
  onTestFinished(() => recovery.stop());

  await vi.advanceTimersByTimeAsync(23 * HOUR_MS);
  const beforeLastHour = searches;
  await vi.advanceTimersByTimeAsync(HOUR_MS + 15_000);
  expect([searches - beforeLastHour, searches < 150]).toEqual([1, true]);
  recovery.forgetPauses();
  await vi.advanceTimersByTimeAsync(15_000);
  expect(searches - beforeLastHour).toBe(2);
});

test('a buyer who keeps resending a payment that never lands does not make the shop search each time', async () => {
  const market = await startMarket();
  const vendor = await market.openVendor();
  market.toFacilitator.fault = async ({ path }, forward) =>
    path === '/settle' ? new Response(null, { status: 404 }) : forward();
  const payment = await market.sign(vendor.address);
  await order(vendor, payment);

  let searches = 0;
  market.toChain.fault = ({ body }, forward) => ((searches += +body.includes('getEpochInfo')), forward());
  for (let count = 0; count < 40; count++) expect((await order(vendor, payment)).status).toBe(503);
  expect(searches).toBeLessThan(20);
});
