import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { erc20Abi } from 'viem';
import { expect, onTestFinished, test } from 'vitest';
import { openTestGovernor } from './support/governor.ts';
import { BASE_USDC, baseWallet, newBaseAccount } from './support/local-base.ts';
import { startOfficialBaseSeller } from './support/official-base.ts';
import { startEndpoint } from './support/own-endpoint.ts';
import { scratchDirectory } from './support/scratch.ts';

const VENDOR = { caller: { role: 'vendor' } };

test.for(['solana', 'base'])(
  'on %s, a buyer learns from the chain which purchases were refunded, and its reports show it',
  async (chain) => {
    const [governor, endpoint] = [await openTestGovernor(), await startEndpoint()];
    const asVendor = (name: string, input: object) => governor.must(name, input, VENDOR);
    const local = await governor.startLocalNetwork();
    const product = {
      product_id: 'forecast',
      description: 'The weather',
      price: '2000',
      networks: ['local'],
    };
    await asVendor('vendor_set_product', { ...product, url: endpoint.url });
    const service = {
      service_id: 'forecast',
      url: `${local.vendorUrl}/api/forecast`,
      method: 'POST',
      max_amount: '2000',
    };
    await governor.must('approve_service', {
      network: 'local',
      ...service,
      pay_to: local.chains[chain]!.vendorAddress,
    });
    const session = await (await governor.addAgent()).session({ network: 'local' });
    const buy = (city: string) =>
      session.ask('purchase_service', { service_id: 'forecast', input: { city } });

    for (const city of ['Oslo', 'Lima']) expect(await buy(city)).toMatchObject({ ok: true, data: { chain } });
    endpoint.answer = (response) => response.writeHead(500).end();
    const { attempt_id } = (await buy('Pune')).data;
    expect(await session.ask('reconcile_receipt', { attempt_id })).toMatchObject({
      ok: false,
      data: { refund: null },
    });

    const [failed, , first] = (await asVendor('vendor_orders', {})).orders;
    const refundOf = async ({ order_id }) => (await asVendor('vendor_refund', { order_id })).receipt;
    const receipts = [await refundOf(first), undefined, await refundOf(failed)];
    // This comes from a payee and equals a price, but its mark says that it is no refund.
    const { address: to } = await governor.must('get_wallet', { network: 'local', chain });
    await asVendor('vendor_withdraw', { network: 'local', chain, to, amount: '2000' });

    const told = {
      ok: false,
      code: 'REFUNDED',
      message: expect.stringContaining(`refunded 0.002 USDC, in transaction ${receipts[2]}`),
    };
    expect(await session.ask('reconcile_receipt', { attempt_id })).toMatchObject(told);
    expect(await buy('Pune')).toMatchObject(told);
    const { attempts, budget } = await governor.must('get_session', { session_id: session.id });
    const byCity = (city: string) => attempts.find(({ input_preview }) => input_preview.includes(city));
    expect(['Oslo', 'Lima', 'Pune'].map((city) => byCity(city).refund?.receipt)).toEqual(receipts);
    expect(budget.settled).toBe('6000');

    const statement = await governor.must('get_statement', { network: 'local' });
    expect(statement.total).toMatchObject({ paid: '6000', refunded: '4000', total: '2000' });
    const wallet = statement.wallets.find((one) => one.chain === chain);
    expect(wallet).toMatchObject({
      refunds: '4000',
      closing_balance: '100000000',
      difference: '0',
      status: 'agrees',
    });
    const path = join(scratchDirectory(), 'expenses.csv');
    await governor.must('export_expenses', { path });
    expect(readFileSync(path, 'utf8')).toContain(`0.002,${receipts[0]}`);
    await governor.must('verify_audit');
  },
);

test("another seller's plain transfer is booked once as a refund, after a restart and with nobody asking", async () => {
  const dataDir = scratchDirectory();
  const governor = await openTestGovernor({ dataDir });
  const local = await governor.startLocalNetwork();
  const [payee, stranger] = [newBaseAccount(), newBaseAccount()];
  const seller = await startOfficialBaseSeller({
    facilitatorUrl: local.facilitatorUrl,
    payTo: payee.address,
  });
  onTestFinished(seller.close);
  await governor.must('add_permit', {
    permit_id: 'all',
    network: 'local',
    match: `${seller.url}/*`,
    max_amount: '2000',
  });
  const session = await (await governor.addAgent()).session({ network: 'local' });
  const buy = async (city: string) =>
    (await session.ask('paid_fetch', { url: `${seller.url}/weather?city=${city}` })).data.attempt_id;
  const bought = [await buy('Oslo'), await buy('Lima')];

  const { address } = await governor.must('get_wallet', { network: 'local', chain: 'base' });
  for (const [from, amount] of [
    [stranger, 2000n],
    [payee, 2001n],
    [payee, 1500n],
  ] as const) {
    await governor.must('fund_wallet', { address: from.address, amount: '5000', with_coin: true });
    const wallet = baseWallet(local.chains.base!.chainUrl, from);
    await wallet.writeContract({
      address: BASE_USDC,
      abi: erc20Abi,
      functionName: 'transfer',
      args: [address, amount],
    });
  }
  await governor.close();

  const next = await openTestGovernor({ dataDir, isDaemon: true });
  await next.startLocalNetwork();
  async function refunds() {
    const { attempts } = await next.must('get_session', { session_id: session.id });
    return bought.map((id) => attempts.find(({ attempt_id }) => attempt_id === id).refund?.amount);
  }
  await expect.poll(refunds, { timeout: 20_000 }).toEqual([undefined, '1500']);
  await next.must('fund_wallet', { address, amount: '1' });
  expect((await next.must('get_statement', { network: 'local' })).total.refunded).toBe('1500');
  expect(await refunds()).toEqual([undefined, '1500']);
});
