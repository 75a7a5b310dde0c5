import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Connection, Keypair } from '@solana/web3.js';
import { expect, test } from 'vitest';
import { type Chance, createChance } from './support/chance.ts';
import { startClusterMarket } from './support/cluster-market.ts';
import type { Journey } from './support/cluster.ts';
import { PASSPHRASE as passphrase } from './support/governor.ts';
import { paymentInstructions, signedTransaction } from './support/local-chain.ts';
import { scratchDirectory } from './support/scratch.ts';

const SEEDS = Number(process.env.CLUSTER_SEEDS ?? 3);
const FIRST_SEED = Number(process.env.CLUSTER_FIRST_SEED ?? 1);
const STEPS = 60;
const network = 'devnet';

const newAddress = () => Keypair.generate().publicKey.toBase58();
const sorted = (ids: string[]) => ids.toSorted();
const withStatus = (rows: any[], ...statuses: string[]) =>
  rows.filter(({ status }) => statuses.includes(status));

function anyJourney(chance: Chance): Journey {
  const soon = () => chance.between(1, 4);
  const lands = chance.pick<Journey['lands']>([
    soon(),
    soon(),
    soon(),
    chance.between(10, 100),
    'last',
    'never',
  ]);
  return { forks: chance.random() < 0.3, lands };
}

test.for(Array.from({ length: SEEDS }, (_, index) => FIRST_SEED + index))(
  'both books equal the chain after trading on a harsh cluster, seed %i',
  async (seed) => {
    // The steps have a stream of their own, so the same seed asks for the same things however requests interleave.
    const [chance, luck] = [createChance(`steps ${seed}`), createChance(`cluster ${seed}`)];
    const market = await startClusterMarket(luck);
    const { cluster, providers, endpoint, vendor, addresses } = market;
    cluster.journey = () => anyJourney(luck);
    const transfers = (from: string, to: string) =>
      cluster.transfers().filter((transfer) => transfer.from === from && transfer.to === to);
    const payments = () => transfers(addresses.buyer, addresses.vendor);

    const jobs = new Set<unknown>();
    let unpaidJobs = 0;
    const deliver = endpoint.answer;
    endpoint.answer = (response, request) => {
      jobs.add(request.headers['idempotency-key']);
      if (jobs.size > payments().filter(({ isConfirmed }) => isConfirmed).length) unpaidJobs++;
      return luck.random() < 0.2 ? response.writeHead(500).end() : deliver(response, request);
    };

    // Each is asked for again and again, as by someone who never sees a reply.
    const withdrawals = ['withdraw', 'vendor_withdraw'].flatMap((name) =>
      [undefined, 'rent'].map((idempotency_key) => ({ name, to: newAddress(), idempotency_key })),
    );
    const withdraw = ({ name, ...input }: (typeof withdrawals)[number]) =>
      (name === 'withdraw' ? market.buyer : vendor).ask(name, {
        network,
        amount: '700',
        passphrase,
        ...input,
      });
    const buy = () => market.buy(`City ${chance.between(1, 40)}`);
    const steps = [
      buy,
      buy,
      () => Promise.all([buy(), buy(), buy()]),
      () => withdraw(chance.pick(withdrawals)),
      async () => {
        const order = chance.pick(await market.orders());
        if (order) await vendor.ask('vendor_refund', { order_id: order.order_id, passphrase });
      },
      () => (chance.random() < 0.3 ? market.restartBuyer() : vendor.ask('vendor_refund_due', { passphrase })),
    ];

    for (let step = 0; step < STEPS; step++) {
      if (step % 3 === 0) {
        for (const provider of Object.values(providers)) {
          provider.lags = chance.pick([
            [0],
            [0],
            [0, 1],
            [0, 1, 3],
            [0, 0, 0, 20],
            [0, 0, 120],
            [0, 0, 60],
            [60],
          ]);
          provider.limited = chance.pick([0, 0, 0.05, 0.3]);
          provider.keeps = chance.pick([[Infinity], [3_000], [3_000, Infinity], [100]]);
        }
      }
      await chance.pick(steps)();
      await cluster.passBlocks(chance.between(0, 25));
      await market.reconcile();
      // A node that has lost part of the wallet's history freezes spending, and nothing else may.
      const { freeze } = await market.buyer.must('get_attention');
      if (!freeze) continue;
      expect(freeze.reason).toContain('no longer has all');
      await market.buyer.must('unfreeze', {}, { passphrase });
    }

    for (const provider of Object.values(providers))
      Object.assign(provider, { lags: [0], limited: 0, keeps: [Infinity] });
    cluster.journey = () => ({ lands: 1 });
    await cluster.passBlocks(1_000);
    await market.reconcile();
    await market.reconcile();
    for (const withdrawal of withdrawals) await withdraw(withdrawal);
    await cluster.passBlocks(100);
    await market.restartBuyer();
    endpoint.answer = deliver;
    expect((await market.buy('The last')).code).toBe('SETTLED');

    const [purchases, orders] = [await market.purchases(), await market.orders()];
    const paid = sorted(payments().map(({ id }) => id));
    const settled = withStatus(purchases, 'SETTLED');
    expect(withStatus(purchases, 'RESERVED', 'AUTHORIZING')).toEqual([]);
    expect(sorted(settled.map(({ receipt }) => receipt))).toEqual(paid);
    expect(new Set(settled.map(({ input_preview }) => input_preview)).size).toBe(paid.length);
    expect(await market.budget()).toMatchObject({ settled: String(2000 * paid.length), held: '0' });

    expect(withStatus(orders, 'PENDING', 'REFUNDING')).toEqual([]);
    const sold = withStatus(orders, 'SETTLED', 'REFUND_DUE', 'REFUNDED');
    expect(sorted(sold.map(({ transaction }) => transaction))).toEqual(paid);
    expect(
      sorted(withStatus(orders, 'REFUNDED').map(({ refund_transaction }) => refund_transaction)),
    ).toEqual(sorted(transfers(addresses.vendor, addresses.buyer).map(({ id }) => id)));
    expect(unpaidJobs).toBe(0);

    const booked = [
      ...(await market.buyer.must('list_transfers')).transfers,
      ...(await vendor.must('vendor_transfers')).transfers,
    ];
    for (const { to } of withdrawals) {
      const own = booked.filter(({ destination, status }) => destination === to && status !== 'RELEASED');
      expect(own).toHaveLength(1);
      expect(cluster.transfers().filter((transfer) => transfer.to === to)).toMatchObject([
        { id: own[0].receipt },
      ]);
    }
    expect((await market.buyer.must('get_attention')).freeze).toBeNull();
    await market.buyer.must('verify_audit');
  },
);

