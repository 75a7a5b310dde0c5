import { useState } from 'react';
import { type Network, PLAY_NETWORKS } from '../../shared/networks.ts';
import { useOperation } from '../client/operations.ts';
import { Choice, type ChoiceProps } from '../ui/choice.tsx';
import { Select } from '../ui/select.tsx';
import { NETWORK_NAMES } from '../ui/words.ts';

/** The play networks, and the public ones that the operator has turned on. */
export function useNetworks(): Network[] {
  const setups = useOperation('list_networks', {}).data?.networks ?? [];
  return [...PLAY_NETWORKS, ...setups.filter(({ enabled }) => enabled).map(({ network }) => network)];
}

export function NetworkChoice(choice: { value: Network; onChange: (network: Network) => void }) {
  return (
    <Choice
      label="Network"
      options={useNetworks()}
      nameOf={(network) => NETWORK_NAMES[network]}
      value={choice.value}
      onChange={(network) => {
        rememberNetwork(network);
        choice.onChange(network);
      }}
    />
  );
}

export function NetworkSelect<One extends Network>(
  choice: Omit<ChoiceProps<One>, 'label'> & { label?: string },
) {
  return <Select label="Network" nameOf={(network) => NETWORK_NAMES[network]} {...choice} />;
}

let lastChosen: Network = 'local';

/** Makes the next page open on this network. */
export function rememberNetwork(network: Network): void {
  lastChosen = network;
}

/** The network that a page shows. The choice carries over to other pages while that network is on. */
export function useChosenNetwork({ neverOpensOn }: { neverOpensOn?: Network } = {}) {
  const [chosen, setChosen] = useState(lastChosen === neverOpensOn ? 'local' : lastChosen);
  return [useNetworks().includes(chosen) ? chosen : 'local', setChosen] as const;
}
