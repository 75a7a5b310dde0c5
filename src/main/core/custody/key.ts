import { createPrivateKey, createPublicKey, randomBytes, sign, verify } from 'node:crypto';
import { base58 } from '@scure/base';
import type { Chain } from '../../../shared/networks.ts';
import type { ChainFamily } from '../chain/family.ts';

/** Custody stores seeds. A chain's family makes a wallet's key from one, and reads and writes its key files. */
export type FamilyOf = (chain: Chain) => ChainFamily;

const SEED_BYTES = 32;

/** An Ed25519 key that can sign and nothing else: the secret cannot be read back from it. */
export interface Key {
  address: string;
  sign(message: Uint8Array): Uint8Array;
}

// PKCS #8 wraps an Ed25519 seed in this fixed header (RFC 8410).
const PKCS8_HEADER = Buffer.from('302e020100300506032b657004220420', 'hex');

export function newSeed(): Uint8Array {
  return randomBytes(SEED_BYTES);
}

/** node:crypto gives the same signature as web3.js, about twelve times faster. */
export function keyFromSeed(seed: Uint8Array): Key {
  const secret = createPrivateKey({ key: Buffer.concat([PKCS8_HEADER, seed]), format: 'der', type: 'pkcs8' });
  const publicBytes = createPublicKey(secret).export({ format: 'der', type: 'spki' }).subarray(-32);
  return { address: base58.encode(publicBytes), sign: (message) => sign(null, message, secret) };
}

export function isSignedBy(address: string, message: Uint8Array, signature: Uint8Array): boolean {
  const x = Buffer.from(base58.decode(address)).toString('base64url');
  return verify(null, message, { key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' }, signature);
}
