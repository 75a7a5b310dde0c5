import { z } from 'zod';
import { systemClock, type Clock } from './clock.ts';
import { createCaller, httpTransport, type RpcTransport } from './rpc-call.ts';

export type Commitment = 'confirmed' | 'finalized';

/** The newest transaction format. Asking for less makes a node refuse whatever others sent us in it. */
const MAX_TRANSACTION_VERSION = 1;

const count = z.int().nonnegative();
const lamports = z.number().nonnegative().refine(Number.isInteger).transform(BigInt);
const base58Text = z.string().regex(/^[1-9A-HJ-NP-Za-km-z]{32,88}$/);
const bytes = z.tuple([z.string(), z.literal('base64')]).transform(([text]) => Buffer.from(text, 'base64'));
/** Null means success. The field must be there: a missing one is not taken for success. */
const transactionError = z.union([z.null(), z.string(), z.record(z.string(), z.unknown())]);

function atSlot<Value>(value: z.ZodType<Value>) {
  return z
    .object({ context: z.object({ slot: count }), value })
    .transform((reply) => ({ slot: reply.context.slot, value: reply.value }));
}

const account = z.object({ lamports, owner: base58Text, data: bytes, executable: z.boolean() });
const tokenBalances = z
  .array(
    z.object({
      accountIndex: count,
      mint: base58Text,
      owner: base58Text.optional(),
      uiTokenAmount: z.object({ amount: z.string().regex(/^\d+$/).transform(BigInt) }),
    }),
  )
  .nullish();
const transaction = z.object({
  slot: count,
  transaction: bytes,
  meta: z.object({
    err: transactionError,
    preTokenBalances: tokenBalances,
    postTokenBalances: tokenBalances,
  }),
});
const listedSignature = z.object({
  signature: base58Text,
  slot: count,
  err: transactionError,
  memo: z.string().nullish(),
});
const signatureStatus = z.object({
  slot: count,
  err: transactionError,
  confirmationStatus: z.enum(['processed', 'confirmed', 'finalized']).nullish(),
});

const results = {
  identity: z.object({ identity: base58Text }).transform((reply) => reply.identity),
  epoch: z.object({ absoluteSlot: count, blockHeight: count }),
  blockhash: atSlot(z.object({ blockhash: base58Text, lastValidBlockHeight: count })),
  validity: atSlot(z.boolean()),
  account: atSlot(account.nullable()),
  signatures: z.array(listedSignature),
  transaction: transaction.nullable(),
  statuses: atSlot(z.array(signatureStatus.nullable())),
  simulation: atSlot(z.object({ err: transactionError, logs: z.array(z.string()).nullish() })),
};

export type Account = z.output<typeof account>;
export type ChainTransaction = z.output<typeof transaction>;
export type ListedSignature = z.output<typeof listedSignature>;
export type Rpc = ReturnType<typeof createRpc>;

interface View {
  commitment: Commitment;
  /** A node that has not reached this slot refuses, rather than answer from an older chain. */
  minContextSlot?: number;
}

/** A Solana node, given as a URL or a transport. Every method throws `RpcError` and nothing else. */
export function createRpc(node: string | RpcTransport, clock: Clock = systemClock) {
  const call = createCaller(typeof node === 'string' ? httpTransport(node) : node, clock);

  return {
    getGenesisHash: () => call('getGenesisHash', [], base58Text),
    getIdentity: () => call('getIdentity', [], results.identity),
    getFirstAvailableBlock: () => call('getFirstAvailableBlock', [], count),
    getEpochInfo: (view: View) => call('getEpochInfo', [view], results.epoch),
    getLatestBlockhash: (view: View) => call('getLatestBlockhash', [view], results.blockhash),

    /** False for one that has expired, and for one that the node has not reached. */
    isBlockhashValid: (blockhash: string) =>
      call('isBlockhashValid', [blockhash, { commitment: 'processed' }], results.validity),

    getAccountInfo: (address: string, view: View) =>
      call('getAccountInfo', [address, { ...view, encoding: 'base64' }], results.account),

    getMinimumBalanceForRentExemption: (dataBytes: number) =>
      call('getMinimumBalanceForRentExemption', [dataBytes], lamports),

    /** Newest first. `before` and `until` are left out of the page. */
    getSignaturesForAddress: (
      address: string,
      page: View & { limit: number; before?: string; until?: string },
    ) => call('getSignaturesForAddress', [address, page], results.signatures),

    /** Null proves nothing: the node may be behind, or have pruned it. */
    getTransaction: (id: string, commitment: Commitment) =>
      call(
        'getTransaction',
        [id, { commitment, encoding: 'base64', maxSupportedTransactionVersion: MAX_TRANSACTION_VERSION }],
        results.transaction,
      ),

    getSignatureStatuses: (ids: string[]) => call('getSignatureStatuses', [ids], results.statuses),

    /** Signatures are not checked, so the fee payer's may still be blank. */
    simulateTransaction: (wire: Buffer) =>
      call(
        'simulateTransaction',
        [wire.toString('base64'), { encoding: 'base64', commitment: 'confirmed', sigVerify: false }],
        results.simulation,
      ),

    /** Gives the transaction's id. An error does not mean that it will not land. */
    sendTransaction: (wire: Buffer) =>
      call(
        'sendTransaction',
        [wire.toString('base64'), { encoding: 'base64', preflightCommitment: 'confirmed' }],
        base58Text,
      ),
  };
}
