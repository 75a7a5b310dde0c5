// A server's environment values or headers are stored encrypted. The ledger holds their salted digest, so nobody
// without the passphrase can replace them with something harmful, such as NODE_OPTIONS.
import { hash, randomBytes } from 'node:crypto';
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import { LOCAL_SOLANA } from '../../../shared/networks.ts';
import type { Keyring } from '../../core/custody/keyring.ts';
import { vaultKeyFor } from '../../core/custody/vault-key.ts';
import { digestOf } from '../../platform/digest.ts';
import { decrypt, encrypt } from '../../core/custody/vault.ts';
import type { GatewayStore } from './store.ts';

const saltedSecrets = z.object({ salt: z.string(), values: z.record(z.string(), z.string()) });
type SaltedSecrets = z.output<typeof saltedSecrets>;

const digestFor = (secrets: SaltedSecrets) => digestOf(JSON.stringify(secrets));

/** `subject` completes "… kept in the vault". */
export function createSecrets(
  store: GatewayStore,
  keyring: Keyring,
  isDaemon: boolean,
  subject = "An MCP server's secrets are",
) {
  /**
   * Used until there is a vault. It derives from the local wallet's key, which is private and is in no database.
   * A backup has both, so one that would hold these secrets needs a passphrase.
   */
  const fileKey = () =>
    hash(
      'sha256',
      keyring.keyFor(LOCAL_SOLANA).sign(Buffer.from("Governor: MCP servers' secrets")),
      'buffer',
    );

  const keyIn = (place: 'vault' | 'file') =>
    place === 'vault' ? vaultKeyFor(subject, keyring, isDaemon) : fileKey();

  async function put(secrets: SaltedSecrets, place: 'vault' | 'file'): Promise<string> {
    const digest = digestFor(secrets);
    await store.putSecrets({
      digest,
      place,
      box: Buffer.from(encrypt(keyIn(place), secrets)).toString('base64'),
    });
    return digest;
  }

  async function open(digest: string): Promise<SaltedSecrets | undefined> {
    const row = await store.secrets(digest);
    const secrets =
      row && saltedSecrets.safeParse(decrypt(keyIn(row.place), Buffer.from(row.box, 'base64'))).data;
    return secrets && digestFor(secrets) === digest ? secrets : undefined;
  }

  return {
    /** Returns the digest for the ledger, or null if there are no secrets. */
    async save(values: Record<string, string>, hasVault: boolean): Promise<string | null> {
      if (Object.keys(values).length === 0) return null;
      return put({ salt: randomBytes(16).toString('hex'), values }, hasVault ? 'vault' : 'file');
    },

    async read(digest: string | null): Promise<Record<string, string>> {
      const values = digest === null ? {} : (await open(digest))?.values;
      if (values) return values;
      throw new GovernorError(
        'INVALID_SETTINGS',
        'Its stored secrets are missing, were changed, or were stored on another machine before there was a passphrase. Add it again.',
      );
    },

    /**
     * Re-encrypts secrets that were stored before there was a passphrase. It does nothing while the vault is
     * locked.
     */
    async moveToVault(digest: string): Promise<void> {
      const secrets =
        keyring.isUnlocked() && (await store.secrets(digest))?.place === 'file' && (await open(digest));
      if (secrets) await put(secrets, 'vault');
    },
  };
}
