import { renameSync, rmSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ledgerPath } from '../src/main/core/ledger/sqlite/sqlite-store.ts';
import { DEMO_PRODUCTS } from '../src/main/features/vendor/demo-products.ts';
import { startLocalShop } from '../src/main/features/vendor/shop.ts';
import { budgetOf, eventually, openAfterPowerCut, startScene } from './support/faults.ts';
import { openTestGovernor, PASSPHRASE, skippingClock } from './support/governor.ts';
import { startTestFacilitator } from './support/local-seller.ts';
import { serveOnLoopback } from './support/official-facilitator.ts';
import { scratchDirectory } from './support/scratch.ts';
import { CHAIN_NAMES } from './support/public-chain.ts';
import { conduct } from './support/scripted-seller.ts';

const HOUR_MS = 60 * 60_000;
const TEXT = 'One. Two. Three. Four.';
const SUMMARY = { summary: 'One. Two. Three.' };

describe('goods that our vendor was paid for', () => {
  /** Our vendor as a Devnet seller, behind a front that can lose its replies to payments. */
  async function startWithVendor(options = {}) {
    const scene = await startScene(options);
    const { chain } = scene;
    const facilitator = await startTestFacilitator(chain);
    const directory = scratchDirectory();

    async function openVendor(products = [DEMO_PRODUCTS.summary]) {
      const places = { chainId: chain.chainId, chainUrl: chain.url, facilitatorUrl: facilitator.url };
      const vendor = await startLocalShop({
        chains: { solana: places },
        directory,
        port: { port: 0 },
        network: 'local',
        products: () => products,
        log() {},
        onChange() {},
      });
      onTestFinished(() => vendor.close());
      return vendor;
    }

    const front = { vendor: await openVendor(), losesReplies: true, payments: [] as unknown[] };
    const server = await serveOnLoopback((request, response) => {
      const { method, headers } = request;
      const payment = headers['payment-signature'];
      if (payment) front.payments.push(payment);
      const url = front.vendor.url + request.url;
      const passedOn = httpRequest(
        url,
        { method, headers: { ...headers, host: new URL(url).host }, agent: false },
        (reply) => {
          if (payment && front.losesReplies) response.destroy();
          else reply.pipe(response.writeHead(reply.statusCode!, reply.headers));
        },
      );
      request.pipe(passedOn.on('error', () => response.destroy()));
    });
    onTestFinished(() => server.close());
    chain.fund(front.vendor.address, {});
    await scene.approve({ url: `${server.url}/api/summary`, pay_to: front.vendor.address });

    async function expectRecovered() {
      expect(await scene.session.buy('seller', TEXT)).toMatchObject({
        ok: true,
        code: 'ALREADY_SETTLED',
        data: { output: SUMMARY },
        budget: budgetOf({ settled: 2000 }),
      });
      expect(await scene.governor.must('get_attention')).toMatchObject({ count: 0 });
      expect(new Set(front.payments).size).toBe(1);
      expect(front.vendor.orders({ limit: 9 }).orders).toMatchObject([{ status: 'SETTLED' }]);
      await scene.expectPaid(2000, { to: front.vendor.address });
    }
    return { ...scene, front, openVendor, expectRecovered };
  }

  test('are recovered after a lost reply, though the blockhash has expired', async () => {
    const { chain, session, front, reconciled, expectRecovered } = await startWithVendor();
    expect(await session.buy('seller', TEXT)).toMatchObject({ ok: false, code: 'SETTLED' });
    front.losesReplies = false;
    chain.skipBlocks(1_000);
    await reconciled();
    await expectRecovered();
  });

  test('are recovered after it stops between settling and replying, and restarts', async () => {
    const { session, front, openVendor, reconciled, expectRecovered } = await startWithVendor();
    const jobBegun = Promise.withResolvers<void>();
    const make = () => (jobBegun.resolve(), new Promise<never>(() => {}));
    await front.vendor.close();
    front.vendor = await openVendor([{ ...DEMO_PRODUCTS.summary, make }]);

    const buying = session.buy('seller', TEXT);
    await jobBegun.promise;
    await front.vendor.close();
    const { attempt_id } = (await buying).data;
    expect(await reconciled()).toMatchObject({ undelivered: [{ attempt_id }] });

    Object.assign(front, { vendor: await openVendor(), losesReplies: false });
    expect((await session.ask('reconcile_receipt', { attempt_id })).ok).toBe(true);
    await expectRecovered();
  });

  test.for([
    ['spending is frozen', 'freeze', 'unfreeze', {}],
    ['the wallet is locked', 'lock', 'unlock', { passphrase: PASSPHRASE }],
  ] as const)('are not asked for while %s', async ([, stop, resume, input]) => {
    const clock = skippingClock();
    const { governor, asOperator, session, front, reconciled, expectRecovered } = await startWithVendor({
      now: clock.now,
    });
    await session.buy('seller', TEXT);
    front.losesReplies = false;
    await governor.must(stop);
    expect((await reconciled()).undelivered).toHaveLength(1);
    expect(front.payments).toHaveLength(1);

    await governor.must(resume, input, asOperator);
    clock.skip(60_000);
    await reconciled();
    await expectRecovered();
  });

  test('are still asked for after the clock is set back', async () => {
    const clock = skippingClock();
    const { governor, asOperator, session, front, reconciled, expectRecovered } = await startWithVendor({
      now: clock.now,
    });
    await session.buy('seller', TEXT);
    await reconciled();
    front.losesReplies = false;
    clock.skip(-12 * HOUR_MS);
    // On a public network that freezes spending, until the operator vouches for the journal.
    expect((await session.buy('seller', 'Another.')).code).toBe('FROZEN');
    await governor.must('unfreeze', {}, asOperator);

    await reconciled();
    await expectRecovered();
  });
});

