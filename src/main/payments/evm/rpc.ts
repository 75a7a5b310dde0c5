import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import type { Chain } from '../../../shared/networks.ts';
import { type Clock, systemClock } from '../../platform/timing/clock.ts';
import {
  type Caller,
  createNodeClient,
  type NodeClient,
  type NodeError,
  ReplyTooLarge,
  RpcError,
  type RpcTransport,
} from '../rpc/rpc-call.ts';
import { chainChanged, checkedLocalId } from '../rpc/wrong-chain.ts';
import { addressIn, type Hex } from './keys.ts';

/** Nodes agree on no error codes, so these go by the words of geth, reth, Erigon and the large providers. */
const BEHIND =
  /header (for \w+ )?not found|unknown block|block (\S+ )?not found|invalid block (tag|number)|beyond (the )?(current )?head|after last accepted/i;
const PRUNED = /missing trie node|historical state|prune|state .*(not available|unavailable)|archive/i;
const RATE_LIMIT = /rate.?limit|too many requests|per second/i;

const isBehind = ({ message }: NodeError) => BEHIND.test(message);

const EVM_NODES = {
  isBehind,
  mayBeTooSoon: isBehind,
  catchUpMs: 1000,
  isRateLimit: ({ code, message }: NodeError) => code === 429 || RATE_LIMIT.test(message),
  // Strangers can fill a whole block with logs that name our wallet.
  maxReplyBytes: 32 * 1024 * 1024,
};

/** The block ranges that providers allow in one `eth_getLogs`, and then less, for a range that has too many logs. */
const SPANS = [10_000, 2_000, 500, 100, 50, 10, 5, 2, 1];
/** How long ranges stay short after one was refused. */
const SHORT_SPAN_MS = 60 * 60_000;

const hexLike = (pattern: RegExp) => z.custom<Hex>((text) => typeof text === 'string' && pattern.test(text));
export const hexText = hexLike(/^0x[0-9a-f]*$/i);
export const bytes32 = hexLike(/^0x[0-9a-f]{64}$/i).transform(
  (text): Hex => `0x${text.slice(2).toLowerCase()}`,
);
export const address = hexLike(/^0x[0-9a-f]{40}$/i).transform(addressIn);
const quantity = hexLike(/^0x[0-9a-f]{1,64}$/i).transform((text) => BigInt(text));
const count = hexLike(/^0x[0-9a-f]{1,13}$/i).transform(Number);

const block = z.object({ number: count, hash: bytes32, timestamp: count, baseFeePerGas: quantity.nullish() });
const log = z.object({
  address,
  topics: z.array(bytes32),
  data: hexText,
  blockNumber: count,
  logIndex: count,
  transactionHash: bytes32,
  removed: z.boolean().nullish(),
});
const transaction = z.object({
  hash: bytes32,
  from: address,
  to: address.nullish(),
  nonce: count.nullish(),
  value: quantity.nullish(),
  input: hexText,
});

const results = {
  block: block.nullable(),
  transactions: z.object({ transactions: z.array(transaction) }).nullable(),
  logs: z.array(log),
  transaction: transaction.nullable(),
  receipt: z.object({ status: count, blockNumber: count, logs: z.array(log) }).nullable(),
  /** Base adds what it pays to publish a transaction on Ethereum. */
  fee: z
    .object({ from: address, gasUsed: quantity, effectiveGasPrice: quantity, l1Fee: quantity.nullish() })
    .nullable(),
  /** `0x` is what a node answers where there is no contract, and must never be read as zero. */
  word: z.union([bytes32.transform((text) => BigInt(text)), z.literal('0x').transform(() => null)]),
};

export type Block = z.output<typeof block>;
export type Log = z.output<typeof log>;
export type BlockTag = number | 'latest' | 'finalized' | 'pending';
export type Rpc = NodeClient<ReturnType<typeof methodsOf>>;

export interface LogFilter {
  address: string;
  topics: (Hex | Hex[] | null)[];
}

/** A node that has not reached a block of which another behind the same URL has told us. */
export const isNodeBehind = (error: unknown) =>
  error instanceof RpcError && error.refusal !== null && isBehind(error.refusal);

export const isPruned = (error: unknown) =>
  error instanceof RpcError && PRUNED.test(error.refusal?.message ?? '');

/** The node is up and will not answer this, as for a state that it has pruned or a range that is too long. */
export const isRefusal = (error: unknown) =>
  error instanceof ReplyTooLarge ||
  (error instanceof RpcError && error.refusal !== null && !isNodeBehind(error));

/** Gives null for a refusal, and throws anything else. */
export const nullIfRefused = (error: unknown) => (isRefusal(error) ? null : Promise.reject(error));

const hexNumber = (value: number | bigint) => `0x${value.toString(16)}`;
const tagOf = (at: BlockTag) => (typeof at === 'number' ? hexNumber(at) : at);

