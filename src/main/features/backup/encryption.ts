// A backup's files are age files. Their recipient is the seal key, as X25519: its public half is known while the
// vault is locked, so a backup asks for nothing, and only the passphrase opens its secret half.
import { Readable } from 'node:stream';
import { ed25519 } from '@noble/curves/ed25519';
import { base58, bech32 } from '@scure/base';
import { Decrypter, Encrypter } from 'age-encryption';

/** By default Node counts the queue in chunks against a limit meant for bytes, and would read a whole ledger ahead. */
const toWeb = (bytes: Readable) =>
  Readable.toWeb(bytes, { strategy: { highWaterMark: 4 } }) as ReadableStream<Uint8Array>;

export function encrypting(plain: Readable, sealKey: string): Promise<AsyncIterable<Uint8Array>> {
  const encrypter = new Encrypter();
  encrypter.addRecipient(bech32.encodeFromBytes('age', ed25519.utils.toMontgomery(base58.decode(sealKey))));
  return encrypter.encrypt(toWeb(plain));
}

export function decrypting(encrypted: Readable, sealSeed: Uint8Array): Promise<AsyncIterable<Uint8Array>> {
  const decrypter = new Decrypter();
  const secret = ed25519.utils.toMontgomerySecret(sealSeed);
  decrypter.addIdentity(bech32.encodeFromBytes('age-secret-key-', secret).toUpperCase());
  return decrypter.decrypt(toWeb(encrypted));
}
