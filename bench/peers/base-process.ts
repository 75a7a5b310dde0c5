// A Base chain with the official facilitator and seller, and ours. It sends where they are, and funds each address
// that it is sent.
import { on } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { onBase } from '../../src/main/local/facilitator/chains.ts';
import { faults, startFaultyRpc } from '../../test/support/faulty-rpc.ts';
import { newBaseAccount, openTestBase } from '../../test/support/local-base.ts';
import { startOfficialBaseFacilitator, startOfficialBaseSeller } from '../../test/support/official-base.ts';
import { startOurFacilitator, startOurVendor } from '../our-seller.ts';

const chain = await openTestBase(process.argv[2] ?? '');
const blockMs = Number(process.argv[3] ?? 0);

/** The local chain mines each transaction at once. A public one gives the receipts of a whole block together. */
async function inBlocks(): Promise<string> {
  const node = await startFaultyRpc(chain.url);
  node.isLimited = false;
  node.fault = faults.only('eth_getTransactionReceipt', async (_call, forward) => {
    await sleep(blockMs - (Date.now() % blockMs));
    return { result: z.object({ result: z.unknown() }).parse(await forward()).result };
  });
  return node.url;
}
const facilitator = await startOfficialBaseFacilitator({
  ...chain,
  url: blockMs > 0 ? await inBlocks() : chain.url,
});
const payTo = newBaseAccount().address;
const seller = await startOfficialBaseSeller({ facilitatorUrl: facilitator.url, payTo });

const ours = await startOurFacilitator(onBase(chain));
const vendor = await startOurVendor(join(chain.directory, 'vendor'), 'base', chain.url, ours.url);

process.send?.([chain.url, seller.url, payTo, vendor.url, vendor.address].join(' '));
for await (const [address] of on(process, 'message', { close: ['disconnect'] })) {
  await chain.fund(String(address), { usdc: 1_000_000_000n });
  process.send?.('funded');
}
process.exit();
