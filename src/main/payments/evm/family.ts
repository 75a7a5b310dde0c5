import type { PaymentFamily } from '../x402/scheme.ts';
import { exact } from './exact/scheme.ts';
import { canonicalAddress, hexOf, keyFromSeed, parseKey } from './keys.ts';
import { upto } from './upto/scheme.ts';
import { signIn } from './sign-in.ts';

/** Base and the chains like it. viem loads on the first connection, so that other commands start fast. */
export const evm: PaymentFamily = {
  name: 'evm',
  title: 'EVM',
  schemes: [exact, upto],
  canonicalAddress,
  signIn,
  keyFromSeed,
  exportKey: hexOf,
  importKey: parseKey,
  connect: async (chain, url, clock) => (await import('./node.ts')).connectNode(chain, url, clock),
};
