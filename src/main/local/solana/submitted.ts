import { hash } from 'node:crypto';
import { base58 } from '@scure/base';
import type { VersionedMessage } from '@solana/web3.js';
import { decodeTransaction, MEMO_PROGRAM, PACKET_BYTES } from '../../payments/solana/wire-transaction.ts';
import { invalidParams } from '../json-rpc.ts';

const MEMO_PROGRAMS = [MEMO_PROGRAM, 'Memo1UhkJRfHyvLMcVucJwxXeuD728EqVDDwQDxFMNo'];

/** A well-formed transaction. Its signatures have not been checked. */
export interface Submitted {
  bytes: Uint8Array;
  signatures: string[];
  /** The fee payer's signature, which names the transaction. */
  id: string;
  message: VersionedMessage;
  messageHash: Uint8Array;
  accounts: { address: string; key: Uint8Array; writable: boolean }[];
}

/** Refuses what a real node refuses before it looks at any account. */
export function decodeSubmitted(bytes: Uint8Array): Submitted {
  if (bytes.length > PACKET_BYTES) {
    throw invalidParams(`decoded transaction too large: ${bytes.length} bytes (max: ${PACKET_BYTES} bytes)`);
  }
  const decoded = decodeTransaction(bytes);
  if (!decoded)
    throw invalidParams('failed to deserialize solana_transaction::versioned::VersionedTransaction');
  const { message, messageBytes, signatures, accounts } = decoded;
  if (message.addressTableLookups.length > 0) {
    throw invalidParams("invalid transaction: Transaction loads an address table account that doesn't exist");
  }
  const encoded = signatures.map((signature) => base58.encode(signature));
  const [id] = encoded;
  if (id === undefined || !hasSoundOffsets(message)) {
    throw invalidParams('invalid transaction: Transaction failed to sanitize accounts offsets correctly');
  }
  if (new Set(accounts.map(({ address }) => address)).size < accounts.length) {
    throw invalidParams('invalid transaction: Account loaded twice');
  }
  const messageHash = hash('sha256', messageBytes, 'buffer');
  return { bytes, signatures: encoded, id, message, messageHash, accounts };
}

/** As `getSignaturesForAddress` lists them: "[5] hello; [2] hi". */
export function memosOf({ message, accounts }: Submitted): string | null {
  const memos = message.compiledInstructions
    .filter(({ programIdIndex }) => MEMO_PROGRAMS.includes(accounts[programIdIndex]?.address ?? ''))
    .map(({ data }) => `[${data.length}] ${Buffer.from(data).toString()}`);
  return memos.length > 0 ? memos.join('; ') : null;
}

function hasSoundOffsets({ header, staticAccountKeys, compiledInstructions }: VersionedMessage): boolean {
  const count = staticAccountKeys.length;
  return (
    header.numReadonlySignedAccounts < header.numRequiredSignatures &&
    header.numRequiredSignatures + header.numReadonlyUnsignedAccounts <= count &&
    compiledInstructions.every(
      ({ programIdIndex, accountKeyIndexes }) =>
        programIdIndex > 0 && Math.max(programIdIndex, ...accountKeyIndexes) < count,
    )
  );
}
