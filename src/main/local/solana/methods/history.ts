import { base58, base64 } from '@scure/base';
import { z } from 'zod';
import { FINALITY_BLOCKS, slotOf } from '../blocks.ts';
import { JsonRpcError, method, type Methods } from '../../json-rpc.ts';
import type { TransactionSummary } from '../store.ts';
import { decodeSubmitted } from '../submitted.ts';
import { type LocalNode, heightFor, inContext, keyParam, signatureParam, configParam } from './node.ts';

const MAX_STATUSES = 256;
const MAX_PAGE = 1000;
/** Past this many finalized blocks, a status is found only with `searchTransactionHistory`. */
const STATUS_CACHE_BLOCKS = 300;

const historyConfig = configParam.extend({
  commitment: z
    .enum(['confirmed', 'finalized'], 'Method does not support commitment below `confirmed`')
    .nullish(),
});
const statusParams = z.tuple([
  z.array(signatureParam).max(MAX_STATUSES, `Too many inputs provided; max ${MAX_STATUSES}`),
  z.object({ searchTransactionHistory: z.boolean().nullish() }).nullish(),
]);
const pageOptions = historyConfig.extend({
  limit: z.int(`Invalid limit; max ${MAX_PAGE}`).min(1).max(MAX_PAGE).nullish(),
  before: signatureParam.nullish(),
  until: signatureParam.nullish(),
});
const transactionOptions = historyConfig.extend({
  encoding: z.enum(['json', 'base58', 'base64']).nullish(),
  maxSupportedTransactionVersion: z.int().min(0).max(255).nullish(),
});

export function historyMethods(node: LocalNode): Methods {
  const { store, blocks } = node;

  return {
    getSignatureStatuses: method(statusParams, ([signatures, options]) => {
      const tip = blocks.height('confirmed');
      const oldest = options?.searchTransactionHistory ? 0 : tip - FINALITY_BLOCKS - STATUS_CACHE_BLOCKS;
      const statuses = signatures.map((signature) => {
        const landed = store.transaction(signature);
        if (!landed || landed.height < oldest) return null;
        const outcome = outcomeOf(landed, tip);
        return {
          ...outcome,
          status: outcome.err === null ? { Ok: null } : { Err: outcome.err },
          confirmations: outcome.confirmationStatus === 'finalized' ? null : tip - landed.height,
        };
      });
      return inContext(tip, statuses);
    }),

    getSignaturesForAddress: method(z.tuple([keyParam, pageOptions.nullish()]), ([address, options]) => {
      const height = heightFor(node, options);
      // As on a real node, an unknown `before` gives an empty page and an unknown `until` is ignored.
      const positionOf = (signature: string) => store.transaction(signature)?.position ?? 0;
      const page = store.mentions({
        address,
        height,
        before: options?.before ? positionOf(options.before) : Number.MAX_SAFE_INTEGER,
        after: options?.until ? positionOf(options.until) : 0,
        limit: options?.limit ?? MAX_PAGE,
      });
      const tip = blocks.height('confirmed');
      return page.map((listed) => {
        const { signature, memo, blockTime } = listed;
        return { signature, memo, blockTime, ...outcomeOf(listed, tip) };
      });
    }),

    getTransaction: method(
      z.tuple([signatureParam, transactionOptions.nullish()]),
      ([signature, options]) => {
        const landed = store.transaction(signature);
        if (!landed || landed.height > heightFor(node, options)) return null;

        const version = versionOf(landed.bytes);
        const understandsVersions = typeof options?.maxSupportedTransactionVersion === 'number';
        if (version !== 'legacy' && !understandsVersions) {
          throw new JsonRpcError(
            -32015,
            `Transaction version (${version}) is not supported by the requesting client. Please try the request again with the following configuration parameter: "maxSupportedTransactionVersion": ${version}`,
          );
        }
        const encoding = options?.encoding ?? 'json';
        const meta: unknown = JSON.parse(landed.meta);
        return {
          slot: slotOf(landed.height),
          blockTime: landed.blockTime,
          meta,
          transaction:
            encoding === 'json'
              ? asJson(landed.bytes)
              : [{ base58, base64 }[encoding].encode(landed.bytes), encoding],
          version: understandsVersions ? version : undefined,
        };
      },
    ),
  };
}

function outcomeOf({ height, error }: TransactionSummary, tip: number) {
  const err: unknown = JSON.parse(error);
  const confirmationStatus = tip - height >= FINALITY_BLOCKS ? 'finalized' : 'confirmed';
  return { slot: slotOf(height), err, confirmationStatus };
}

/** The message follows the signatures, and sets its first bit unless it is a legacy one. */
function versionOf(bytes: Uint8Array): 'legacy' | 0 {
  const [signatureCount = 0] = bytes;
  return (bytes[1 + 64 * signatureCount] ?? 0) < 0x80 ? 'legacy' : 0;
}

function asJson(bytes: Uint8Array) {
  const { signatures, message, accounts } = decodeSubmitted(bytes);
  return {
    signatures,
    message: {
      header: message.header,
      accountKeys: accounts.map(({ address }) => address),
      recentBlockhash: message.recentBlockhash,
      instructions: message.compiledInstructions.map(({ programIdIndex, accountKeyIndexes, data }) => ({
        programIdIndex,
        accounts: accountKeyIndexes,
        data: base58.encode(data),
        stackHeight: 1,
      })),
      addressTableLookups: message.version === 'legacy' ? undefined : [],
    },
  };
}
