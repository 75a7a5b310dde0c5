import { safeStorage } from 'electron';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import type { Keychain } from '../../core/custody/custody.ts';

export const systemKeychain: Keychain = {
  // `isEncryptionAvailable` is avoided because it opens the keychain, which may prompt a user who never opted in.
  isReal: () =>
    process.platform !== 'linux' ||
    !['basic_text', 'unknown'].includes(safeStorage.getSelectedStorageBackend()),

  encrypt(secret) {
    try {
      return safeStorage.encryptString(secret);
    } catch (error) {
      throw new GovernorError(
        'KEYCHAIN_UNAVAILABLE',
        `The system's keychain did not open, so nothing was stored. Unlock it and try again. (${messageOf(error)})`,
      );
    }
  },
  decrypt: (stored) => safeStorage.decryptString(stored),
};
