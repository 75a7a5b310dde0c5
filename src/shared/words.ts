import { formatUsdc } from './amount.ts';
import type { Network } from './networks.ts';

const nounFor = (number: number, noun: string) => (number === 1 ? noun : `${noun}s`);

/** Formats a count in the locale of this machine's user. */
export const count = (number: number, noun: string) => `${number.toLocaleString()} ${nounFor(number, noun)}`;

/** Formats a count without a locale, for text that is stored or sent. */
export const counted = (number: number, noun: string) => `${number} ${nounFor(number, noun)}`;

export function shortAddress(address: string): string {
  return `${address.slice(0, 4)}…${address.slice(-4)}`;
}

/** Where a network's money is, to end a sentence with. */
export const PLACES: Record<Network, string> = {
  sandbox: 'in the sandbox',
  local: 'on the local chain',
  devnet: 'in test money',
  mainnet: 'in real money',
};

export const money = (atomic: bigint | string, network: Network) =>
  `${formatUsdc(atomic)} USDC ${PLACES[network]}`;
