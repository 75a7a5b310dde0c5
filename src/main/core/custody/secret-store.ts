// One secret that is not a wallet's key. It is on disk encrypted, or not at all.
import { join } from 'node:path';
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import type { FeatureStorage } from '../../platform/storage/feature-storage.ts';
import { diskFile } from '../../platform/storage/stored-file.ts';
import { decrypt, encrypt, VAULT_NAME } from './vault.ts';
import type { Keychain } from './custody.ts';
import type { Keyring } from './keyring.ts';
import { vaultKeyFor } from './vault-key.ts';

export const secretPlace = z.enum(['vault', 'keychain', 'memory']);
type Place = z.output<typeof secretPlace>;

export interface SecretParts {
  dataDir: string;
  featureStorage: FeatureStorage;
  keyring: Keyring;
  keychain?: Keychain;
  /** False for a process that lives for one command, whose memory keeps nothing. */
  isDaemon: boolean;
}

export function createSecretStore<Secret>(name: string, schema: z.ZodType<Secret>, parts: SecretParts) {
  const { dataDir, featureStorage, keyring, keychain, isDaemon } = parts;
  // What the vault protects goes wherever the vault does. A keychain belongs to this machine.
  const files = {
    vault: featureStorage.file(`secrets/${name}.vault`),
    keychain: diskFile(join(dataDir, 'secrets', `${name}.keychain`)),
  };
  let inMemory: Secret | null = null;

  async function place(): Promise<Place | null> {
    for (const one of ['vault', 'keychain'] as const) if (await files[one].exists()) return one;
    return inMemory === null ? null : 'memory';
  }

  async function nextPlace(): Promise<Place> {
    if (await featureStorage.file(VAULT_NAME).exists()) return 'vault';
    return keychain?.isReal() ? 'keychain' : 'memory';
  }

  const vaultKey = () => vaultKeyFor(`The ${name} key is`, keyring, isDaemon);

  function fromKeychain(stored: Buffer): unknown {
    if (!keychain?.isReal()) {
      throw new GovernorError(
        'KEYCHAIN_UNAVAILABLE',
        `The ${name} key is in the system's keychain, which only the desktop app opens. Start the app, or give the key in the environment.`,
      );
    }
    try {
      return JSON.parse(keychain.decrypt(stored));
    } catch {
      return null;
    }
  }

  async function clear(except?: Place): Promise<void> {
    inMemory = null;
    for (const [one, file] of Object.entries(files)) if (one !== except) await file.remove();
  }

  return {
    place,
    nextPlace,
    clear: () => clear(),

    async read(): Promise<Secret | null> {
      const kept = await place();
      if (kept === null || kept === 'memory') return inMemory;
      const stored = await files[kept].read();
      if (stored === null) return null;
      const secret = schema.safeParse(kept === 'vault' ? decrypt(vaultKey(), stored) : fromKeychain(stored));
      if (secret.success) return secret.data;
      throw new GovernorError(
        'INVALID_SETTINGS',
        `The stored ${name} key cannot be decrypted. Set it again.`,
      );
    },

    async write(secret: Secret): Promise<void> {
      const next = await nextPlace();
      if (next === 'memory' && !isDaemon) {
        throw new GovernorError(
          'PASSPHRASE_NOT_SET',
          `Nothing here could encrypt the ${name} key, so it was not stored. Run \`governor passphrase set\` first, or give the key in the environment.`,
        );
      }
      if (next === 'vault') await files.vault.write(encrypt(vaultKey(), secret));
      if (next === 'keychain' && keychain) files.keychain.write(keychain.encrypt(JSON.stringify(secret)));
      await clear(next);
      if (next === 'memory') inMemory = secret;
    },
  };
}
