// Rare meetings of faults on Base, on the real contracts. The simulator makes them too, but only by chance.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import { PERMIT2_ADDRESS } from '@x402/evm';
import { encodeFunctionData, type Hex, multicall3Abi, parseAbi, parseSignature, zeroHash } from 'viem';
import { privateKeyToAccount } from 'viem/accounts';
import { describe, expect, test } from 'vitest';
import { connectNode } from '../src/main/payments/evm/node.ts';
import { outflowsAmong } from '../src/main/payments/evm/outflows.ts';
import { chainOn } from '../src/shared/networks.ts';
import { settlingCall, USDC_DOMAIN } from './support/base-sepolia.ts';
import { eventually, startScene } from './support/faults.ts';
import { openTestGovernor, PASSPHRASE as passphrase, ROOMY } from './support/governor.ts';
import { BASE_USDC, baseWallet } from './support/local-base.ts';
import { startPayScene } from './support/pay.ts';
import { startPublicChain } from './support/public-chain.ts';
import { skipWait } from './support/public-limits.ts';
import { backUp, restoreAndOpen } from './support/restore.ts';
import { scratchDirectory } from './support/scratch.ts';
import { conduct } from './support/scripted-seller.ts';
import { startBuyer } from './support/x402-buyer.ts';

const on = 'base';
const MULTICALL = '0xcA11bde05977b3631167028862bE2a173976CA11';
const KEYED = { idempotency_key: 'one' };
const ABI = parseAbi([
  'function cancelAuthorization(address, bytes32, uint8, bytes32, bytes32)',
  'function invalidateUnorderedNonces(uint256, uint256)',
]);

async function startSelling(scheme: string, options = {}) {
  const scene: any = await startScene({ on, ...options });
  const { governor, seller, submitter, asOperator } = scene;
  await governor.must('set_policy', { network: 'devnet', ...ROOMY }, asOperator);
  const offerThrough = (facilitatorAddress: string) =>
    (seller.offers = [seller.offer({ scheme, extra: { facilitatorAddress } })]);
  offerThrough(submitter);

  async function openAnother() {
    const other = await openTestGovernor({ dataDir: governor.dataDir });
    await other.must('unlock', asOperator);
    return { other, session: await other.as('buyer').session({ network: 'devnet' }) };
  }
  async function restoreWithoutLedger(folder: string) {
    await governor.close();
    rmSync(join(governor.dataDir, 'ledger.sqlite3'));
    const restored = await restoreAndOpen(governor.dataDir, folder, [passphrase]);
    await restored.must('unlock', asOperator);
    await restored.must('unfreeze', {}, asOperator);
    await restored.must('confirm_agent', { name: 'buyer' }, asOperator);
    return restored;
  }
  return { ...scene, offerThrough, openAnother, restoreWithoutLedger };
}

test("an upto purchase that meets another process's does not wait for its own allowance", async () => {
  const { seller, session, openAnother } = await startSelling('upto', { coin: 0n });
  Object.assign(seller, { extensions: { eip2612GasSponsoring: {} }, onPayment: conduct.neverBroadcasts500 });
  const elsewhere = await openAnother();
  const askPrice = seller.onUnpaid;
  seller.onUnpaid = async (response) => {
    seller.onUnpaid = askPrice;
    await elsewhere.session.buy('seller');
    askPrice(response);
  };
  const { data } = await session.buy('seller');
  expect([data.session_id, seller.sales.length]).toEqual([elsewhere.session.id, 2]);
});

test('an approval of a fixed price is not paid as a maximum, which would be booked in full', async () => {
  const { governor, asOperator, seller, session } = await startSelling('upto');
  await governor.must('set_policy', { network: 'devnet', approval_above: '1000' });
  const metered = seller.offers;
  seller.offers = [seller.offer()];
  const { attempt_id } = (await session.buy('seller')).data;
  seller.offers = metered;
  const reply = await governor.ask('decide_approval', { attempt_id, decision: 'approve' }, asOperator);
  expect([reply.code, seller.sales]).toEqual(['PRICE_CHANGED', []]);
});

