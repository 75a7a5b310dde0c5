import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Keypair } from '@solana/web3.js';
import { parse } from 'csv-parse/sync';
import { erc20Abi } from 'viem';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../src/main/payments/families.ts';
import { chainOn } from '../src/shared/networks.ts';
import { linesOf } from '../src/shared/statement.ts';
import { startDevnet } from './support/devnet.ts';
import { faults, startFaultyRpc } from './support/faulty-rpc.ts';
import { openTestGovernor, ROOMY, skippingClock } from './support/governor.ts';
import { BASE_USDC, ETH, fundedBaseWallet, startTestBase } from './support/local-base.ts';
import {
  fundedWallet,
  paymentInstructions,
  signedTransaction,
  SOL,
  startTestChain,
} from './support/local-chain.ts';
import { startPublicBase } from './support/public-base.ts';
import { scratchDirectory } from './support/scratch.ts';

const DAY_MS = 86_400_000;
const iso = (at: number) => new Date(at).toISOString();

function expectToAddUp({ wallets, side }) {
  for (const wallet of wallets) {
    const amounts = linesOf(wallet, side).map(([, atomic]) => BigInt(atomic!));
    expect(amounts.slice(0, -1).reduce((sum, one) => sum + one)).toBe(amounts.at(-1));
  }
}

test("the buyer's and the vendor's statements agree with both chains, and one period opens where the last closed", async () => {
  // The buyer keeps a blockhash by the system's clock, so that must skip with the chains'.
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const clock = { now: () => Date.now(), skip: (ms) => vi.setSystemTime(Date.now() + ms) };
  const governor = await openTestGovernor({ now: clock.now });
  const asVendor = (name, input = {}) =>
    governor.must(name, { network: 'local', ...input }, { caller: { role: 'vendor' } });
  const { vendorUrl, chains } = await governor.startLocalNetwork();
  await governor.must('set_policy', { network: 'local', ...ROOMY });
  const service = {
    url: `${vendorUrl}/api/summary`,
    method: 'POST',
    max_amount: '3000',
    pay_to: chains.base!.vendorAddress,
  };
  await governor.must('approve_service', { network: 'local', service_id: 'on-base', ...service });
  const session = await (await governor.addAgent()).session({ network: 'local', task: 'Read the news' });
  const buyOnBoth = async (text) => {
    for (const id of ['vendor-summary', 'on-base'])
      expect((await session.buy(id, text)).code).toBe('SETTLED');
  };

  await buyOnBoth('First.');
  clock.skip(DAY_MS);
  const turn = iso(clock.now());
  clock.skip(DAY_MS);
  await buyOnBoth('Second.');
  await buyOnBoth('Third.');
  for (const chain of ['solana', 'base']) {
    const { address: to } = await governor.must('get_wallet', { network: 'local', chain });
    await asVendor('vendor_withdraw', { chain, to, amount: '1500' });
  }
  const { orders } = await asVendor('vendor_orders');
  for (const { order_id } of orders.slice(0, 2)) await asVendor('vendor_refund', { order_id });

  const first = await governor.must('get_statement', { from: '5 days ago', to: turn });
  const second = await governor.must('get_statement', { from: turn });
  expect(first.wallets).toMatchObject(
    Array(2).fill({ opening_balance: '0', purchases: '2000', status: 'agrees' }),
  );
  expect(second.wallets).toHaveLength(2);
  for (const [index, wallet] of second.wallets.entries()) {
    const { balances } = await governor.must('get_wallet', { network: 'local', chain: wallet.chain });
    const opening_balance = first.wallets[index].closing_balance;
    expect(wallet).toMatchObject({
      opening_balance,
      purchases: '4000',
      closing_balance: balances.usdc,
      status: 'agrees',
    });
    expect(wallet).toMatchObject({ deposits: '1500', refunds: '2000' });
  }
  expect(second.rows).toContainEqual(
    expect.objectContaining({
      chain: 'base',
      task: 'Read the news',
      seller: new URL(vendorUrl).host,
      receipt: expect.stringMatching(/^0x/),
    }),
  );

  expect(second.totals.seller).toMatchObject([{ name: new URL(vendorUrl).host, count: 4, total: '4000' }]);

  const sales = await asVendor('vendor_statement', { from: turn });
  const figures = { sales: '4000', refunds: '2000', withdrawals: '1500', status: 'agrees' };
  expect(sales.wallets).toMatchObject([
    { ...figures, coin: 'SOL', fees: expect.stringMatching(/^0\.0+[1-9]/) },
    figures,
  ]);
  expect(sales.totals.product).toMatchObject([{ name: 'summary', count: 4, total: '4000' }]);
  [first, second, sales].forEach(expectToAddUp);

  const path = `${governor.dataDir}/reports/vendor.csv`;
  await asVendor('vendor_export_statement', { from: turn, format: 'csv', path });
  const rows: any[] = parse(readFileSync(path), { columns: true, bom: true });
  const onSolana = rows.filter(({ chain }) => chain === 'solana');
  expect(onSolana.map(({ type, amount_usdc }) => `${type} ${amount_usdc}`).slice(1, -1)).toEqual([
    'sale 0.002',
    'sale 0.002',
    'withdrawal -0.0015',
    'refund -0.002',
  ]);
  expect(onSolana[3].paid_in_coin).toMatch(/ SOL$/);
});

