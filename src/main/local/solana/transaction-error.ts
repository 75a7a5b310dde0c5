/** Why a transaction failed, in the JSON form of Solana's RPC. */
export type TransactionError =
  | string
  | { InstructionError: [number, string | { Custom: number }] }
  | { DuplicateInstruction: number }
  | { InsufficientFundsForRent: { account_index: number } };

const SENTENCES: Record<string, string> = {
  AccountNotFound: 'Attempt to debit an account but found no record of a prior credit.',
  AlreadyProcessed: 'This transaction has already been processed',
  BlockhashNotFound: 'Blockhash not found',
  InsufficientFundsForFee: 'Insufficient funds for fee',
  SignatureFailure: 'Transaction did not pass signature verification',
};

/** LiteSVM gives an error's name only in its debug text: `… { err: InstructionError(2, Custom(1)), meta: …`. */
export function readTransactionError(debugText: string): TransactionError {
  const [, name = 'SanitizeFailure', index, cause = '', code] =
    /err: (\w+)(?:(?:\(| \{ account_index: )(\d+)(?:, (\w+)(?:\((\d+)\))?)?)?/.exec(debugText) ?? [];
  switch (name) {
    case 'InstructionError':
      return { InstructionError: [Number(index), code === undefined ? cause : { Custom: Number(code) }] };
    case 'DuplicateInstruction':
      return { DuplicateInstruction: Number(index) };
    case 'InsufficientFundsForRent':
      return { InsufficientFundsForRent: { account_index: Number(index) } };
    default:
      return name;
  }
}

/** Clients match on a real node's wording for the common failures. */
export function describeTransactionError(error: TransactionError): string {
  if (typeof error === 'string') return SENTENCES[error] ?? error;
  if (!('InstructionError' in error)) return JSON.stringify(error);
  const [index, cause] = error.InstructionError;
  const detail = typeof cause === 'string' ? cause : `custom program error: 0x${cause.Custom.toString(16)}`;
  return `Error processing Instruction ${index}: ${detail}`;
}