describe.for(CHAIN_NAMES)('on %s, a Governor that stays up', (on) => {
  const holdsEnded = (governor) =>
    eventually(async () => expect((await governor.must('get_attention')).holds).toEqual([]));

  test('settles at start a payment that a power cut interrupted, with its wallet still locked', async () => {
    const { governor, seller, session, expectPaid } = await startScene({ on });
    const paid = Promise.withResolvers<string>();
    seller.onPayment = (sale) => paid.resolve(sale.settle());
    const buying = session.buy('seller');
    const receipt = await paid.promise;
    const restarted = await openAfterPowerCut(governor, { isDaemon: true });
    seller.sales[0]!.response.destroy();
    await buying;

    await holdsEnded(restarted);
    expect(await restarted.must('get_attention')).toMatchObject({
      locked_wallets: ['devnet'],
      undelivered: [{ receipt }],
    });
    expect(seller.sales).toHaveLength(1);
    await expectPaid(2000, { by: restarted });
  });

  test.for([
    ['lands', ({ seller }) => seller.sales[0].settle(), 2000],
    ['expires', ({ outlast }) => outlast(), 0],
  ] as const)('keeps looking until an open hold %s', async ([, happen, paid]) => {
    const scene = await startScene({ on, isDaemon: true });
    const { governor, seller, session } = scene;
    seller.onPayment = conduct.neverBroadcasts500;
    await session.buy('seller');
    await eventually(async () =>
      expect((await governor.must('get_attention')).holds).toMatchObject([
        { can_end_at: expect.any(String) },
      ]),
    );

    await happen(scene);
    await holdsEnded(governor);
    expect(scene.signatures()).toBe(1);
    await scene.expectPaid(paid);
  });

  test('ends holds while a seller keeps a request for its goods waiting', async () => {
    const { outlast, governor, seller, session, expectPaid } = await startScene({ on, isDaemon: true });
    seller.onPayment = conduct.neverBroadcasts500;
    await session.buy('seller', 'Never sent.');
    const askedAgain = Promise.withResolvers();
    seller.onPayment = (sale) => {
      seller.onPayment = askedAgain.resolve;
      return conduct.losesReply(sale);
    };
    await session.buy('seller', 'Never delivered.');
    await askedAgain.promise;

    outlast();
    await holdsEnded(governor);
    expect(seller.sales).toHaveLength(3);
    await expectPaid(2000);
  });

  test('looks again on waking, however long it had meant to wait', async () => {
    const { outlast, governor, seller, session, expectPaid } = await startScene({ on });
    seller.onPayment = conduct.neverBroadcasts500;
    await session.buy('seller');
    await governor.close();

    // A hold this old is looked at every 30 s, which is longer than this test waits.
    const slept = await openTestGovernor({
      dataDir: governor.dataDir,
      isDaemon: true,
      now: () => Date.now() + HOUR_MS,
    });
    await eventually(async () =>
      expect((await slept.must('get_attention')).holds[0].checked_at).not.toBeNull(),
    );
    outlast();
    await slept.wake();
    await holdsEnded(slept);
    await expectPaid(0, { by: slept });
  });

  test('frees a hold that a power cut left approved and without a message', async () => {
    const { governor, asOperator, seller, session, expectPaid } = await startScene({ on });
    await governor.must('set_policy', { network: 'devnet', approval_above: '1000' });
    const { attempt_id } = (await session.buy('seller')).data;
    const asked = Promise.withResolvers<{ destroy(): void }>();
    seller.onUnpaid = asked.resolve;
    const approving = governor.ask('decide_approval', { attempt_id, decision: 'approve' }, asOperator);
    const unanswered = await asked.promise;
    const clock = skippingClock();
    const restarted = await openAfterPowerCut(governor, { isDaemon: true, now: clock.now });
    unanswered.destroy();
    await approving;

    expect((await restarted.must('get_attention')).holds).toMatchObject([
      { attempt_id, status: 'RESERVED', can_end_at: expect.any(String) },
    ]);
    clock.skip(5 * 60_000);
    await restarted.wake();
    await holdsEnded(restarted);
    expect(await restarted.ask('get_purchase', { session_id: session.id, attempt_id })).toMatchObject({
      code: 'PAYMENT_INTERRUPTED',
      budget: budgetOf({}),
    });
    expect(seller.sales).toEqual([]);
    await expectPaid(0, { by: restarted });
  });
});

