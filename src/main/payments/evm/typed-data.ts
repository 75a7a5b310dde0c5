// EIP-712 messages. viem's own encoder works out the domain and the type for every message, which costs more than signing.
import { LRUCache } from 'lru-cache';
import { domainSeparator, keccak256, stringToBytes, type TypedDataDomain } from 'viem';
import type { Chain } from '../../../shared/networks.ts';
import { addressIn, bytesOf, type Hex } from './keys.ts';

/** An address, a `bytes32`, a nested struct's hash or a number. */
type Field = Hex | bigint | number;

const word = (field: Field) =>
  (typeof field === 'string' ? field.slice(2) : field.toString(16)).padStart(64, '0');

/** Gives the function that hashes a struct of this type, whose fields are each one word. */
export function struct(type: string): (...fields: Field[]) => Hex {
  const typeHash = keccak256(stringToBytes(type));
  return (...fields) => keccak256(bytesOf(typeHash + fields.map(word).join('')));
}

const separators = new LRUCache<string, Hex, TypedDataDomain>({
  max: 100,
  memoMethod: (_key, _stale, { context: domain }) => domainSeparator({ domain }),
});

/** The bytes that a key signs, for a contract on a chain. */
export function typedMessage(
  chain: Chain,
  contract: string,
  names: TypedDataDomain,
  structHash: Hex,
): Buffer {
  const context = { ...names, chainId: Number(chain.nodeId), verifyingContract: addressIn(contract) };
  return bytesOf(
    `0x1901${word(separators.memo(`${chain.nodeId} ${contract}`, { context }))}${word(structHash)}`,
  );
}

/** The domain comes from the chain table, and never from a seller. */
export const usdcMessage = (chain: Chain, structHash: Hex) =>
  typedMessage(chain, chain.usdc, chain.eip712 ?? {}, structHash);
