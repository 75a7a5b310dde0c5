// EVM addresses and keys. This file does not load viem.
import { createRequire } from 'node:module';
import { keccak_256 } from '@noble/hashes/sha3';
import { LRUCache } from 'lru-cache';
import type * as Secp256k1 from 'tiny-secp256k1';
import { GovernorError } from '../../../shared/errors.ts';
import type { WalletKey } from '../../core/chain/family.ts';

export type Hex = `0x${string}`;

export const hexOf = (bytes: Uint8Array): Hex => `0x${Buffer.from(bytes).toString('hex')}`;
export const bytesOf = (hex: string) => Buffer.from(hex.slice(2), 'hex');

const load: (name: 'tiny-secp256k1') => typeof Secp256k1 = createRequire(import.meta.url);
let loaded: typeof Secp256k1 | undefined;
/** libsecp256k1 as WebAssembly, which signs four times faster than viem. It is compiled on the first use of a key. */
const secp256k1 = () => (loaded ??= load('tiny-secp256k1'));

const checksummed = new LRUCache<string, Hex>({
  max: 1000,
  memoMethod(digits) {
    const hash = hexOf(keccak_256(digits)).slice(2);
    return `0x${digits.replace(/[a-f]/g, (letter, index: number) => (hash.charAt(index) >= '8' ? letter.toUpperCase() : letter))}`;
  },
});

/** The EIP-55 form of the last 20 bytes, so it also reads an address from a topic. */
export const addressIn = (hex: string): Hex => checksummed.memo(hex.slice(-40).toLowerCase());

/** Text in one letter case has no checksum. In mixed case, a wrong one means a typing mistake. */
export function canonicalAddress(text: string): Hex | null {
  if (!/^0x[0-9a-fA-F]{40}$/.test(text)) return null;
  const address = addressIn(text);
  return text === address || !/[a-f]/.test(text) || !/[A-F]/.test(text) ? address : null;
}

const addressOf = (publicKey: Uint8Array) => addressIn(hexOf(keccak_256(publicKey.subarray(1))));

/** `sign` hashes its message with Keccak-256, and gives r, s and a v of 27 or 28. */
export function keyFromSeed(seed: Uint8Array): WalletKey {
  const secret = Uint8Array.from(seed);
  const publicKey = secp256k1().pointFromScalar(secret, false);
  if (!publicKey) throw new Error('The seed is not a secp256k1 key.');
  return {
    address: addressOf(publicKey),
    sign(message) {
      const { signature, recoveryId } = secp256k1().signRecoverable(keccak_256(message), secret);
      return Buffer.concat([signature, Buffer.of(27 + recoveryId)]);
    },
  };
}

/** Reads 64 hex digits, with or without `0x`, as MetaMask exports them. Errors never quote the text. */
export function parseKey(text: string, source: string): Uint8Array {
  const refuse = (cause: string) =>
    new GovernorError('INVALID_KEYPAIR', `${source} is not an EVM private key: ${cause}.`);
  const digits = text.trim().replace(/^0x/i, '');
  if (/^[0-9a-f]{40}$/i.test(digits)) throw refuse('it is an address, and a key has 64 hex digits');
  if (!/^[0-9a-f]{64}$/i.test(digits)) throw refuse('it should be 64 hex digits, as MetaMask exports it');
  const seed = Buffer.from(digits, 'hex');
  if (!secp256k1().isPrivate(seed)) throw refuse('its number is outside the range of a key');
  return seed;
}
