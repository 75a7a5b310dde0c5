// The keys that are in memory now, and for how long a passphrase typed in the control room counts.
import { GovernorError } from '../../../shared/errors.ts';
import {
  chainKey,
  chainLabel,
  chainOf,
  type ChainRef,
  isPublic,
  type Network,
  PUBLIC_CHAINS,
} from '../../../shared/networks.ts';
import type { KeyState, Seal } from '../ledger/inputs.ts';
import type { FamilyOf } from './key.ts';
import type { WalletKey } from '../chain/family.ts';
import { buyersPlayKey } from './play-key.ts';
import type { Wallets } from './vault.ts';

export const IDLE_LOCK_MS = 5 * 60_000;

const locked = (wallet: string) =>
  new GovernorError(
    'WALLET_LOCKED',
    `The ${wallet} wallet is locked. The operator can unlock it in the control room, or with: governor wallet unlock`,
  );

export type Keyring = ReturnType<typeof createKeyring>;

export function createKeyring(dataDir: string, now: () => number, onChange: () => void, familyOf: FamilyOf) {
  const playKeys = new Map<string, WalletKey>();
  let signing: { sealAddress: string; keys: Map<string, WalletKey>; secretsKey: Uint8Array } | null = null;
  /** Null when signing was unlocked without the passphrase. */
  let seal: Seal | null = null;
  /** The ledger's last lock when the keys were opened. */
  let unlockedAfter = 0;
  let attendedUntil = 0;
  let idleTimer: NodeJS.Timeout | undefined;

  function playKeyFor(on: ChainRef): WalletKey {
    let key = playKeys.get(on.chain);
    if (!key) playKeys.set(on.chain, (key = buyersPlayKey(dataDir, familyOf, chainOf(on))));
    return key;
  }

  function publicKeyFor(on: ChainRef, state: KeyState | undefined): WalletKey {
    if (state) obeyLock(state);
    const key = signing?.keys.get(chainKey(on));
    if (!signing || !key) throw locked(chainLabel(on));
    // A journal rewritten under someone else's seal key passes every check but this one.
    if (state && (state.sealKey !== signing.sealAddress || state.wallets[chainKey(on)] !== key.address)) {
      throw new GovernorError(
        'LEDGER_TAMPERED',
        "The ledger is not the one that this wallet's vault was sealed to.",
      );
    }
    return key;
  }

  function leave(): void {
    attendedUntil = 0;
    clearTimeout(idleTimer);
    onChange();
  }

  function lock(): void {
    [signing, seal] = [null, null];
    leave();
  }

  /** Drops the keys if any process has locked the wallet since they were opened. */
  function obeyLock(state: KeyState): void {
    if (signing && state.lastLock > unlockedAfter) lock();
  }

  return {
    keyFor: (on: ChainRef, state?: KeyState): WalletKey =>
      isPublic(on.network) ? publicKeyFor(on, state) : playKeyFor(on),
    assertUnlocked(network: Network): void {
      if (isPublic(network) && !signing) throw locked(network);
    },

    unlock({ sealAddress, seeds, secretsKey }: Wallets, withSeal: Seal | null, lastLock: number): void {
      const keys = new Map<string, WalletKey>();
      for (const on of PUBLIC_CHAINS) {
        const seed = seeds[chainKey(on)];
        if (seed) keys.set(chainKey(on), familyOf(chainOf(on)).keyFromSeed(seed));
      }
      signing = { sealAddress, keys, secretsKey };
      seal = withSeal ?? seal;
      unlockedAfter = lastLock;
      onChange();
    },
    lock,
    obeyLock,
    isUnlocked: () => signing !== null,
    /** Opens stored secrets that are not wallets, such as a model's API key. Null while locked. */
    secretsKey: () => signing?.secretsKey ?? null,

    /** For checkpoints only. It gives no caller any authority. */
    checkpointSeal: () => seal,

    /** A person has just acted in the control room, having given the passphrase. */
    attend(): void {
      attendedUntil = now() + IDLE_LOCK_MS;
      clearTimeout(idleTimer);
      idleTimer = setTimeout(leave, IDLE_LOCK_MS).unref();
    },
    leave,
    attendedSeal: () => (now() < attendedUntil ? seal : null),
    attendedUntil: () => (now() < attendedUntil ? attendedUntil : null),
  };
}
