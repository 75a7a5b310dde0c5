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

/** Gives the seed. Errors never quote the text, because it may be a secret. */
export function parseKeypair(text: string, source: string): Uint8Array {
  const refuse = (cause: string) =>
    new GovernorError('INVALID_KEYPAIR', `${source} is not a Solana CLI keypair: ${cause}.`);

  let bytes: Uint8Array;
  try {
    bytes = Uint8Array.from(keypairBytes.parse(JSON.parse(text.trim())));
  } catch {
    throw refuse('it should be a JSON array of 64 numbers from 0 to 255');
  }
  const seed = bytes.subarray(0, KEY_BYTES);
  if (keyFromSeed(seed).address !== base58.encode(bytes.subarray(KEY_BYTES))) {
    throw refuse('its public half does not belong to its secret half');
  }
  return seed;
}