describe('debits that a contract made', () => {
  const [payer, payTo, one, other] = [BASE_USDC, MULTICALL, '0x01', '0x02'] as const;
  const debitOf = (transaction: Hex, amount: bigint) => ({
    transaction,
    amount,
    payTo,
    block: 9,
    logIndex: 0,
    nonce: null,
  });
  const rpc: any = {
    getBlock: async () => ({ timestamp: 0 }),
    getTransaction: async () => ({ to: MULTICALL }),
    readWord: async () => 0n,
  };
  function outflowsOf(debits, { amounts = new Map(), withoutReceipt = [] as object[] }, finalBlock = 9) {
    const records: any = { known: async () => ({ amounts, withoutReceipt }) };
    return outflowsAmong(rpc, { chainId: '', payer }, records, debits, finalBlock);
  }

  test('are no outflow if all of their block was booked under one transaction', async () => {
    const amounts = new Map([[one, 40n]]);
    expect(await outflowsOf([debitOf(one, 20n), debitOf(other, 16n)], { amounts })).toEqual([]);
    expect(await outflowsOf([debitOf(one, 20n), debitOf(other, 21n)], { amounts })).toMatchObject([
      { id: other },
    ]);
  });

  test('are no outflow while a reorg may have moved their permit to another block', async () => {
    const window = { chainId: '', fromBlock: 0, validBefore: 60 };
    const payment = { ...window, payer, payTo, amount: '20', nonce: zeroHash, facilitator: MULTICALL };
    const held = { withoutReceipt: [{ payment }] };
    expect(await outflowsOf([debitOf(one, 20n)], held, 8)).toEqual([]);
    expect(await outflowsOf([debitOf(one, 20n)], held, 9)).toMatchObject([{ id: one }]);
  });
});

test.for(['exact', 'upto'])(
  'the hold of a key whose %s nonce was cancelled before still ends',
  async (scheme) => {
    const { governor, chain, wallet, seller, session, submit, finalize, reconciled, expectPaid } =
      await startSelling(scheme);
    seller.onPayment = conduct.neverBroadcasts500;
    await session.buy('seller', 'Once.', KEYED);
    const path = join(scratchDirectory(), 'key.txt');
    await governor.must('export_wallet', { ...wallet, path, passphrase });
    const owner = privateKeyToAccount(readFileSync(path, 'utf8').trim() as Hex);
    const { authorization, permit2Authorization } = seller.sales[0].payment.payload;
    if (authorization) {
      const message = { authorizer: owner.address, nonce: authorization.nonce };
      const fields = [
        { name: 'authorizer', type: 'address' },
        { name: 'nonce', type: 'bytes32' },
      ];
      const typed = { types: { CancelAuthorization: fields }, primaryType: 'CancelAuthorization' } as const;
      const { v, r, s } = parseSignature(
        await owner.signTypedData({ domain: USDC_DOMAIN, ...typed, message }),
      );
      const args = [owner.address, message.nonce, Number(v), r, s] as const;
      await submit({
        to: BASE_USDC,
        data: encodeFunctionData({ abi: ABI, functionName: 'cancelAuthorization', args }),
      });
    } else {
      const nonce = BigInt(permit2Authorization.nonce);
      const args = [nonce >> 8n, 1n << (nonce & 255n)] as const;
      const call = {
        address: PERMIT2_ADDRESS,
        abi: ABI,
        functionName: 'invalidateUnorderedNonces',
        args,
      } as const;
      await baseWallet(chain.url, owner).writeContract(call);
    }
    finalize();
    await reconciled();

    const again = await session.buy('seller', 'Once.', KEYED);
    await reconciled();
    const ended = await session.ask('get_purchase', { attempt_id: again.data.attempt_id });
    expect(ended).toMatchObject({
      code: 'PAYMENT_FAILED',
      message: expect.stringContaining('new idempotency key'),
    });
    await expectPaid(0);
  },
);

test('a permit that a contract settled for its maximum is not booked until that is final', async () => {
  const { governor, chain, seller, session, submit, offerThrough, openAnother, finalize, expectPaid } =
    await startSelling('upto');
  offerThrough(MULTICALL);
  function settle(taken: bigint) {
    const { to: target, data: callData } = settlingCall(seller.sales[0].payment.payload, taken);
    const args = [[{ target, callData, allowFailure: false }]] as const;
    return submit({
      to: MULTICALL,
      data: encodeFunctionData({ abi: multicall3Abi, functionName: 'aggregate3', args }),
    });
  }
  seller.onPayment = (sale) => sale.deliver();
  await session.buy('seller');
  await chain.skipBlocks(10);
  await settle(2000n);
  await governor.must('reconcile');
  await chain.reorg(5);
  await settle(1500n);
  await governor.close();

  const { other, session: later } = await openAnother();
  Object.assign(seller, { offers: [seller.offer()], onPayment: conduct.honest });
  expect((await later.buy('seller', 'The wallet is checked first.')).code).toBe('SETTLED');
  finalize();
  await other.must('reconcile');
  await expectPaid(3500, { by: other });
});

