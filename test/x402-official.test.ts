import { describe, expect, onTestFinished, test } from 'vitest';
import { fromPayment } from '../src/main/payments/solana/payment.ts';
import { askPrice, termsOf } from '../src/main/payments/x402/inspect-seller.ts';
import { checkFacilitator } from '../src/main/payments/x402/facilitator-support.ts';
import { exact } from '../src/main/payments/solana/exact/scheme.ts';
import { chainOn } from '../src/shared/networks.ts';
import { methodsOn } from '../src/main/payments/families.ts';
import { forkOfficial } from './support/official-process.ts';
import { SUMMARY_SCHEMA } from './support/official-seller.ts';
import { CHAIN_NAMES, type ChainName } from './support/public-chain.ts';
import { serviceAt, startBuyer } from './support/x402-buyer.ts';

async function startMarket(on: ChainName = 'solana') {
  const buyer = await startBuyer({ on });
  const { v1, v2, ...terms } = await buyer.startOfficial();
  return { ...buyer, ...terms, sellers: { 1: v1, 2: v2 } };
}

describe.for(CHAIN_NAMES)('on %s', (on) => {
  test.for([
    [1, 'GET', '/weather', { city: 'São Paulo & co+' }],
    [2, 'GET', '/weather', { city: 'São Paulo & co+' }],
    [2, 'POST', '/summary', { text: 'One. Two.' }],
  ] as const)('pays a v%i seller at %s %s', async ([version, method, path, input]) => {
    const { buy, sellers, payTo, balanceOf, spent } = await startMarket(on);
    const { answer, verdict } = await buy(
      serviceAt(sellers[version].url + path, payTo, method),
      JSON.stringify(input),
    );

    expect(answer).toMatchObject({ problem: null, goods: { mediaType: 'application/json' } });
    expect(JSON.parse(Buffer.from(answer.goods!.body).toString())).toEqual(input);
    expect(verdict).toEqual({ state: 'settled', receipt: answer.claimedReceipt });
    expect([await spent(), await balanceOf(payTo)]).toEqual([2000n, 2000n]);
  });
});

test.for(['/weather', '/fixed-memo'])(
  '20 purchases of %s on one blockhash are 20 transfers',
  async (path) => {
    const { buy, sellers, payTo, spent } = await startMarket();
    const service = serviceAt(sellers[2].url + path, payTo, 'GET');
    const purchases = await Promise.all(Array.from({ length: 20 }, () => buy(service)));

    expect(new Set(purchases.map(({ payment }) => fromPayment(payment).expiryHeight)).size).toBe(1);
    expect(new Set(purchases.map(({ verdict }) => verdict.state === 'settled' && verdict.receipt)).size).toBe(
      20,
    );
    expect(await spent()).toBe(40_000n);
  },
);

test('pays the official seller in a child process', async () => {
  const { buy, facilitatorUrl, payTo } = await startMarket();
  const seller = await forkOfficial({ role: 'seller', facilitatorUrl, payTo });
  onTestFinished(() => seller.close());
  expect((await buy(serviceAt(`${seller.url}/weather`, payTo, 'GET'))).verdict.state).toBe('settled');
});

test('a pasted URL gives the price, the payee, the method and the published schema', async () => {
  const { sellers, payTo } = await startMarket();
  const common = { amount: 2000n, payTo, mimeType: 'application/json', warnings: [] };
  const inspectSeller = async (query, methods) => termsOf(query, await askPrice(query), methods);

  const url = `${sellers[2].url}/summary`;
  expect(await inspectSeller({ url }, methodsOn('local'))).toEqual({
    ...common,
    endpoint: { url, method: 'POST', allowPrivate: true },
    x402Version: 2,
    description: 'A summary',
    inputSchema: SUMMARY_SCHEMA,
  });
  expect(await inspectSeller({ url: `${sellers[1].url}/weather` }, methodsOn('local'))).toMatchObject({
    ...common,
    endpoint: { method: 'GET' },
    x402Version: 1,
    inputSchema: { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] },
  });
  await expect(inspectSeller({ url }, methodsOn('mainnet'))).rejects.toThrow('no offer on mainnet');
  await expect(inspectSeller({ url: `${url}/none` }, methodsOn('local'))).rejects.toThrow('HTTP 404');
});

test("a facilitator's support is checked for one network", async () => {
  const { facilitatorUrl, feePayer, sellers } = await startMarket();
  expect(await checkFacilitator(`${facilitatorUrl}/`, chainOn('devnet'), exact)).toEqual([
    { x402Version: 2, extra: { feePayer } },
    { x402Version: 1, extra: { feePayer } },
  ]);
  await expect(checkFacilitator(facilitatorUrl, chainOn('mainnet'), exact)).rejects.toThrow(
    'does not settle exact payments',
  );
  await expect(checkFacilitator(sellers[2].url, chainOn('devnet'), exact)).rejects.toThrow('HTTP 404');
});
