// The shop that the console is showing, for every page to read.
import { createContext, use } from 'react';
import { type ChainNetwork, isPublic } from '../../shared/networks.ts';
import { useOperation, type Output } from '../client/operations.ts';
import { usePassphrase } from '../ui/passphrase-fields.tsx';

export type Status = Output<'vendor_status'>;
export type ChainStatus = Status['chains'][number];
export type NetworkSetup = Output<'vendor_setup'>['networks'][number];
export type ChainSetup = NetworkSetup['chains'][number];

/** A public node is asked no more often than this. */
const PUBLIC_THROTTLE_MS = 3000;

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

export function useStatus() {
  const { network } = useShop();
  return useOperation(
    'vendor_status',
    { network },
    { throttleMs: isPublic(network) ? PUBLIC_THROTTLE_MS : 0 },
  );
}

/** The console never stays unlocked: each dialog that needs the passphrase asks for it, once there is one. */
export function usePassphraseIfSet() {
  const asked = usePassphrase("Vendor's passphrase");
  return useShop().hasPassphrase ? asked : ([undefined, null] as const);
}
