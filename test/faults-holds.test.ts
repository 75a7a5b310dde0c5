import { describe, expect, test } from 'vitest';
import { budgetOf, startScene } from './support/faults.ts';
import { faults } from './support/faulty-rpc.ts';
import { skippingClock } from './support/governor.ts';
import { CHAIN_NAMES } from './support/public-chain.ts';
import { conduct, type Sale } from './support/scripted-seller.ts';

const DAY_MS = 24 * 60 * 60_000;

describe.for(CHAIN_NAMES)('on %s', (on) => {
  /** A purchase whose signed payment the seller has kept, and not broadcast. */
  async function startWithHold(onPayment: (sale: Sale) => unknown = conduct.neverBroadcasts500) {
    const clock = skippingClock();
    const scene = await startScene({ on, now: clock.now });
    scene.seller.onPayment = onPayment;
    const first = await scene.session.buy('seller');
    expect(first).toMatchObject({ ok: false, code: 'PAYMENT_UNCERTAIN', budget: budgetOf({ held: 2000 }) });
    const { attempt_id } = first.data;
    const current = () => scene.session.ask('get_purchase', { attempt_id });
    return { ...scene, clock, first, attempt_id, current, sale: scene.seller.sales[0]! };
  }

  describe('a seller that refuses a payment', () => {
    test.for([
      [402, conduct.neverBroadcasts402],
      [500, conduct.neverBroadcasts500],
    ] as const)(
      'with %i and broadcasts it later is paid once, and shown as not delivering',
      async ([status, refuse]) => {
        const { session, sale, attempt_id, first, reconciled, signatures, expectPaid } =
          await startWithHold(refuse);
        expect(first.message).toContain(`HTTP ${status}`);
        expect(await reconciled()).toMatchObject({ holds: [{ attempt_id }], undelivered: [] });

        const receipt = await sale.settle();
        expect(await reconciled()).toMatchObject({
          holds: [],
          undelivered: [
            {
              attempt_id,
              receipt,
              delivered: false,
              reason: expect.stringContaining('Paid, but not delivered'),
            },
          ],
        });
        expect(await session.buy('seller')).toMatchObject({
          ok: false,
          code: 'ALREADY_SETTLED',
          data: { attempt_id, output: null },
          budget: budgetOf({ settled: 2000 }),
        });
        expect(signatures()).toBe(1);
        await expectPaid(2000);
      },
    );

    test.for(['settlesThen402', 'settlesThen500', 'losesReply'] as const)(
      'after taking it (%s) is found out at once',
      async (name) => {
        const { seller, session, governor, reconciled, signatures, expectPaid } = await startScene({ on });
        seller.onPayment = conduct[name];
        const { data, ...reply } = await session.buy('seller');
        expect(reply).toMatchObject({ ok: false, code: 'SETTLED', budget: budgetOf({ settled: 2000 }) });
        expect(reply.message).toContain('Do not buy it again');
        expect(await reconciled()).toMatchObject({
          count: 1,
          undelivered: [{ attempt_id: data.attempt_id }],
        });

        expect((await session.buy('seller')).code).toBe('ALREADY_SETTLED');
        await governor.must('dismiss_undelivered', { attempt_id: data.attempt_id });
        expect(await reconciled()).toMatchObject({ count: 0 });
        expect(signatures()).toBe(1);
        await expectPaid(2000);
      },
    );
  });

  test('a lost reply, a new quote and any number of retries make one signature', async () => {
    const { agent, session, seller, sale, attempt_id, reconciled, signatures, expectPaid } =
      await startWithHold((lost) => lost.response.destroy());
    seller.offers = [seller.offer({ amount: '1500' })];
    seller.onPayment = conduct.neverBroadcasts402;

    const other = await agent.session({ network: 'devnet' });
    const retries = [
      ...(await Promise.all(Array.from({ length: 5 }, () => session.buy('seller')))),
      await session.buy('seller', '  Some text.\n'),
      await session.buy('seller', undefined, { idempotency_key: 'new' }),
      await other.buy('seller'),
      await session.ask('reconcile_receipt', { attempt_id }),
    ];
    for (const reply of retries) {
      expect(reply).toMatchObject({
        ok: false,
        code: 'PAYMENT_PENDING',
        data: { attempt_id, amount: '2000' },
      });
    }
    expect(seller.sales).toHaveLength(1);

    await sale.settle();
    await reconciled();
    for (const reply of [
      await session.buy('seller'),
      await session.buy('seller', undefined, { idempotency_key: 'new' }),
      await other.buy('seller'),
    ]) {
      expect(reply).toMatchObject({ code: 'ALREADY_SETTLED', data: { attempt_id } });
    }
    expect(signatures()).toBe(1);
    await expectPaid(2000);
  });

  test("goods with another payment's receipt settle nothing", async () => {
    const { outlast, seller, session, reconciled, expectPaid } = await startScene({ on });
    const { receipt } = (await session.buy('seller', 'First.')).data;
    seller.onPayment = (sale) => sale.deliver(receipt);
    expect(await session.buy('seller', 'Second.')).toMatchObject({
      ok: false,
      code: 'SETTLEMENT_MISMATCH',
      data: { receipt: null, output: { sold: true } },
      budget: budgetOf({ settled: 2000, held: 2000 }),
    });
    outlast();
    expect(await reconciled()).toMatchObject({ count: 0 });
    await expectPaid(2000);
  });

  describe('a payment that is never broadcast', () => {
    test('is freed by finalized blocks and not by time, and may then be bought again', async () => {
      const {
        pass,
        msToExpire,
        slackMs,
        clock,
        seller,
        session,
        attempt_id,
        current,
        reconciled,
        signatures,
        expectPaid,
      } = await startWithHold();
      clock.skip(30 * DAY_MS);
      const [hold] = (await reconciled()).holds;
      expect(hold).toMatchObject({ attempt_id, why_open: expect.stringContaining('could still') });
      const msLeft = Date.parse(hold.can_end_at) - Date.parse(hold.checked_at);
      expect(Math.abs(msLeft - msToExpire)).toBeLessThan(slackMs);

      pass(msLeft - slackMs);
      expect((await reconciled()).holds).toHaveLength(1);
      pass(slackMs);
      expect(await reconciled()).toMatchObject({ count: 0 });
      expect(await current()).toMatchObject({ code: 'PAYMENT_EXPIRED', budget: budgetOf({}) });

      seller.onPayment = conduct.honest;
      expect(await session.buy('seller')).toMatchObject({ ok: true, code: 'SETTLED' });
      expect(signatures()).toBe(2);
      await expectPaid(2000);
    });

    test.for([
      ['is down', () => faults.down, 'could not be reached'],
      ['limits our rate', () => faults.rateLimited(0), 'request rate'],
      ['lags', ({ lagging }, height: number) => lagging(height), 'behind the chain'],
      ['has pruned its history', ({ pruned }, height: number) => pruned(height + 132), 'longer history'],
    ] as const)('stays held while the node %s, and the operator sees why', async ([, faultAt, cause]) => {
      const scene = await startWithHold();
      const { outlast, clock, node, session, current, reconciled, signatures, expectPaid } = scene;
      node.fault = faultAt(scene, await scene.height());
      outlast();
      clock.skip(2 * DAY_MS);

      const attention = await reconciled();
      expect(attention.holds).toMatchObject([{ why_open: expect.stringContaining(cause), can_end_at: null }]);
      expect(JSON.stringify(attention)).not.toContain('node-secret');
      expect(await session.buy('seller')).toMatchObject({
        code: 'PAYMENT_PENDING',
        budget: budgetOf({ held: 2000 }),
      });

      node.fault = faults.none;
      // On Base, that retry may have been given a new window.
      outlast();
      await reconciled();
      expect((await current()).code).toBe('PAYMENT_EXPIRED');
      expect(signatures()).toBe(1);
      await expectPaid(0);
    });
  });

  describe('a payment that landed unseen', () => {
    test('is not freed by a pruned node, and settles when the operator changes to a full one', async () => {
      const {
        outlast,
        pruned,
        height,
        startNode,
        wallet,
        node,
        governor,
        asOperator,
        sale,
        current,
        reconciled,
        expectPaid,
      } = await startWithHold();
      const receipt = await sale.settle();
      outlast();
      node.fault = pruned(await height());
      expect((await reconciled()).holds).toHaveLength(1);

      const archive = await startNode();
      await governor.must('enable_network', { ...wallet, rpc_url: archive.url }, asOperator);
      await reconciled();
      expect((await current()).data).toMatchObject({ status: 'SETTLED', receipt });
      await expectPaid(2000);
    });

    test('is not freed when a pruned node gives way to a full one in the middle of the search', async () => {
      const { outlast, pruned, height, node, sale, current, reconciled, expectPaid } = await startWithHold();
      await sale.settle();
      outlast();
      const forgetful = pruned(await height());
      node.fault = (call, forward) => {
        if (['getSignaturesForAddress', 'eth_call'].includes(call.method)) node.fault = faults.none;
        return forgetful(call, forward);
      };
      await reconciled();
      await reconciled();
      expect((await current()).data.status).toBe('SETTLED');
      await expectPaid(2000);
    });

    test('still settles after its agent is revoked, its network turned off and spending frozen', async () => {
      const { finalize, wallet, governor, seller, sale, reconciled, expectPaid } = await startWithHold();
      await governor.must('revoke_agent', { name: 'buyer' });
      await governor.must('disable_network', wallet);
      await governor.must('freeze');
      await sale.settle();
      finalize();
      expect(await reconciled()).toMatchObject({ holds: [], undelivered: [{ amount: '2000' }] });
      expect(seller.sales).toHaveLength(1);
      await expectPaid(2000);
    });
  });
});
