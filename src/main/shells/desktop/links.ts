import { CHAINS } from '../../../shared/networks.ts';

const ALLOWED_ORIGINS = [
  ...CHAINS.flatMap(({ explorer }) => (explorer ? new URL(explorer).origin : [])),
  'https://faucet.circle.com',
  'https://faucet.solana.com',
  'https://portal.cdp.coinbase.com',
];

/** Allows only known sites, because the system would also run a program or open a file for other URLs. */
export function allowedLink(text: string): string {
  const url = URL.parse(text);
  if (url && ALLOWED_ORIGINS.some((origin) => url.href.startsWith(`${origin}/`))) return url.href;
  throw new Error(`A window may open only ${ALLOWED_ORIGINS.join(', ')}.`);
}
