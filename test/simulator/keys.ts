import { keyFromSeed } from '../../src/main/core/custody/key.ts';
import { sealWith } from '../../src/main/core/custody/seal.ts';
import { partyAt } from './chain.ts';

const WALLET_SEED = Buffer.alloc(32, 1);
const SEAL_KEY = keyFromSeed(Buffer.alloc(32, 2));

export const KEY = keyFromSeed(WALLET_SEED);
export const WALLET = partyAt(KEY.address);

/** What the passphrase opens. */
export const SEAL = { address: SEAL_KEY.address, sign: sealWith(SEAL_KEY) };
export const VAULT = {
  sealAddress: SEAL.address,
  seeds: { devnet: WALLET_SEED },
  secretsKey: Buffer.alloc(32),
};
