import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { base58 } from '@scure/base';
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import { createPrivateFile } from '../../platform/storage/private-file.ts';
import { type Key, keyFromSeed, newSeed, SEED_BYTES } from './key.ts';

const keypairBytes = z.array(z.int().min(0).max(255)).length(2 * SEED_BYTES);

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
  const seed = bytes.subarray(0, SEED_BYTES);
  if (keyFromSeed(seed).address !== base58.encode(bytes.subarray(SEED_BYTES))) {
    throw refuse('its public half does not belong to its secret half');
  }
  return seed;
}

/** A plain key file, made on first use and never overwritten. For play money only. */
export function openPlayKey(path: string): Key {
  if (!existsSync(path)) createPrivateFile(path, formatKeypair(newSeed()));
  return keyFromSeed(parseKeypair(readFileSync(path, 'utf8'), path));
}

export const buyersPlayKey = (dataDir: string) => openPlayKey(join(dataDir, 'wallets', 'local.json'));
