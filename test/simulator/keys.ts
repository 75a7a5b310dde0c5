import { keyFromSeed } from '../../src/main/core/custody/key.ts';
import { sealWith } from '../../src/main/core/custody/seal.ts';
import { keyFromSeed as evmKeyFromSeed } from '../../src/main/payments/evm/keys.ts';
import { partyAt } from './solana/chain.ts';

const WALLET_SEED = Buffer.alloc(32, 1);
const SEAL_KEY = keyFromSeed(Buffer.alloc(32, 2));

export const KEYS = { solana: keyFromSeed(WALLET_SEED), base: evmKeyFromSeed(WALLET_SEED) };
export const SOLANA_WALLET = partyAt(KEYS.solana.address);

/** What the passphrase opens. */
export const SEAL = { address: SEAL_KEY.address, sign: sealWith(SEAL_KEY) };
export const VAULT = {
  sealAddress: SEAL.address,
  seeds: { devnet: WALLET_SEED, 'devnet/base': WALLET_SEED },
  secretsKey: Buffer.alloc(32),
};
