import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createBuyer } from '../src/main/payments/evm/exact/buyer.ts';
import { connectNode } from '../src/main/payments/evm/node.ts';
import { chainOn } from '../src/shared/networks.ts';
import { post, runCli, startServe } from './support/cli.ts';
import { openTestGovernor } from './support/governor.ts';
import { baseUsdcOf, newBaseAccount, startTestBase } from './support/local-base.ts';
import { scratchDirectory } from './support/scratch.ts';

/** Keeps LiteSVM from loading, as on Windows. */
const NO_SOLANA = `data:text/javascript,${encodeURIComponent(
  "import { registerHooks } from 'node:module'; registerHooks({ resolve: (name, context, next) => next(name.startsWith('litesvm') ? 'missing' : name, context) });",
)}`;

test('where Solana cannot load, the demo vendor is paid on Base, and the chain survives kill -9', async () => {
  const dataDir = join(scratchDirectory(), 'data');
  const options = { env: { NODE_OPTIONS: `--import=${NO_SOLANA}` } };
  const app = await startServe(dataDir, ['--local-chain'], options);
  expect(app).toMatchObject({ base_facilitator_url: app.facilitator_url });
  expect(app.chain_url).toBeUndefined();

  const cli = async (line: string) => (await runCli(dataDir, [...line.split(' '), '--json'], options)).json;
  const { token } = await cli('agent add buyer');
  const { session_id } = (await post(app.url, token, 'start_session', { task: 'Read', network: 'local' }))
    .data;
  const bought = await post(app.url, token, 'purchase_service', {
    session_id,
    service_id: 'vendor-summary',
    text: 'One.',
  });
  expect(bought).toMatchObject({ ok: true, data: { chain: 'base', pay_to: app.base_vendor_address } });
  expect(await baseUsdcOf(app.base_chain_url, app.base_vendor_address)).toBe(2000n);
  await cli('agent set buyer --budget 900000000 --raise-policy');
  const { data } = await post(app.url, token, 'start_session', { task: 'More', network: 'local' });
  await expect
    .poll(async () => (await post(app.url, token, 'get_budget', { session_id: data.session_id })).budget)
    .toMatchObject({ spendable: '99998000', limited_by: 'wallet_balance' });
  expect((await cli('statement --from yesterday')).wallets).toMatchObject([
    { chain: 'base', status: 'agrees' },
  ]);
  app.child.kill('SIGKILL');
  await app.exited;

  expect(await cli(`wallet fund ${app.base_vendor_address} 500`)).toMatchObject({
    chain: 'base',
    balance: '2500',
  });
});

test('wallet fund gives play money to an address on either chain, and refuses what is not one', async () => {
  const governor = await openTestGovernor();
  const fund = (input: object) => governor.ask('fund_wallet', { amount: '5 USDC', ...input });
  const { address } = await governor.must('get_wallet', { network: 'local' });
  expect((await fund({ address })).data).toMatchObject({
    chain: 'solana',
    amount: '5000000',
    balance: '105000000',
  });

  const other = newBaseAccount().address;
  expect((await fund({ address: other.toLowerCase() })).data).toMatchObject({
    chain: 'base',
    address: other,
    balance: '5000000',
  });
  expect((await fund({ address: other, chain: 'solana' })).message).toContain('is not an address on Solana.');
  expect((await fund({ address: other, chain: 'polygon' })).message).toContain(
    'local has no chain named polygon',
  );
  expect((await fund({ address: `0x${'0'.repeat(40)}` })).message).toContain('zero address');
  for (const amount of ['0', '1000001 USDC'])
    expect(await fund({ address, amount })).toMatchObject({ code: 'INVALID_ARGUMENTS' });
});

test('nothing is built to be signed from the word of another local chain, where it would be good too', async () => {
  const [ours, other, account] = [await startTestBase(), await startTestBase(), newBaseAccount()];
  for (const chain of [ours, other]) await chain.fund(account.address, { usdc: 5000n });
  const prepareAt = (url: string) =>
    createBuyer(
      connectNode({ ...chainOn('local', 'base'), localId: ours.chainId }, url),
      account.address,
    ).prepare(
      { attemptId: 'one', memo: null, quote: { amount: 1000n, payTo: newBaseAccount().address } } as any,
      { timeoutSeconds: 60 },
    );
  expect(await prepareAt(ours.url)).toMatchObject({ chainId: ours.chainId });
  await expect(prepareAt(other.url)).rejects.toThrow('not the one that was being watched');
});
