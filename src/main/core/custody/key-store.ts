// One owner's vault, and all that is done to it with the passphrase. The buyer and the vendor each have their own.
import { GovernorError } from '../../../shared/errors.ts';
import { chainKey, chainLabel, chainOf, type PublicChainRef } from '../../../shared/networks.ts';
import { oneAtATime } from '../../../shared/one-at-a-time.ts';
import { loadFile } from '../../platform/storage/stored-file.ts';
import { exportKey, type ExportRequest, type Files, type Owner, VAULTS } from './kept-keys.ts';
import { type FamilyOf, newSeed } from './key.ts';
import {
  encryptVault,
  keysIn,
  newVault,
  openVault,
  SCRYPT_COST,
  type Vault,
  withNewSigningSecret,
} from './vault.ts';

const PASSPHRASE_EXISTS = {
  buyer: 'A passphrase is already set. Change it with: governor passphrase change',
  vendor: 'The vendor has a passphrase. Change it with: governor vendor passphrase-change',
};

export const passphraseExists = (owner: Owner) =>
  new GovernorError('PASSPHRASE_EXISTS', PASSPHRASE_EXISTS[owner]);

export const walletExists = (on: PublicChainRef) =>
  new GovernorError(
    'WALLET_EXISTS',
    `There is already a ${chainLabel(on)} wallet, and a key is never overwritten.`,
  );

/** On EVM chains, what a key signs for one network can be valid on another. */
export const keyOfAnotherNetwork = (network: string) =>
  new GovernorError(
    'INVALID_KEYPAIR',
    `That key is already one of the ${network} network's. Play, test and real money never share a key, so use another.`,
  );

interface KeyStoreOptions {
  familyOf: FamilyOf;
  scryptCost?: number;
  /** Throws to refuse a change to a vault that the passphrase has opened. */
  beforeChange?: (vault: Vault) => Promise<unknown>;
}

export function createKeyStore(owner: Owner, files: Files, options: KeyStoreOptions) {
  const { familyOf, scryptCost = SCRYPT_COST, beforeChange } = options;
  const file = files.file(VAULTS[owner]);
  const serially = oneAtATime();

  /** Takes one guess at a time, so that guessing in parallel is no faster and uses no more memory. */
  const open = (passphrase: string) => serially(async () => openVault(await loadFile(file), passphrase));

  /** Refuses if another change came between the read and the write, since that could lose a key. */
  async function update(passphrase: string, change: (vault: Vault) => Vault, newPassphrase = passphrase) {
    const before = await file.read();
    const opened = await open(passphrase);
    await beforeChange?.(opened);
    const vault = change(opened);
    if (
      vault === opened ||
      (await file.replace(before, await encryptVault(vault, newPassphrase, scryptCost, familyOf)))
    )
      return vault;
    throw new GovernorError('VAULT_BUSY', 'The vault is being changed by another command. Try again.');
  }

  function keyIn(vault: Vault | null, on: PublicChainRef) {
    const seed = vault?.seeds[chainKey(on)];
    if (seed) return familyOf(chainOf(on)).keyFromSeed(seed);
    throw new GovernorError(
      'PAYMENT_SETUP_REQUIRED',
      `The vault has no ${chainLabel(on)} key. Restore a later backup of it.`,
    );
  }

  return {
    file,
    open,
    keyIn,
    exportKey: (request: ExportRequest) => serially(() => exportKey(files, request, familyOf, owner)),

    /** `beforeWrite` is for whatever must be on disk before the vault is. */
    async create(passphrase: string, beforeWrite?: (vault: Vault) => void): Promise<Vault> {
      if (await file.exists()) throw passphraseExists(owner);
      const vault = newVault();
      const encrypted = await encryptVault(vault, passphrase, scryptCost, familyOf);
      beforeWrite?.(vault);
      if (await file.replace(null, encrypted)) return vault;
      throw passphraseExists(owner);
    },

    changePassphrase: (passphrase: string, next: string) => update(passphrase, withNewSigningSecret, next),

    /** Stores a new or an imported key. If the chain has one it is kept, so this can be repeated after a crash. */
    async addKey(passphrase: string, on: PublicChainRef, imported?: Uint8Array) {
      let isNew = false;
      const vault = await update(passphrase, (opened) => {
        const kept = opened.seeds[chainKey(on)];
        const isImported = (seed: Uint8Array) => imported && Buffer.compare(seed, imported) === 0;
        if (kept && imported && !isImported(kept)) throw walletExists(on);
        if (kept) return opened;
        const shared = keysIn(opened, familyOf).find(
          (key) => key.network !== on.network && isImported(key.seed),
        );
        if (shared) throw keyOfAnotherNetwork(shared.network);
        isNew = !imported;
        return { ...opened, seeds: { ...opened.seeds, [chainKey(on)]: imported ?? newSeed() } };
      });
      return { vault, address: keyIn(vault, on).address, isNew };
    },
  };
}
