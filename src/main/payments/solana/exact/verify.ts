import { hash } from 'node:crypto';
import { TOKEN_PROGRAM_ID, TokenInstruction } from '@solana/spl-token';
import { ComputeBudgetProgram } from '@solana/web3.js';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { isAddress } from '../keys.ts';
import { tokenAccountOf } from '../token-account.ts';
import { decodeTransaction, MEMO_PROGRAM, PACKET_BYTES } from '../wire-transaction.ts';
import { isSignedBy } from '../../../core/custody/key.ts';
import { PaymentRefused } from '../../x402/scheme.ts';

const COMPUTE_BUDGET_PROGRAM = ComputeBudgetProgram.programId.toBase58();
const TOKEN_PROGRAM = TOKEN_PROGRAM_ID.toBase58();
/** Some wallets append assertions from this program. */
const LIGHTHOUSE_PROGRAM = 'L2TExMFKdjpN9kozasaurPirfHy9P8sbXoAN1qA3S95';
const SET_COMPUTE_UNIT_LIMIT = 2;
const SET_COMPUTE_UNIT_PRICE = 3;

const MAX_INSTRUCTIONS = 7;
const MAX_UNIT_PRICE_MICRO_LAMPORTS = 5_000_000n;
/** The scheme caps only the price of a unit, which would let one payment cost its fee payer 0.007 SOL. */
const MAX_PRIORITY_FEE_MICRO_LAMPORTS = 40_000n * MAX_UNIT_PRICE_MICRO_LAMPORTS;

export class InvalidPayment extends PaymentRefused {
  constructor(fault: string, message: string) {
    super(`invalid_exact_svm_${fault}`, message);
  }
}

/** One token transfer in x402's exact scheme, signed by its owner, that can cost its fee payer only the fee. */
export interface ExactPayment {
  /** The whole transaction. */
  wire: Buffer;
  message: Buffer;
  /** Names the payment whatever its signatures are: a chain runs one message once. */
  messageHash: string;
  blockhash: string;
  feePayer: string;
  payer: string;
  mint: string;
  destination: string;
  amount: bigint;
  memos: string[];
}

interface Instruction {
  program: string;
  accounts: string[];
  data: Buffer;
}

/** x402's `payload`: a transaction in base64, signed by all but its fee payer. */
export const exactPayload = z.object({ transaction: z.base64().min(1) });

// One sale reads the same bytes three times, and checking the signature is the slowest step of each.
const recentlyRead = new LRUCache<string, ExactPayment>({
  // Only sales under way need it, and each entry keeps a slab of Node's buffer pool alive.
  max: 200,
  memoMethod: (text) => parsePayment(text),
});

/** Checks all that needs neither the chain nor the seller's terms. Throws `InvalidPayment`. */
export function readPayment(base64: string): ExactPayment {
  return recentlyRead.memo(base64);
}

function parsePayment(base64: string): ExactPayment {
  const wire = Buffer.from(base64, 'base64');
  const { message, signatures, blockhash, feePayer, secondKey, instructions } = decode(wire);

  const [limit, price, transfer, ...others] = instructions;
  if (!limit || !price || !transfer || instructions.length > MAX_INSTRUCTIONS) {
    throw new InvalidPayment(
      'payload_transaction_instructions_length',
      `A payment has 3 to ${MAX_INSTRUCTIONS} instructions.`,
    );
  }
  checkComputeBudget(limit, price);
  const { payer, ...moved } = readTransfer(transfer);
  if (others.some(({ program }) => program !== MEMO_PROGRAM && program !== LIGHTHOUSE_PROGRAM)) {
    throw new InvalidPayment(
      'payload_unknown_optional_instruction',
      'Only Memo and Lighthouse instructions may follow the transfer.',
    );
  }
  if (instructions.some(({ accounts }) => accounts.includes(feePayer))) {
    throw new InvalidPayment(
      'payload_transaction_fee_payer_transferring_funds',
      'No instruction may name the fee payer.',
    );
  }

  const [, signature] = signatures;
  if (signatures.length > 2) {
    throw new InvalidPayment('payload_excessive_signers', 'Only the fee payer and the buyer may sign.');
  }
  if (!signature || secondKey !== payer || !isSignedBy(payer, message, signature)) {
    throw new InvalidPayment('payload_signature_invalid', "The buyer's signature is missing or wrong.");
  }

  const memos = others.filter(({ program }) => program === MEMO_PROGRAM).map(({ data }) => data.toString());
  return { wire, message, messageHash: hash('sha256', message), blockhash, feePayer, payer, ...moved, memos };
}

