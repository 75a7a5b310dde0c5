import { GovernorError } from '../../../shared/errors.ts';
import type { Keyring } from './keyring.ts';

/** The key that opens stored secrets. `subject` completes "… kept in the vault", as "The Gemini key is". */
export function vaultKeyFor(subject: string, keyring: Keyring, isDaemon: boolean): Uint8Array {
  const key = keyring.secretsKey();
  if (key) return key;
  const cause = `${subject} kept in the vault, which is locked.`;
  // One command can be run again with the passphrase. An app must be unlocked, since it keeps the key open.
  throw isDaemon
    ? new GovernorError(
        'VAULT_LOCKED',
        `${cause} Unlock it in the control room, or with: governor wallet unlock`,
      )
    : new GovernorError(
        'PASSPHRASE_REQUIRED',
        `${cause} Give the passphrase at the prompt, or with --passphrase-stdin.`,
      );
}
