// Solana's addresses and key files. This file loads none of Solana's libraries.
import { base58 } from '@scure/base';
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import { keyFromSeed } from '../../core/custody/key.ts';

const KEY_BYTES = 32;

const keypairBytes = z.array(z.int().min(0).max(255)).length(2 * KEY_BYTES);

export function isAddress(text: string): boolean {
  return /^[1-9A-HJ-NP-Za-km-z]{32,44}$/.test(text) && base58.decode(text).length === KEY_BYTES;
}

/** The Solana CLI's format: a JSON array of the seed's bytes, then the public key's. */
export function formatKeypair(seed: Uint8Array): string {
  return JSON.stringify([...seed, ...base58.decode(keyFromSeed(seed).address)]);
}

/** Both halves, as the Solana CLI writes them, or in base58 as Phantom and Solflare export them. */
function bytesOf(text: string): Uint8Array | null {
  try {
    const inBase58 = /^"?([1-9A-HJ-NP-Za-km-z]{64,88})"?$/.exec(text)?.[1];
    return Uint8Array.from(keypairBytes.parse(inBase58 ? [...base58.decode(inBase58)] : JSON.parse(text)));
  } catch {
    return null;
  }
}

/** Gives the seed. Errors never quote the text, because it may be a secret. */
export function parseKeypair(text: string, source: string): Uint8Array {
  const refuse = (cause: string) =>
    new GovernorError('INVALID_KEYPAIR', `${source} is not a Solana keypair: ${cause}.`);

  if (isAddress(text.trim())) throw refuse('it looks like an address. Export the private key instead');
  const bytes = bytesOf(text.trim());
  if (!bytes) {
    throw refuse(
      'it should be a JSON array of 64 numbers from 0 to 255, or one line of base58 as Phantom exports it',
    );
  }
  const seed = bytes.subarray(0, KEY_BYTES);
  if (keyFromSeed(seed).address !== base58.encode(bytes.subarray(KEY_BYTES))) {
    throw refuse('its public half does not belong to its secret half');
  }
  return seed;
}
