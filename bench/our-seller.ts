// Our facilitator and our vendor, for play money. Each gives its URL and its address.
import { productsOn } from '../src/main/features/vendor/catalogue.ts';
import { openSetupFile } from '../src/main/features/vendor/setup-file.ts';
import { startLocalShop } from '../src/main/features/vendor/shop.ts';
import { startFacilitator } from '../src/main/local/facilitator/facilitator.ts';
import type { SettledChain } from '../src/main/local/settlement.ts';
import { connect } from '../src/main/payments/families.ts';
import { chainOn } from '../src/shared/networks.ts';

const port = { port: 0 };

export async function startOurFacilitator(chain: SettledChain) {
  return { ...(await startFacilitator({ port, chains: [chain] })), address: chain.signer };
}

export async function startOurVendor(
  directory: string,
  chain: string,
  chainUrl: string,
  facilitatorUrl: string,
) {
  const setup = openSetupFile(directory);
  const chainId = await (await connect(chainOn('local', chain), chainUrl)).check();
  return startLocalShop({
    directory,
    port,
    network: 'local',
    chains: { [chain]: { chainId, chainUrl, facilitatorUrl } },
    products: () => productsOn('local', setup.read()),
    log: console.error,
    onChange() {},
  });
}
