import { SETTINGS_NAME } from '../agents/gemini/configuration.ts';
import { setAsideVaultsIn } from '../../core/custody/kept-keys.ts';
import type { FeatureStorage } from '../../platform/storage/feature-storage.ts';
import { VAULT_NAME } from '../../core/custody/vault.ts';

/** The secrets that the vault's key opens. Those in a keychain belong to their machine. */
export const storedSecretsIn = async (featureStorage: FeatureStorage) =>
  (await featureStorage.filesIn('secrets'))
    .filter((name) => name.endsWith('.vault'))
    .map((name) => `secrets/${name}`);

/** The small files that go wherever the ledger does, and any others that are named. Each comes with its content. */
export async function* storedFilesIn(featureStorage: FeatureStorage, others: string[] = []) {
  const listed = [...(await storedSecretsIn(featureStorage)), ...(await setAsideVaultsIn(featureStorage))];
  for (const name of [VAULT_NAME, SETTINGS_NAME, ...listed, ...others]) {
    const content = await featureStorage.file(name).read();
    if (content) yield { name, content };
  }
}
