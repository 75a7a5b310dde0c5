// What Governor reads from USDC's contract and from its logs.
import { encodeFunctionData, type EncodeFunctionDataParameters, pad, parseAbi, toEventSelector } from 'viem';
import type { Chain } from '../../../shared/networks.ts';
import type { Balances, KnownChain } from '../../core/chain/family.ts';
import { addressIn, type Hex } from './keys.ts';
import { type BlockTag, type Log, type LogFilter, readChainId, type Rpc } from './rpc.ts';

export const USDC_ABI = parseAbi([
  'function balanceOf(address) view returns (uint256)',
  'function isBlacklisted(address) view returns (bool)',
  'function allowance(address, address) view returns (uint256)',
  'function nonces(address) view returns (uint256)',
  'function authorizationState(address, bytes32) view returns (bool)',
  'function transfer(address, uint256) returns (bool)',
  'function approve(address, uint256) returns (bool)',
  'function transferWithAuthorization(address, address, uint256, uint256, uint256, bytes32, uint8, bytes32, bytes32)',
]);

export const TRANSFER = toEventSelector('Transfer(address,address,uint256)');
export const AUTHORIZATION_USED = toEventSelector('AuthorizationUsed(address,bytes32)');
export const AUTHORIZATION_CANCELED = toEventSelector('AuthorizationCanceled(address,bytes32)');

/** A node, and the chain that it is meant to serve. */
export interface OnChain {
  rpc: Rpc;
  chain: KnownChain;
}

export const topicOf = (owner: string) => pad(`0x${owner.slice(2).toLowerCase()}`);

export const readUsdc = (
  { rpc, chain }: OnChain,
  view: Omit<EncodeFunctionDataParameters<typeof USDC_ABI>, 'abi'>,
  at: BlockTag = 'latest',
) => rpc.readWord(chain.usdc, encodeFunctionData<readonly unknown[]>({ abi: USDC_ABI, ...view }), at);

export const usdcOf = (on: OnChain, owner: string, at?: BlockTag) =>
  readUsdc(on, { functionName: 'balanceOf', args: [addressIn(owner)] }, at);

export const isBlacklisted = async (on: OnChain, owner: string) =>
  (await readUsdc(on, { functionName: 'isBlacklisted', args: [addressIn(owner)] })) !== 0n;

/** Throws when the node fails or is on another chain, either of which would otherwise read as zero. */
export async function readBalances(on: OnChain, owner: string): Promise<Balances> {
  await readChainId(on.rpc, on.chain);
  const [usdc, native, frozen] = await Promise.all([
    usdcOf(on, owner),
    on.rpc.getBalance(owner),
    isBlacklisted(on, owner),
  ]);
  return { usdc, native, hasTokenAccount: true, frozen };
}

/** USDC that left a wallet. */
export interface Debit {
  transaction: Hex;
  block: number;
  logIndex: number;
  payTo: Hex;
  amount: bigint;
  /** Of the EIP-3009 authorization that moved it, if one did. */
  nonce: Hex | null;
}

/** Selects the logs that `debitsIn` needs. */
export const debitFilter = (chain: Chain, wallet: string): LogFilter => ({
  address: chain.usdc,
  topics: [[TRANSFER, AUTHORIZATION_USED], topicOf(wallet)],
});

/** USDC logs an authorization's use, and its transfer right after. Any other contract can log the same words. */
export function debitsIn(logs: readonly Log[], chain: Chain, wallet: string): Debit[] {
  const from = topicOf(wallet);
  const own = logs.filter(({ address, topics }) => address === chain.usdc && topics[1] === from);
  return own.flatMap(({ topics: [event, , to], data, transactionHash, blockNumber, logIndex }, index) => {
    if (event !== TRANSFER || to === undefined || data.length !== 66) return [];
    const before = own[index - 1];
    const isAuthorized =
      before?.topics[0] === AUTHORIZATION_USED &&
      before.transactionHash === transactionHash &&
      before.logIndex === logIndex - 1;
    const nonce = (isAuthorized && before.topics[2]) || null;
    const place = { transaction: transactionHash, block: blockNumber, logIndex };
    return { ...place, payTo: addressIn(to), amount: BigInt(data), nonce };
  });
}
