// Purchases whose price is only a maximum.
import { PERMIT2_ADDRESS } from '@x402/evm';
import { type Address, encodeFunctionData, erc20Abi, multicall3Abi, parseAbi } from 'viem';
import { describe, expect, onTestFinished, test } from 'vitest';
import { settlingCall } from './support/base-sepolia.ts';
import { startScene } from './support/faults.ts';
import { openTestGovernor, PASSPHRASE as passphrase, ROOMY } from './support/governor.ts';
import { BASE_USDC, ETH, newBaseAccount } from './support/local-base.ts';
import { startOfficialBaseSeller } from './support/official-base.ts';
import { startPayScene } from './support/pay.ts';
import { startBuyer } from './support/x402-buyer.ts';

const on = 'base';
const MULTICALL = '0xcA11bde05977b3631167028862bE2a173976CA11';

const allowanceOf = (chain, owner: string) =>
  chain.client.readContract({
    address: BASE_USDC,
    abi: erc20Abi,
    functionName: 'allowance',
    args: [owner as Address, PERMIT2_ADDRESS],
  });

const uptoOffer = (seller, facilitatorAddress: string) =>
  seller.offer({ scheme: 'upto', amount: '100000', extra: { facilitatorAddress } });

async function startMetered(options = {}) {
  const scene: any = await startScene({ on, ...options });
  await scene.governor.must('set_policy', { network: 'devnet', ...ROOMY }, scene.asOperator);
  await scene.approve({ max_amount: '100000' });
  scene.seller.offers = [uptoOffer(scene.seller, scene.submitter)];
  return { ...scene, session: await scene.agent.session({ network: 'devnet' }) };
}

describe('from the official seller', () => {
  async function startOfficial(path: string, options = {}) {
    const scene = await startMetered(options);
    const { v2 } = await scene.startOfficial();
    await scene.approve({ url: v2.url + path, method: 'GET', max_amount: '100000' });
    const buy = (take: number, more = {}) =>
      scene.session.ask('purchase_service', { service_id: 'seller', input: { take: String(take) }, ...more });
    return { ...scene, buy };
  }

  test('the maximum is held until the amount is final, and purchases go side by side on one bounded allowance', async () => {
    const { governor, chain, address, buy, finalize, reconciled, expectPaid } =
      await startOfficial('/metered');
    const first = await buy(13_000);
    expect(first).toMatchObject({
      ok: true,
      code: 'PAYMENT_NOT_FINAL',
      data: { amount: '13000', max_amount: '100000', output: { take: '13000' }, receipt: expect.any(String) },
      budget: { settled: '0', held: '100000' },
    });
    expect(first.data.reason).toContain('Up to 0.100 USDC, took 0.013.');
    expect((await buy(13_000)).code).toBe('ALREADY_SETTLED');

    const others = [buy(13_000, { idempotency_key: 'anew' }), buy(1), buy(2), buy(100_000)];
    expect((await Promise.all(others)).map(({ code }) => code)).toEqual([
      ...Array(3).fill(first.code),
      'SETTLED',
    ]);
    expect(await reconciled()).toMatchObject({ count: 0 });
    expect(await chain.client.getTransactionCount({ address })).toBe(1);
    expect(await allowanceOf(chain, address)).toBe(1_000_000n - 126_003n);
    const { rows } = await governor.must('search_events', { kinds: ['AUTHORIZING'] });
    expect(rows.flatMap(({ data }) => data.allowance ?? [])).toEqual(['1000000']);

    finalize();
    await reconciled();
    expect((await buy(13_000)).data).toMatchObject({
      status: 'SETTLED',
      reason: 'Up to 0.100 USDC, took 0.013.',
    });
    await expectPaid(126_003);
  });

  test('a wallet with no ETH pays by signature, one purchase after another, or is told what it needs', async () => {
    const { chain, address, seller, session, approve, buy, finalize, reconciled, expectPaid } =
      await startOfficial('/sponsored', { coin: 0n });
    const replies = await Promise.all([1_000, 2_000, 3_000].map((take) => buy(take)));
    expect(replies.map(({ ok, data }) => ok && data.amount)).toEqual(['1000', '2000', '3000']);
    expect(await allowanceOf(chain, address)).toBeLessThan(100_000n);

    await approve({ max_amount: '100000' });
    const refusal = await session.buy('seller');
    expect(refusal).toMatchObject({ code: 'PAYMENT_SETUP_REQUIRED' });
    expect(refusal.message).toContain(`Send a little ETH on Base Sepolia to ${address}`);
    expect(seller.sales).toEqual([]);
    expect((await reconciled()).stoppages).toMatchObject([
      { title: 'The Base Sepolia wallet needs a little ETH' },
    ]);
    finalize();
    await reconciled();
    await expectPaid(6_000);
  });
});

