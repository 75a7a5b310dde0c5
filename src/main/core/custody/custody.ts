// Ties the buyer's key store to the ledger that it seals, and to the keys that are unlocked in memory.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import type { PublicChainRef } from '../../../shared/networks.ts';
import type { Feed } from '../ledger/feed.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Seal } from '../ledger/inputs.ts';
import type { Call } from '../../platform/operations/operation.ts';
import type { FeatureStorage } from '../../platform/storage/feature-storage.ts';
import { writePrivateFile } from '../../platform/storage/private-file.ts';
import { loadFile } from '../../platform/storage/stored-file.ts';
import type { FamilyOf } from './key.ts';
import { createKeyStore, keyOfAnotherNetwork, passphraseExists } from './key-store.ts';
import { isPlaySeed } from './play-key.ts';
import { sealWith } from './seal.ts';
import { openStretched, openWallets, sealKeyIn, stretchingOf, type Vault, walletsOf } from './vault.ts';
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
  featureStorage: FeatureStorage;
  ledger: Ledger;
  feed: Feed;
  keyring: Keyring;
  familyOf: FamilyOf;
  keychain?: Keychain;
  /** A process that lives for one command has nobody to ask later, so a passphrase unlocks it at once. */
  isDaemon: boolean;
  scryptCost?: number;
  log: (message: string) => void;
}

export interface OpenVault {
  vault: Vault;
  seal: Seal;
  /** The ledger's last lock when it was opened. */
  lastLock: number;
}

export type Custody = ReturnType<typeof createCustody>;

export function createCustody(parts: CustodyParts) {
  const { dataDir, ledger, feed, keyring, keychain, familyOf, isDaemon, scryptCost, log } = parts;
  const keys = createKeyStore('buyer', parts.featureStorage, { familyOf, scryptCost, beforeChange: bind });
  const { file } = keys;
  const keychainPath = join(dataDir, 'keychain.bin');
  let stopWatching: (() => void) | undefined;

  /** A ledger that cannot be read lets nothing be signed either. */
  const obeyLock = () => ledger.keyState().then(keyring.obeyLock, () => {});

  /** The signer checks for a lock before each signature. Watching also takes the keys out of an idle process. */
  function holdKeys(...unlocked: Parameters<Keyring['unlock']>): void {
    keyring.unlock(...unlocked);
    if (isDaemon) stopWatching ??= feed.subscribe(() => void (keyring.isUnlocked() && obeyLock()));
  }

  const open = async (passphrase: string) => bind(await keys.open(passphrase));

  /** Ties the ledger to this vault if it has no seal key yet, and refuses one that is tied to another. */
  async function bind(vault: Vault): Promise<OpenVault> {
    const sealKey = sealKeyIn(vault);
    const seal = sealWith(sealKey);
    const reason = `The ledger is sealed with another key than the one in ${file.place}. One of them was replaced.`;
    const state = await ledger.bindSealKey({ seal_key: sealKey.address, reason }, seal);
    if (state.sealKey !== sealKey.address)
      throw new GovernorError('LEDGER_TAMPERED', `${reason} Restore a backup.`);
    return { vault, seal, lastLock: state.lastLock };
  }

  function unlock({ vault, seal, lastLock }: OpenVault, call: Pick<Call, 'attended'>): void {
    if (call.attended) keyring.attend();
    holdKeys(walletsOf(vault), seal, lastLock);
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

  /** Updates the keys in memory and in the keychain after the vault has changed. */
  async function refresh(vault: Vault): Promise<OpenVault> {
    const opened = await bind(vault);
    await obeyLock();
    if (keyring.isUnlocked()) holdKeys(walletsOf(vault), null, opened.lastLock);
    if (existsSync(keychainPath) && keychain?.isReal()) remember(vault);
    return opened;
  }

  async function unlockSigning(source: string, readSecret: () => string): Promise<void> {
    const { lastLock } = await ledger.keyState();
    const vault = await loadFile(file);
    try {
      const wallets = openWallets(vault, Buffer.from(readSecret().trim(), 'base64'));
      if (wallets) holdKeys(wallets, null, lastLock);
      else log(`${source} does not open the vault, so the wallet stays locked. Make it again.`);
    } catch (error) {
      log(`${source} cannot be used, so the wallet stays locked: ${messageOf(error)}`);
    }
  }

  return {
    open,
    keyIn: keys.keyIn,
    exportKey: keys.exportKey,
    unlock,
    obeyLock,

    /** Once this ends, no process on the ledger signs until it is unlocked again. */
    async lock(): Promise<void> {
      keyring.lock();
      try {
        await ledger.lockWallet();
      } catch (error) {
        if (!(error instanceof GovernorError)) throw error;
        throw new GovernorError(
          error.code,
          `Only this process is locked, and any other on its ledger may still pay. ${error.message}`,
        );
      }
    },
    stretching: async () => stretchingOf(await loadFile(file)),
    openStretched: async (stretched: Uint8Array) => bind(openStretched(await loadFile(file), stretched)),

    /** The authority that a call has proved. A write by a person in the control room keeps it unlocked. */
    async sealFor(call: Call, isWrite: boolean): Promise<Seal | undefined> {
      if (call.passphrase !== undefined) {
        const opened = await open(call.passphrase);
        if (!isDaemon) unlock(opened, call);
        return opened.seal;
      }
      if (call.attended && keyring.attendedSeal()) await obeyLock();
      const seal = call.attended ? keyring.attendedSeal() : null;
      if (seal && isWrite) keyring.attend();
      return seal ?? undefined;
    },

    async create(passphrase: string): Promise<OpenVault> {
      if ((await ledger.sealKey()) !== undefined) throw passphraseExists('buyer');
      return bind(await keys.create(passphrase));
    },

    changePassphrase: async (passphrase: string, next: string) =>
      refresh(await keys.changePassphrase(passphrase, next)),

    async addKey(passphrase: string, on: PublicChainRef, imported?: Uint8Array) {
      if (imported && isPlaySeed(dataDir, imported, familyOf)) throw keyOfAnotherNetwork('local');
      const { vault, ...added } = await keys.addKey(passphrase, on, imported);
      return { ...(await refresh(vault)), ...added };
    },

    /** At start. Either way in gives signing alone: nothing can be loosened, exported or withdrawn with it. */
    async unlockUnattended(unlockFile: string | null): Promise<void> {
      if (unlockFile !== null)
        await unlockSigning(`The unlock file ${unlockFile}`, () => readFileSync(unlockFile, 'utf8'));
      else if (existsSync(keychainPath) && keychain?.isReal()) {
        await unlockSigning('The keychain entry', () => keychain.decrypt(readFileSync(keychainPath)));
      }
    },

    remember,
    forget: () => rmSync(keychainPath, { force: true }),
    keychainState(): 'unavailable' | 'off' | 'on' {
      if (!keychain?.isReal()) return 'unavailable';
      return existsSync(keychainPath) ? 'on' : 'off';
    },
    hasVault: async () => file.exists(),
    close(): void {
      stopWatching?.();
      keyring.lock();
    },
  };
}

export function secretText(vault: Vault): string {
  return Buffer.from(vault.signingSecret).toString('base64');
}
