import { base58 } from '@scure/base';
import { z } from 'zod';
import { chainOn } from '../../../shared/networks.ts';
import type { Clock } from '../../platform/timing/clock.ts';
import { RpcError } from '../../payments/rpc/rpc-call.ts';
import type { Rpc } from '../../payments/solana/rpc.ts';
import { SIGNATURE_BYTES } from '../../payments/solana/wire-transaction.ts';
import { expiringCache } from '../../platform/storage/expiring-cache.ts';
import type { Key } from '../../core/custody/key.ts';
import type { FacilitatorRequest, Receipt, VerifyReply } from '../../payments/x402/wire.ts';
import {
  checkTerms,
  type ExactPayment,
  exactPayload,
  InvalidPayment,
  readPayment,
} from '../../payments/solana/exact/verify.ts';

const CONFIRMATION_POLLS = 120;
const POLL_MS = 250;
/** Both far more than one blockhash's life needs. Older ones are known to the chain, or have expired. */
const REMEMBERED_SETTLEMENTS = 100_000;
const REMEMBERED_MS = 5 * 60_000;

const { caip2, shortName } = chainOn('local');
/** The local chain's name in each version of x402. */
export const WIRE_NAMES = { 1: shortName ?? caip2, 2: caip2 };

const PREFLIGHT_FAILURE = -32002;
const preflightResult = z.object({ err: z.unknown() });

export function failedSettlement(network: string, errorReason: string, errorMessage: string): Receipt {
  return { success: false, network, transaction: '', errorReason, errorMessage };
}

/** Checks payments, and pays the fee to put them on the chain. Each is reported as a success at most once. */
export function createSettlement(feePayer: Key, rpc: Rpc, clock: Clock) {
  /** By message. `taken`: another call is settling it or has. `unconfirmed`: sent, and no call has learnt how it ended. */
  const settlements = expiringCache<'taken' | 'unconfirmed'>(REMEMBERED_SETTLEMENTS, REMEMBERED_MS);

  function accept(request: FacilitatorRequest): ExactPayment {
    const network = WIRE_NAMES[request.x402Version];
    const { chosen, amount } =
      request.x402Version === 1
        ? { chosen: request.paymentPayload, amount: request.paymentRequirements.maxAmountRequired }
        : { chosen: request.paymentPayload.accepted, amount: request.paymentRequirements.amount };
    const offer = request.paymentRequirements;
    if (chosen.scheme !== 'exact' || offer.scheme !== 'exact') {
      throw new InvalidPayment('unsupported_scheme', 'Only the exact scheme is settled here.');
    }
    if (chosen.network !== network || offer.network !== network) {
      throw new InvalidPayment('network_mismatch', `Only ${network} is settled here.`);
    }
    if (offer.extra?.feePayer !== feePayer.address) {
      throw new InvalidPayment(
        'fee_payer_not_managed_by_facilitator',
        `The offer's extra.feePayer must be ${feePayer.address}.`,
      );
    }
    const payment = readPayment(exactPayload.parse(request.paymentPayload.payload).transaction);
    checkTerms(payment, { ...offer, amount });
    return payment;
  }

  /** The preflight is the simulation. Gives why the node refused, or null if the transaction may be on its way. */
  async function broadcast(wire: Buffer): Promise<unknown> {
    try {
      await rpc.sendTransaction(wire);
      return null;
    } catch (error) {
      const refusal = error instanceof RpcError ? error.refusal : null;
      if (refusal?.code !== PREFLIGHT_FAILURE) return null;
      return preflightResult.safeParse(refusal.data).data?.err ?? 'Unknown';
    }
  }

  /** Null when no answer came in time. */
  async function confirmation(id: string): Promise<{ err: unknown } | null> {
    for (let poll = 0; poll < CONFIRMATION_POLLS; poll++) {
      const statuses = await rpc.getSignatureStatuses([id]).catch(() => null);
      if (!statuses) return null;
      const [status] = statuses.value;
      if (status && status.confirmationStatus !== 'processed') return status;
      await clock.sleep(POLL_MS);
    }
    return null;
  }

  async function settlePayment(payment: ExactPayment): Promise<Pick<Receipt, 'transaction' | 'errorReason'>> {
    const duplicate = { transaction: '', errorReason: 'duplicate_settlement' };
    const earlier = settlements.get(payment.messageHash);
    if (earlier === 'taken') return duplicate;
    settlements.set(payment.messageHash, 'taken');

    const signature = feePayer.sign(payment.message);
    const transaction = base58.encode(signature);
    const signed = Buffer.concat([
      payment.wire.subarray(0, 1),
      signature,
      payment.wire.subarray(1 + SIGNATURE_BYTES),
    ]);

    const refusal = await broadcast(signed);
    // One that was sent before may have landed since, which the preflight would hold against it.
    if (refusal !== null && earlier !== 'unconfirmed') {
      settlements.delete(payment.messageHash);
      if (refusal === 'AlreadyProcessed') return duplicate;
      throw simulationFailure(refusal);
    }

    const outcome = await confirmation(transaction);
    if (outcome === null) {
      // Its success is yet to be reported, however late the caller comes back.
      settlements.set(payment.messageHash, 'unconfirmed', { ttl: 0 });
      return { transaction, errorReason: 'settlement_pending' };
    }
    return {
      transaction,
      errorReason: outcome.err === null ? undefined : 'invalid_exact_svm_transaction_failed',
    };
  }

  return {
    /** Throws `RpcError` when the chain cannot say. */
    async verify(request: FacilitatorRequest): Promise<VerifyReply> {
      try {
        const { wire, payer } = accept(request);
        const { err } = (await rpc.simulateTransaction(wire)).value;
        if (err !== null) throw simulationFailure(err);
        return { isValid: true, payer };
      } catch (error) {
        if (!(error instanceof InvalidPayment)) throw error;
        return { isValid: false, invalidReason: error.reason, invalidMessage: error.message };
      }
    },

    async settle(request: FacilitatorRequest): Promise<Receipt> {
      const { network } = request.paymentRequirements;
      try {
        const payment = accept(request);
        const outcome = await settlePayment(payment);
        return { success: outcome.errorReason === undefined, network, payer: payment.payer, ...outcome };
      } catch (error) {
        if (!(error instanceof InvalidPayment)) throw error;
        return failedSettlement(network, error.reason, error.message);
      }
    },
  };
}

function simulationFailure(error: unknown): InvalidPayment {
  return new InvalidPayment(
    'transaction_simulation_failed',
    `The chain would refuse it: ${JSON.stringify(error)}.`,
  );
}
