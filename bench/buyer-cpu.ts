import { startProcess } from './fork.ts';
import { median } from './harness.ts';
import { startMarket } from './peers/markets.ts';

const COUNT = 480;
const [WARM_ROUNDS, ROUNDS] = [3, 5];

/**
 * Each buyer pays one seller made of the official packages, 16 at a time. Governor's cost has the durable ledger,
 * the signature, the chain check and its upkeep. On Devnet it also has the replay of the journal.
 */
export async function buyerCpu(chain: 'solana' | 'base' = 'solana', blockMs = 0): Promise<object[]> {
  await using cleanup = new AsyncDisposableStack();
  const { dataDir, rpcUrl, payTo, sellerUrl, fund } = await startMarket(cleanup, chain, blockMs);

  const buyers = [];
  for (const buyer of chain === 'base' ? ['official', 'devnet'] : ['official', 'local', 'devnet']) {
    const setup = { buyer, chain, dataDir, rpcUrl, payTo, url: `${sellerUrl}/weather` };
    const { first: address, ask } = await startProcess(cleanup, 'buyer-process.ts', JSON.stringify(setup));
    await fund(address);
    buyers.push({ buyer, ask, usedMs: 0, costsMs: new Array<number>() });
  }
  for (let round = 0; round < WARM_ROUNDS + ROUNDS; round++) {
    for (const one of buyers) {
      const usedMs = Number(await one.ask(COUNT));
      if (round >= WARM_ROUNDS) one.costsMs.push((usedMs - one.usedMs) / COUNT);
      one.usedMs = usedMs;
    }
  }

  const [official, ...ours] = buyers;
  const theirsMs = median(official?.costsMs ?? []);
  return ours.map(({ buyer, costsMs }) => ({
    network: buyer,
    'Governor ms': Number(median(costsMs).toFixed(2)),
    '@x402/fetch ms': Number(theirsMs.toFixed(2)),
    ratio: Number((median(costsMs) / theirsMs).toFixed(2)),
    'at most': 0.5,
  }));
}
