import { createTransferInstruction } from '@solana/spl-token';
import { base58 } from '@scure/base';
import { describe, expect, test } from 'vitest';
import { fromPayment } from '../src/main/payments/solana/payment.ts';
import { chainOn } from '../src/shared/networks.ts';
import { faults, type Fault } from './support/faulty-rpc.ts';
import { fundedWallet, signedTransaction, SOL, usdcAccount } from './support/local-chain.ts';
import { CHAIN_NAMES, type ChainName, startPublicChain } from './support/public-chain.ts';
import { conduct } from './support/scripted-seller.ts';
import { BLOCKS_TO_FINALITY, startBuyer } from './support/x402-buyer.ts';

const open = (reason: string) => ({ state: 'open', reason: expect.stringContaining(reason) });
const EXPIRED = { state: 'released', code: 'PAYMENT_EXPIRED' };

/** A pruned node gives way to a full one, whose first page is filled by what has happened since. */
function emptyThenNewer(slot: number): Fault {
  const newer = { signature: base58.encode(Buffer.alloc(64, 1)), slot: slot + 1_000_000, err: null };
  let listings = 0;
  return faults.changing({ getSignaturesForAddress: () => (listings++ === 0 ? [] : [newer]) });
}

/** A signed payment that the seller keeps without broadcasting it. */
async function startWithHold(on: ChainName = 'solana') {
  const buyer = await startBuyer({ on });
  const signedAt = await buyer.height();
  buyer.seller.onPayment = conduct.neverBroadcasts500;
  const { payment } = await buyer.buy();
  buyer.seller.onPayment = conduct.honest;
  return { ...buyer, signedAt, payment, sale: buyer.seller.sales[0]! };
}

