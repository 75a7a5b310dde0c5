import { hash } from 'node:crypto';
import { cpSync, readFileSync } from 'node:fs';
import { x402Client } from '@x402/core/client';
import { HTTPFacilitatorClient } from '@x402/core/server';
import { PERMIT2_ADDRESS } from '@x402/evm';
import { ExactEvmScheme, registerExactEvmScheme } from '@x402/evm/exact/client';
import { UptoEvmScheme } from '@x402/evm/upto/client';
import { wrapFetchWithPayment } from '@x402/fetch';
import { erc20Abi } from 'viem';
import { expect, onTestFinished, test } from 'vitest';
import {
  BASE_SEPOLIA,
  BASE_USDC,
  baseClient,
  ETH,
  fundedBaseWallet,
  newBaseAccount,
  startTestBase,
  type TestBase,
} from '../../../../test/support/local-base.ts';
import {
  startOfficialBaseFacilitator,
  startOfficialBaseSeller,
} from '../../../../test/support/official-base.ts';
import { startV1Seller } from '../../../../test/support/official-v1-seller.ts';
import { startPublicBase } from '../../../../test/support/public-base.ts';
import { scratchDirectory } from '../../../../test/support/scratch.ts';
import { onBase } from '../facilitator/chains.ts';
import { startFacilitator } from '../facilitator/facilitator.ts';
import compiled from './contracts/compiled.json' with { type: 'json' };

const usdc = { address: BASE_USDC, abi: erc20Abi } as const;
const DAY_MS = 86_400_000;

async function startWithTransfer() {
  const chain = await startTestBase({ now: () => 1_800_000_000_000 });
  const wallet = await fundedBaseWallet(chain, { usdc: 1000n, wei: ETH });
  const to = newBaseAccount().address;
  const id = await wallet.writeContract({ ...usdc, functionName: 'transfer', args: [to, 300n] });
  return { chain, wallet, to, id, receipt: await chain.client.getTransactionReceipt({ hash: id }) };
}

test('the stored bytecode is that of the source: run `npm run contracts` if not', () => {
  const source = readFileSync(new URL('contracts/Contracts.sol', import.meta.url), 'utf8');
  expect(compiled.sourceHash).toBe(hash('sha256', source.replaceAll('\r\n', '\n')));
});

async function startOurFacilitator(chain: TestBase) {
  const listener = await startFacilitator({ port: { port: 0 }, chains: [onBase(chain)] });
  return { url: listener.url, close: () => listener.close() };
}

test.for([
  ['the official', startOfficialBaseFacilitator],
  ['our', startOurFacilitator],
] as const)(
  'the official client pays the official seller with exact in v1 and v2, and with upto, through %s facilitator',
  async ([, start]) => {
    const chain = await startTestBase();
    const facilitator = await start(chain);
    const terms = { facilitatorUrl: facilitator.url, payTo: newBaseAccount().address };
    const [seller, oldSeller] = [await startOfficialBaseSeller(terms), await startV1Seller(terms)];
    for (const server of [facilitator, seller, oldSeller]) onTestFinished(server.close);
    const wallet = await fundedBaseWallet(chain, { usdc: 1_000_000n, wei: ETH });
    const client = registerExactEvmScheme(new x402Client(), {
      signer: wallet.account,
      networks: [BASE_SEPOLIA],
    });
    client.register(BASE_SEPOLIA, new UptoEvmScheme(wallet.account, { rpcUrl: chain.url }));
    const statusOf = async (url: string) => (await wrapFetchWithPayment(fetch, client)(url)).status;

    const urls = [seller.url, seller.url, oldSeller.url].map((url) => `${url}/weather`);
    expect(await Promise.all(urls.map(statusOf))).toEqual([200, 200, 200]);
    expect(await statusOf(`${seller.url}/metered`)).toBe(412);
    expect(await statusOf(`${seller.url}/sponsored?take=100000`)).toBe(200);
    await wallet.writeContract({ ...usdc, functionName: 'approve', args: [PERMIT2_ADDRESS, 100_000n] });
    expect(await statusOf(`${seller.url}/metered?take=13000`)).toBe(200);
    expect(await statusOf(`${seller.url}/sponsored?take=0`)).toBe(200);
    expect(await chain.usdcOf(terms.payTo)).toBe(119_000n);
  },
);