/** What a seller asks for, as its offer says it. */
interface Terms {
  asset: string;
  payTo: string;
  amount: string;
  extra?: Record<string, unknown> | null;
}

/** Throws `InvalidPayment` unless the payment is exactly what the terms ask. */
export function checkTerms(payment: ExactPayment, { asset, payTo, amount, extra }: Terms): void {
  if (payment.feePayer !== extra?.feePayer) {
    throw new InvalidPayment('fee_payer_mismatch', 'The fee payer is not the one in the offer.');
  }
  if (payment.mint !== asset) {
    throw new InvalidPayment('payload_mint_mismatch', 'The token is not the one in the offer.');
  }
  if (!isAddress(payTo) || payment.destination !== tokenAccountOf(payTo, asset)) {
    throw new InvalidPayment(
      'payload_recipient_mismatch',
      "The transfer is not to the payee's token account.",
    );
  }
  if (payment.amount.toString() !== amount || payment.amount === 0n) {
    throw new InvalidPayment('payload_amount_mismatch', "The amount must be the offer's, and above zero.");
  }
  if (extra.memo && payment.memos.length !== 1) {
    throw new InvalidPayment(
      'payload_memo_count',
      'An offer with a memo needs exactly one Memo instruction.',
    );
  }
  if (extra.memo && payment.memos[0] !== extra.memo) {
    throw new InvalidPayment('payload_memo_mismatch', 'The memo is not the one in the offer.');
  }
}

function decode(wire: Buffer) {
  const decoded = wire.length <= PACKET_BYTES && decodeTransaction(wire);
  if (!decoded || decoded.message.addressTableLookups.length > 0) throw undecodable();
  const { message, messageBytes, signatures, accounts } = decoded;
  const keyAt = (index: number) => {
    const account = accounts[index];
    if (!account) throw undecodable();
    return account.address;
  };
  return {
    message: messageBytes,
    signatures,
    blockhash: message.recentBlockhash,
    feePayer: keyAt(0),
    secondKey: accounts[1]?.address,
    instructions: message.compiledInstructions.map(({ programIdIndex, accountKeyIndexes, data }) => ({
      program: keyAt(programIdIndex),
      accounts: accountKeyIndexes.map(keyAt),
      data: Buffer.from(data),
    })),
  };
}

const undecodable = () =>
  new InvalidPayment(
    'payload_transaction_could_not_be_decoded',
    `A payment is one Solana transaction of at most ${PACKET_BYTES} bytes, with no lookup tables.`,
  );

function matches({ program, data }: Instruction, expected: string, tag: number, dataBytes: number): boolean {
  return program === expected && data[0] === tag && data.length === dataBytes;
}

function checkComputeBudget(limit: Instruction, price: Instruction): void {
  if (!matches(limit, COMPUTE_BUDGET_PROGRAM, SET_COMPUTE_UNIT_LIMIT, 5)) {
    throw new InvalidPayment(
      'payload_transaction_instructions_compute_limit_instruction',
      'The first instruction must set the compute unit limit.',
    );
  }
  if (!matches(price, COMPUTE_BUDGET_PROGRAM, SET_COMPUTE_UNIT_PRICE, 9)) {
    throw new InvalidPayment(
      'payload_transaction_instructions_compute_price_instruction',
      'The second instruction must set the compute unit price.',
    );
  }
  const unitPrice = price.data.readBigUInt64LE(1);
  const priorityFee = unitPrice * BigInt(limit.data.readUInt32LE(1));
  if (unitPrice > MAX_UNIT_PRICE_MICRO_LAMPORTS || priorityFee > MAX_PRIORITY_FEE_MICRO_LAMPORTS) {
    throw new InvalidPayment(
      'payload_transaction_instructions_compute_price_instruction_too_high',
      `The priority fee may be ${MAX_UNIT_PRICE_MICRO_LAMPORTS} micro-lamports a unit, and ${MAX_PRIORITY_FEE_MICRO_LAMPORTS} in all.`,
    );
  }
}

function readTransfer(transfer: Instruction) {
  const [, mint, destination, payer] = transfer.accounts;
  if (
    !matches(transfer, TOKEN_PROGRAM, TokenInstruction.TransferChecked, 10) ||
    !mint ||
    !destination ||
    !payer
  ) {
    throw new InvalidPayment(
      'payload_no_transfer_instruction',
      "The third instruction must be the token program's TransferChecked.",
    );
  }
  return { payer, mint, destination, amount: transfer.data.readBigUInt64LE(1) };
}