describe.for(CHAIN_NAMES)('on %s', (on) => {
  describe('just after sending', () => {
    test.for(['losesReply', 'settlesThen402', 'settlesThen500', 'givesNoReceipt'] as const)(
      'finds the payment when the seller %s',
      async (name) => {
        const { seller, buy, spent } = await startBuyer({ on });
        seller.onPayment = conduct[name];
        const { answer, verdict } = await buy();
        expect(answer.goods === null).toBe(name !== 'givesNoReceipt');
        expect(verdict.state).toBe('settled');
        expect([seller.sales.length, await spent()]).toEqual([1, 2000n]);
      },
    );

    test('a lying receipt neither settles a payment nor hides the real one', async () => {
      const { seller, buy, msToExpire, slackMs } = await startBuyer({ on });
      // The earlier payment then has the same amount, payee and memo.
      seller.offers = [seller.offer({ extra: { memo: 'fixed' } })];
      const earlier = (await buy()).answer.claimedReceipt!;
      const invented = on === 'solana' ? base58.encode(Buffer.alloc(64, 7)) : `0x${'7'.repeat(64)}`;

      for (const [lie, code] of [
        [earlier, 'SETTLEMENT_MISMATCH'],
        [invented, 'PAYMENT_UNCERTAIN'],
        ['z'.repeat(88), 'PAYMENT_UNCERTAIN'],
        ['\u001b[2J', 'PAYMENT_UNCERTAIN'],
      ]) {
        seller.onPayment = (sale) => sale.deliver(lie);
        expect((await buy()).verdict).toMatchObject({
          state: 'open',
          code,
          msLeft: expect.toSatisfy((ms) => Math.abs(ms - msToExpire) < slackMs),
        });

        let real;
        seller.onPayment = async (sale) => {
          real = await sale.settle();
          sale.deliver(lie);
        };
        expect((await buy()).verdict).toEqual({ state: 'settled', receipt: real });
      }
    });

    test('waits for a node that is a moment behind, and stays open when it is down', async () => {
      const { seller, node, buy, clock, lagging } = await startBuyer({ on });
      node.fault = (call, forward) => (clock.now() < 500 ? lagging(0) : faults.none)(call, forward);
      expect((await buy()).verdict.state).toBe('settled');

      seller.onPayment = (sale) => {
        node.fault = faults.down;
        return conduct.honest(sale);
      };
      expect((await buy()).verdict).toMatchObject({ ...open('could not be reached'), msLeft: null });
    });

    test('sending again sends the same bytes, and recovers the goods without paying twice', async () => {
      const { seller, buy, newRail, sign, spent } = await startBuyer({ on });
      seller.onPayment = conduct.losesReply;
      const { order, payment } = await buy();

      seller.onPayment = conduct.honest;
      expect((await newRail().send(order, payment, sign(payment))).goods).not.toBeNull();
      const [first, second] = seller.sales.map(({ request }) => request.headers['payment-signature']);
      expect([second, await spent()]).toEqual([first, 2000n]);
    });
  });

  describe('an open hold', () => {
    test.for(['early', 'late'])('settles when the seller broadcasts %s in its window', async (when) => {
      const { pass, outlast, payment, sale, resolve, newRail } = await startWithHold(on);
      pass(when === 'early' ? 400 : { solana: 60_000, base: 40_000 }[on]);
      expect(await resolve(payment)).toMatchObject(open('could still'));

      const settled = { state: 'settled', receipt: await sale.settle() };
      expect(await resolve(payment)).toEqual(settled);
      for (let times = 0; times < 10; times++) outlast();
      expect(await newRail().resolve([payment])).toEqual([settled]);
    });

    test('is released by finalized blocks, and never by time', async () => {
      const { pass, msToExpire, slackMs, clock, payment, resolve, spent } = await startWithHold(on);
      await clock.sleep(365 * 86_400_000);
      pass(msToExpire - slackMs);
      expect(await resolve(payment)).toMatchObject({
        state: 'open',
        msLeft: expect.toSatisfy((ms) => ms > 0 && ms <= slackMs),
      });
      pass(slackMs);
      expect(await resolve(payment)).toMatchObject(EXPIRED);
      expect(await spent()).toBe(0n);
    });

    const obstacles: [string, (buyer, height: number) => Fault, string][] = [
      ['is down', () => faults.down, 'could not be reached'],
      ['limits our rate', () => faults.rateLimited(), 'HTTP 429'],
      ['lags', ({ lagging }, height) => lagging(height - 1), 'behind the chain'],
      [
        'has pruned the block of signing',
        ({ pruned }, height) => pruned(height + 33),
        'no longer keeps history',
      ],
      [
        'answers nonsense',
        () => faults.changing({ getSignaturesForAddress: () => null, eth_call: () => null }),
        'malformed',
      ],
      ['is on another network', ({ otherNetwork }) => otherNetwork, 'not on'],
      on === 'solana'
        ? [
            'lists nothing, and then a page of newer transactions',
            (_, slot) => emptyThenNewer(slot),
            'no longer keeps history',
          ]
        : ['answers a call with no data', () => faults.changing({ eth_call: () => '0x' }), 'no contract'],
    ];

    test.for(obstacles)('stays open past expiry while the node %s', async ([, fault, reason]) => {
      const buyer = await startWithHold(on);
      const { outlast, node, seller, rail, buy, payment, sale } = buyer;
      seller.onPayment = conduct.neverBroadcasts402;
      const payments = [payment, (await buy()).payment];
      const receipt = await sale.settle();
      outlast();

      node.fault = fault(buyer, buyer.signedAt);
      expect(await rail.resolve(payments)).toMatchObject([open(reason), open(reason)]);
      node.fault = faults.none;
      expect(await rail.resolve(payments)).toMatchObject([{ state: 'settled', receipt }, EXPIRED]);
    });

    test('is not released by another chain at the same URL, whenever the swap comes', async () => {
      const { chain, outlast, node, payment, sale, newRail } = await startWithHold(on);
      await sale.settle();
      const { chain: other, ...elsewhere } = await startPublicChain(on);
      for (const pass of [outlast, elsewhere.outlast]) pass();

      node.target = other.url;
      expect(await newRail().resolve([payment])).toMatchObject([open('another chain')]);

      for (let swapAtCall = 1; swapAtCall <= 10; swapAtCall++) {
        node.calls.length = 0;
        node.fault = (_call, forward) => {
          node.target = node.calls.length > swapAtCall ? other.url : chain.url;
          return forward();
        };
        expect((await newRail().resolve([payment]))[0]?.state).not.toBe('released');
      }
    });

    test('that is damaged stays open, and holds up no other', async () => {
      const { outlast, rail, payment } = await startWithHold(on);
      outlast();
      expect(await rail.resolve([{ ...payment, message: 'AAAA', nonce: '0x00' }, payment])).toMatchObject([
        open('stored'),
        EXPIRED,
      ]);
    });
  });
});

