// Checks payments against their offers. The contracts check the rest, signatures and times included, in a trial run.
import {
  type Address,
  encodeFunctionData,
  erc20Abi,
  type Hex,
  isAddress,
  parseAbi,
  parseSignature,
  toFunctionSelector,
} from 'viem';
import { z } from 'zod';
import { PaymentRefused } from '../../payments/x402/scheme.ts';
import { type PaymentWithOffer, malformedPayload, type Settlement } from '../settlement.ts';
import { JsonRpcError } from '../json-rpc.ts';
import { ADMIN, type AdminCall, LOCAL_BASE } from './admin.ts';
import type { LocalBase } from './local-base.ts';

const ABI = parseAbi([
  'function transferWithAuthorization(address, address, uint256, uint256, uint256, bytes32, bytes)',
  'struct Permitted { address token; uint256 amount; }',
  'struct Permit { Permitted permitted; uint256 nonce; uint256 deadline; }',
  'struct Witness { address to; address facilitator; uint256 validAfter; }',
  'struct Approval { uint256 value; uint256 deadline; bytes32 r; bytes32 s; uint8 v; }',
  'function settle(Permit, uint256, address, Witness, bytes)',
  'function settleWithPermit(Approval, Permit, uint256, address, Witness, bytes)',
]);

const hexOf = (pattern: RegExp) => z.custom<Hex>((text) => typeof text === 'string' && pattern.test(text));
const address = z.custom<Address>((text) => typeof text === 'string' && isAddress(text));
const signature = hexOf(/^0x([0-9a-f]{2})+$/i);
const uint = z
  .string()
  .regex(/^(\d{1,78}|0x[0-9a-f]{1,64})$/i)
  .transform(BigInt)
  .refine((value) => value < 2n ** 256n);

const exactPayload = z.object({
  signature,
  authorization: z.object({
    from: address,
    to: address,
    value: uint,
    validAfter: uint,
    validBefore: uint,
    nonce: hexOf(/^0x[0-9a-f]{64}$/i),
  }),
});
const uptoPayload = z.object({
  signature,
  permit2Authorization: z.object({
    from: address,
    permitted: z.object({ token: address, amount: uint }),
    nonce: uint,
    deadline: uint,
    witness: z.object({ to: address, facilitator: address, validAfter: uint }),
  }),
});
const sponsored = z.object({
  info: z.object({ amount: uint, deadline: uint, signature: hexOf(/^0x[0-9a-f]{128}1[bc]$/i) }),
});

/** x402's name for each refusal of the contracts, by their words or by the selector of their error. */
const REASONS = {
  'is used or canceled': 'invalid_exact_evm_nonce_already_used',
  'is expired': 'invalid_exact_evm_payload_authorization_valid_before',
  'not yet valid': 'invalid_exact_evm_payload_authorization_valid_after',
  'invalid signature': 'invalid_exact_evm_signature',
  'exceeds balance': 'invalid_exact_evm_insufficient_balance',
  TRANSFER_FROM_FAILED: 'permit2_allowance_required',
  [toFunctionSelector('InvalidNonce()')]: 'permit2_invalid_nonce',
  [toFunctionSelector('InvalidSigner()')]: 'invalid_permit2_signature',
  [toFunctionSelector('SignatureExpired(uint256)')]: 'permit2_deadline_expired',
  [toFunctionSelector('PaymentTooEarly()')]: 'permit2_not_yet_valid',
  [toFunctionSelector('UnauthorizedFacilitator()')]: 'upto_facilitator_mismatch',
};

function parsed<Value>(schema: z.ZodType<Value>, written: unknown): Value {
  const { data } = schema.safeParse(written);
  if (data === undefined) throw malformedPayload();
  return data;
}

function refuseUnless(isMet: boolean, reason: string, message: string): void {
  if (!isMet) throw new PaymentRefused(reason, message);
}

const isSame = (one: string, other: string) => one.toLowerCase() === other.toLowerCase();
const ONLY_USDC = `Only USDC, at ${LOCAL_BASE.usdc}, is settled here.`;

interface Transfer {
  payer: Address;
  /** The most that it can take, and what the seller takes. */
  most: bigint;
  taken: bigint;
  callFor(amount: bigint): AdminCall;
}

