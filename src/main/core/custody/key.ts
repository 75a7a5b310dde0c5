import { randomBytes } from 'node:crypto';
import { base58 } from '@scure/base';
import type { Chain } from '../../../shared/networks.ts';
import { ed25519From, verifyEd25519 } from '../../platform/ed25519.ts';
import { type ChainFamily, type WalletKey } from '../chain/family.ts';

/** Custody stores seeds. A chain's family makes a wallet's key from one, and reads and writes its key files. */
export type FamilyOf = (chain: Chain) => ChainFamily;

const SEED_BYTES = 32;

export function newSeed(): Uint8Array {
  return randomBytes(SEED_BYTES);
}

/** node:crypto gives the same signature as web3.js, about twelve times faster. */
export function keyFromSeed(seed: Uint8Array): WalletKey {
  const { publicKey, sign } = ed25519From(seed);
  return { address: base58.encode(publicKey), sign };
}

export function isSignedBy(address: string, message: Uint8Array, signature: Uint8Array): boolean {
  return verifyEd25519(base58.decode(address), message, signature);
}
