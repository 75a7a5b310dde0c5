// What a vendor owes stays owed, and on show, until the buyer has the goods or the money.
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Keypair, PublicKey, SystemProgram } from '@solana/web3.js';
import Sqlite from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { chainOn } from '../src/shared/networks.ts';
import { connectNode } from '../src/main/payments/solana/node.ts';
import { memoInstruction } from '../src/main/payments/solana/wire-transaction.ts';
import { keyFromSeed } from '../src/main/core/custody/key.ts';
import { parseKeypair } from '../src/main/payments/solana/keys.ts';
import { faults, startFaultyRpc } from './support/faulty-rpc.ts';
import { PASSPHRASE as passphrase } from './support/governor.ts';
import { closeUsdcAccount, fundedWallet, signedTransaction, SOL } from './support/local-chain.ts';
import { startTestFacilitator } from './support/local-seller.ts';
import { officialBuyer, startEndpoint } from './support/own-endpoint.ts';
import { scratchDirectory } from './support/scratch.ts';
import { openTestVendor, SECRET, startShop } from './support/vendor-shop.ts';
import { serveOnLoopback } from './support/official-facilitator.ts';
import { BLOCKS_TO_PROVE_EXPIRY } from './support/x402-buyer.ts';

const PATIENTLY = { timeout: 30_000 };
const refusingToSend = faults.only('sendTransaction', () => ({
  error: { code: -32601, message: 'Method not allowed on this plan' },
}));
const newAddress = () => Keypair.generate().publicKey.toBase58();

/** A shop whose whole balance is one order's price, for a job that failed. */
async function startOwing() {
  const shop = await startShop();
  const works = shop.endpoint.answer;
  shop.endpoint.answer = (response) => response.writeHead(500).end();
  const pay = await shop.signed();
  const { order_id } = (await (await pay()).json()).data;
  return {
    ...shop,
    pay,
    order_id,
    mendEndpoint: () => void (shop.endpoint.answer = works),
    owed: async () => (await shop.vendor.must('vendor_status')).refunds_due,
    retry: () => shop.vendor.must('vendor_recheck_order', { order_id }),
    withdraw: (more = {}) =>
      shop.vendor.ask('vendor_withdraw', {
        network: 'devnet',
        to: newAddress(),
        amount: '2000',
        passphrase,
        ...more,
      }),
  };
}

/** Holds the endpoint's next answer. `asked` gives the function that lets it go. */
function holdJob({ endpoint }) {
  const asked = Promise.withResolvers<() => void>();
  const earlier = endpoint.answer;
  endpoint.answer = (response) => {
    endpoint.answer = earlier;
    asked.resolve(() => response.end('Late'));
  };
  return asked.promise;
}

test('a refund that cannot be paid says what to send to the wallet', async () => {
  const { vendor, order_id, withdraw, address } = await startOwing();
  const refund = async () => (await vendor.ask('vendor_refund', { order_id, passphrase })).message;
  const { native } = (await vendor.must('vendor_status')).balances;
  const emptied = await withdraw({ asset: 'sol', amount: String(BigInt(native) - 5000n) });
  expect(emptied.data.status).toBe('SETTLED');
  expect(await refund()).toMatch(new RegExp(`Add SOL: send at least 0.000[0-9]+ to ${address}.$`));
});

test('a facilitator that lists its chains and verifies nothing is reported, until it verifies again', async () => {
  const { vendor, facilitator, servers, signed } = await startShop();
  let isBroken = true;
  const front = await serveOnLoopback(async (request, response) => {
    if (isBroken && request.url === '/verify') return response.writeHead(502).end();
    const [body, headers] = [(await text(request)) || undefined, { 'content-type': 'application/json' }];
    const reply = await fetch(facilitator.url + request.url, { method: request.method, headers, body });
    return response.writeHead(reply.status, headers).end(await reply.text());
  });
  onTestFinished(front.close);
  const { port } = new URL((await vendor.must('vendor_status')).url);
  await vendor.must('vendor_set_network', {
    ...servers,
    facilitator_url: front.url,
    port: Number(port),
    passphrase,
  });
  const pay = await signed();
  expect((await pay()).status).toBe(503);
  expect(await vendor.must('vendor_status')).toMatchObject({
    ready: false,
    problems: [{ code: 'FACILITATOR_UNAVAILABLE' }],
  });
  isBroken = false;
  expect((await pay()).status).toBe(200);
  expect((await vendor.must('vendor_status')).ready).toBe(true);
});