test('our facilitator names what is wrong with a payment, and reports a success once', async () => {
  const chain = await startTestBase();
  const { url, close } = await startOurFacilitator(chain);
  onTestFinished(close);
  const facilitator = new HTTPFacilitatorClient({ url });
  const { account } = await fundedBaseWallet(chain, { usdc: 3000n });
  const [payTo, stranger] = [newBaseAccount().address, newBaseAccount().address];
  const terms = { amount: '2000', payTo, maxTimeoutSeconds: 60, extra: { name: 'USDC', version: '2' } };
  const offer = { scheme: 'exact', network: BASE_SEPOLIA, asset: BASE_USDC, ...terms } as const;
  const signed = async (changes = {}) => ({
    ...(await new ExactEvmScheme(account).createPaymentPayload(2, { ...offer, ...changes })),
    accepted: offer,
  });
  const reasonFor = async (signedFor: object, asked = {}) =>
    (await facilitator.verify(await signed(signedFor), { ...offer, ...asked })).invalidReason;

  expect(await reasonFor({ amount: '1999' })).toMatch(/value_mismatch$/);
  expect(await reasonFor({ payTo: stranger })).toMatch(/recipient_mismatch$/);
  expect(await reasonFor({}, { asset: stranger })).toMatch(/not_supported$/);
  expect(await reasonFor({ extra: { name: 'USD Coin', version: '2' } })).toMatch(/signature$/);
  expect(await reasonFor({ maxTimeoutSeconds: -5 })).toMatch(/valid_before$/);
  const payment = await signed();
  const receipts = await Promise.all([1, 2, 3].map(() => facilitator.settle(payment, offer)));
  expect(receipts.flatMap(({ errorReason }) => errorReason ?? [])).toEqual(
    Array(2).fill('invalid_exact_evm_nonce_already_used'),
  );
  expect(await reasonFor({})).toMatch(/insufficient_balance$/);
  expect(await chain.usdcOf(payTo)).toBe(2000n);
});

test('files copied from a running chain, as a kill leaves them, give the same chain, even with the clock set back', async () => {
  const { chain, to, id, receipt } = await startWithTransfer();
  chain.advance(30 * DAY_MS);
  const head = await chain.client.getBlock();
  expect(head.number - receipt.blockNumber).toBe(30n * 43_200n);

  const directory = scratchDirectory();
  cpSync(chain.directory, directory, { recursive: true, filter: (path) => !path.includes('.lock') });
  const again = await startTestBase({ directory, now: () => 1_800_000_000_000 });
  expect(again.chainId).toBe(chain.chainId);
  expect(await again.client.getBlock()).toMatchObject({ hash: head.hash, timestamp: head.timestamp });
  expect(await again.client.getTransactionReceipt({ hash: id })).toEqual(receipt);
  const balanceAt = (blockNumber: bigint) =>
    again.client.readContract({ ...usdc, functionName: 'balanceOf', args: [to], blockNumber });
  const heights = [receipt.blockNumber - 1n, receipt.blockNumber, receipt.blockNumber + 5000n];
  expect(await Promise.all(heights.map(balanceAt))).toEqual([0n, 300n, 300n]);
  await expect(balanceAt(head.number + 1n)).rejects.toThrow('header not found');
});

test('a reorg takes a transaction out, and it can land again', async () => {
  const { chain, to, id, receipt } = await startWithTransfer();
  const [signed] = await chain.reorg(1);
  expect(await chain.usdcOf(to)).toBe(0n);
  await expect(chain.client.getBlock({ blockHash: receipt.blockHash })).rejects.toThrow('could not be found');
  const send = () => chain.client.sendRawTransaction({ serializedTransaction: signed as never });
  expect(await send()).toBe(id);
  await expect(send()).rejects.toThrow('nonce too low');
  expect(await chain.usdcOf(to)).toBe(300n);
});

test("the EVM's own test methods are not served", async () => {
  const { client } = await startTestBase();
  for (const method of ['hardhat_setBalance', 'eth_sendTransaction', 'evm_revert', 'constructor']) {
    await expect(client.request({ method, params: [] } as never)).rejects.toThrow('Method not found');
  }
});

test('the stand-in for a public node lags, and limits ranges and rates', async () => {
  const { chain, id, receipt } = await startWithTransfer();
  const node = await startPublicBase(chain.url);
  const client = baseClient(node.url);
  const logs = (blocks: bigint) =>
    client.getLogs({
      address: BASE_USDC,
      fromBlock: receipt.blockNumber,
      toBlock: receipt.blockNumber + blocks - 1n,
    });

  expect((await client.getBlock({ blockTag: 'finalized' })).number).toBe(receipt.blockNumber - 600n);
  expect(await logs(10n)).toMatchObject([{ transactionHash: id, blockHash: receipt.blockHash }]);
  await expect(logs(11n)).rejects.toThrow('10 block range');
  node.settings.lagBlocks = 1;
  expect(await logs(10n)).toEqual([]);
  await expect(client.getTransactionReceipt({ hash: id })).rejects.toThrow('could not be found');
  await Promise.allSettled(
    Array.from({ length: 60 }, (_, at) => client.getBlock({ blockNumber: BigInt(at) })),
  );
  expect(node.refused).not.toEqual([]);
});