test('a payment that is unresolved, one that never landed, a theft, a failed withdrawal and a node that is down are each named', async () => {
  const { governor, session, seller, node, chain, asOperator } = await startDevnet();
  const walletNow = async () => {
    const statement = await governor.must('get_statement', { from: 'yesterday' });
    if (statement.wallets[0].status !== 'unchecked') expectToAddUp(statement);
    return statement.wallets[0];
  };
  node.isLimited = false;
  seller.onPayment = async (sale) => {
    await sale.settle();
    node.fault = () => ({ error: { code: -32602, message: 'Not now' } });
    sale.deliver();
  };
  const { code, data } = await session.buy('seller');
  expect(code).toBe('PAYMENT_UNCERTAIN');
  expect(await walletNow()).toMatchObject({
    status: 'unchecked',
    closing_balance: null,
    open_holds: data.amount,
  });

  node.fault = faults.none;
  expect(await walletNow()).toMatchObject({
    status: 'differs',
    purchases: '0',
    differences: [{ cause: 'open_hold', amount: `-${data.amount}` }],
  });
  await governor.must('book_hold_as_spent', { attempt_id: data.attempt_id }, asOperator);
  expect(await walletNow()).toMatchObject({ status: 'agrees', purchases: data.amount, open_holds: '0' });

  const path = join(scratchDirectory(), 'key.json');
  await governor.must('export_wallet', { network: 'devnet', path, ...asOperator });
  const thief = Keypair.fromSecretKey(Uint8Array.from(JSON.parse(readFileSync(path, 'utf8'))));
  const theft = paymentInstructions(thief.publicKey, fundedWallet(chain, {}).publicKey, 77n);
  let receipt;
  // The theft comes just before a withdrawal of everything, which so fails in its block.
  node.fault = faults.only('sendTransaction', async ({ method, params }, forward) => {
    receipt ??= await chain.connection.sendTransaction(
      await signedTransaction(chain.connection, thief.publicKey, theft, [thief]),
    );
    return forward({ method, params: [params[0], { ...params[1], skipPreflight: true }] });
  });
  const to = fundedWallet(chain, { usdc: 1n }).publicKey.toBase58();
  const all = { network: 'devnet', to, amount: (await walletNow()).closing_balance };
  expect((await governor.ask('withdraw', { ...all, ...asOperator })).code).toBe('TRANSFER_PENDING');
  chain.skipBlocks(300);
  // Asking again ends the first, and finds too little for another.
  await governor.ask('withdraw', { ...all, ...asOperator });
  expect(await walletNow()).toMatchObject({
    withdrawals: '0',
    fees: expect.stringMatching(/^0\.0+[1-9]/),
    differences: [{ cause: 'unknown_outflow', amount: '-77', receipts: [receipt] }],
  });

  node.fault = faults.changing({ getSignaturesForAddress: () => [] });
  expect((await walletNow()).differences).toMatchObject([{ cause: 'not_on_chain', amount: data.amount }]);
});

