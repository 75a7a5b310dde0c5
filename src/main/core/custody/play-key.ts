// The keys of the local chains. Each owner has one plain key file, from which its key on each chain follows.
import { createHmac } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Chain, chainOn, chainsOn, DEFAULT_CHAIN } from '../../../shared/networks.ts';
import { createPrivateFile } from '../../platform/storage/private-file.ts';
import type { WalletKey } from '../chain/family.ts';
import { type FamilyOf, newSeed } from './key.ts';

const BUYERS_FILE = 'wallets/local.json';
const KEY_FILES = [BUYERS_FILE, 'vendor/wallet.json', 'facilitator/wallet.json'];

/** Only Solana's is written down, so no other can be taken to a public chain, where its signatures would be valid. */
function seedIn(path: string, familyOf: FamilyOf, { name }: Chain): Uint8Array {
  const seed = familyOf(chainOn('local')).importKey(readFileSync(path, 'utf8'), path);
  return name === DEFAULT_CHAIN ? seed : createHmac('sha256', seed).update(`Governor local ${name}`).digest();
}

/** The file is made on first use, and never overwritten. */
export function openPlayKey(path: string, familyOf: FamilyOf, chain = chainOn('local')): WalletKey {
  if (!existsSync(path)) createPrivateFile(path, familyOf(chainOn('local')).exportKey(newSeed()));
  return familyOf(chain).keyFromSeed(seedIn(path, familyOf, chain));
}

export const buyersPlayKey = (dataDir: string, familyOf: FamilyOf, chain?: Chain) =>
  openPlayKey(join(dataDir, BUYERS_FILE), familyOf, chain);

export function isPlaySeed(dataDir: string, seed: Uint8Array, familyOf: FamilyOf): boolean {
  return KEY_FILES.map((name) => join(dataDir, name))
    .filter((path) => existsSync(path))
    .some((path) =>
      chainsOn('local').some((chain) => Buffer.compare(seedIn(path, familyOf, chain), seed) === 0),
    );
}
