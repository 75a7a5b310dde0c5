import { SETTINGS_NAME } from '../agents/gemini/configuration.ts';
import { setAsideVaultsIn } from '../../core/custody/kept-keys.ts';
import type { FeatureStorage } from '../../platform/storage/home.ts';
import { VAULT_NAME } from '../../core/custody/vault.ts';

/** The secrets that the vault's key opens. Those in a keychain belong to their machine. */
export const storedSecretsIn = (home: FeatureStorage) =>
  home
    .filesIn('secrets')
    .filter((name) => name.endsWith('.vault'))
    .map((name) => `secrets/${name}`);

/** The small files that go wherever the ledger does. */
export const keptFilesIn = (home: FeatureStorage) =>
  [VAULT_NAME, SETTINGS_NAME, ...storedSecretsIn(home), ...setAsideVaultsIn(home)].filter((name) =>
    home.file(name).exists(),
  );