describe('a refund that the node refuses', () => {
  test('is reported, stays owed, cannot be withdrawn, and goes once the node takes it', async () => {
    const { vendor, node, buy, owed, withdraw, balanceOf, payer } = await startOwing();
    await buy();
    node.fault = refusingToSend;
    expect(await vendor.ask('vendor_refund_due', { passphrase })).toMatchObject({
      code: 'REFUNDS_UNFINISHED',
      message: expect.stringContaining('Method not allowed'),
      data: { refunded: '0', still_owed: '4000', still_owed_count: 2 },
    });
    expect(await vendor.must('vendor_status')).toMatchObject({ refunds_due: '4000', refunding_count: 1 });
    await vendor.ask('vendor_refund_due', { passphrase });
    expect((await vendor.ask('vendor_refund_due', { passphrase })).code).toBe('REFUNDS_UNFINISHED');
    expect([await owed(), (await withdraw()).code]).toEqual(['4000', 'REFUNDS_OWED']);

    node.fault = faults.none;
    await expect.poll(owed, PATIENTLY).toBe('0');
    expect(await balanceOf(payer)).toBe(1_000_000n);
  });

  test('is due again once it has expired', async () => {
    const { vendor, node, chain, order_id, retry, mendEndpoint, owed } = await startOwing();
    mendEndpoint();
    await retry();
    node.fault = refusingToSend;
    expect((await vendor.ask('vendor_refund', { order_id, passphrase })).code).toBe('TRANSFER_PENDING');
    chain.skipBlocks(BLOCKS_TO_PROVE_EXPIRY);
    await expect.poll(async () => (await retry()).status, PATIENTLY).toBe('REFUND_DUE');
    expect(await owed()).toBe('2000');
  });
});

describe('a withdrawal', () => {
  test('takes what is owed only when told to', async () => {
    const { withdraw, chain, address, balanceOf } = await startOwing();
    chain.fund(address, { usdc: 500n });
    expect((await withdraw({ amount: '501' })).message).toMatch(/at most 0.0005 USDC/);
    expect((await withdraw({ amount: '500' })).ok).toBe(true);
    expect((await withdraw({ include_owed: true })).ok).toBe(true);
    expect(await balanceOf(address)).toBe(0n);
  });

  test('leaves the price of a job that is being tried again once, and not twice', async () => {
    const shop = await startOwing();
    shop.chain.fund(shop.address, { usdc: 500n });
    const [asked, retrying] = [holdJob(shop), shop.retry()];
    const finish = await asked;
    expect((await shop.withdraw({ amount: '501' })).code).toBe('REFUNDS_OWED');
    expect((await shop.withdraw({ amount: '500' })).ok).toBe(true);
    finish();
    await retrying;
  });

  test('leaves the price of a job that could still fail', async () => {
    const shop = await startShop();
    const withdrawal = { network: 'devnet', to: newAddress(), amount: '2000', passphrase };
    const [asked, buying] = [holdJob(shop), shop.buy()];
    const finish = await asked;
    expect((await shop.vendor.ask('vendor_withdraw', withdrawal)).code).toBe('REFUNDS_OWED');
    const { orders } = await shop.vendor.must('vendor_orders');
    expect(orders).toMatchObject([{ status: 'PENDING', transaction: expect.any(String) }]);
    finish();
    await buying;
    await shop.vendor.must('vendor_withdraw', withdrawal);
  });
});

