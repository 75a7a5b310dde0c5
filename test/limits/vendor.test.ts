import { expect, onTestFinished, test, vi } from 'vitest';
import { openShopDatabase } from '../../src/main/features/vendor/database.ts';
import { DEMO_PRODUCTS } from '../../src/main/features/vendor/demo-products.ts';
import { createOrderStore } from '../../src/main/features/vendor/orders.ts';
import { assertPendingLimits } from '../../src/main/features/vendor/pending-limits.ts';
import { startRecovery } from '../../src/main/features/vendor/recovery.ts';
import {
  answeredIn,
  counter,
  dataOf,
  KIB,
  list,
  refuse,
  sized,
  stillClock,
  tryEach,
  x,
} from '../support/limits.ts';
import { PASSPHRASE } from '../support/governor.ts';
import { fundedWallet } from '../support/local-chain.ts';
import { order, startMarket } from '../support/local-seller.ts';
import { startEndpoint } from '../support/own-endpoint.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { openTestVendor, startShop } from '../support/vendor-shop.ts';

async function openVendor() {
  const vendor = openTestVendor(undefined, { isDaemon: false });
  const product = {
    product_id: 'p',
    description: 'A',
    price: '1',
    networks: ['local'],
    url: (await startEndpoint()).url,
  };
  const sell = async (changes: object) =>
    dataOf(await vendor.ask('vendor_set_product', { ...product, ...changes }));
  return { sell, count: (await vendor.must('vendor_products')).products.length, upTo: counter() };
}

tryEach(
  'the vendor',
  openVendor,
  [
    ["an endpoint's seconds", 300, (n, { sell }) => sell({ timeout_seconds: n })],
    [
      'schema and example',
      6000,
      (n, { sell }) =>
        sell({ input_schema: sized(n - '[,{}]'.length, (description) => ({ type: 'object', description })) }),
    ],
  ],
  [['products', 200, (n, { sell, count, upTo }) => upTo(n - count, (at) => sell({ product_id: `p${at}` }))]],
);

/** Gives what posts one signed payment, which throws unless the goods come. */
async function paying({ signed }) {
  const post = await signed();
  return async (body?: string) => {
    const reply = await post(body);
    if (!reply.ok) dataOf(await reply.json());
  };
}

async function openShop() {
  const clock = stillClock();
  const shop = await startShop({ now: clock.now });
  /** The buyer is told only that the job failed. */
  async function job() {
    await (
      await paying(shop)
    )().catch(async () => refuse((await shop.vendor.must('vendor_orders')).orders[0].reason));
  }
  return { ...shop, clock, job };
}

tryEach(
  'a sale',
  openShop,
  [
    [
      'a request',
      256 * KIB,
      async (n, shop) => (await paying(shop))(JSON.stringify(sized(n, (city) => ({ city })))),
    ],
  ],
  [
    [
      "an endpoint's answer",
      KIB * KIB,
      (n, { endpoint, job }) => ((endpoint.answer = (reply) => reply.end(x(n))), job()),
    ],
    [
      'seconds for that by default',
      30,
      (n, { endpoint, job }) =>
        answeredIn(n, (delay) => ((endpoint.answer = (reply) => delay().then(() => reply.end('A'))), job())),
    ],
    [
      'seconds in which a withdrawal is taken for a retry',
      3600,
      async (n, { vendor, chain, address, payer, clock }) => {
        chain.fund(address, { usdc: 1_000_000n });
        const withdrawal = { network: 'devnet', to: payer, amount: String(n), passphrase: PASSPHRASE };
        await vendor.must('vendor_withdraw', withdrawal);
        clock.skip(n * 1000);
        const { code } = await vendor.ask('vendor_withdraw', withdrawal);
        if (code !== 'ALREADY_SENT') refuse(`It was sent again: ${code}`);
      },
      /sent again: (OK|SETTLED)/,
    ],
    [
      'seconds that goods are kept',
      30 * 86_400,
      async (n, shop) => {
        const repeat = await paying(shop);
        await repeat();
        shop.clock.skip(n * 1000);
        // Old goods go as new ones come.
        await shop.job();
        await repeat();
      },
      /kept for 30 days/,
    ],
  ],
);

