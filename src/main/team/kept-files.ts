import { SETTINGS_NAME } from '../agents/gemini/configuration.ts';
import { setAsideVaultsIn } from '../authority/custody/kept-keys.ts';
import type { Home } from '../plumbing/storage/home.ts';
import { VAULT_NAME } from '../wallet/vault.ts';

/** The secrets that the vault's key opens. Those in a keychain belong to their machine. */
export const storedSecretsIn = (home: Home) =>
  home
    .filesIn('secrets')
    .filter((name) => name.endsWith('.vault'))
    .map((name) => `secrets/${name}`);

/** The small files that go wherever the ledger does. */
export const keptFilesIn = (home: Home) =>
  [VAULT_NAME, SETTINGS_NAME, ...storedSecretsIn(home), ...setAsideVaultsIn(home)].filter((name) =>
    home.file(name).exists(),
  );
