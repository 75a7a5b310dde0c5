import { chainOf, isRealMoney, type Network } from '../../shared/networks.ts';
import { Choice, type ChoiceProps, Select } from './choice.tsx';
import { NETWORK_NAMES, NETWORK_NOTES } from './words.ts';

/** Name a network with this wherever an amount is shown, so that real money is always marked. */
export function NetworkName({ network }: { network: Network }) {
  if (!isRealMoney(network)) return NETWORK_NAMES[network];
  return <span className="badge real">{NETWORK_NAMES[network]}</span>;
}

/** The network, and the chain if there is one. */
export function ChainName({ network, chain }: { network: Network; chain: string | null }) {
  return (
    <>
      <NetworkName network={network} />
      {network !== 'sandbox' && chain !== null && ` · ${chainOf({ network, chain }).title}`}
    </>
  );
}

/** For the summary of a page that shows one network. */
export function NetworkNote({ network }: { network: Network }) {
  return (
    <>
      {isRealMoney(network) && <NetworkName network={network} />} {NETWORK_NOTES[network]}
    </>
  );
}

type NetworkChoiceProps<One extends Network> = Omit<ChoiceProps<One>, 'label'> & { label?: string };

export function NetworkChoice<One extends Network>(choice: NetworkChoiceProps<One>) {
  return <Choice label="Network" nameOf={(network) => NETWORK_NAMES[network]} {...choice} />;
}

export function NetworkSelect<One extends Network>(choice: NetworkChoiceProps<One>) {
  return <Select label="Network" nameOf={(network) => NETWORK_NAMES[network]} {...choice} />;
}
