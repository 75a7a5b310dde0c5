import { chainOn } from '../../../shared/networks.ts';

const { nodeId, usdc: usdcAddress } = chainOn('local', 'base');

export const LOCAL_BASE = {
  chainId: Number(nodeId),
  usdc: usdcAddress,
  uptoProxy: '0x4020A4f3b7b90ccA423B9fabCc0CE57C6C240002',
};

/** Owns the local USDC and all the ETH. Nobody has its key: only this process can act for it. */
export const ADMIN = '0x00000000000000000000000000000000000fa0ce';

export interface AdminCall {
  to: string;
  data?: string;
  value?: string;
}

export interface BaseFunds {
  /** Atomic USDC. */
  usdc?: bigint;
  wei?: bigint;
}

export const quantity = (value: number | bigint) => `0x${value.toString(16)}`;

/** `mint(address,uint256)`, encoded here so that funding a wallet loads neither the EVM nor viem. */
const MINT = '0x40c10f19';
const word = (value: bigint) => value.toString(16).padStart(64, '0');

export const fundingCalls = (address: string, { usdc = 0n, wei = 0n }: BaseFunds): AdminCall[] => [
  ...(usdc > 0n ? [{ to: LOCAL_BASE.usdc, data: MINT + word(BigInt(address)) + word(usdc) }] : []),
  ...(wei > 0n ? [{ to: address, value: quantity(wei) }] : []),
];