/** An EVM node, given as a URL or a transport. Every method throws `RpcError` and nothing else. */
export function createRpc(node: string | RpcTransport, clock: Clock = systemClock): Rpc {
  const shortSpan = { blocks: 0, until: 0 };
  return createNodeClient(node, clock, EVM_NODES, (call, now) => methodsOf(call, now, shortSpan));
}

function methodsOf(call: Caller, now: () => number, shortSpan: { blocks: number; until: number }) {
  const logSpan = () => (now() < shortSpan.until ? shortSpan.blocks : Math.max(...SPANS));

  /**
   * The logs of as many blocks from `from` on as the node allows in one call. A node may answer for blocks that it
   * has not reached, so finding none proves nothing.
   */
  async function getLogs(
    filter: LogFilter,
    from: number,
    to: number,
    span = logSpan(),
  ): Promise<{ logs: Log[]; through: number }> {
    const through = Math.min(to, from + span - 1);
    const range = { ...filter, fromBlock: hexNumber(from), toBlock: hexNumber(through) };
    try {
      const logs = await call('eth_getLogs', [range], results.logs);
      if (span < logSpan()) Object.assign(shortSpan, { blocks: span, until: now() + SHORT_SPAN_MS });
      return { logs: logs.filter(({ removed }) => !removed), through };
    } catch (error) {
      const shorter = SPANS.find((blocks) => blocks <= through - from);
      if (!isRefusal(error) || shorter === undefined) throw error;
      return getLogs(filter, from, to, shorter);
    }
  }

  function reached<Value>(value: Value | null): Value {
    if (value !== null) return value;
    throw new RpcError('is behind the chain', { code: 0, message: 'unknown block' });
  }

  return {
    logSpan,
    getLogs,
    getChainId: () => call('eth_chainId', [], count),
    getBlock: async (at: BlockTag) =>
      reached(await call('eth_getBlockByNumber', [tagOf(at), false], results.block)),
    getTransactionsIn: async (number: number) =>
      reached(await call('eth_getBlockByNumber', [tagOf(number), true], results.transactions)).transactions,

    /** Null proves nothing: the node may be behind. */
    getReceipt: (hash: Hex) => call('eth_getTransactionReceipt', [hash], results.receipt),
    getFee: (hash: Hex) => call('eth_getTransactionReceipt', [hash], results.fee),
    getTransaction: (hash: Hex) => call('eth_getTransactionByHash', [hash], results.transaction),

    /** Calls a view that gives one number or flag. */
    async readWord(to: string, data: Hex, at: BlockTag): Promise<bigint> {
      const word = await call('eth_call', [{ to, data }, tagOf(at)], results.word);
      if (word !== null) return word;
      throw new RpcError(`has no contract at ${to}`, { code: 0, message: 'no contract' });
    },

    getBalance: (owner: string) => call('eth_getBalance', [owner, 'latest'], quantity),
    getTransactionCount: (owner: string, at: BlockTag) =>
      call('eth_getTransactionCount', [owner, tagOf(at)], count),
    getGasPrice: () => call('eth_gasPrice', [], quantity),
    estimateGas: ({ value, ...sent }: { from: string; to: string; data: Hex; value: bigint }) =>
      call('eth_estimateGas', [{ ...sent, value: hexNumber(value) }], quantity),

    /** An error does not mean that it will not land. */
    sendTransaction: (raw: Hex) => call('eth_sendRawTransaction', [raw], bytes32),
  };
}

/** Throws WRONG_CHAIN unless the node serves this chain. A local chain poses as a public one, so its first block names it. */
export async function readChainId(rpc: Rpc, chain: Chain): Promise<string> {
  const [id, first] = await Promise.all([
    rpc.getChainId(),
    chain.network === 'local' ? rpc.getBlock(0) : null,
  ]);
  if (String(id) === chain.nodeId) return first ? checkedLocalId(chain, first.hash) : chain.caip2;
  throw new GovernorError(
    'WRONG_CHAIN',
    `The RPC node is not on ${chain.title}: its chain id is ${id}, and not ${chain.nodeId}. Set an RPC URL for ${chain.title}.`,
  );
}

/** A chain at one moment. All that follows is read by these blocks' numbers, as a tag could mean another block each time. */
export interface Tips {
  chainId: string;
  head: Block;
  final: Block;
}

/** A URL can come to lead to another chain between any two calls, so the chain is named before and after. */
export async function readTips(rpc: Rpc, chain: Chain): Promise<Tips> {
  const chainId = await readChainId(rpc, chain);
  const [latest, final] = await Promise.all([rpc.getBlock('latest'), rpc.getBlock('finalized')]);
  if ((await readChainId(rpc, chain)) !== chainId) throw chainChanged();
  return { chainId, head: latest.number < final.number ? final : latest, final };
}