function readExact({ offer, payload }: PaymentWithOffer): Transfer {
  const { authorization, ...signed } = parsed(exactPayload, payload);
  const { from, to, value, validAfter, validBefore, nonce } = authorization;
  refuseUnless(isSame(offer.asset, LOCAL_BASE.usdc), 'invalid_exact_evm_eip3009_not_supported', ONLY_USDC);
  refuseUnless(
    isSame(to, offer.payTo),
    'invalid_exact_evm_recipient_mismatch',
    `It must pay ${offer.payTo}.`,
  );
  const isPrice = value === parsed(uint, offer.amount);
  refuseUnless(
    isPrice,
    'invalid_exact_evm_payload_authorization_value_mismatch',
    `It must pay exactly ${offer.amount}.`,
  );
  const args = [from, to, value, validAfter, validBefore, nonce, signed.signature] as const;
  const data = encodeFunctionData({ abi: ABI, functionName: 'transferWithAuthorization', args });
  return { payer: from, most: value, taken: value, callFor: () => ({ to: LOCAL_BASE.usdc, data }) };
}

function readUpto({ offer, payload, extensions }: PaymentWithOffer): Transfer {
  const { permit2Authorization, ...signed } = parsed(uptoPayload, payload);
  const { from, witness, ...permit } = permit2Authorization;
  const isUsdc = [offer.asset, permit.permitted.token].every((token) => isSame(token, LOCAL_BASE.usdc));
  refuseUnless(isUsdc, 'permit2_token_mismatch', ONLY_USDC);
  refuseUnless(
    isSame(witness.to, offer.payTo),
    'invalid_permit2_recipient_mismatch',
    `It must pay ${offer.payTo}.`,
  );
  const [most, taken] = [permit.permitted.amount, parsed(uint, offer.amount)];
  refuseUnless(
    taken <= most,
    'invalid_upto_evm_payload_settlement_exceeds_amount',
    `The buyer permitted only ${most}.`,
  );

  const approval = sponsored.safeParse(extensions.eip2612GasSponsoring).data?.info;
  function dataFor(amount: bigint): Hex {
    const args = [permit, amount, from, witness, signed.signature] as const;
    if (!approval) return encodeFunctionData({ abi: ABI, functionName: 'settle', args });
    const { r, s, v } = parseSignature(approval.signature);
    const first = { value: approval.amount, deadline: approval.deadline, r, s, v: Number(v) };
    return encodeFunctionData({ abi: ABI, functionName: 'settleWithPermit', args: [first, ...args] });
  }
  return {
    payer: from,
    most,
    taken,
    callFor: (amount) => ({ to: LOCAL_BASE.uptoProxy, data: dataFor(amount) }),
  };
}

const read = (payment: PaymentWithOffer) =>
  payment.offer.scheme === 'upto' ? readUpto(payment) : readExact(payment);

export function createSettlement(base: LocalBase): Settlement {
  const tryCall = (call: AdminCall) => base.ask('eth_call', [{ from: ADMIN, ...call }]);

  /** Permit2 has one error for too little money and for too small an allowance. */
  async function isShort({ payer, most }: Transfer): Promise<boolean> {
    const data = encodeFunctionData({ abi: erc20Abi, functionName: 'balanceOf', args: [payer] });
    return parsed(uint, await tryCall({ to: LOCAL_BASE.usdc, data })) < most;
  }

  async function orRefusal(transfer: Transfer, attempt: Promise<unknown>): Promise<unknown> {
    try {
      return await attempt;
    } catch (error) {
      if (!(error instanceof JsonRpcError)) throw error;
      const words = `${error.message} ${String(error.data).slice(0, 10)}`;
      let reason = Object.entries(REASONS).find(([sign]) => words.includes(sign))?.[1];
      if (reason === REASONS.TRANSFER_FROM_FAILED && (await isShort(transfer)))
        reason = 'permit2_insufficient_balance';
      throw new PaymentRefused(
        reason ?? 'transaction_simulation_failed',
        `The chain would refuse it: ${error.message}.`,
      );
    }
  }

  const simulate = (transfer: Transfer) => orRefusal(transfer, tryCall(transfer.callFor(transfer.most)));

  return {
    async verify(payment) {
      const transfer = read(payment);
      refuseUnless(
        transfer.taken === transfer.most,
        'permit2_amount_mismatch',
        `It must permit exactly ${transfer.taken}.`,
      );
      await simulate(transfer);
      return transfer.payer;
    },

    async settle(payment) {
      const transfer = read(payment);
      const { payer, taken } = transfer;
      const isFree = taken === 0n && payment.offer.scheme === 'upto';
      const id = await (isFree
        ? simulate(transfer)
        : orRefusal(transfer, base.relay(transfer.callFor(taken))));
      return { payer, transaction: isFree ? '' : String(id), amount: String(taken) };
    },
  };
}
