import { keyFromSeed, newSeed } from '../src/main/core/custody/key.ts';
import { forkOfficial } from '../test/support/official-process.ts';
import { startProcess } from './fork.ts';
import { scratchDirectory } from './harness.ts';

/** The local chain of a new data directory, and on it the official facilitator and seller. Each is a process. */
export async function startOfficialSide(cleanup: AsyncDisposableStack) {
  const dataDir = scratchDirectory(cleanup);
  const { first: rpcUrl, ask: fund } = await startProcess(cleanup, 'chain-process.ts', dataDir);
  const start = async (role: Parameters<typeof forkOfficial>[0]) =>
    cleanup.adopt(await forkOfficial(role), (one) => one.close());

  const facilitator = await start({ role: 'facilitator', rpcUrl });
  const payTo = keyFromSeed(newSeed()).address;
  for (const address of [facilitator.feePayer ?? '', payTo]) await fund(address);
  const seller = await start({ role: 'seller', facilitatorUrl: facilitator.url, payTo });
  return { dataDir, rpcUrl, payTo, sellerUrl: seller.url, facilitatorUrl: facilitator.url, fund };
}