describe('on the embedded chain, a payment whose outcome could not be stored', () => {
  async function startWithUnstoredOutcome() {
    const governor = await openTestGovernor();
    const session = await (await governor.addAgent()).session({ network: 'local' });
    const file = new Sqlite(ledgerPath(governor.dataDir));
    file.exec(`CREATE TRIGGER full BEFORE INSERT ON journal WHEN NEW.kind = 'SETTLED'
      BEGIN SELECT RAISE(ABORT, 'database or disk is full'); END`);
    expect(await session.buy('vendor-summary', TEXT)).toMatchObject({
      ok: false,
      code: 'PAYMENT_UNCERTAIN',
      data: { output: SUMMARY },
      budget: budgetOf({ held: 2000 }),
    });
    await governor.close();
    file.exec('DROP TRIGGER full').close();

    const { dataDir } = governor;
    const buyAgain = (reopened) =>
      reopened
        .as('buyer')
        .ask('purchase_service', { session_id: session.id, service_id: 'vendor-summary', text: TEXT });

    async function expectRecoveredAtStart() {
      const restarted = await openTestGovernor({ dataDir, isDaemon: true });
      await eventually(async () => expect(await restarted.must('get_attention')).toMatchObject({ count: 0 }));
      expect(await buyAgain(restarted)).toMatchObject({
        ok: true,
        code: 'ALREADY_SETTLED',
        data: { output: SUMMARY },
        budget: budgetOf({ settled: 2000 }),
      });
      expect((await restarted.must('get_wallet')).balances.usdc).toBe('99998000');
      expect(await restarted.must('vendor_status', {}, { caller: { role: 'vendor' } })).toMatchObject({
        settled_count: 1,
        balances: { usdc: '2000' },
      });
      await restarted.must('verify_audit');
    }
    return { dataDir, buyAgain, expectRecoveredAtStart };
  }

  test('is settled at the next start, and its goods fetched from the vendor on its new port', async () => {
    await (await startWithUnstoredOutcome()).expectRecoveredAtStart();
  });

  test('is never ended by another local chain', async () => {
    const { dataDir, buyAgain, expectRecoveredAtStart } = await startWithUnstoredOutcome();
    const [chain, aside] = [join(dataDir, 'local-chain'), join(dataDir, 'first-chain')];
    renameSync(chain, aside);

    const clock = skippingClock();
    const elsewhere = await openTestGovernor({ dataDir, now: clock.now });
    await elsewhere.startLocalNetwork();
    clock.skip(HOUR_MS);
    expect((await elsewhere.must('reconcile')).holds).toMatchObject([
      { why_open: expect.stringContaining('another chain'), can_end_at: null },
    ]);
    expect(await buyAgain(elsewhere)).toMatchObject({
      code: 'PAYMENT_PENDING',
      budget: budgetOf({ held: 2000 }),
    });
    await elsewhere.close();

    rmSync(chain, { recursive: true });
    renameSync(aside, chain);
    await expectRecoveredAtStart();
  });
});
