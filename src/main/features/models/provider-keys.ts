// A provider's key is encrypted together with where it may go, so an edited row cannot send it anywhere else.
import { GovernorError, hasCode } from '../../../shared/errors.ts';
import { createSecrets, type SecretsParts } from '../gateway/secrets.ts';
import type { Provider } from './providers.ts';

type Destination = Pick<Provider, 'provider_id' | 'api' | 'network' | 'base_url'>;

const destinationOf = ({ provider_id, api, network, base_url }: Destination) =>
  `${provider_id} ${api} ${network} ${base_url}`;

export function createProviderKeys(parts: SecretsParts) {
  const { keyring } = parts;
  const secrets = createSecrets(parts, "A provider's key is");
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
      await secrets.drop(digest);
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
