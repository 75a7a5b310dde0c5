import { startProcess } from './fork.ts';
import { median, millisecondsOf, scratchDirectory } from './harness.ts';
import { startOfficialSide } from './official-side.ts';
import { startBase } from './peers/markets.ts';

const COUNT = 320;
const [WARM_ROUNDS, ROUNDS] = [3, 5];

async function startSolana(cleanup: AsyncDisposableStack) {
  const official = await startOfficialSide(cleanup);
  async function startOurs(facilitatorUrl?: string) {
    const setup = { directory: scratchDirectory(cleanup), chainUrl: official.rpcUrl, facilitatorUrl };
    const { first } = await startProcess(cleanup, 'seller-process.ts', JSON.stringify(setup));
    const [url = '', address = ''] = first.split(' ');
    await official.fund(address);
    return { url, address };
  }
  return { ...official, vendor: await startOurs((await startOurs()).url) };
}

/**
 * The two sides take turns on one chain, with 16 requests in flight. Ours commits each purchase and each order to
 * disk twice, and both ends look for the payment on the chain.
 */
export async function paidRequests(chain: 'solana' | 'base'): Promise<object[]> {
  await using cleanup = new AsyncDisposableStack();
  const market = await (chain === 'base' ? startBase(cleanup, 0) : startSolana(cleanup));
  const { dataDir, rpcUrl, payTo, sellerUrl, fund, vendor } = market;
  const buyer = chain === 'base' ? 'devnet' : 'local';

  const sides = [];
  for (const side of [
    { buyer: 'official', url: `${sellerUrl}/weather`, payTo },
    { buyer, url: `${vendor.url}/api/summary`, method: 'POST', payTo: vendor.address },
  ]) {
    const { first: address, ask } = await startProcess(
      cleanup,
      'buyer-process.ts',
      JSON.stringify({ ...side, chain, dataDir, rpcUrl }),
    );
    await fund(address);
    sides.push({ ask, rates: new Array<number>() });
  }
  for (let round = 0; round < WARM_ROUNDS + ROUNDS; round++) {
    for (const { ask, rates } of sides) {
      const tookMs = await millisecondsOf(() => ask(COUNT));
      if (round >= WARM_ROUNDS) rates.push((1000 * COUNT) / tookMs);
    }
  }

  const [theirs = NaN, ours = NaN] = sides.map(({ rates }) => median(rates));
  return [
    {
      'Governor /s': Math.round(ours),
      'official /s': Math.round(theirs),
      ratio: Number((ours / theirs).toFixed(2)),
      'at least': 2,
    },
  ];
}