describe('a sale that is under way', () => {
  test('is finished through changes of the public URL, the node, the facilitator and the product', async () => {
    const shop = await startShop();
    const { vendor, chain, servers, url } = shop;
    const [asked, buying] = [holdJob(shop), shop.buy()];
    const finish = await asked;

    const [node, facilitator] = [await startFaultyRpc(chain.url), await startTestFacilitator(chain)];
    const port = Number(new URL(url).port);
    const changed = { ...servers, port, rpc_url: node.url, facilitator_url: facilitator.url, passphrase };
    await vendor.must('vendor_set_network', changed);
    shop.node.fault = faults.down;
    expect(await (await shop.buy()).text()).toBe('Sunny');
    const behindProxy = { behind_proxy: true, public_url: 'https://shop.example' };
    await vendor.must('vendor_listen', { network: 'devnet', ...behindProxy, passphrase });
    await vendor.must('vendor_remove_product', { product_id: 'forecast', passphrase });
    // Past the time that a listener which is closing gives its requests.
    await new Promise((resolve) => setTimeout(resolve, 2200));

    finish();
    expect(await (await buying).text()).toBe('Late');
    expect((await vendor.must('vendor_orders')).orders).toMatchObject([
      { delivered: true },
      { delivered: true },
    ]);
  });

  test('gets the product that was sold, though it is removed while the payment settles', async () => {
    const { vendor, node, buy } = await startShop();
    node.fault = faults.only('isBlockhashValid', async (_call, forward) => {
      await vendor.must('vendor_remove_product', { product_id: 'forecast', passphrase });
      return forward();
    });
    expect(await (await buy()).text()).toBe('Sunny');
  });

  test('is shown as not collected when the shop stops first, until its buyer comes back', async () => {
    const shop = await startShop();
    const pay = await shop.signed();
    await shop.vendor.must('vendor_listen', {
      network: 'devnet',
      port: Number(new URL(shop.url).port),
      passphrase,
    });
    const [asked, paying] = [holdJob(shop), pay().catch(() => 'cut off')];
    await asked;
    await shop.vendor.close();
    expect(await paying).toBe('cut off');

    const vendor = openTestVendor(shop.vendor.dataDir);
    await vendor.start();
    const uncollected = async () => (await vendor.must('vendor_orders', { uncollected: true })).orders;
    await expect.poll(uncollected, PATIENTLY).toMatchObject([{ status: 'SETTLED', delivered: false }]);
    expect((await vendor.must('vendor_status')).uncollected_count).toBe(1);
    expect([await (await pay()).text(), await uncollected()]).toEqual(['Sunny', []]);
  });

  test('is shown as not collected when its buyer hangs up', async () => {
    const shop = await startShop();
    const hangUp = new AbortController();
    const [asked, paying] = [
      holdJob(shop),
      (await shop.signed())(undefined, hangUp.signal).catch(() => null),
    ];
    const finish = await asked;
    hangUp.abort();
    await paying;
    await shop.vendor.must('vendor_status');
    finish();
    const found = async () =>
      (await shop.vendor.must('vendor_orders', { uncollected: true, search: 'fore' })).orders;
    await expect.poll(found, PATIENTLY).toHaveLength(1);
    const refunded = await shop.vendor.must('vendor_orders', { uncollected: true, status: 'REFUNDED' });
    expect(refunded.orders).toEqual([]);
  });
});

describe('a job that is tried again', () => {
  test('clears the debt only when the buyer collects the goods, and is not run a third time', async () => {
    const { retry, mendEndpoint, owed, pay, endpoint, vendor } = await startOwing();
    mendEndpoint();
    for (let tries = 0; tries < 2; tries++)
      expect(await retry()).toMatchObject({ status: 'REFUND_DUE', delivered: false });
    expect([await owed(), endpoint.requests.length]).toEqual(['2000', 2]);

    expect([await (await pay()).text(), await owed()]).toEqual(['Sunny', '0']);
    expect(await vendor.must('vendor_status')).toMatchObject({ revenue: '2000', uncollected_count: 0 });
  });

  test('is still refunded if the buyer stays away, and its goods are then withheld', async () => {
    const { retry, mendEndpoint, pay, vendor } = await startOwing();
    mendEndpoint();
    await retry();
    expect((await vendor.must('vendor_refund_due', { passphrase })).refunded).toBe('2000');
    expect((await pay()).status).toBe(410);
  });

  test.for(['added again', 'given another URL'])('never goes to a product that was %s', async (change) => {
    const { vendor, sell, retry, endpoint, mendEndpoint } = await startOwing();
    mendEndpoint();
    const other = change === 'added again' ? endpoint : await startEndpoint();
    if (other === endpoint)
      await vendor.must('vendor_remove_product', { product_id: 'forecast', passphrase });
    const product = { description: 'Another', price: '9000', networks: ['devnet'], url: other.url };
    expect((await sell({ ...product, secret_header: 'Authorization', secret: SECRET })).ok).toBe(true);
    other.requests.length = 0;
    expect(await retry()).toMatchObject({ status: 'REFUND_DUE', reason: expect.stringMatching(/replaced/) });
    expect(other.requests).toEqual([]);
  });

  test("goes to its product after a change of price or secret, with the product's new secret", async () => {
    const { sell, retry, endpoint, mendEndpoint } = await startOwing();
    mendEndpoint();
    await sell({ price: '3000', secret: 'a corrected secret' });
    expect([(await retry()).delivered, endpoint.requests[1].headers.authorization]).toEqual([
      false,
      'a corrected secret',
    ]);
  });
});

