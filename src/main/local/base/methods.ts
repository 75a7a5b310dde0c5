// The part of Ethereum's JSON-RPC that wallets and facilitators use. The EVM's own test methods are not reachable.
import { z } from 'zod';
import { FAUCET_METHOD, faucetParams } from '../faucet.ts';
import { JsonRpcError, method, type Methods } from '../json-rpc.ts';
import { ADMIN, fundingCalls, LOCAL_BASE, quantity } from './admin.ts';
import type { Blocks } from './blocks.ts';
import type { State } from './state.ts';
import { BASE_FEE, BLOCK_GAS } from './vm.ts';

const FINALITY_BLOCKS = 3;
const PRIORITY_FEE = 1_000_000n;

const hex = z.string().regex(/^0x[0-9a-f]*$/i, 'expected hexadecimal with 0x');
const number = z.string().regex(/^0x[0-9a-f]{1,12}$/i, 'expected a block number or tag');
const tag = z.union([z.enum(['latest', 'pending', 'safe', 'finalized', 'earliest']), number]);
const block = z
  .union([
    tag,
    z.object({ blockHash: hex }),
    z.object({ blockNumber: tag }).transform((one) => one.blockNumber),
  ])
  .default('latest');
const call = z.looseObject({});
const logFilter = z.looseObject({
  fromBlock: tag.optional(),
  toBlock: tag.optional(),
  blockHash: hex.optional(),
});

const inBlock = z.looseObject({ blockNumber: z.string() });
const receipt = inBlock.extend({ logs: z.array(inBlock) });
const vmBlock = z.looseObject({ transactions: z.array(z.union([z.string(), inBlock])) });

export function baseMethods(blocks: Blocks, state: State): Methods {
  const { vm } = state;

  function numberOf(named: z.output<typeof tag>): number {
    if (named === 'latest' || named === 'pending') return blocks.tip();
    if (named === 'safe' || named === 'finalized') return blocks.tip() - FINALITY_BLOCKS;
    return named === 'earliest' ? 0 : Number(named);
  }

  function heightOf(named: z.output<typeof block>): number {
    const height = typeof named === 'string' ? numberOf(named) : blocks.heightOf(named.blockHash);
    if (height === null || height > blocks.tip()) throw new JsonRpcError(-32000, 'header not found');
    return height;
  }

  const stateAt = (named: z.output<typeof block>) => quantity(state.vmBlockAt(heightOf(named)));

  /** The EVM's newest block may be old, and a contract must see the present time. */
  async function pendingBlock(): Promise<'pending'> {
    await vm('evm_setNextBlockTimestamp', quantity(blocks.next().time));
    return 'pending';
  }

  function renumbered(found: z.output<typeof inBlock>) {
    const height = state.heightOf(found.blockNumber);
    return { ...found, blockNumber: quantity(height), blockHash: blocks.hashOf(height) };
  }

  async function blockAt(height: number | null, isFull: boolean) {
    if (height === null || height > blocks.tip()) return null;
    const index = quantity(state.vmBlockAt(height));
    const found = vmBlock.parse(await vm('eth_getBlockByNumber', index, isFull));
    const isEmpty = height === 0 || state.heightOf(index) !== height;
    return {
      ...found,
      number: quantity(height),
      hash: blocks.hashOf(height),
      parentHash: height === 0 ? `0x${'0'.repeat(64)}` : blocks.hashOf(height - 1),
      timestamp: quantity(blocks.timeOf(height)),
      baseFeePerGas: quantity(BASE_FEE),
      transactions: isEmpty
        ? []
        : found.transactions.map((one) => (typeof one === 'string' ? one : renumbered(one))),
      ...(isEmpty && { gasUsed: '0x0', logsBloom: `0x${'0'.repeat(512)}` }),
    };
  }

  const ofAccount = (name: string) =>
    method(z.tuple([hex, block]), ([address, at]) => vm(name, address, stateAt(at)));

  return {
    eth_chainId: () => quantity(LOCAL_BASE.chainId),
    net_version: () => String(LOCAL_BASE.chainId),
    eth_syncing: () => false,
    eth_blockNumber: () => quantity(blocks.tip()),
    eth_gasPrice: () => quantity(BASE_FEE + PRIORITY_FEE),
    eth_maxPriorityFeePerGas: () => quantity(PRIORITY_FEE),
    eth_getBalance: ofAccount('eth_getBalance'),
    eth_getCode: ofAccount('eth_getCode'),
    eth_getTransactionCount: ofAccount('eth_getTransactionCount'),
    eth_getStorageAt: method(z.tuple([hex, hex, block]), ([address, slot, at]) =>
      vm('eth_getStorageAt', address, slot, stateAt(at)),
    ),
    eth_call: method(z.tuple([call, block]), async ([asked, at]) =>
      vm(
        'eth_call',
        { from: ADMIN, gas: quantity(BLOCK_GAS), ...asked },
        at === 'latest' || at === 'pending' ? await pendingBlock() : stateAt(at),
      ),
    ),
    eth_estimateGas: method(z.tuple([call, block]), async ([asked]) =>
      vm('eth_estimateGas', asked, await pendingBlock()),
    ),

    eth_getBlockByNumber: method(z.tuple([tag, z.boolean()]), ([at, isFull]) =>
      blockAt(numberOf(at), isFull),
    ),
    eth_getBlockByHash: method(z.tuple([hex, z.boolean()]), ([id, isFull]) =>
      blockAt(blocks.heightOf(id), isFull),
    ),
    eth_getTransactionByHash: method(z.tuple([hex]), async ([id]) => {
      const found = inBlock.nullable().parse(await vm('eth_getTransactionByHash', id));
      return found && renumbered(found);
    }),
    eth_getTransactionReceipt: method(z.tuple([hex]), async ([id]) => {
      const found = receipt.nullable().parse(await vm('eth_getTransactionReceipt', id));
      return found && { ...renumbered(found), logs: found.logs.map(renumbered) };
    }),
    eth_getLogs: method(z.tuple([logFilter]), async ([{ fromBlock, toBlock, blockHash, ...filter }]) => {
      const only = blockHash === undefined ? null : heightOf({ blockHash });
      const [from, to] = [only ?? numberOf(fromBlock ?? 'latest'), only ?? numberOf(toBlock ?? 'latest')];
      if (from > to) throw new JsonRpcError(-32000, 'invalid block range params');
      const [first, last] = [state.vmBlockAt(from - 1) + 1, state.vmBlockAt(to)];
      if (first > last) return [];
      const logs = await vm('eth_getLogs', {
        ...filter,
        fromBlock: quantity(first),
        toBlock: quantity(last),
      });
      return z.array(inBlock).parse(logs).map(renumbered);
    }),

    [FAUCET_METHOD]: method(faucetParams(hex.length(42)), async ([address, usdc, withCoin]) => {
      for (const funding of fundingCalls(address, { usdc, wei: withCoin ? 10n ** 18n : 0n }))
        await state.relay(blocks.next(), funding);
      return true;
    }),
    eth_sendRawTransaction: method(z.tuple([hex.min(4)]), ([signed]) =>
      state.append({ ...blocks.next(), signed }),
    ),
  };
}