tryEach(
  'the demo vendor',
  startMarket,
  [],
  [
    [
      'the largest inputs that one buyer sends at once, and whose payments never land',
      32,
      async (n, market) => {
        const vendor = await market.openVendor({
          products: () => [{ ...DEMO_PRODUCTS.summary, check() {} }],
        });
        const from = fundedWallet(market.chain, { usdc: 2000n });
        market.toFacilitator.fault = async ({ path }, forward) =>
          path === '/settle' ? new Response(null, { status: 404 }) : forward();
        const send = async () =>
          (
            await order(
              vendor,
              await market.sign(vendor.address, { from }),
              sized(256 * KIB, (text) => ({ text })),
            )
          ).body;
        const replies = await Promise.all(list(n, send));
        await vendor.close();
        const others = replies.filter(({ code }) => code !== 'PAYMENT_PENDING');
        expect(others).toHaveLength(n - 32);
        others.forEach(dataOf);
      },
      /VENDOR_BUSY: Too many large inputs/,
    ],
    [
      'a text',
      12_000,
      async (n, market) => {
        const vendor = await market.openVendor();
        const { status, body } = await order(vendor, await market.sign(vendor.address), { text: x(n) });
        await vendor.close();
        if (status !== 200) dataOf(body);
      },
    ],
  ],
);

function openOrders() {
  const database = openShopDatabase(scratchDirectory(), Date.now);
  onTestFinished(() => database.close());
  const orders = createOrderStore(database, () => {});
  const terms = {
    paymentId: null,
    productId: 'a',
    productVersion: null,
    amount: '1',
    inputHash: '',
    payment: '{}',
  };
  function claim(payer: string, input: string) {
    const id = crypto.randomUUID();
    return orders.claim({ ...terms, id, chain: 'solana', messageHash: id, payer }, input, () =>
      assertPendingLimits(orders, payer, input),
    );
  }
  /** All at once, as when their payments were verified together. What was taken then ends unpaid. */
  async function claimAll(
    count: number,
    payerOf: (at: number) => string,
    input: string,
    meanwhile = (): unknown => null,
  ) {
    const claims = list(count, (at) => claim(payerOf(at), input));
    const outcomes = await Promise.allSettled(claims);
    await meanwhile();
    await Promise.all(
      outcomes.map(
        async (one) => one.status === 'fulfilled' && orders.record(one.value!, { status: 'UNPAID' }),
      ),
    );
    await Promise.all(claims);
  }
  return { claim, claimAll };
}
const LARGEST = x(256 * KIB);

tryEach(
  'pending orders',
  openOrders,
  [
    ['how many', 2000, (n, { claimAll }) => claimAll(n, String, '{}'), /have not reached the chain/],
    [
      "one buyer's largest inputs, beside another's",
      32,
      (n, { claim, claimAll }) =>
        claimAll(
          n,
          () => 'one',
          LARGEST,
          () => claim('another', LARGEST),
        ),
      /Too many large inputs/,
    ],
  ],
  [
    [
      "everyone's largest inputs, beside a small one",
      256,
      (n, { claim, claimAll }) => claimAll(n, String, LARGEST, () => claim('0', x(16 * KIB))),
      /Too many large inputs/,
    ],
  ],
);

test('pending orders are looked for at most 15 s apart', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const looks: number[] = [];
  const recovery = startRecovery({
    orders: { total: () => ({ count: 1n }), list: () => (looks.push(Date.now()), []) },
  } as any);
  await vi.advanceTimersByTimeAsync(50_000);
  recovery.stop();
  expect(looks.slice(1).map((at, index) => (at - looks[index]) / 1000)).toEqual([0.5, 1, 2, 4, 8, 15, 15]);
});
