// The chain, the official seller and the official facilitator that all buyers meet.
import { chainOn } from '../../src/shared/networks.ts';
import { connect } from '../../src/main/payments/families.ts';
import { startProcess } from '../fork.ts';
import { scratchDirectory } from '../harness.ts';
import { startOfficialSide } from '../official-side.ts';
import type { ChainName } from './buyer.ts';

export type Market = Awaited<ReturnType<typeof startMarket>>;

export async function startBase(cleanup: AsyncDisposableStack, blockMs: number) {
  const { first, ask: fund } = await startProcess(
    cleanup,
    'peers/base-process.ts',
    scratchDirectory(cleanup),
    String(blockMs),
  );
  const [rpcUrl = '', sellerUrl = '', payTo = '', url = '', address = ''] = first.split(' ');
  return { dataDir: scratchDirectory(cleanup), rpcUrl, payTo, sellerUrl, fund, vendor: { url, address } };
}

export async function startMarket(cleanup: AsyncDisposableStack, chain: ChainName, blockMs = 0) {
  const market = await (chain === 'base' ? startBase(cleanup, blockMs) : startOfficialSide(cleanup));
  const node = await connect(chainOn('devnet', chain), market.rpcUrl);
  return { ...market, chain, usdcOf: async (address: string) => (await node.balances(address)).usdc };
}
