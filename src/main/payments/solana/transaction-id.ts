// A transaction's id is its fee payer's signature over its message, so an id is matched to a message with no fetch.
import { verify } from 'node:crypto';
import { ed25519 } from '@noble/curves/ed25519';
import { base58 } from '@scure/base';
import { LRUCache } from 'lru-cache';
import { SIGNATURE_BYTES } from './wire-transaction.ts';

const POINT_BYTES = 32;
const VERSIONED = 0x80;
/** The header, and the count of accounts. */
const BYTES_BEFORE_ACCOUNTS = 4;

/** Whether the bytes are the one encoding of a point of prime order, as every honest key and signature has. */
const regularPoints = new LRUCache<string, boolean>({
  maxSize: 50_000,
  sizeCalculation: () => 1,
  memoMethod(hex) {
    try {
      const point = ed25519.Point.fromHex(hex);
      return !point.isSmallOrder() && point.isTorsionFree();
    } catch {
      return false;
    }
  },
});
const isRegular = (point: Uint8Array) => regularPoints.memo(Buffer.from(point).toString('hex'));

/** Null unless the text is a well-formed id. */
export function signatureOf(id: string): Uint8Array | null {
  const bytes = /^[1-9A-HJ-NP-Za-km-z]{64,88}$/.test(id) ? base58.decode(id) : null;
  return bytes?.length === SIGNATURE_BYTES ? bytes : null;
}

/** The first account of a legacy or version 0 message. */
function feePayerOf(message: Buffer): Buffer {
  const start = BYTES_BEFORE_ACCOUNTS + ((message[0] ?? 0) >= VERSIONED ? 1 : 0);
  return message.subarray(start, start + POINT_BYTES);
}

/** True only if the id can be of no other message. With a key of small order, one signature would fit many. */
export function isIdOf(signature: Uint8Array, message: Buffer): boolean {
  const feePayer = feePayerOf(message);
  const key = { kty: 'OKP', crv: 'Ed25519', x: feePayer.toString('base64url') };
  return isRegular(feePayer) && verify(null, message, { key, format: 'jwk' }, signature);
}

/**
 * For an id that `isIdOf` rejects: whether a cluster with the laxest rules for signatures (ZIP-215) could still take it
 * for this message's. The fee payer is the seller's choice, and a hold must not be released on a signature made to
 * pass there and fail here. The rules differ only on irregular points.
 */
export function mayBeIdOf(signature: Uint8Array, message: Buffer): boolean {
  const feePayer = feePayerOf(message);
  if (isRegular(feePayer) && isRegular(signature.subarray(0, POINT_BYTES))) return false;
  return ed25519.verify(signature, message, feePayer, { zip215: true });
}
