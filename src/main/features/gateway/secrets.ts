// A server's environment values or headers are stored encrypted. The ledger holds their salted digest, so nobody
// without the passphrase can replace them with something harmful, such as NODE_OPTIONS.
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { badSetting } from '../../../shared/errors.ts';
import type { Keyring } from '../../core/custody/keyring.ts';
import { vaultKeyFor } from '../../core/custody/vault-key.ts';
import { decrypt, encrypt } from '../../core/custody/vault.ts';
import { digestOf } from '../../platform/digest.ts';
import type { FeatureDatabase } from '../../platform/storage/feature-database.ts';
import { machineKey } from '../access/machine-key.ts';

const saltedSecrets = z.object({ salt: z.string(), values: z.record(z.string(), z.string()) });
type SaltedSecrets = z.output<typeof saltedSecrets>;

const digestFor = (secrets: SaltedSecrets) => digestOf(JSON.stringify(secrets));

interface Row {
  digest: string;
  /** "file" is used until there is a vault. A backup has that key too, so one with such secrets needs a passphrase. */
  place: 'vault' | 'file';
  box: string;
}

export interface SecretsParts {
  database: FeatureDatabase;
  keyring: Keyring;
  isDaemon: boolean;
}

/** `subject` completes "… kept in the vault". */
export function createSecrets({ database, keyring, isDaemon }: SecretsParts, subject: string) {
  const db = database.tables<{ upstream_secrets: Row }>();
  const rowOf = (digest: string) =>
    db.selectFrom('upstream_secrets').selectAll().where('digest', '=', digest).executeTakeFirst();
  const keyIn = (place: Row['place']) =>
    place === 'vault' ? vaultKeyFor(subject, keyring, isDaemon) : machineKey(keyring, "MCP servers' secrets");

  async function put(secrets: SaltedSecrets, place: Row['place']): Promise<string> {
    const box = Buffer.from(encrypt(keyIn(place), secrets)).toString('base64');
    const row = { digest: digestFor(secrets), place, box };
    await db
      .insertInto('upstream_secrets')
      .values(row)
      .onConflict((key) => key.column('digest').doUpdateSet(row))
      .execute();
    return row.digest;
  }

  function open({ digest, place, box }: Row): SaltedSecrets | undefined {
    const secrets = saltedSecrets.safeParse(decrypt(keyIn(place), Buffer.from(box, 'base64'))).data;
    return secrets && digestFor(secrets) === digest ? secrets : undefined;
  }

  return {
    /** Returns the digest for the ledger, or null if there are no secrets. */
    async save(values: Record<string, string>, hasVault: boolean): Promise<string | null> {
      if (Object.keys(values).length === 0) return null;
      return put({ salt: randomBytes(16).toString('hex'), values }, hasVault ? 'vault' : 'file');
    },

    async read(digest: string | null): Promise<Record<string, string>> {
      if (digest === null) return {};
      const row = await rowOf(digest);
      const secrets = row && open(row);
      if (secrets) return secrets.values;
      throw badSetting(
        'Its stored secrets are missing, were changed, or were stored on another machine before there was a passphrase. Add it again.',
      );
    },

    async drop(digest: string | null): Promise<void> {
      if (digest !== null) await db.deleteFrom('upstream_secrets').where('digest', '=', digest).execute();
    },

    /** Re-encrypts secrets that were stored before there was a passphrase, unless the vault is locked. */
    async moveToVault(digest: string): Promise<void> {
      const row = keyring.isUnlocked() ? await rowOf(digest) : undefined;
      const secrets = row?.place === 'file' && open(row);
      if (secrets) await put(secrets, 'vault');
    },
  };
}
