// How much a shop asks of its node.
import { expect, onTestFinished, test, vi } from 'vitest';
import { startRecovery } from '../src/main/vendor/recovery.ts';
import { order, startMarket } from './support/local-seller.ts';

const HOUR_MS = 60 * 60_000;

test('an order that the node cannot decide is looked for under 150 times in a day, and at once on a new node', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const stuck = { id: 'stuck', seq: 1, createdMs: Date.now() };
  let searches = 0;
  const recovery = startRecovery({
    now: Date.now,
    orders: { total: () => ({ count: 1n }), list: ({ before }) => (before ? [] : [stuck]) },
    transfers: { open: () => [] },
    checkout: { isRunning: () => false },
    servers: () => ({ recoveryLookup: { findAll: async (orders) => ((searches += orders.length), []) } }),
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
