// The vendor with no buyer beside it: the same service that governor.ts builds, and no ledger, agent or loop.
import type { Chain } from '../shared/networks.ts';
import { buyersPlayKey } from './core/custody/play-key.ts';
import { createLocalNetwork, portsAfter } from './features/local-network/local-network.ts';
import { vendorOperations } from './features/vendor/operations/operations.ts';
import { createVendorService, type VendorServiceOptions } from './features/vendor/vendor-service.ts';
import { familyOf } from './payments/families.ts';
import { createLog, type Log } from './platform/log/log.ts';
import { createDispatch } from './platform/operations/dispatch.ts';
import type { Settings } from './platform/settings/settings.ts';
import { holdDataDirectory } from './platform/storage/data-directory.ts';

export interface VendorAloneOptions extends Pick<
  VendorServiceOptions,
  'isDaemon' | 'sealKey' | 'now' | 'clock' | 'scryptCost'
> {
  log?: Log;
}

export type VendorAlone = ReturnType<typeof openVendorAlone>;

export function openVendorAlone(settings: Settings, options: VendorAloneOptions) {
  const { dataDir } = settings;
  const hold = holdDataDirectory(dataDir);
  const { log = createLog(settings) } = options;
  // Whoever starts the local chain funds the play wallet, so that a buyer who comes later can pay.
  const buyerAddress = (chain: Chain) => buyersPlayKey(dataDir, familyOf, chain).address;
  const localNetwork = createLocalNetwork({
    ...options,
    dataDir,
    buyerAddress,
    ports: portsAfter(settings.port),
    log,
  });
  const vendorService = createVendorService({ ...options, dataDir, localNetwork, log });

  async function close(): Promise<void> {
    await vendorService.close();
    await localNetwork.close();
    hold.release();
  }
  let closing: Promise<void> | undefined;

  return {
    dataDir,
    log,
    dispatch: createDispatch({
      operations: vendorOperations,
      needs: { vendorService },
      log,
      findUpstreamTool: async () => undefined,
      mayGovern: async () => false,
      sealFor: async () => undefined,
      observe: () => null,
      onAgentCall() {},
    }),

    /** Opens the shop on each public network that is set up, and the local one if there is none or it is asked for. */
    async start(withLocal = false) {
      const shops = await vendorService.start();
      return shops.length > 0 && !withLocal ? shops : [...shops, await vendorService.shop('local')];
    },
    startLocalNetwork: () => localNetwork.start(),
    onChange: vendorService.onChange,
    close: () => (closing ??= close()),
  };
}
