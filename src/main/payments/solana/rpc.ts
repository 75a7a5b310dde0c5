import { z } from 'zod';
import { batched } from '../rpc/batch.ts';
import { systemClock, type Clock } from '../../platform/timing/clock.ts';
import {
  type Caller,
  createNodeClient,
  type NodeClient,
  type NodeErrors,
  ReplyTooLarge,
  RpcError,
  type RpcTransport,
} from '../rpc/rpc-call.ts';

export type Commitment = 'confirmed' | 'finalized';

/** The newest transaction format. Asking for less makes a node refuse whatever others sent us in it. */
const MAX_TRANSACTION_VERSION = 1;
/** For a format that is newer still. What we need of a stranger's transaction is in the node's own record of it. */
const ANY_TRANSACTION_VERSION = 255;
const UNSUPPORTED_VERSION = -32015;
const NODE_UNHEALTHY = -32005;
const MIN_CONTEXT_SLOT_NOT_REACHED = -32016;

const unknownBlockhash = z.object({ err: z.literal('BlockhashNotFound') });

export const SOLANA_ERRORS: NodeErrors = {
  mayBeTooSoon: ({ code, data }) =>
    code === MIN_CONTEXT_SLOT_NOT_REACHED || unknownBlockhash.safeParse(data).success,
  // One block.
  catchUpMs: 400,
  isBehind: ({ code }) => code === MIN_CONTEXT_SLOT_NOT_REACHED || code === NODE_UNHEALTHY,
};

const MAX_STATUSES = 256;
/** How long pages stay short after one was too large. */
const SHORT_PAGES_MS = 10 * 60_000;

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
const blockTime = z.int().nullish();
const transaction = z.object({
  slot: count,
  blockTime,
  transaction: bytes,
  meta: z.object({
    err: transactionError,
    preBalances: z.array(lamports).nullish(),
    postBalances: z.array(lamports).nullish(),
    preTokenBalances: tokenBalances,
    postTokenBalances: tokenBalances,
    loadedAddresses: z.object({ writable: z.array(base58Text), readonly: z.array(base58Text) }).nullish(),
  }),
});
const decodedTransaction = z
  .object({ transaction: z.object({ message: z.object({ accountKeys: z.array(base58Text) }) }) })
  .transform((reply) => reply.transaction.message.accountKeys);
const listedSignature = z.object({
  signature: base58Text,
  slot: count,
  err: transactionError,
  memo: z.string().nullish(),
  blockTime,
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
  accounts: atSlot(z.array(account.nullable())),
  signatures: z.array(listedSignature),
  transaction: transaction.nullable(),
  accountKeys: decodedTransaction.nullable(),
  statuses: atSlot(z.array(signatureStatus.nullable())),
  simulation: atSlot(z.object({ err: transactionError, logs: z.array(z.string()).nullish() })),
};

export type Account = z.output<typeof account>;
export type ChainTransaction = z.output<typeof transaction>;
export type ListedSignature = z.output<typeof listedSignature>;

export type Rpc = NodeClient<ReturnType<typeof methodsOf>>;

interface ReadOptions {
  commitment: Commitment;
  /** A node that has not reached this slot refuses, rather than answer from an older chain. */
  minContextSlot?: number;
}

/** A Solana node, given as a URL or a transport. Every method throws `RpcError` and nothing else. */
export const createRpc = (node: string | RpcTransport, clock: Clock = systemClock): Rpc =>
  createNodeClient(node, clock, SOLANA_ERRORS, methodsOf);

function methodsOf(call: Caller, now: () => number) {
  let shortPages = { limit: 0, until: 0 };

  /** Anyone can fill a history with long memos, so a page that is too large is asked for again, shorter. */
  async function getSignaturesForAddress(
    address: string,
    page: ReadOptions & { limit: number; before?: string },
  ): Promise<ListedSignature[]> {
    const limit = now() < shortPages.until ? Math.min(page.limit, shortPages.limit) : page.limit;
    try {
      return await call('getSignaturesForAddress', [address, { ...page, limit }], results.signatures);
    } catch (error) {
      if (!(error instanceof ReplyTooLarge) || limit < 8) throw error;
      shortPages = { limit: Math.floor(limit / 2), until: now() + SHORT_PAGES_MS };
      return getSignaturesForAddress(address, page);
    }
  }

  function getTransaction<Result>(
    id: string,
    options: ReadOptions & { encoding: string },
    schema: z.ZodType<Result>,
  ) {
    const upTo = (maxSupportedTransactionVersion: number) =>
      call('getTransaction', [id, { ...options, maxSupportedTransactionVersion }], schema);
    return upTo(MAX_TRANSACTION_VERSION).catch((error: unknown) => {
      if (!(error instanceof RpcError) || error.refusal?.code !== UNSUPPORTED_VERSION) throw error;
      return upTo(ANY_TRANSACTION_VERSION);
    });
  }

  const getSignatureStatuses = (ids: string[], searchTransactionHistory = false) =>
    call('getSignatureStatuses', [ids, { searchTransactionHistory }], results.statuses);
  const statuses = batched(MAX_STATUSES, (asked: { id: string; mayBeOld: boolean }[]) =>
    getSignatureStatuses(
      asked.map(({ id }) => id),
      asked.some(({ mayBeOld }) => mayBeOld),
    ),
  );

  return {
    getGenesisHash: () => call('getGenesisHash', [], base58Text),
    getIdentity: () => call('getIdentity', [], results.identity),
    getFirstAvailableBlock: () => call('getFirstAvailableBlock', [], count),
    getBlockTime: (slot: number) => call('getBlockTime', [slot], z.int().nullable()),
    getEpochInfo: (options: ReadOptions) => call('getEpochInfo', [options], results.epoch),
    getLatestBlockhash: (options: ReadOptions) => call('getLatestBlockhash', [options], results.blockhash),

    /** False for one that has expired, and for one that the node has not reached. */
    isBlockhashValid: (blockhash: string) =>
      call('isBlockhashValid', [blockhash, { commitment: 'processed' }], results.validity),

    getAccountInfo: (address: string, options: ReadOptions) =>
      call('getAccountInfo', [address, { ...options, encoding: 'base64' }], results.account),

    /** All as of one slot. */
    getMultipleAccounts: (addresses: string[], options: ReadOptions) =>
      call(
        'getMultipleAccounts',
        [addresses, { ...options, encoding: 'base64' }],
        results.accounts.refine(({ value }) => value.length === addresses.length),
      ),

    getMinimumBalanceForRentExemption: (dataBytes: number) =>
      call('getMinimumBalanceForRentExemption', [dataBytes], lamports),

    /** Newest first, without `before`. A page may be shorter than asked and not be the last. */
    getSignaturesForAddress,

    /** Null proves nothing: the node may be behind, or have pruned it. */
    getTransaction: (id: string, commitment: Commitment) =>
      getTransaction(id, { commitment, encoding: 'base64' }, results.transaction),

    /** The accounts that a transaction names itself, as the node decodes them. */
    getAccountKeys: (id: string, commitment: Commitment) =>
      getTransaction(id, { commitment, encoding: 'json' }, results.accountKeys),

    getSignatureStatuses,

    /** Of a well-formed id, in a call shared with others. Without `mayBeOld` a node looks back about two minutes. */
    async getStatus(id: string, mayBeOld: boolean) {
      const { answer, index } = await statuses({ id, mayBeOld });
      return answer.value[index] ?? null;
    },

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