describe('strangers', () => {
  function openOrders(dataDir: string) {
    const database = new Sqlite(join(dataDir, 'vendor', 'devnet', 'orders.sqlite3'));
    return Object.assign(database, { [Symbol.dispose]: () => void database.close() });
  }
  /** Anyone can work it out from the payment on the chain. */
  function refundMemo(dataDir: string) {
    using orders = openOrders(dataDir);
    const messageHash = orders.prepare<[], string>('SELECT message_hash FROM orders').pluck().get();
    return hash('sha256', `refund\n${messageHash}`).slice(0, 32);
  }
  async function sendDust({ chain, address }, memo: string, count: number) {
    const stranger = fundedWallet(chain, { lamports: SOL });
    for (let lamports = 1; lamports <= count; lamports++) {
      const dust = SystemProgram.transfer({
        fromPubkey: stranger.publicKey,
        toPubkey: new PublicKey(address),
        lamports,
      });
      const signed = await signedTransaction(
        chain.connection,
        stranger.publicKey.toBase58(),
        [dust, memoInstruction(memo)],
        [stranger],
      );
      await chain.connection.sendRawTransaction(signed.serialize());
    }
  }

  test("who copy a refund's memo into the wallet's history cost that refund no call", async () => {
    const shop = await startOwing();
    await sendDust(shop, refundMemo(shop.vendor.dataDir), 30);
    shop.node.calls.length = 0;
    await shop.vendor.must('vendor_refund', { order_id: shop.order_id, passphrase });
    const calls = (method: string) => shop.node.calls.filter((one) => one === method).length;
    expect(calls('getSignaturesForAddress')).toBe(1);
    expect(calls('getTransaction')).toBeLessThanOrEqual(2);
  });

  test('do not hide a refund that version 1 sent, from a database that has forgotten it', async () => {
    const shop = await startOwing();
    const { vendor, chain, payer, order_id } = shop;
    const path = join(scratchDirectory(), 'key.json');
    await vendor.must('vendor_export_key', { network: 'devnet', path, passphrase });
    const key = keyFromSeed(parseKeypair(readFileSync(path, 'utf8'), path));
    const plan = { id: refundMemo(vendor.dataDir), kind: 'usdc', to: payer, amount: 2000n } as const;
    const node = connectNode(chainOn('devnet'), chain.url);
    const refund = await node.prepareTransfer(key.address, plan);
    const sent = await node.sendTransfer(refund, node.signTransfer(refund, key));
    await sendDust(shop, plan.id, 3);
    using orders = openOrders(vendor.dataDir);
    orders.exec('UPDATE orders SET format = 1');
    expect((await vendor.must('vendor_refund', { order_id, passphrase })).receipt).toBe(sent.id);
  });

  test('who close their account after a hundred failed orders keep no one else from a refund', async () => {
    const { vendor, chain, url, balanceOf, payer } = await startOwing();
    const stranger = fundedWallet(chain, { usdc: 200_000n, lamports: SOL });
    const pay = await officialBuyer(stranger, chain.url);
    for (let count = 0; count < 100; count++) await pay(`${url}/api/forecast`, { city: 'Oslo' });
    await closeUsdcAccount(chain, stranger);

    const { data } = await vendor.ask('vendor_refund_due', { passphrase });
    expect(data.unfinished[0].reason).toContain('refund that order by itself');
    expect([data.refunded_count, data.still_owed_count, await balanceOf(payer)]).toEqual([
      1,
      100,
      1_000_000n,
    ]);
  });
});
