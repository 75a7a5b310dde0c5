import { isRealMoney, type Network } from '../../shared/networks.ts';
import { NETWORK_NAMES, NETWORK_NOTES } from './words.ts';

/** Name a network with this wherever an amount is shown, so that real money is always marked. */
export function NetworkName({ network }: { network: Network }) {
  if (!isRealMoney(network)) return NETWORK_NAMES[network];
  return <span className="badge real">Mainnet · real money</span>;
}

/** For the summary of a page that shows one network. */
export function NetworkNote({ network }: { network: Network }) {
  return (
    <>
      {isRealMoney(network) && <NetworkName network={network} />} {NETWORK_NOTES[network]}
    </>
  );
}
