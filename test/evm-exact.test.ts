// What only an EVM chain does to a payment. The faults that all chains share are in the tables of faults-*.test.ts.
import { encodeFunctionData, parseAbi, parseSignature } from 'viem';
import { describe, expect, test } from 'vitest';
import { FINALITY_MS, USDC_DOMAIN } from './support/base-sepolia.ts';
import { budgetOf, openAfterPowerCut, startScene } from './support/faults.ts';
import { faults } from './support/faulty-rpc.ts';
import { PASSPHRASE } from './support/governor.ts';
import { BASE_USDC } from './support/local-base.ts';
import { startPayScene } from './support/pay.ts';
import { conduct } from './support/scripted-seller.ts';
import { startBuyer } from './support/x402-buyer.ts';

const on = 'base';
const YEAR_SECONDS = 365 * 86_400;
const USDC = parseAbi([
  'function blacklist(address)',
  'function unBlacklist(address)',
  'function cancelAuthorization(address, bytes32, uint8, bytes32, bytes32)',
]);
const usdcCall = (functionName, ...args): any => ({
  to: BASE_USDC,
  data: encodeFunctionData({ abi: USDC, functionName, args }),
});
const open = (reason = '') => ({ state: 'open', reason: expect.stringContaining(reason) });
const signed = ({ payment }) => payment.payload.authorization;

async function startWithHold() {
  const buyer: any = await startBuyer({ on });
  buyer.seller.onPayment = conduct.neverBroadcasts500;
  const { payment } = await buyer.buy();
  return { ...buyer, payment, sale: buyer.seller.sales[0], verdict: () => buyer.resolve(payment) };
}

describe('an offer', () => {
  test('is refused by what is wrong with it, before anything is signed', async () => {
    const { seller, buy, chain, key, order, newRail }: any = await startBuyer({ on });
    for (const [changes, cause] of [
      [{ extra: { name: 'USD Coin' } }, `gives USDC's name as "USD Coin", and on Base that is "USDC"`],
      [{ extra: { version: 1 } }, "gives USDC's version as something that is not text"],
      [{ extra: { assetTransferMethod: 'permit2' } }, 'assetTransferMethod is not "eip3009"'],
      [{ asset: seller.payTo }, 'in USDC'],
      [{ maxTimeoutSeconds: '300' }, 'maxTimeoutSeconds'],
      [{ amount: '1000001' }, 'holds 1.000 USDC on Base'],
    ] as const) {
      seller.offers = [seller.offer(changes)];
      await expect(buy()).rejects.toThrow(cause);
    }
    seller.offers = [seller.offer()];
    for (const [owner, cause] of [
      [key.address, "The wallet's USDC is frozen"],
      [seller.payTo, `seller ${seller.payTo} is frozen`],
    ]) {
      await chain.administer(usdcCall('blacklist', owner));
      await expect(newRail().prepare(await order())).rejects.toThrow(cause);
    }
    expect(seller.sales).toEqual([]);
  });

  test("is paid in any letter case, and within our own window whatever the seller's and our clock say", async () => {
    const { seller, buy, chain, clock }: any = await startBuyer({ on });
    const lower = { payTo: seller.payTo.toLowerCase(), asset: BASE_USDC.toLowerCase() };
    for (const [maxTimeoutSeconds, clockMs, window] of [
      [4, 0, 60],
      [10 * YEAR_SECONDS, 0, 600],
      [300, 2 * Date.now(), 420],
    ]) {
      await clock.sleep(clockMs);
      seller.offers = [seller.offer({ ...lower, maxTimeoutSeconds })];
      expect((await buy()).verdict.state).toBe('settled');
      const { to, validBefore } = signed(seller.sales.at(-1));
      expect(to).toBe(seller.payTo);
      expect(Math.abs(validBefore - window - chain.now() / 1000)).toBeLessThan(30);
    }
  });
});

