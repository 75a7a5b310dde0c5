import { SETTINGS_NAME } from '../agents/gemini/configuration.ts';
import { setAsideVaultsIn } from '../../core/custody/kept-keys.ts';
import type { FeatureStorage } from '../../platform/storage/feature-storage.ts';
import { VAULT_NAME } from '../../core/custody/vault.ts';

/** The secrets that the vault's key opens. Those in a keychain belong to their machine. */
export const storedSecretsIn = (featureStorage: FeatureStorage) =>
  featureStorage
    .filesIn('secrets')
    .filter((name) => name.endsWith('.vault'))
    .map((name) => `secrets/${name}`);

/** The small files that go wherever the ledger does. */
export const storedFilesIn = (featureStorage: FeatureStorage) =>
  [VAULT_NAME, SETTINGS_NAME, ...storedSecretsIn(featureStorage), ...setAsideVaultsIn(featureStorage)].filter(
    (name) => featureStorage.file(name).exists(),
  );