describe('an open hold on Solana', () => {
  test('that failed on chain is released only once the failure is final', async () => {
    const { chain, wallet, seller, payment, sale, rail, resolve } = await startWithHold();
    const helper = fundedWallet(chain, { lamports: SOL });
    const owner = wallet.publicKey;
    const drain = createTransferInstruction(usdcAccount(owner), usdcAccount(seller.payTo), owner, 1_000_000n);
    const { connection } = chain;
    await connection.sendTransaction(
      await signedTransaction(connection, helper.publicKey, [drain], [helper, wallet]),
    );

    const answer = { goods: null, claimedReceipt: await sale.settle(), problem: null };
    expect(await rail.confirm(payment, answer)).toMatchObject(open('not final'));
    expect((await resolve(payment))?.state).toBe('open');
    chain.skipBlocks(BLOCKS_TO_FINALITY);
    expect(await resolve(payment)).toMatchObject({ state: 'released', code: 'PAYMENT_FAILED' });
  });

  test('is released by a node that has pruned only what came before it', async () => {
    const { chain, node, payment, resolve } = await startWithHold();
    chain.skipBlocks(1_000);
    node.fault = faults.pruned(fromPayment(payment).earliestSlot);
    expect(await resolve(payment)).toMatchObject(EXPIRED);
  });

  test('on Mainnet is not released by an empty history from a node that claims to keep everything', async () => {
    const { chain, node, payment, newRail } = await startWithHold();
    const { nodeId: genesisHash } = chainOn('mainnet');
    chain.skipBlocks(1_000);
    node.fault = faults.changing({ getGenesisHash: () => genesisHash });
    const verdicts = await newRail({ network: 'mainnet' }).resolve([{ ...payment, chainId: genesisHash }]);
    expect(verdicts).toMatchObject([open('longer history')]);
  });

  const listedAsFailed = (list) => list.map((entry) => ({ ...entry, err: 'Failed' }));

  test.for([
    ['and withholds it', { getSignaturesForAddress: listedAsFailed, getTransaction: () => null }],
    ['against its own record', { getSignaturesForAddress: listedAsFailed }],
  ] as const)('stays open when the node lists it as failed, %s', async ([, changes]) => {
    const { chain, node, payment, sale, resolve } = await startWithHold();
    await sale.settle();
    chain.skipBlocks(1_000);
    node.fault = faults.changing(changes);
    expect(await resolve(payment)).toMatchObject(open('could be the payment'));
  });

  test.for([null, '[32] cut', 'unparsed'])('is found when its memo is listed as %s', async (memo) => {
    const { chain, node, payment, sale, resolve } = await startWithHold();
    await sale.settle();
    chain.skipBlocks(1_000);
    node.fault = faults.changing({
      getSignaturesForAddress: (list) => list.map((entry) => ({ ...entry, memo })),
    });
    expect((await resolve(payment))?.state).toBe('settled');
  });
});

describe('on a busy wallet', () => {
  /** Serves short pages, so that a few purchases make a long history. */
  const shortPages: Fault = faults.only('getSignaturesForAddress', ({ method, params }, forward) =>
    forward({ method, params: [params[0], { ...params[1], limit: 2 }] }),
  );

  async function startBusy(memo?: string) {
    const buyer = await startBuyer();
    const { seller, chain, buy } = buyer;
    seller.offers = [seller.offer({ extra: { memo } })];
    const landed = await buy();
    seller.onPayment = conduct.neverBroadcasts402;
    const lost = await buy();
    seller.onPayment = conduct.honest;
    chain.skipBlocks(1);
    await Promise.all(Array.from({ length: 50 }, () => buy()));
    return { ...buyer, rail: buyer.newRail(), landed, payments: [landed.payment, lost.payment] };
  }

  test('old holds end over several bounded passes, which an outage does not undo', async () => {
    const { chain, node, rail, landed, payments } = await startBusy();
    chain.skipBlocks(1_000);
    node.fault = shortPages;
    expect(await rail.resolve(payments)).toMatchObject([open('history is long'), open('history is long')]);
    node.fault = faults.down;
    await rail.resolve(payments);
    node.fault = shortPages;
    await rail.resolve(payments);
    expect(await rail.resolve(payments)).toMatchObject([landed.verdict, EXPIRED]);
  });

  test('an empty page in the middle is not taken for the end of history', async () => {
    const { chain, node, rail, payments } = await startBusy();
    chain.skipBlocks(1_000);
    node.fault = (call, forward) => (call.params[1]?.before ? { result: [] } : shortPages(call, forward));
    expect(await rail.resolve(payments)).toMatchObject([open('gap'), open('gap')]);
  });

  test.for([
    ['its own memo', undefined],
    ["the seller's fixed memo", 'fixed'],
  ] as const)('a hold with %s ends with no transaction fetched', async ([, memo]) => {
    const { chain, node, rail, payments } = await startBusy(memo);
    chain.skipBlocks(BLOCKS_TO_FINALITY);
    node.calls.length = 0;
    await rail.resolve(payments);
    await rail.resolve(payments.slice(1));
    chain.skipBlocks(1_000);
    expect(await rail.resolve(payments.slice(1))).toMatchObject([EXPIRED]);
    expect(node.calls).not.toContain('getTransaction');
  });
});
