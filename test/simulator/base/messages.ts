// What USDC and Permit2 take a signature for, worked out here with none of the product's code.
import { hash } from 'node:crypto';
import { keccak_256 } from '@noble/hashes/sha3';
import { getAddress } from 'viem';

export const CHAIN_ID = 84532;
export const USDC = '0x036CbD53842c5426634e7929541eC2318f3dCF7e';
export const PERMIT2 = '0x000000000022D473030F116dDEE9F6B43aC78BA3';
export const PROXY = '0x4020A4f3b7b90ccA423B9fabCc0CE57C6C240002';

type Value = string | number | bigint;

export const hashOf = (name: string) => `0x${hash('sha256', name)}`;
export const addressOf = (name: string): string => getAddress(hashOf(name).slice(0, 42));
export const hex = (value: number | bigint) => `0x${value.toString(16)}`;
/** The ABI's encoding of values that are one word each. */
export const words = (...values: Value[]) =>
  values.map((value) => BigInt(value).toString(16).padStart(64, '0')).join('');

const keccak = (bytes: Buffer) => `0x${Buffer.from(keccak_256(bytes)).toString('hex')}`;
export const keccakOfText = (text: string) => keccak(Buffer.from(text));
export const keccakOfHex = (digits: string) => keccak(Buffer.from(digits, 'hex'));
export const selectorOf = (signature: string) => keccakOfText(signature).slice(0, 10);

function struct(type: string) {
  const typeHash = keccakOfText(type);
  return (...fields: Value[]) => keccakOfHex(words(typeHash, ...fields));
}

const DOMAINS = {
  usdc: struct('EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)')(
    keccakOfText('USDC'),
    keccakOfText('2'),
    CHAIN_ID,
    USDC,
  ),
  permit2: struct('EIP712Domain(string name,uint256 chainId,address verifyingContract)')(
    keccakOfText('Permit2'),
    CHAIN_ID,
    PERMIT2,
  ),
};
const [PERMISSIONS, WITNESS] = [
  'TokenPermissions(address token,uint256 amount)',
  'Witness(address to,address facilitator,uint256 validAfter)',
];
const TYPES = {
  authorization: struct(
    'TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)',
  ),
  approval: struct('Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)'),
  permit: struct(
    `PermitWitnessTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline,Witness witness)${PERMISSIONS}${WITNESS}`,
  ),
  permissions: struct(PERMISSIONS),
  witness: struct(WITNESS),
};

/** An EIP-3009 authorization, or with a facilitator a permit for up to its amount. */
export interface Order {
  payer: string;
  payee: string;
  amount: number;
  nonce: string;
  /** The time of the last block that may include it. */
  lastSecond: number;
  facilitator?: string;
}

/** An EIP-2612 signature that sets the wallet's allowance for Permit2. */
export interface Approval {
  amount: number;
  nonce: number;
  deadline: number;
}

export function orderMessage({ payer, payee, amount, nonce, lastSecond, facilitator }: Order): string {
  if (!facilitator)
    return `1901${words(DOMAINS.usdc, TYPES.authorization(payer, payee, amount, 0, lastSecond + 1, nonce))}`;
  const [permitted, witness] = [TYPES.permissions(USDC, amount), TYPES.witness(payee, facilitator, 0)];
  return `1901${words(DOMAINS.permit2, TYPES.permit(permitted, PROXY, nonce, lastSecond, witness))}`;
}

export const approvalMessage = (owner: string, { amount, nonce, deadline }: Approval) =>
  `1901${words(DOMAINS.usdc, TYPES.approval(owner, PERMIT2, amount, nonce, deadline))}`;
