// The vendor with no buyer beside it: the same office as governor.ts builds, and no ledger, agent or loop.
import './chain/quiet-bigint.ts';
import { createLog, type Log } from './plumbing/log/log.ts';
import { createDispatch } from './plumbing/operations/dispatch.ts';
import { holdDataDirectory } from './plumbing/storage/data-directory.ts';
import type { Settings } from './settings/settings.ts';
import { createLocalNetwork, portsAfter } from './spending/local-network/local-network.ts';
import { createOffice, type OfficeOptions } from './vendor/office.ts';
import { vendorOperations } from './vendor/operations/operations.ts';
import { buyersPlayKey } from './wallet/keypair-file.ts';

export interface VendorAloneOptions extends Pick<
  OfficeOptions,
  'lasting' | 'sealKey' | 'now' | 'clock' | 'scryptCost'
> {
  log?: Log;
}

export type VendorAlone = ReturnType<typeof openVendorAlone>;

export function openVendorAlone(settings: Settings, options: VendorAloneOptions) {
  const { dataDir } = settings;
  const hold = holdDataDirectory(dataDir);
  const ownLog = createLog(settings);
  const { log = ownLog } = options;
  // Whoever starts the local chain funds the play wallet, so that a buyer who comes later can pay.
  const buyerAddress = () => buyersPlayKey(dataDir).address;
  const localNetwork = createLocalNetwork({
    ...options,
    dataDir,
    buyerAddress,
    ports: portsAfter(settings.port),
    log,
  });
  const office = createOffice({ ...options, dataDir, localNetwork, log });

  async function close(): Promise<void> {
    await office.close();
    await localNetwork.close();
    await ownLog.flush();
    hold.release();
  }
  let closing: Promise<void> | undefined;

  return {
    dataDir,
    log,
    dispatch: createDispatch({
      operations: vendorOperations,
      needs: { office },
      log,
      findUpstreamTool: async () => undefined,
      mayGovern: async () => false,
      sealFor: async () => undefined,
      observe: () => null,
      onAgentCall() {},
    }),

    /** Opens the shop on each public network that is set up, and the local one if there is none or it is asked for. */
    async start(withLocal = false) {
      const shops = await office.start();
      return shops.length > 0 && !withLocal ? shops : [...shops, await office.shop('local')];
    },
    startLocalNetwork: () => localNetwork.start(),
    onChange: office.onChange,
    close: () => (closing ??= close()),
  };
}
