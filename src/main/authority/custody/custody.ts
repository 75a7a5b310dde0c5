// Everything that takes the passphrase: proving it, and opening or changing the vault.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { oneAtATime } from '../../../shared/one-at-a-time.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { sealKeyOf } from '../../ledger/rules/authority.ts';
import { freeze } from '../../ledger/rules/controls.ts';
import type { Seal } from '../../ledger/rules/draft.ts';
import type { Call } from '../../plumbing/operations/operation.ts';
import type { Home } from '../../plumbing/storage/home.ts';
import { writePrivateFile } from '../../plumbing/storage/private-file.ts';
import { keyFromSeed } from '../../wallet/key.ts';
import { sealWith } from '../../wallet/seal.ts';
import {
  encryptVault,
  newVault,
  openStretched,
  openVault,
  openWallets,
  SCRYPT_COST,
  stretchingOf,
  type Vault,
  walletsOf,
} from '../../wallet/vault.ts';
import type { Keyring } from './keyring.ts';

/** The operating system's store of secrets. Only the desktop app has one. */
export interface Keychain {
  /** False where it would store secrets in the clear. */
  isReal(): boolean;
  encrypt(secret: string): Uint8Array;
  decrypt(stored: Buffer): string;
}

export interface CustodyParts {
  dataDir: string;
  home: Home;
  ledger: Ledger;
  keyring: Keyring;
  keychain?: Keychain;
  /** A process that lives for one command has nobody to ask later, so a passphrase unlocks it at once. */
  lasting: boolean;
  scryptCost?: number;
  log: (message: string) => void;
}

export interface OpenVault {
  vault: Vault;
  seal: Seal;
}

export const VAULT_NAME = 'vault.json';

export type Custody = ReturnType<typeof createCustody>;

export function createCustody(parts: CustodyParts) {
  const { dataDir, ledger, keyring, keychain, lasting, scryptCost = SCRYPT_COST, log } = parts;
  const file = parts.home.file(VAULT_NAME);
  const keychainPath = join(dataDir, 'keychain.bin');
  const inTurn = oneAtATime();

  /** One guess at a time, so that asking in parallel buys no speed and takes no more memory. */
  const openAlone = (passphrase: string) => inTurn(() => openVault(file, passphrase));

  const open = async (passphrase: string) => bind(await openAlone(passphrase));

  /** Ties the ledger to this vault if it has no seal key yet, and refuses one that is tied to another. */
  async function bind(vault: Vault): Promise<OpenVault> {
    const sealKey = keyFromSeed(vault.sealSeed);
    const seal = sealWith(sealKey);
    const reason = `The ledger is sealed with another key than the one in ${file.place}. One of them was replaced.`;
    const matches = await ledger.commit((books) => {
      if (sealKeyOf(books) === undefined)
        books.record({ kind: 'PASSPHRASE_SET', data: { seal_key: sealKey.address } });
      if (sealKeyOf(books) !== sealKey.address) freeze(books, 'tampering', reason);
      return sealKeyOf(books) === sealKey.address;
    }, seal);
    if (!matches) throw new GovernorError('LEDGER_TAMPERED', `${reason} Restore a backup.`);
    return { vault, seal };
  }

  function unlock({ vault, seal }: OpenVault, call: Pick<Call, 'attended'>): void {
    if (call.attended) keyring.attend();
    keyring.unlock(walletsOf(vault), seal);
  }

  function remember(vault: Vault): void {
    if (!keychain?.isReal()) {
      throw new GovernorError(
        'KEYCHAIN_UNAVAILABLE',
        'There is no keychain here that would encrypt the secret. Use the desktop app on a system with one, or unlock by hand.',
      );
    }
    writePrivateFile(keychainPath, keychain.encrypt(secretText(vault)));
  }

  function unlockSigning(source: string, readSecret: () => string): void {
    try {
      const wallets = openWallets(file, Buffer.from(readSecret().trim(), 'base64'));
      if (wallets) keyring.unlock(wallets, null);
      else log(`${source} does not open the vault, so the wallet stays locked. Make it again.`);
    } catch (error) {
      log(`${source} cannot be used, so the wallet stays locked: ${messageOf(error)}`);
    }
  }

  return {
    open,
    openAlone,
    unlock,
    stretching: () => stretchingOf(file),
    openStretched: async (stretched: Uint8Array) => bind(openStretched(file, stretched)),

    /** The authority that a call has proved. A write by a person in the control room keeps it unlocked. */
    async sealFor(call: Call, isWrite: boolean): Promise<Seal | undefined> {
      if (call.passphrase !== undefined) {
        const opened = await open(call.passphrase);
        if (!lasting) unlock(opened, call);
        return opened.seal;
      }
      const seal = call.attended ? keyring.attendedSeal() : null;
      if (seal && isWrite) keyring.attend();
      return seal ?? undefined;
    },

    async create(passphrase: string): Promise<OpenVault> {
      const vault = newVault();
      const isFirst = (await ledger.read(sealKeyOf)) === undefined;
      if (!isFirst || !file.replace(null, await encryptVault(vault, passphrase, scryptCost))) {
        throw new GovernorError(
          'PASSPHRASE_EXISTS',
          'A passphrase is already set. Change it with: governor passphrase change',
        );
      }
      return bind(vault);
    },

    /** Reads, changes and writes the vault unless another change came between, which could lose a key. */
    async update(
      passphrase: string,
      change: (vault: Vault) => Vault,
      newPassphrase = passphrase,
    ): Promise<OpenVault> {
      const before = file.read();
      const opened = await open(passphrase);
      const vault = change(opened.vault);
      if (!file.replace(before, await encryptVault(vault, newPassphrase, scryptCost)))
        throw new GovernorError('VAULT_BUSY', 'The vault is being changed by another command. Try again.');
      if (keyring.isUnlocked()) keyring.unlock(walletsOf(vault), null);
      if (existsSync(keychainPath) && keychain?.isReal()) remember(vault);
      return { ...opened, vault };
    },

    /** At start. Either way in gives signing alone: nothing can be loosened, exported or withdrawn with it. */
    unlockUnattended(unlockFile: string | null): void {
      if (unlockFile !== null)
        unlockSigning(`The unlock file ${unlockFile}`, () => readFileSync(unlockFile, 'utf8'));
      else if (existsSync(keychainPath) && keychain?.isReal()) {
        unlockSigning('The keychain entry', () => keychain.decrypt(readFileSync(keychainPath)));
      }
    },

    remember,
    forget: () => rmSync(keychainPath, { force: true }),
    keychainState(): 'unavailable' | 'off' | 'on' {
      if (!keychain?.isReal()) return 'unavailable';
      return existsSync(keychainPath) ? 'on' : 'off';
    },
    hasVault: () => file.exists(),
  };
}

export function secretText(vault: Vault): string {
  return Buffer.from(vault.signingSecret).toString('base64');
}
