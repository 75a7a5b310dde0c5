import { z } from 'zod';

/** What each network's money is worth. Every list and check below follows from this. */
const MONEY = {
  sandbox: 'simulated',
  local: 'play',
  devnet: 'test',
  mainnet: 'real',
} as const satisfies Record<string, 'simulated' | 'play' | 'test' | 'real'>;

export type Network = keyof typeof MONEY;
type Money = (typeof MONEY)[Network];
type NetworkWith<Kind> = { [Name in Network]: (typeof MONEY)[Name] extends Kind ? Name : never }[Network];

function networksWith<Kind extends Money>(...kinds: Kind[]): readonly NetworkWith<Kind>[] {
  return Object.entries(MONEY)
    .filter((entry): entry is [NetworkWith<Kind>, Kind] => kinds.some((kind) => kind === entry[1]))
    .map(([network]) => network);
}

export const NETWORKS = networksWith('simulated', 'play', 'test', 'real');
export const PLAY_NETWORKS = networksWith('simulated', 'play');
export const PUBLIC_NETWORKS = networksWith('test', 'real');
export const CHAIN_NETWORKS = networksWith('play', 'test', 'real');

export type PublicNetwork = (typeof PUBLIC_NETWORKS)[number];
export type ChainNetwork = (typeof CHAIN_NETWORKS)[number];

export const networkName = z.enum(NETWORKS);
export const publicNetworkName = z.enum(PUBLIC_NETWORKS);
export const chainNetworkName = z.enum(CHAIN_NETWORKS);

/** What the operator types to turn mainnet on. */
export const MAINNET_CONFIRMATION = 'spend real money';

export function isPublic(network: Network): network is PublicNetwork {
  return MONEY[network] !== 'simulated' && MONEY[network] !== 'play';
}

export const isRealMoney = (network: Network) => MONEY[network] === 'real';

/** One chain of one network. */
export interface Chain {
  network: ChainNetwork;
  /** Its name within the network. */
  name: string;
  /** Which code speaks to it: a name in `payments/families.ts`. */
  family: string;
  /** x402 v2's name. */
  caip2: string;
  /** x402 v1's name, if it has one. */
  shortName: string | null;
  /** How its nodes identify it, such as by a genesis hash. */
  nodeId: string;
  /** The address of its USDC. */
  usdc: string;
  /** A URL in which `{kind}` stands for `tx` or `address`, and `{id}` for which one. */
  explorer: string | null;
  defaultNode: string | null;
  defaultFacilitator: string | null;
  /** Tells the operator how to fund a wallet. */
  funding: string;
}

const SOLANA_DEVNET = {
  name: 'solana',
  family: 'solana',
  caip2: 'solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1',
  shortName: 'solana-devnet',
  nodeId: 'EtWTRABZaYq6iMfeYKouRu166VU2xqa1wcaWoxPkrZBG',
  usdc: '4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU',
};

export const CHAINS: readonly Chain[] = [
  {
    // The official client accepts only the public chains' ids, so the local chain poses as Devnet.
    ...SOLANA_DEVNET,
    network: 'local',
    explorer: null,
    defaultNode: null,
    defaultFacilitator: null,
    funding: 'Play money: the first run funds this wallet.',
  },
  {
    ...SOLANA_DEVNET,
    network: 'devnet',
    explorer: 'https://explorer.solana.com/{kind}/{id}?cluster=devnet',
    defaultNode: 'https://api.devnet.solana.com',
    defaultFacilitator: 'https://x402.org/facilitator',
    funding:
      'Get test USDC for this address at https://faucet.circle.com (choose Solana Devnet), which also opens its token account. Purchases need no SOL; withdrawals do, from https://faucet.solana.com.',
  },
  {
    network: 'mainnet',
    name: 'solana',
    family: 'solana',
    caip2: 'solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp',
    shortName: 'solana',
    nodeId: '5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d',
    usdc: 'EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v',
    explorer: 'https://explorer.solana.com/{kind}/{id}',
    defaultNode: 'https://api.mainnet-beta.solana.com',
    defaultFacilitator: null,
    funding:
      'Send USDC on Solana to this address, and no more than you would let agents spend. Purchases need no SOL; a withdrawal needs about 0.003.',
  },
];

/** The chain that is meant when none is named, as in everything stored in format 1. */
export const DEFAULT_CHAIN = 'solana';

export const chainsOn = (network: Network) => CHAINS.filter((chain) => chain.network === network);

export function chainOn(network: ChainNetwork, name = DEFAULT_CHAIN): Chain {
  const chain = CHAINS.find((row) => row.network === network && row.name === name);
  if (!chain) throw new Error(`The network ${network} has no chain named ${name}.`);
  return chain;
}

/** Null for play money, which no explorer knows. */
export function explorerUrl(network: Network, kind: 'tx' | 'address', id: string): string | null {
  const explorer = isPublic(network) ? chainOn(network).explorer : null;
  return explorer && explorer.replace('{kind}', kind).replace('{id}', encodeURIComponent(id));
}

export function defaultNodeOf(network: PublicNetwork): string {
  return chainOn(network).defaultNode ?? '';
}

const SAFE_URLS = [
  z.url({ protocol: /^https$/ }),
  z.url({ protocol: /^http$/, hostname: /^(localhost|127\.0\.0\.1|\[::1\])$/ }),
];

/** Holds end on a node's word, so nobody on the way may be able to answer for it. */
export const serverUrl = z
  .string()
  .trim()
  .max(2000)
  .refine((text) => SAFE_URLS.some((kind) => kind.safeParse(text).success), {
    error: 'must be an https URL, or an http one on localhost',
  });
