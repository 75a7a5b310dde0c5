import { base58 } from '@scure/base';
import {
  type MessageV0,
  PublicKey,
  TransactionInstruction,
  VersionedMessage,
  VersionedTransaction,
} from '@solana/web3.js';

export const PACKET_BYTES = 1232;
export const SIGNATURE_BYTES = 64;
export const MEMO_PROGRAM = 'MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr';

const BLANK_SIGNATURE = new Uint8Array(SIGNATURE_BYTES);
const VERSION_1_PREFIX = 0x81;
const MEMO_KEY = new PublicKey(MEMO_PROGRAM);

export function memoInstruction(memo: string): TransactionInstruction {
  return new TransactionInstruction({ programId: MEMO_KEY, keys: [], data: Buffer.from(memo) });
}

/** As a `Payment` holds it. */
export function encodeMessage(message: MessageV0): string {
  return Buffer.from(message.serialize()).toString('base64');
}

/** A transaction as it travels. Signatures are in the order of the message's signers; null leaves one blank. */
export function wireOf(message: string, signatures: (Uint8Array | null)[]): Buffer {
  return Buffer.concat([
    Uint8Array.of(signatures.length),
    ...signatures.map((signature) => signature ?? BLANK_SIGNATURE),
    Buffer.from(message, 'base64'),
  ]);
}

/**
 * Null unless this is a legacy or version 0 transaction, written the one way that a node takes. web3.js reads other
 * spellings too, under which one message would have several hashes.
 */
export function decodeTransaction(wire: Uint8Array) {
  try {
    const { message, signatures } = VersionedTransaction.deserialize(wire);
    if (message.version !== 'legacy' && message.version !== 0) return null;
    const messageBytes = Buffer.from(message.serialize());
    if (!messageBytes.equals(wire.subarray(1 + SIGNATURE_BYTES * signatures.length))) return null;
    const accounts = message.staticAccountKeys.map((publicKey, index) => {
      const key = publicKey.toBytes();
      return { key, address: base58.encode(key), writable: message.isAccountWritable(index) };
    });
    return { message, messageBytes, signatures, accounts };
  } catch {
    return null;
  }
}

/** The signed bytes of a transaction, in base64. They are cut out, not decoded and encoded again. */
export function messageIn(wire: Buffer): string {
  const [first = 0, second = 0] = wire;
  // Version 1 has its signatures last. Older versions count them in the first byte, and have them next.
  if (first === VERSION_1_PREFIX) return wire.toString('base64', 0, wire.length - second * SIGNATURE_BYTES);
  return wire.toString('base64', 1 + first * SIGNATURE_BYTES);
}

/** Null unless the message has exactly one memo. */
export function memoIn(message: string): string | null {
  const { compiledInstructions, staticAccountKeys } = VersionedMessage.deserialize(
    Buffer.from(message, 'base64'),
  );
  const [memo, ...others] = compiledInstructions.filter(({ programIdIndex }) =>
    staticAccountKeys[programIdIndex]?.equals(MEMO_KEY),
  );
  return memo && others.length === 0 ? Buffer.from(memo.data).toString() : null;
}