test('purchases that land together are confirmed in fewer calls than they are', async () => {
  const { seller, node, buy }: any = await startBuyer({ on });
  const all = Promise.withResolvers<void>();
  let landed = 0;
  seller.onPayment = async (sale) => {
    const id = await sale.settle();
    if (++landed === 9) all.resolve();
    await all.promise;
    sale.deliver(id);
  };
  const purchases = await Promise.all(Array.from({ length: 9 }, () => buy()));
  expect(purchases.map(({ verdict }) => verdict.receipt)).toEqual(
    purchases.map(({ answer }) => answer.claimedReceipt),
  );
  expect(node.calls.filter((method) => method === 'eth_getTransactionReceipt').length).toBeLessThan(9);
});

describe('a hold', () => {
  test('is not released by a transaction that reverted, since the same signature can land later', async () => {
    const { chain, seller, sale, rail, payment, verdict, node } = await startWithHold();
    node.settings.finalityBlocks = 1;
    await chain.administer(usdcCall('blacklist', seller.payTo));
    const claimedReceipt = await sale.settle();
    await chain.skipBlocks(5);
    expect(await rail.confirm(payment, { goods: null, claimedReceipt, problem: null })).toMatchObject(open());
    expect(await verdict()).toMatchObject(open('could still land'));

    await chain.administer(usdcCall('unBlacklist', seller.payTo));
    const receipt = await sale.settle();
    expect(await verdict()).toEqual({ state: 'settled', receipt });
  });

  test('that was cancelled is released only once that is final, and not if a reorg undoes it', async () => {
    const { chain, wallet, submit, sale, payment, verdict, finalize, newRail, buy } = await startWithHold();
    async function cancel({ payer: authorizer, nonce }) {
      const fields = [
        { name: 'authorizer', type: 'address' },
        { name: 'nonce', type: 'bytes32' },
      ];
      const typed = { types: { CancelAuthorization: fields }, primaryType: 'CancelAuthorization' };
      const message = { authorizer, nonce };
      const { v, r, s } = parseSignature(
        await wallet.signTypedData({ domain: USDC_DOMAIN, ...typed, message }),
      );
      await submit(usdcCall('cancelAuthorization', authorizer, nonce, v, r, s));
    }
    const other = (await buy()).payment;
    await cancel(payment);
    expect(await verdict()).toMatchObject(open('cancelled in a block that is not final'));
    await chain.reorg(20);
    const receipt = await sale.settle();
    await cancel(other);
    finalize();
    expect(await newRail().resolve([payment, other])).toMatchObject([
      { state: 'settled', receipt },
      { state: 'released', code: 'PAYMENT_FAILED' },
    ]);
  });

  test('stays open while the node gives no logs, and is found a month later in few calls of ten blocks', async () => {
    const { node, sale, pass, verdict } = await startWithHold();
    const receipt = await sale.settle();
    pass(30 * 86_400_000);
    node.fault = faults.changing({ eth_getLogs: () => [] });
    expect(await verdict()).toMatchObject(open('does not give its transaction'));

    node.fault = faults.none;
    node.calls.length = 0;
    expect(await verdict()).toEqual({ state: 'settled', receipt });
    expect(node.calls.length).toBeLessThan(30);
  });

  test('is found through a node that keeps little state, and that refuses in the ways that providers do', async () => {
    const { node, sale, pass, newRail, payment } = await startWithHold();
    const receipt = await sale.settle();
    pass(3 * FINALITY_MS);
    Object.assign(node.settings, { stateBlocks: 700, logRange: 100 });
    let calls = 0;
    node.fault = (_call, forward) =>
      ++calls === 2 ? { error: { code: -32016, message: 'over rate limit' } } : forward();
    expect(await newRail().resolve([payment])).toEqual([{ state: 'settled', receipt }]);
  });

  test('is not released while the node trails the chain by more than its window', async () => {
    const { node, pass, msToExpire, verdict } = await startWithHold();
    pass(msToExpire + 60_000);
    node.settings.lagBlocks = 100;
    expect(await verdict()).toMatchObject(open('could still land'));
    node.settings.lagBlocks = 0;
    expect(await verdict()).toMatchObject({ state: 'released' });
  });
});

