import { hash } from 'node:crypto';
import { LOCAL_SOLANA } from '../../../shared/networks.ts';
import type { Keyring } from '../../core/custody/keyring.ts';

/**
 * Encrypts secrets that must open without the vault. It derives from the local wallet's key, which is private and is
 * in no database. Changing a `purpose` makes what was stored under it unreadable.
 */
export const machineKey = (keyring: Keyring, purpose: string) =>
  hash('sha256', keyring.keyFor(LOCAL_SOLANA).sign(Buffer.from(`Governor: ${purpose}`)), 'buffer');