test('a purchase that a cap refuses grants no allowance, and holds up no other', async () => {
  const { governor, agent, chain, address, session } = await startMetered();
  const poor = await agent.session({ network: 'devnet', limits: { session_cap: '99999' } });
  expect((await poor.buy('seller')).code).toBe('SESSION_CAP_EXCEEDED');
  expect(await allowanceOf(chain, address)).toBe(0n);
  expect((await session.buy('seller', 'Other.')).code).toBe('SETTLED');
  await governor.must('verify_audit');
});

test('the operator revokes the allowance, even in a freeze, and the next purchase grants a new one', async () => {
  const { governor, asOperator, wallet, seller, session, outlast, reconciled, expectPaid } =
    await startMetered();
  const allowance = async () => (await governor.must('get_wallet', wallet)).balances.allowance;
  const revoke = () => governor.ask('revoke_allowance', { ...wallet, passphrase });
  seller.onPayment = (sale) => sale.deliver();
  await session.buy('seller');
  expect(await allowance()).toBe('1000000');

  await governor.must('freeze');
  expect(await revoke()).toMatchObject({ ok: true, data: { kind: 'revocation', status: 'SETTLED' } });
  expect([await allowance(), (await revoke()).message]).toEqual([
    '0',
    expect.stringContaining('no allowance'),
  ]);
  await seller.sales[0].settle();
  outlast();
  await reconciled();

  await governor.must('unfreeze', {}, asOperator);
  seller.onPayment = async (sale) => sale.deliver(await sale.settle());
  expect((await session.buy('seller', 'Another.')).code).toBe('SETTLED');
  await expectPaid(100_000);
});

test('a receipt of zero frees nothing until the seller can take nothing', async () => {
  const { seller, session, pass, outlast, reconciled, expectPaid } = await startMetered();
  seller.onPayment = (sale) => sale.deliver();
  const [cheated, free] = [await session.buy('seller', 'One.'), await session.buy('seller', 'Two.')];
  expect(free).toMatchObject({ ok: true, data: { amount: '0' }, budget: { held: '200000' } });
  expect(free.data.reason).toContain('took nothing so far');
  pass(20_000);
  expect(await reconciled()).toMatchObject({ count: 0 });

  await seller.sales[0].settle();
  outlast();
  await reconciled();
  for (const [{ data }, amount] of [
    [cheated, '100000'],
    [free, '0'],
  ]) {
    const reply = await session.ask('get_purchase', { attempt_id: data.attempt_id });
    expect(reply).toMatchObject({ ok: true, data: { status: 'SETTLED', amount } });
  }
  await expectPaid(100_000);
});

test('a reorg may change the amount, and the final one counts, after a restart too', async () => {
  const { governor, chain, seller, session, finalize, expectPaid } = await startMetered();
  seller.onPayment = async (sale) => sale.deliver(await sale.settle(1n));
  await session.buy('seller', 'Sets the allowance.');
  await chain.skipBlocks(50);
  expect((await session.buy('seller')).data.amount).toBe('1');
  await chain.reorg(30);
  await seller.sales[1].settle(90_000n);
  await governor.close();

  const restarted = await openTestGovernor({ dataDir: governor.dataDir });
  expect((await restarted.must('reconcile')).holds).toMatchObject([{ amount: '1' }, { amount: '90000' }]);
  await restarted.must('unlock', { passphrase });
  const other = await restarted.as('buyer').session({ network: 'devnet' });
  expect((await other.buy('seller', 'The wallet is checked first.')).ok).toBe(true);
  finalize();
  await restarted.must('reconcile');
  await expectPaid(90_002, { by: restarted });
});

