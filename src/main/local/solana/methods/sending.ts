import { base58, base64 } from '@scure/base';
import {
  PublicKey,
  SystemProgram,
  TransactionMessage,
  VersionedMessage,
  VersionedTransaction,
} from '@solana/web3.js';
import { z } from 'zod';
import { invalidParams, JsonRpcError, method, type Methods } from '../../json-rpc.ts';
import type { Execution } from '../vm.ts';
import { decodeSubmitted, type Submitted } from '../submitted.ts';
import { describeTransactionError } from '../transaction-error.ts';
import { latestBlockhash } from './cluster.ts';
import { type LocalNode, commitmentParam, heightFor, inContext, keyParam, configParam } from './node.ts';

/** The longest that a packet can be in base58. Decoding takes quadratic time, so length is checked first. */
const MAX_ENCODED_LENGTH = 1683;
const CODECS = { base58, base64 };

const encodedParam = z.string().max(MAX_ENCODED_LENGTH, 'encoded transaction too large');
const encodingParam = z.enum(['base58', 'base64']);
const sendOptions = z.object({
  encoding: encodingParam.nullish(),
  skipPreflight: z.boolean().nullish(),
  preflightCommitment: commitmentParam.nullish(),
  minContextSlot: configParam.shape.minContextSlot,
});
const simulateOptions = configParam.extend({
  encoding: encodingParam.nullish(),
  sigVerify: z.boolean().nullish(),
  replaceRecentBlockhash: z.boolean().nullish(),
  accounts: z.null('the local chain does not return accounts from a simulation').optional(),
});

export function sendingMethods(node: LocalNode): Methods {
  const { processor, blocks, identity, vm } = node;

  async function send(transaction: Submitted, options: z.output<typeof sendOptions>): Promise<string> {
    const skipPreflight = options.skipPreflight ?? false;
    const commitment = skipPreflight ? 'processed' : options.preflightCommitment;
    const height = heightFor(node, { commitment, minContextSlot: options.minContextSlot });
    const failed = await processor.submit(transaction, skipPreflight ? null : height);
    if (!failed?.error) return transaction.id;
    const cause = describeTransactionError(failed.error);
    throw new JsonRpcError(-32002, `Transaction simulation failed: ${cause}`, show(failed));
  }

  return {
    sendTransaction: method(z.tuple([encodedParam, sendOptions.nullish()]), ([encoded, options]) =>
      send(decodeSubmitted(decodeText(encoded, options?.encoding)), options ?? {}),
    ),

    simulateTransaction: method(z.tuple([encodedParam, simulateOptions.nullish()]), ([encoded, options]) => {
      const transaction = decodeSubmitted(decodeText(encoded, options?.encoding));
      const height = heightFor(node, options);
      if (!options?.replaceRecentBlockhash) {
        return inContext(height, show(processor.simulate(transaction, height, options?.sigVerify ?? false)));
      }
      if (options.sigVerify) throw invalidParams('sigVerify may not be used with replaceRecentBlockhash');
      const replacementBlockhash = latestBlockhash(node, height);
      transaction.message.recentBlockhash = replacementBlockhash.blockhash;
      const execution = processor.simulate(unsigned(transaction.message), height, false);
      return inContext(height, { ...show(execution), replacementBlockhash });
    }),

    getFeeForMessage: method(z.tuple([encodedParam, configParam.nullish()]), ([encoded, config]) => {
      const transaction = unsigned(decodeMessage(decodeText(encoded, 'base64')));
      const height = heightFor(node, config);
      const isRecent = blocks.isRecent(transaction.message.recentBlockhash, height);
      return inContext(height, isRecent ? vm.feeFor(transaction) : null);
    }),

    requestAirdrop: method(
      z.tuple([keyParam, z.int().positive(), configParam.nullish()]),
      ([to, lamports]) => {
        const payerKey = new PublicKey(identity.address);
        const message = new TransactionMessage({
          payerKey,
          recentBlockhash: blocks.blockhashAt(blocks.height('confirmed')),
          instructions: [
            SystemProgram.transfer({ fromPubkey: payerKey, toPubkey: new PublicKey(to), lamports }),
          ],
        }).compileToLegacyMessage();
        const signed = new VersionedTransaction(message, [identity.sign(message.serialize())]);
        return send(decodeSubmitted(signed.serialize()), { skipPreflight: true });
      },
    ),
  };
}

function decodeText(text: string, encoding: z.output<typeof encodingParam> | null | undefined): Uint8Array {
  const name = encoding ?? 'base58';
  try {
    return CODECS[name].decode(text);
  } catch {
    throw invalidParams(`invalid ${name} encoding`);
  }
}

function decodeMessage(bytes: Uint8Array): VersionedMessage {
  try {
    return VersionedMessage.deserialize(bytes);
  } catch {
    throw invalidParams('failed to deserialize solana_message::versions::VersionedMessage');
  }
}

function unsigned(message: VersionedMessage): Submitted {
  return decodeSubmitted(new VersionedTransaction(message).serialize());
}

function show({ error, logs, unitsConsumed }: Execution) {
  return {
    err: error,
    logs,
    unitsConsumed,
    accounts: null,
    innerInstructions: null,
    replacementBlockhash: null,
    returnData: null,
  };
}
