// Our facilitator, or with `facilitatorUrl` our vendor, in a process of its own. It sends its URL and its address.
import { once } from 'node:events';
import { z } from 'zod';
import '../src/main/payments/solana/quiet-bigint.ts';

const { directory, chainUrl, facilitatorUrl } = z
  .object({ directory: z.string(), chainUrl: z.string(), facilitatorUrl: z.string().optional() })
  .parse(JSON.parse(process.argv[2] ?? ''));
const places = { directory, port: { port: 0 } };

async function facilitator() {
  const { startFacilitator } = await import('../src/main/local/facilitator/facilitator.ts');
  const solana = (await import('../src/main/local/facilitator/chains.ts')).onSolana(directory, chainUrl);
  return { ...(await startFacilitator({ ...places, chains: [solana] })), address: solana.signer };
}

async function vendor(url: string) {
  const [{ startLocalShop }, { productsOn }, { openSetupFile }, { createRpc }] = await Promise.all([
    import('../src/main/features/vendor/shop.ts'),
    import('../src/main/features/vendor/catalogue.ts'),
    import('../src/main/features/vendor/setup-file.ts'),
    import('../src/main/payments/solana/rpc.ts'),
  ]);
  const setup = openSetupFile(directory);
  return startLocalShop({
    ...places,
    network: 'local',
    chains: { solana: { chainId: await createRpc(chainUrl).getIdentity(), chainUrl, facilitatorUrl: url } },
    products: () => productsOn('local', setup.read()),
    log: console.error,
    onChange() {},
  });
}

const server = await (facilitatorUrl ? vendor(facilitatorUrl) : facilitator());
process.send?.(`${server.url} ${server.address}`);
await once(process, 'disconnect');
await server.close();
