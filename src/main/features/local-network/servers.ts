import { join } from 'node:path';
import { chainOn } from '../../../shared/networks.ts';
import { startLocalChain } from '../../local/solana/local-chain.ts';
import type { PortChoice } from '../../platform/http/listen.ts';
import { productsOn } from '../vendor/catalogue.ts';
import { vendorDirectory } from '../vendor/directory.ts';
import { startFacilitator } from '../../local/facilitator/facilitator.ts';
import { howToCall, offerOn, pathOf } from '../vendor/offers.ts';
import { openSetupFile } from '../vendor/setup-file.ts';
import { startLocalShop, type Shop } from '../vendor/shop.ts';
import type { PaidOrder } from '../vendor/views.ts';
import type { Endpoints } from './endpoints.ts';

const USDC = 1_000_000n;
const SOL = 1_000_000_000n;

export interface ServerOptions {
  dataDir: string;
  /** Called only when the servers start, so that no key is made before one is needed. */
  buyerAddress: () => string;
  ports: { chain: PortChoice; facilitator: PortChoice; vendor: PortChoice };
  now?: () => number;
  log: (message: string) => void;
  onVendorChange: (paid?: PaidOrder) => void;
}

/** Starts the three servers, and funds each play wallet the first time that the chain sees it. `opened` stops them. */
export async function startServers(
  { dataDir, buyerAddress, ports, now, log, onVendorChange }: ServerOptions,
  opened: AsyncDisposableStack,
): Promise<{ endpoints: Endpoints; vendor: Shop }> {
  const chain = await startLocalChain({ directory: join(dataDir, 'local-chain'), port: ports.chain, now });
  opened.defer(() => chain.close());
  chain.fundOnce(buyerAddress(), { usdc: 100n * USDC, lamports: SOL });

  const facilitator = await startFacilitator({
    directory: join(dataDir, 'facilitator'),
    port: ports.facilitator,
    chainUrl: chain.url,
  });
  opened.defer(() => facilitator.close());
  chain.fundOnce(facilitator.feePayer, { lamports: 10_000n * SOL });

  const setup = openSetupFile(vendorDirectory(dataDir));
  const products = () => productsOn('local', setup.read());
  const vendor = await startLocalShop({
    directory: vendorDirectory(dataDir),
    port: ports.vendor,
    network: 'local',
    chainId: chain.chainId,
    chainUrl: chain.url,
    facilitatorUrl: facilitator.url,
    products,
    now,
    log,
    onChange: onVendorChange,
  });
  opened.defer(() => vendor.close());
  chain.fundOnce(vendor.address, { lamports: SOL });
  facilitator.list(() =>
    products().map((product) => ({
      resource: vendor.url + pathOf(product),
      description: product.description,
      accepts: [offerOn(product.price, chainOn('local'), vendor.address, { feePayer: facilitator.feePayer })],
      extensions: { bazaar: howToCall(product) },
    })),
  );

  const endpoints = {
    chainId: chain.chainId,
    chainUrl: chain.url,
    facilitatorUrl: facilitator.url,
    vendorUrl: vendor.url,
    vendorAddress: vendor.address,
    feePayer: facilitator.feePayer,
  };
  return { endpoints, vendor };
}
