import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { chainOn } from '../../../shared/networks.ts';
import { createPrivateFile } from '../../platform/storage/private-file.ts';
import type { WalletKey } from '../chain/family.ts';
import { type FamilyOf, newSeed } from './key.ts';

/** A plain key file for the local chain, made on first use and never overwritten. */
export function openPlayKey(path: string, familyOf: FamilyOf): WalletKey {
  const family = familyOf(chainOn('local'));
  if (!existsSync(path)) createPrivateFile(path, family.exportKey(newSeed()));
  return family.keyFromSeed(family.importKey(readFileSync(path, 'utf8'), path));
}

export const buyersPlayKey = (dataDir: string, familyOf: FamilyOf) =>
  openPlayKey(join(dataDir, 'wallets', 'local.json'), familyOf);
