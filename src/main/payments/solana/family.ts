import './quiet-bigint.ts';
import { keyFromSeed } from '../../core/custody/key.ts';
import type { PaymentFamily } from '../x402/scheme.ts';
import { exact } from './exact/scheme.ts';
import { formatKeypair, isAddress, parseKeypair } from './keys.ts';
import { signIn } from './sign-in.ts';

/** Solana's libraries load on the first connection, so that sandbox commands start fast. */
export const solana: PaymentFamily = {
  name: 'solana',
  title: 'Solana',
  schemes: [exact],
  canonicalAddress: (text) => (isAddress(text) ? text : null),
  signIn,
  keyFromSeed,
  exportKey: formatKeypair,
  importKey: parseKeypair,
  connect: async (chain, url, clock) => (await import('./node.ts')).connectNode(chain, url, clock),
};
