import { useState } from 'react';
import { type Network, PLAY_NETWORKS, PUBLIC_NETWORKS } from '../../shared/networks.ts';
import { type Output, useOperation } from '../client/operations.ts';
import { leavePage } from '../client/unsaved.ts';
import { NetworkChoice } from '../ui/network.tsx';

export type Setup = Output<'list_networks'>['networks'][number];

export const setupsIn = ({ networks, other_chains }: Output<'list_networks'>) => [
  ...networks,
  ...other_chains,
];

/** One for each public chain. */
export function useSetups(): Setup[] {
  const { data } = useOperation('list_networks', {});
  return data ? setupsIn(data) : [];
}

/** The play networks, and the public ones on which the operator has turned a chain on. */
export function useNetworks(): Network[] {
  // A model provider needs no wallet, and its network has caps and spending to show.
  const providers = useOperation('list_providers', {}, { throttleMs: 1000 }).data?.providers ?? [];
  const setups = [...useSetups().filter(({ enabled }) => enabled), ...providers];
  return [
    ...PLAY_NETWORKS,
    ...PUBLIC_NETWORKS.filter((name) => setups.some(({ network }) => network === name)),
  ];
}

/** The choice at the head of a page that shows one network. */
export function PageNetwork({ value, onChange }: { value: Network; onChange: (network: Network) => void }) {
  const choose = (network: Network) => leavePage(() => onChange(network));
  return <NetworkChoice options={useNetworks()} value={value} onChange={choose} />;
}

let lastChosen: Network = 'local';

/** Makes the next page open on this network. */
export function rememberNetwork(network: Network): void {
  lastChosen = network;
}

/** The network that a page shows. The choice carries over to other pages while that network is on. */
export function useChosenNetwork({ neverOpensOn }: { neverOpensOn?: Network } = {}) {
  const [chosen, setChosen] = useState(lastChosen === neverOpensOn ? 'local' : lastChosen);
  function choose(network: Network): void {
    rememberNetwork(network);
    setChosen(network);
  }
  return [useNetworks().includes(chosen) ? chosen : 'local', choose] as const;
}
