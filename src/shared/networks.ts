import { z } from 'zod';
import { invalid } from './errors.ts';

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

/** The coins that pay fees, by the name that a withdrawal gives them. */
export const COINS = {
  sol: { asset: 'sol', symbol: 'SOL', unit: 'lamports', decimals: 9 },
  eth: { asset: 'eth', symbol: 'ETH', unit: 'wei', decimals: 18 },
  pol: { asset: 'pol', symbol: 'POL', unit: 'wei', decimals: 18 },
} as const;

export const coinAsset = z.enum(Object.values(COINS).map(({ asset }) => asset));
export type Asset = 'usdc' | keyof typeof COINS;

/** One chain of one network. */
export interface Chain {
  network: ChainNetwork;
  /** Its name within the network. */
  name: string;
  /** As people know it. */
  title: string;
  /** Which code speaks to it: a name in `payments/families.ts`. */
  family: string;
  /** x402 v2's name. */
  caip2: string;
  /** x402 v1's name, if it has one. */
  shortName: string | null;
  /** How its nodes identify it: a genesis hash, or a chain id in decimal. */
  nodeId: string;
  /** The address of its USDC. */
  usdc: string;
  /** The EIP-712 domain of its USDC, on an EVM chain. */
  eip712: { name: string; version: string } | null;
  coin: (typeof COINS)[keyof typeof COINS];
  /** About how long the chain takes to show that a signed payment can no longer land. */
  expiryMinutes: number;
  /** A URL in which `{kind}` stands for `tx` or `address`, and `{id}` for which one. */
  explorer: string | null;
  defaultNode: string | null;
  defaultFacilitator: string | null;
  /** Tells the operator how to fund a wallet. */
  funding: string;
}

const SOLANA = {
  name: 'solana',
  family: 'solana',
  eip712: null,
  coin: COINS.sol,
  expiryMinutes: 3,
};

const SOLANA_DEVNET = {
  ...SOLANA,
  caip2: 'solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1',
  shortName: 'solana-devnet',
  nodeId: 'EtWTRABZaYq6iMfeYKouRu166VU2xqa1wcaWoxPkrZBG',
  usdc: '4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU',
};

const evm = (chainId: number, domainName: string, coin: Chain['coin'] = COINS.eth) => ({
  family: 'evm',
  caip2: `eip155:${chainId}`,
  nodeId: String(chainId),
  eip712: { name: domainName, version: '2' },
  coin,
  expiryMinutes: 30,
});

const BASE_SEPOLIA = {
  ...evm(84532, 'USDC'),
  name: 'base',
  shortName: 'base-sepolia',
  usdc: '0x036CbD53842c5426634e7929541eC2318f3dCF7e',
};

/** The official client accepts only the public chains' ids, so each local chain poses as a test network. */
const LOCAL = {
  network: 'local',
  explorer: null,
  defaultNode: null,
  defaultFacilitator: null,
  funding: 'This is play money. Governor funded this wallet when it first started.',
} as const;

const realEvm = (title: string, coin = 'ETH') =>
  ({
    network: 'mainnet',
    name: title.toLowerCase(),
    title,
    defaultFacilitator: null,
    funding: `Send USDC on ${title} to this address, and no more than you would let agents spend. USDC that is sent on another chain will not show here. Purchases at a fixed price need no ${coin}; a withdrawal needs a little, or a facilitator that pays its fee.`,
  }) as const;