describe('a retry', () => {
  async function startRefused() {
    const scene = await startScene({ on });
    scene.seller.onPayment = conduct.neverBroadcasts500;
    const { attempt_id } = (await scene.session.buy('seller', undefined, { idempotency_key: 'one' })).data;
    const retry = () => scene.session.buy('seller', undefined, { idempotency_key: 'one' });
    return { ...scene, attempt_id, retry, sales: scene.seller.sales };
  }

  test('signs the same nonce with a new window, which is committed first, and only one of the two lands', async () => {
    const { governor, seller, sales, pass, attempt_id, retry, expectPaid } = await startRefused();
    pass(10_000);
    let journalled: unknown;
    seller.onPayment = async (sale) => {
      journalled = (await governor.must('get_purchase_story', { attempt_id })).signing;
      await conduct.honest(sale);
    };
    expect(await retry()).toMatchObject({
      ok: true,
      data: { attempt_id },
      budget: budgetOf({ settled: 2000 }),
    });
    const [first, second] = sales.map(signed);
    expect(second.nonce).toBe(first.nonce);
    expect(second.validBefore - first.validBefore).toBeGreaterThan(5);
    expect(journalled).toMatchObject({
      nonce: first.nonce,
      valid_before: new Date(second.validBefore * 1000).toISOString(),
    });
    await sales[0]!.settle();
    await expectPaid(2000);
  });

  test('after a crash pays at once, though its first window is over and the hold is not', async () => {
    const { governor, seller, session, pass, expectPaid } = await startScene({ on });
    const asked = Promise.withResolvers<any>();
    seller.onPayment = asked.resolve;
    const buying = session.buy('seller');
    const first = await asked.promise;
    const restarted = await openAfterPowerCut(governor);
    first.response.destroy();
    await buying;

    pass(5 * 60_000);
    seller.onPayment = conduct.honest;
    await restarted.must('unlock', { passphrase: PASSPHRASE });
    const other = await restarted.as('buyer').session({ network: 'devnet' });
    expect(await other.buy('seller')).toMatchObject({ ok: true, code: 'SETTLED', budget: budgetOf({}) });
    expect(signed(seller.sales[1]!).validBefore - signed(first).validBefore).toBeGreaterThan(250);
    await expectPaid(2000, { by: restarted });
  });

  test('is not released on what the chain showed of its earlier window', async () => {
    const { governor, node, seller, sales, outlast, retry, reconciled, expectPaid } = await startRefused();
    outlast();
    // The search has found the nonce unused and expired, and waits at its last call while the retry is made.
    const [waiting, retried] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    node.fault = faults.only('eth_call', async (_call, forward) => {
      node.fault = faults.none;
      waiting.resolve();
      await retried.promise;
      return forward();
    });
    const searching = governor.must('reconcile');
    await waiting.promise;
    await retry();
    retried.resolve();
    expect([(await searching).holds.length, seller.sales.length]).toEqual([1, 2]);

    await sales[1]!.settle();
    await reconciled();
    await expectPaid(2000);
  });

  test('signs nothing while spending is frozen, or at another price, and keeps its nonce after a release', async () => {
    const { governor, asOperator, seller, sales, outlast, retry, reconciled, expectPaid } =
      await startRefused();
    await governor.must('freeze');
    expect((await retry()).code).toBe('PAYMENT_PENDING');
    await governor.must('unfreeze', {}, asOperator);
    seller.offers = [seller.offer({ amount: '2500' })];
    expect([(await retry()).code, sales.length]).toEqual(['PAYMENT_PENDING', 1]);

    outlast();
    await reconciled();
    Object.assign(seller, { offers: [seller.offer()], onPayment: conduct.honest });
    expect((await retry()).code).toBe('SETTLED');
    expect(signed(sales[1]!).nonce).toBe(signed(sales[0]!).nonce);
    await expectPaid(2000);
  });

  test('over /pay gets the goods with the same nonce', async () => {
    const { seller, pay, pass, signatures, purchases } = await startPayScene({ on });
    seller.onPayment = conduct.neverBroadcasts500;
    expect((await pay()).status).toBe(500);
    pass(5 * 60_000);
    seller.onPayment = conduct.honest;
    expect(await (await pay()).json()).toEqual({ sold: true });
    await expect.poll(purchases).toMatchObject([{ status: 'SETTLED', amount: '2000' }]);
    expect([seller.sales.length, signatures()]).toEqual([2, 1]);
  });
});
