// A provider's key is encrypted together with where it may go, so an edited row cannot send it anywhere else.
import { GovernorError, hasCode } from '../../../shared/errors.ts';
import type { Keyring } from '../../core/custody/keyring.ts';
import type { FeatureDatabase } from '../../platform/storage/feature-database.ts';
import { createSecrets } from '../gateway/secrets.ts';
import { createGatewayStore } from '../gateway/store.ts';
import type { Provider } from './providers.ts';

export interface KeyParts {
  database: FeatureDatabase;
  keyring: Keyring;
  isDaemon: boolean;
}

type Destination = Pick<Provider, 'provider_id' | 'api' | 'network' | 'base_url'>;

const destinationOf = ({ provider_id, api, network, base_url }: Destination) =>
  `${provider_id} ${api} ${network} ${base_url}`;

export function createProviderKeys({ database, keyring, isDaemon }: KeyParts) {
  const store = createGatewayStore(database);
  const secrets = createSecrets(store, keyring, isDaemon, "A provider's key is");
  /** By digest. They are forgotten when the vault is locked. */
  const opened = new Map<string, Record<string, string>>();
  let openedWith = keyring.secretsKey();

  function forgetIfLocked(): void {
    if (openedWith !== keyring.secretsKey()) opened.clear();
    openedWith = keyring.secretsKey();
  }

  async function open(digest: string, providerId: string): Promise<Record<string, string>> {
    try {
      await secrets.moveToVault(digest);
      const values = await secrets.read(digest);
      opened.set(digest, values);
      return values;
    } catch (error) {
      throw hasCode(error, 'INVALID_SETTINGS') ? unusable(providerId) : error;
    }
  }

  return {
    /** Gives the digest for the ledger. */
    save: (provider: Destination, api_key: string, hasVault: boolean) =>
      secrets.save({ api_key, destination: destinationOf(provider) }, hasVault),

    async drop(digest: string | null): Promise<void> {
      if (digest === null) return;
      await store.dropSecrets(digest);
      opened.delete(digest);
    },

    /** Null for a provider that needs none. Throws while the vault is locked. */
    async keyOf(provider: Provider): Promise<string | null> {
      const { secrets_digest: digest, provider_id } = provider;
      if (digest === null) return null;
      forgetIfLocked();
      const { api_key, destination } = opened.get(digest) ?? (await open(digest, provider_id));
      if (api_key !== undefined && destination === destinationOf(provider)) return api_key;
      throw unusable(provider_id);
    },
  };
}

const unusable = (providerId: string) =>
  new GovernorError(
    'PROVIDER_KEY_REJECTED',
    `The key of the provider "${providerId}" is missing, was changed, or was stored on another machine before there was a passphrase. The operator must add the provider again.`,
  );
