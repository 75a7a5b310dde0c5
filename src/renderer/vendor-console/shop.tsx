// The shop that the console is showing, for every page to read.
import { createContext, use } from 'react';
import { type ChainNetwork, isPublic } from '../../shared/networks.ts';
import { type Output, useOperation } from '../client/operations.ts';
import { usePassphrase } from '../ui/passphrase-fields.tsx';

export type Status = Output<'vendor_status'>;
export type ChainStatus = Status['chains'][number];
export type NetworkSetup = Output<'vendor_setup'>['networks'][number];
export type ChainSetup = NetworkSetup['chains'][number];

/** A public node is asked no more often than this. */
const PUBLIC_THROTTLE_MS = 3000;
/** Nothing announces a deposit, or a server that has gone down or come back. A hidden window does not ask. */
const STATUS_EVERY_MS = 10_000;

interface Shop {
  network: ChainNetwork;
  /** Undefined for the local network, and for a public network that is not set up. */
  networkSetup: NetworkSetup | undefined;
  hasPassphrase: boolean;
}

export const ShopContext = createContext<Shop>({
  network: 'local',
  networkSetup: undefined,
  hasPassphrase: false,
});

export const useShop = () => use(ShopContext);

export function useStatus(other?: ChainNetwork) {
  const shown = useShop().network;
  const network = other ?? shown;
  return useOperation(
    'vendor_status',
    { network },
    { throttleMs: isPublic(network) ? PUBLIC_THROTTLE_MS : 0, refetchInterval: STATUS_EVERY_MS },
  );
}

/** The console never stays unlocked: each dialog that needs the passphrase asks for it, once there is one. */
export function usePassphraseIfSet() {
  const asked = usePassphrase("Vendor's passphrase");
  return useShop().hasPassphrase ? asked : ([undefined, null] as const);
}
