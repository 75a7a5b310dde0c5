import { join } from 'node:path';
import { hasCode } from '../../../shared/errors.ts';
import type { Chain } from '../../../shared/networks.ts';
import { startLocalBase } from '../../local/base/local-base.ts';
import { onBase, onSolana } from '../../local/facilitator/chains.ts';
import { startFacilitator } from '../../local/facilitator/facilitator.ts';
import type { SettledChain } from '../../local/settlement.ts';
import { startLocalChain } from '../../local/solana/local-chain.ts';
import type { PortChoice } from '../../platform/http/listen.ts';
import { productsOn } from '../vendor/catalogue.ts';
import { vendorDirectory } from '../vendor/directory.ts';
import { openSetupFile } from '../vendor/setup-file.ts';
import { startLocalShop, type Shop } from '../vendor/shop.ts';
import type { PaidOrder } from '../vendor/views.ts';
import type { Endpoints } from './endpoints.ts';

const USDC = 1_000_000n;
const SOL = 10n ** 9n;
const ETH = 10n ** 18n;

export interface ServerOptions {
  dataDir: string;
  /** Called only when the servers start, so that no key is made before one is needed. */
  buyerAddress: (chain: Chain) => string;
  ports: Record<'solana' | 'base' | 'facilitator' | 'vendor', PortChoice>;
  now?: () => number;
  log: (message: string) => void;
  onVendorChange: (paid?: PaidOrder) => void;
}

interface RunningChain {
  id: string;
  url: string;
  settled: SettledChain;
  /** Gives a wallet this much USDC and one of the chain's coin, the first time that the chain sees it. */
  fundOnce(address: string, usdc: bigint): void | Promise<void>;
}

/** Null where its binary cannot load, as on Windows. */
async function startSolana(
  { dataDir, ports, now }: ServerOptions,
  opened: AsyncDisposableStack,
): Promise<RunningChain | null> {
  const chain = await startLocalChain({
    directory: join(dataDir, 'local-chain'),
    port: ports.solana,
    now,
  }).catch((error: unknown) => (hasCode(error, 'LOCAL_CHAIN_UNAVAILABLE') ? null : Promise.reject(error)));
  if (!chain) return null;
  opened.defer(() => chain.close());
  const settled = onSolana(join(dataDir, 'facilitator'), chain.url);
  chain.fundOnce(settled.signer, { lamports: 10_000n * SOL });
  return {
    id: chain.chainId,
    url: chain.url,
    settled,
    fundOnce: (address, usdc) => chain.fundOnce(address, { usdc, lamports: SOL }),
  };
}

async function startBase(
  { dataDir, ports, now }: ServerOptions,
  opened: AsyncDisposableStack,
): Promise<RunningChain> {
  const chain = await startLocalBase({ directory: join(dataDir, 'local-chain'), port: ports.base, now });
  opened.defer(() => chain.close());
  return {
    id: chain.chainId,
    url: chain.url,
    settled: onBase(chain),
    fundOnce: (address, usdc) => chain.fundOnce(address, { usdc, wei: ETH }),
  };
}

/** Starts the chains, the facilitator and the vendor, and funds each play wallet. `opened` stops them. */
export async function startServers(
  options: ServerOptions,
  opened: AsyncDisposableStack,
): Promise<{ endpoints: Endpoints; vendor: Shop }> {
  const { dataDir, buyerAddress, ports, now, log, onVendorChange } = options;
  const chains = [await startSolana(options, opened), await startBase(options, opened)].filter(
    (one) => one !== null,
  );
  const byName = <Value>(valueOf: (one: RunningChain) => Value) =>
    Object.fromEntries(chains.map((one) => [one.settled.chain.name, valueOf(one)]));
  for (const one of chains) await one.fundOnce(buyerAddress(one.settled.chain), 100n * USDC);

  const facilitator = await startFacilitator({
    port: ports.facilitator,
    chains: chains.map(({ settled }) => settled),
    listings: () => vendor.listings(),
  });
  opened.defer(() => facilitator.close());

  const setup = openSetupFile(vendorDirectory(dataDir));
  const vendor = await startLocalShop({
    directory: vendorDirectory(dataDir),
    port: ports.vendor,
    network: 'local',
    chains: byName(({ id, url }) => ({ chainId: id, chainUrl: url, facilitatorUrl: facilitator.url })),
    products: () => productsOn('local', setup.read()),
    now,
    log,
    onChange: onVendorChange,
  });
  opened.defer(() => vendor.close());
  const vendorOn = ({ settled }: RunningChain) => vendor.chainNamed(settled.chain.name).address;
  for (const one of chains) await one.fundOnce(vendorOn(one), 0n);

  const published = byName((one) => ({
    chainId: one.id,
    chainUrl: one.url,
    vendorAddress: vendorOn(one),
    feePayer: one.settled.signer,
  }));
  return { endpoints: { chains: published, facilitatorUrl: facilitator.url, vendorUrl: vendor.url }, vendor };
}