test("a lost ledger's retry of a released purchase is rebuilt from a final block, and is no theft", async () => {
  const {
    governor,
    chain,
    seller,
    session,
    outlast,
    reconciled,
    restoreWithoutLedger,
    openAnother,
    expectPaid,
  } = await startSelling('upto');
  seller.onPayment = conduct.neverBroadcasts500;
  await session.buy('seller', 'Once.', KEYED);
  outlast();
  await reconciled();
  const folder = await backUp(governor);
  await session.buy('seller', 'Once.', KEYED);
  await chain.skipBlocks(10);
  await seller.sales[1].settle(1n);

  const restored = await restoreWithoutLedger(folder);
  const early = await restored.as('buyer').session({ network: 'devnet' });
  expect((await early.buy('seller', 'Once.', KEYED)).code).toBe('PAYMENT_SETUP_REQUIRED');
  await restored.close();
  await chain.reorg(5);
  await seller.sales[1].settle(1500n);
  outlast();

  const { other, session: later } = await openAnother();
  expect((await later.buy('seller', 'Once.', KEYED)).code).toBe('ALREADY_SETTLED');
  expect((await other.must('get_attention')).freeze).toBeNull();
  await expectPaid(1500, { by: other });
});

test('a forgotten payment is found before the wait after a restore ends, though a refund hides it', async () => {
  const { governor, chain, address, seller, session, outlast, restoreWithoutLedger, openAnother } =
    await startSelling('exact');
  await session.buy('seller', 'The wallet is watched.');
  const folder = await backUp(governor);
  await chain.skipBlocks(100);
  await session.buy('seller', 'Once.', KEYED);
  await chain.fund(address, { usdc: 2000n });

  const restored = await restoreWithoutLedger(folder);
  await (await restored.as('buyer').session({ network: 'devnet' })).buy('seller', 'The wait begins.');
  await restored.close();
  outlast();
  const { session: later } = await openAnother();
  expect([(await later.buy('seller', 'Once.', KEYED)).code, seller.sales.length]).toEqual([
    'ALREADY_SETTLED',
    2,
  ]);
});

test('a hold is not released by the blocks of a chain that the node has just left', async () => {
  const { node, seller, buy, resolve }: any = await startBuyer({ on });
  seller.onPayment = conduct.neverBroadcasts500;
  const { payment } = await buy();
  // The other chain's blocks are past the window. It is left once it has given them, before a slower call is answered.
  const left = Promise.withResolvers<void>();
  let hasLeft = false;
  node.fault = async ({ method, params }, forward) => {
    if (method === 'eth_chainId') await Promise.race([left.promise, setTimeout(100)]);
    const answer = await forward();
    if (method === 'eth_chainId' && !hasLeft) return { result: '0x1' };
    if (params[0] !== 'finalized' || hasLeft) return answer;
    hasLeft = true;
    left.resolve();
    return { result: { ...answer.result, timestamp: '0xffffffff' } };
  };
  expect(await resolve(payment)).toMatchObject({ state: 'open' });
});

test('the scan does not pass over blocks that its node no longer reaches', async () => {
  const { node, pass, finalize } = await startPublicChain(on);
  const saved: string[] = [];
  const records: any = {
    cursor: async () => saved.at(-1) ?? null,
    save: async ({ to }) => saved.push(to),
    known: async () => ({ amounts: new Map() }),
    restoreWait: async () => null,
  };
  Object.assign(node.settings, { logRange: 10_000 });
  finalize();
  const clock = { now: Date.now, sleep: skipWait };
  const check = connectNode(chainOn('devnet', on), node.url, clock).checkWallet(MULTICALL, records);
  await check.reconcile('foreground');
  pass(2_000_000);
  await check.reconcile('foreground');
  Object.assign(node.settings, { lagBlocks: 1_000 });
  await expect(check.scan(() => 5)).rejects.toThrow('behind');
  expect(check.isBehind()).toBe(true);
});

test('a retry in another process takes over a request whose outcome could not be stored', async () => {
  const { governor, asOperator, seller, pay, payThrough, purchases, signatures } = await startPayScene({
    on,
  });
  const second = await openTestGovernor({ dataDir: governor.dataDir });
  await second.must('unlock', asOperator);
  const elsewhere = await payThrough(second);
  const database = new Sqlite(join(governor.dataDir, 'ledger.sqlite3'));
  database.exec(
    "CREATE TRIGGER full BEFORE INSERT ON journal WHEN NEW.kind = 'PAYMENT_UNCERTAIN' BEGIN SELECT RAISE(FAIL, 'The disk is full.'); END",
  );
  database.close();
  seller.onPayment = conduct.neverBroadcasts500;
  expect((await pay()).status).toBe(500);

  seller.onPayment = conduct.honest;
  expect((await elsewhere.pay()).status).toBe(200);
  await eventually(async () => expect(await purchases()).toMatchObject([{ status: 'SETTLED' }]));
  expect(signatures()).toBe(1);
});

test('a retry from another session is shown its own budget', async () => {
  const { agent, seller, session } = await startPayScene();
  seller.onPayment = conduct.neverBroadcasts500;
  await session.ask('paid_fetch', { url: seller.url });
  seller.onPayment = conduct.honest;
  const other = await agent.session({ network: 'devnet' });
  expect(await other.ask('paid_fetch', { url: seller.url })).toMatchObject({
    data: { session_id: session.id, status: 'SETTLED' },
    budget: { settled: '0' },
  });
});