const query = (since: number, until: number | null, receipts: string[]) => ({
  since,
  until,
  receipts: new Set(receipts),
  receiptAfter: async () => undefined,
  mayGoOn: async () => true,
});

test('a month on Base is read from an archive node with short logs, or from a pruned one with long logs', async () => {
  const chain = await startTestBase();
  const [ours, theirs] = [
    await fundedBaseWallet(chain, { wei: ETH, usdc: 9000n }),
    await fundedBaseWallet(chain, { wei: ETH, usdc: 9000n }),
  ];
  async function send(from, to, amount) {
    chain.advance(6 * DAY_MS);
    return from.writeContract({
      address: BASE_USDC,
      abi: erc20Abi,
      functionName: 'transfer',
      args: [to.account.address, amount],
    });
  }
  await send(ours, theirs, 1n);
  const since = chain.now() + DAY_MS;
  const [booked, deposit, theft] = [
    await send(ours, theirs, 20n),
    await send(theirs, ours, 300n),
    await send(ours, theirs, 4000n),
  ];
  await send(theirs, ours, 0n);
  const until = chain.now() + DAY_MS;
  await send(ours, theirs, 5n);

  async function readThrough(settings) {
    const node = await startPublicBase(chain.url);
    Object.assign(Object.assign(node, { isLimited: false }).settings, settings);
    const history = await (
      await connect(chainOn('local', 'base'), node.url)
    ).openHistory(ours.account.address);
    const read = await history.read(query(since, until, [booked]));
    return { ...read, calls: node.calls.length, fee: await history.feeOf(booked, 0n) };
  }
  const expected = { opening: 8999n, closing: 5279n, listing: { isWhole: true, found: new Set([booked]) } };
  for (const settings of [{ logRange: 10 }, { logRange: 10_000, stateBlocks: 128 }]) {
    const read = await readThrough(settings);
    expect(read).toMatchObject(expected);
    expect(Object.fromEntries(read.listing.others.map(({ receipt, amount }) => [receipt, amount]))).toEqual({
      [deposit]: 300n,
      [theft]: -4000n,
    });
    expect(read.calls).toBeLessThan(settings.stateBlocks ? 400 : 150);
    expect(read.fee).toBeGreaterThan(0n);
  }
  expect(await readThrough({ logRange: 10, stateBlocks: 128 })).toMatchObject({
    opening: null,
    closing: null,
    listing: { isWhole: false },
  });
});

test('a Solana node that has forgotten the start of a period gives no opening balance', async () => {
  const clock = skippingClock();
  const chain = await startTestChain({ now: clock.now });
  const [ours, theirs] = [fundedWallet(chain, { usdc: 9000n, lamports: SOL }), fundedWallet(chain, {})];
  async function pay(amount: bigint) {
    const instructions = paymentInstructions(ours.publicKey, theirs.publicKey, amount);
    await chain.connection.sendTransaction(
      await signedTransaction(chain.connection, ours.publicKey, instructions, [ours]),
    );
    clock.skip(DAY_MS);
  }
  await pay(1n);
  const since = clock.now() - 5000;
  await pay(20n);
  const [firstKept, keptSince] = [await chain.connection.getSlot('confirmed'), clock.now() - 2000];
  clock.skip(DAY_MS);
  await pay(300n);

  const node = await startFaultyRpc(chain.url);
  const history = await (await connect(chainOn('local'), node.url)).openHistory(ours.publicKey.toBase58());
  expect(await history.read(query(since, null, []))).toMatchObject({
    opening: 8999n,
    closing: 8679n,
    listing: { others: [{ amount: -300n, counterparty: theirs.publicKey.toBase58() }, { amount: -20n }] },
  });
  node.fault = (call, forward) =>
    call.method === 'getBlockTime'
      ? { result: Math.floor(keptSince / 1000) }
      : faults.pruned(firstKept)(call, forward);
  expect(await history.read(query(since, null, []))).toMatchObject({
    opening: null,
    listing: { isWhole: false },
  });
  expect(await history.read(query(keptSince + 5000, null, []))).toMatchObject({ opening: 8979n });
});