test.for([
  { lags: [100], status: undefined },
  { lags: [0, 100], status: 'SETTLED' },
])(
  'a vendor whose nodes are $lags blocks behind writes off no payment that can still land',
  async ({ lags, status }) => {
    const market = await startClusterMarket(createChance('behind'));
    const { cluster, providers } = market;
    cluster.journey = () => ({ lands: 'last' });
    providers.vendor.lags = lags;
    for (const city of ['Oslo', 'Lima']) await market.buy(city);
    providers.vendor.lags = [0];
    for (let looks = 0; looks < 25; looks++) {
      await cluster.passBlocks(10);
      await market.reconcile();
    }
    const orders = await market.orders();
    expect(orders[0]?.status).toBe(status);
    expect(sorted(orders.map(({ transaction }) => transaction))).toEqual(
      sorted(cluster.transfers().map(({ id }) => id)),
    );
  },
);

test('a payment that is processed on a fork and never again buys nothing, and is freed', async () => {
  const market = await startClusterMarket(createChance('fork'));
  market.cluster.journey = () => ({ forks: true, lands: 'never' });
  expect((await market.buy('Oslo')).code).toBe('PAYMENT_UNCERTAIN');
  await market.reconcile();
  expect(await market.budget()).toMatchObject({ held: '2000' });

  await market.cluster.passBlocks(250);
  await market.reconcile();
  expect(await market.budget()).toMatchObject({ held: '0', settled: '0' });
  expect(await market.orders()).toMatchObject([{ status: 'UNPAID' }]);
  expect(market.endpoint.requests).toEqual([]);
});

test('nodes that are a block apart hold up no withdrawal, and hide no outflow', async () => {
  const market = await startClusterMarket(createChance('apart'));
  const { cluster, providers, addresses } = market;
  providers.buyer.lags = [0, 1];
  for (let count = 0; count < 12; count++)
    await market.buyer.must('withdraw', { network, to: newAddress(), amount: '1', passphrase });

  const path = join(scratchDirectory(), 'key.json');
  await market.buyer.must('export_wallet', { network, path, passphrase });
  const key = Keypair.fromSecretKey(Uint8Array.from(JSON.parse(readFileSync(path, 'utf8'))));
  const elsewhere = new Connection(providers.vendor.url, 'confirmed');
  const instructions = paymentInstructions(key.publicKey, addresses.vendor, 5_000n);
  cluster.journey = () => ({ forks: true, lands: 20 });
  await elsewhere.sendTransaction(await signedTransaction(elsewhere, key.publicKey, instructions, [key]));
  await cluster.passBlocks(100);
  await market.restartBuyer();
  expect((await market.buy('Oslo')).code).toBe('FROZEN');
  expect((await market.buyer.must('get_attention')).freeze.reason).toContain('0.005 USDC left');
});

test('a pruned node and a full one behind one URL do not add up to a proof of absence', async () => {
  const { cluster, providers, buyer } = await startClusterMarket(createChance('pruned'));
  cluster.journey = () => ({ lands: 30 });
  providers.buyer.keeps = [100, Infinity];
  const latest = async () => (await buyer.must('list_transfers', { limit: 1 })).transfers[0].status;
  for (let count = 0; count < 25; count++) {
    await buyer.ask('withdraw', { network, to: newAddress(), amount: '1', passphrase });
    expect(await latest()).toBe('AUTHORIZING');
    await cluster.passBlocks(400);
    while ((await latest()) === 'AUTHORIZING') await buyer.must('reconcile');
    expect(await latest()).toBe('SETTLED');
  }
});
