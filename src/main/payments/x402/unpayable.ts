// Names what a seller asks for and Governor cannot pay, and says what would be needed.
import { CHAINS, isPublic, isRealMoney } from '../../../shared/networks.ts';
import { quoted } from '../../../shared/quoted.ts';
import type { PaymentMethod } from './scheme.ts';
import { namesChain } from './wire.ts';

/** Chains that sellers use and Governor does not: a title, and then each name that it has on the wire. */
const OTHER_CHAINS = [
  ['Ethereum', 'eip155:1', 'ethereum'],
  ['Optimism', 'eip155:10', 'optimism'],
  ['BNB Chain', 'eip155:56', 'bsc'],
  ['Sei', 'eip155:1329', 'sei'],
  ['Tempo', 'eip155:4217', 'tempo'],
  ['Avalanche', 'eip155:43114', 'avalanche'],
  ['Avalanche Fuji', 'eip155:43113', 'avalanche-fuji'],
  ['Polygon Amoy', 'eip155:80002', 'polygon-amoy'],
  ['Arbitrum Sepolia', 'eip155:421614', 'arbitrum-sepolia'],
  ['Ethereum Sepolia', 'eip155:11155111', 'sepolia'],
];

/** By the scheme of a 402's `WWW-Authenticate`, in lower case. */
const OTHER_PROTOCOLS = new Map([
  ['payment', 'MPP, the Machine Payments Protocol (WWW-Authenticate: Payment)'],
  ['l402', 'L402, over Lightning'],
  ['lsat', 'L402, over Lightning'],
]);

const listed = (names: string[], word: 'and' | 'or') =>
  new Intl.ListFormat('en-GB', { type: word === 'or' ? 'disjunction' : 'conjunction' }).format(
    new Set(names),
  );

const titlesOf = (methods: readonly PaymentMethod[]) =>
  listed(
    methods.map(({ chain }) => chain.title),
    'or',
  );

export function chainAdvice(offered: string[], methods: readonly PaymentMethod[]): string {
  const [ours] = offered.flatMap((name) =>
    CHAINS.filter((chain) => isPublic(chain.network) && namesChain(name, chain)),
  );
  if (ours && methods.every(({ chain }) => chain.network !== ours.network)) {
    const money = isRealMoney(ours.network) ? 'real' : 'test';
    return `${ours.title} carries ${money} money, so paying there needs a session on ${ours.network}`;
  }
  if (ours) return `Paying there needs the operator to turn ${ours.title} on`;
  const known = offered.flatMap((name) => OTHER_CHAINS.find((names) => names.includes(name))?.[0] ?? []);
  const where = known.length > 0 ? `on ${listed(known, 'or')}` : 'there';
  return `Governor cannot pay ${where}, so the seller would have to take USDC on ${titlesOf(methods)}`;
}

export function schemeAdvice(offered: string[], chains: string, methods: readonly PaymentMethod[]): string {
  const name = offered.find((one) => methods.some(({ scheme }) => scheme.name === one));
  if (name === undefined) return 'The seller would have to add such an offer';
  const elsewhere = titlesOf(methods.filter(({ scheme }) => scheme.name === name));
  return `Governor cannot pay "${name}" on ${chains}, so the seller would have to offer it on ${elsewhere}`;
}

/** An offer on an EVM chain has its token's name, which is only the seller's word. */
export function tokenAdvice(offers: Record<string, unknown>[]): string {
  const [name] = offers.flatMap(({ extra }) =>
    extra && typeof extra === 'object' && 'name' in extra && typeof extra.name === 'string' ? extra.name : [],
  );
  const named = name === undefined ? '' : `The seller calls that token ${quoted(name)}. `;
  return `${named}Governor pays only in Circle's USDC, so the seller would have to take that`;
}

/** Null unless the header asks for payment by a protocol that has a name. */
export function otherProtocolIn(authenticate: string | string[] | undefined): string | null {
  const challenges = [authenticate ?? []]
    .flat()
    .flatMap((header) => header.replaceAll(/"[^"]*"/g, '').split(','));
  const [protocol] = challenges.flatMap(
    (challenge) => OTHER_PROTOCOLS.get(challenge.trim().split(' ')[0]?.toLowerCase() ?? '') ?? [],
  );
  if (protocol === undefined) return null;
  return `it asks for payment by ${protocol}. Governor pays only by x402, so the seller would have to offer that too`;
}
