// Permit2, and x402's proxy through which a facilitator uses a permit. Both have one address on every chain.
import { decodeFunctionData, encodeFunctionData, parseAbi, toHex } from 'viem';
import type { z } from 'zod';
import type { Chain } from '../../../shared/networks.ts';
import { addressIn, type Hex, hexOf } from './keys.ts';
import { signedOrder, type SignedOrder } from './payment.ts';
import { address, type BlockTag, type Rpc } from './rpc.ts';
import type { Call } from './transaction.ts';
import { struct, typedMessage } from './typed-data.ts';
import { type OnChain, readUsdc, USDC_ABI } from './usdc.ts';

export const PERMIT2 = '0x000000000022D473030F116dDEE9F6B43aC78BA3';
const UPTO_PROXY = '0x4020A4f3b7b90ccA423B9fabCc0CE57C6C240002';

const ABI = parseAbi([
  'struct TokenPermissions { address token; uint256 amount; }',
  'struct Permit { TokenPermissions permitted; uint256 nonce; uint256 deadline; }',
  'struct Witness { address to; address facilitator; uint256 validAfter; }',
  'struct Approval { uint256 value; uint256 deadline; bytes32 r; bytes32 s; uint8 v; }',
  'function settle(Permit, uint256, address, Witness, bytes)',
  'function settleWithPermit(Approval, Permit, uint256, address, Witness, bytes)',
  'function nonceBitmap(address, uint256) view returns (uint256)',
]);

const PERMISSIONS = 'TokenPermissions(address token,uint256 amount)';
const WITNESS = 'Witness(address to,address facilitator,uint256 validAfter)';
const hashPermissions = struct(PERMISSIONS);
const hashWitness = struct(WITNESS);
const hashPermit = struct(
  `PermitWitnessTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline,Witness witness)${PERMISSIONS}${WITNESS}`,
);

/** Its `amount` is the most that may be taken. */
export const permitOrder = signedOrder.extend({ facilitator: address });
export type PermitOrder = z.output<typeof permitOrder>;

/** A permit still settles in its deadline's own second. */
export const deadlineOf = ({ validBefore }: SignedOrder) => validBefore - 1;

export function permitMessage(chain: Chain, order: PermitOrder): Buffer {
  const permitted = hashPermissions(addressIn(chain.usdc), BigInt(order.amount));
  const witness = hashWitness(order.payTo, order.facilitator, 0);
  const permit = hashPermit(permitted, UPTO_PROXY, order.nonce, deadlineOf(order), witness);
  return typedMessage(chain, PERMIT2, { name: 'Permit2' }, permit);
}

export const permitPayload = (chain: Chain, order: PermitOrder, signature: Uint8Array) => ({
  signature: hexOf(signature),
  permit2Authorization: {
    from: order.payer,
    permitted: { token: chain.usdc, amount: order.amount },
    spender: UPTO_PROXY,
    nonce: String(BigInt(order.nonce)),
    deadline: String(deadlineOf(order)),
    witness: { to: order.payTo, facilitator: order.facilitator, validAfter: '0' },
  },
});

/** How much of the wallet's USDC Permit2 may move, for the permits that the wallet signs. */
export const allowanceOf = (on: OnChain, owner: string) =>
  readUsdc(on, { functionName: 'allowance', args: [addressIn(owner), PERMIT2] });

export const approvalCall = (chain: Chain, amount: bigint): Call => ({
  to: addressIn(chain.usdc),
  value: '0',
  data: encodeFunctionData({ abi: USDC_ABI, functionName: 'approve', args: [PERMIT2, amount] }),
});

/** Permit2 keeps one bit for each nonce. */
export const placeOf = (nonce: Hex) => ({ word: BigInt(nonce) >> 8n, bit: 1n << (BigInt(nonce) & 255n) });

/** True after an invalidation too. */
export async function isPermitUsed(rpc: Rpc, { payer, nonce }: SignedOrder, at: BlockTag = 'latest') {
  const { word, bit } = placeOf(nonce);
  const data = encodeFunctionData({ abi: ABI, functionName: 'nonceBitmap', args: [payer, word] });
  return ((await rpc.readWord(PERMIT2, data, at)) & bit) !== 0n;
}

export async function wasPermitUsedIn(rpc: Rpc, order: SignedOrder, block: number): Promise<boolean> {
  return (await isPermitUsed(rpc, order, block)) && !(await isPermitUsed(rpc, order, block - 1));
}

/**
 * The permit that a transaction hands straight to the proxy. No log names a permit's nonce, and the input of a call to
 * any other contract can say what it likes.
 */
export function permitIn({ to, input }: { to?: Hex | null; input: Hex }) {
  if (to !== UPTO_PROXY) return null;
  try {
    const { functionName, args } = decodeFunctionData({ abi: ABI, data: input });
    if (functionName === 'nonceBitmap') return null;
    const [permit, payer] = functionName === 'settle' ? [args[0], args[2]] : [args[1], args[3]];
    return { payer, nonce: toHex(permit.nonce, { size: 32 }), amount: String(permit.permitted.amount) };
  } catch {
    return null;
  }
}