/** Of two offers that are otherwise equal, the one on the earlier chain is paid. */
export const CHAINS: readonly Chain[] = [
  { ...SOLANA_DEVNET, ...LOCAL, title: 'Solana' },
  {
    ...SOLANA_DEVNET,
    network: 'devnet',
    title: 'Solana Devnet',
    explorer: 'https://explorer.solana.com/{kind}/{id}?cluster=devnet',
    defaultNode: 'https://api.devnet.solana.com',
    defaultFacilitator: 'https://x402.org/facilitator',
    funding:
      'Get test USDC for this address at https://faucet.circle.com (choose Solana Devnet), which also opens its USDC account. Purchases need no SOL. A withdrawal needs a little, which you can get at https://faucet.solana.com.',
  },
  {
    ...SOLANA,
    network: 'mainnet',
    title: 'Solana',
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
  { ...BASE_SEPOLIA, ...LOCAL, title: 'Base' },
  {
    ...BASE_SEPOLIA,
    network: 'devnet',
    title: 'Base Sepolia',
    explorer: 'https://sepolia.basescan.org/{kind}/{id}',
    defaultNode: 'https://sepolia.base.org',
    defaultFacilitator: 'https://x402.org/facilitator',
    funding:
      'Get test USDC for this address at https://faucet.circle.com (choose Base Sepolia). Purchases at a fixed price need no ETH. If the wallet has none, your facilitator pays the fee of a withdrawal.',
  },
  {
    ...evm(8453, 'USD Coin'),
    ...realEvm('Base'),
    shortName: 'base',
    usdc: '0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913',
    explorer: 'https://basescan.org/{kind}/{id}',
    defaultNode: 'https://mainnet.base.org',
  },
  {
    ...evm(137, 'USD Coin', COINS.pol),
    ...realEvm('Polygon', 'POL'),
    shortName: 'polygon',
    usdc: '0x3c499c542cEF5E3811e1192ce70d8cC03d5c3359',
    explorer: 'https://polygonscan.com/{kind}/{id}',
    defaultNode: 'https://polygon.drpc.org',
  },
  {
    ...evm(42161, 'USD Coin'),
    ...realEvm('Arbitrum'),
    shortName: null,
    usdc: '0xaf88d065e77c8cC2239327C5EDb3A432268e5831',
    explorer: 'https://arbiscan.io/{kind}/{id}',
    defaultNode: 'https://arb1.arbitrum.io/rpc',
  },
];

/** The chain that is meant when none is named, as in everything stored in format 1. */
export const DEFAULT_CHAIN = 'solana';

export const chainName = z.enum([...new Set(CHAINS.map(({ name }) => name))]);

/** An operation's `chain`. */
export const chainField = chainName.default(DEFAULT_CHAIN).describe("One of the network's chains");

/** A stored `chain`, which a later version may have more names for. */
export const storedChain = z.string().default(DEFAULT_CHAIN);

/** How stored rows and operations name a chain. */
export interface ChainRef<On extends Network = ChainNetwork> {
  network: On;
  chain: string;
}

export type PublicChainRef = ChainRef<PublicNetwork>;

export const LOCAL_SOLANA: ChainRef = { network: 'local', chain: DEFAULT_CHAIN };

export const refOf = ({ network, name }: Chain): ChainRef => ({ network, chain: name });

/** The key of whatever is kept for each chain. Format 1 kept Solana's under the network's name. */
export const chainKey = ({ network, chain }: ChainRef<Network>) =>
  chain === DEFAULT_CHAIN ? network : `${network}/${chain}`;

export const isSameChain = (one: ChainRef<Network>, other: ChainRef<Network>) =>
  one.network === other.network && one.chain === other.chain;

/** For sentences. A network's name alone means its Solana wallet. */
export function chainLabel(ref: ChainRef): string {
  if (ref.chain === DEFAULT_CHAIN) return ref.network;
  return isPublic(ref.network) ? chainOf(ref).title : `${ref.network} ${chainOf(ref).title}`;
}

/** How a command names it. */
export const chainArguments = ({ network, chain }: ChainRef) =>
  chain === DEFAULT_CHAIN ? network : `${network} --chain ${chain}`;

export const chainsOn = (network: Network) => CHAINS.filter((chain) => chain.network === network);

export const PUBLIC_CHAINS: readonly PublicChainRef[] = CHAINS.flatMap(({ network, name }) =>
  isPublic(network) ? { network, chain: name } : [],
);

export function chainOn(network: ChainNetwork, name = DEFAULT_CHAIN): Chain {
  const chain = CHAINS.find((row) => row.network === network && row.name === name);
  if (chain) return chain;
  const names = chainsOn(network).map((row) => row.name);
  throw invalid(`${network} has no chain named ${name}. Its chains are ${names.join(', ')}.`);
}

export const chainOf = ({ network, chain }: ChainRef) => chainOn(network, chain);

/** Null for play money, which no explorer knows, and with a `chain` of null for what was not paid on one. */
export function explorerUrl(
  network: Network,
  kind: 'tx' | 'address',
  id: string,
  chain: string | null = DEFAULT_CHAIN,
): string | null {
  const explorer = isPublic(network) && chain !== null ? chainOn(network, chain).explorer : null;
  return explorer && explorer.replace('{kind}', kind).replace('{id}', encodeURIComponent(id));
}

export function defaultNodeOf(network: PublicNetwork, chain = DEFAULT_CHAIN): string {
  return chainOn(network, chain).defaultNode ?? '';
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