test('permits that another contract settles together are booked at their sum, and freeze nothing', async () => {
  const { governor, seller, session, submit, finalize, expectPaid } = await startMetered();
  seller.offers = [uptoOffer(seller, MULTICALL)];
  seller.onPayment = (sale) => sale.deliver();
  for (const text of ['One.', 'Two.']) await session.buy('seller', text);
  const calls = [7_000n, 30_000n].map((taken, index) => {
    const { to: target, data: callData } = settlingCall(seller.sales[index].payment.payload, taken);
    return { target, callData, allowFailure: false };
  });
  await submit({
    to: MULTICALL,
    data: encodeFunctionData({ abi: multicall3Abi, functionName: 'aggregate3', args: [calls] }),
  });
  await governor.close();

  const restarted = await openTestGovernor({ dataDir: governor.dataDir });
  await restarted.must('unlock', { passphrase });
  seller.offers = [seller.offer()];
  seller.onPayment = async (sale) => sale.deliver(await sale.settle());
  const other = await restarted.as('buyer').session({ network: 'devnet' });
  expect((await other.buy('seller', 'The wallet is checked first.')).code).toBe('SETTLED');
  finalize();
  await restarted.must('reconcile');
  await expectPaid(39_000, { by: restarted });
});

test("a permit lasts through its deadline's own second, and one that was invalidated is released when final", async () => {
  const { chain, key, wallet, seller, submitter, service, buy, resolve, node, finalize }: any =
    await startBuyer({ on });
  await chain.fund(key.address, { wei: ETH });
  seller.offers = [uptoOffer(seller, submitter)];
  seller.onPayment = (sale) => sale.deliver();
  const [lapsing, invalidated] = [(await buy(service)).payment, (await buy(service)).payment];
  const nonce = BigInt(invalidated.nonce);
  await wallet.writeContract({
    address: PERMIT2_ADDRESS,
    abi: parseAbi(['function invalidateUnorderedNonces(uint256, uint256)']),
    functionName: 'invalidateUnorderedNonces',
    args: [nonce >> 8n, 1n << (nonce & 255n)],
  });
  expect((await resolve(invalidated)).reason).toContain('not final');
  finalize();
  expect(await resolve(invalidated)).toMatchObject({ state: 'released', code: 'PAYMENT_FAILED' });

  const deadline = Number(seller.sales[0].payment.payload.permit2Authorization.deadline);
  for (const [time, state] of [
    [deadline, 'open'],
    [deadline + 1, 'released'],
  ] as const) {
    node.fault = async ({ params }, forward) => {
      const { result } = await forward();
      return {
        result: params[0] === 'finalized' ? { ...result, timestamp: `0x${time.toString(16)}` } : result,
      };
    };
    expect((await resolve(lapsing)).state).toBe(state);
  }
});

test('over /pay, identical requests are new purchases while the earlier ones are not final', async () => {
  const { seller, submitter, pay, purchases }: any = await startPayScene({ on });
  seller.offers = [uptoOffer(seller, submitter)];
  seller.onPayment = async (sale) => sale.deliver(await sale.settle(500n));
  for (let count = 0; count < 2; count++) {
    const reply = await pay();
    expect([reply.headers.get('governor-replayed'), await reply.json()]).toEqual([null, { sold: true }]);
  }
  await expect.poll(purchases).toMatchObject(Array(2).fill({ code: 'PAYMENT_NOT_FINAL', amount: '500' }));
});

test('play money needs no set-up for it', async () => {
  const governor = await openTestGovernor();
  const { facilitatorUrl } = await governor.startLocalNetwork();
  const seller = await startOfficialBaseSeller({ facilitatorUrl, payTo: newBaseAccount().address });
  onTestFinished(() => seller.close());
  await governor.must('set_policy', { network: 'local', ...ROOMY });
  await governor.must('approve_service', {
    network: 'local',
    service_id: 'metered',
    url: `${seller.url}/metered?take=13000`,
  });
  const session = await (await governor.addAgent()).session({ network: 'local' });
  expect(await session.ask('purchase_service', { service_id: 'metered', input: {} })).toMatchObject({
    ok: true,
    data: { chain: 'base', amount: '13000' },
  });
});

test("Solana's upto is refused by its name", async () => {
  const { seller, session } = await startScene();
  seller.offers = [seller.offer({ scheme: 'upto' })];
  const { code, message } = await session.buy('seller');
  expect([code, seller.sales]).toEqual(['INVALID_CHALLENGE', []]);
  expect(message).toContain('only "upto"');
});
