import { base58 } from '@scure/base';
import { z } from 'zod';
import type { WalletKey } from '../../core/chain/family.ts';
import type { Clock } from '../../platform/timing/clock.ts';
import { RpcError } from '../../payments/rpc/rpc-call.ts';
import { createRpc } from '../../payments/solana/rpc.ts';
import { SIGNATURE_BYTES } from '../../payments/solana/wire-transaction.ts';
import { expiringCache } from '../../platform/storage/expiring-cache.ts';
import { type PaymentWithOffer, malformedPayload, type Outcome, type Settlement } from '../settlement.ts';
import {
  checkTerms,
  type ExactPayment,
  exactPayload,
  InvalidPayment,
  readPayment,
} from '../../payments/solana/exact/verify.ts';

const CONFIRMATION_POLLS = 120;
const POLL_MS = 250;
/** Both limits outlast a blockhash. An older payment is on the chain, or has expired. */
const REMEMBERED_SETTLEMENTS = 100_000;
const REMEMBERED_MS = 5 * 60_000;

const PREFLIGHT_FAILURE = -32002;
const preflightResult = z.object({ err: z.unknown() });

/** Checks payments, and pays the fee to put them on the chain. */
export function createSettlement(feePayer: WalletKey, chainUrl: string, clock: Clock): Settlement {
  const rpc = createRpc(chainUrl, clock);
  /** By message. `taken`: another call is settling it or has. `unconfirmed`: sent, and no call has learnt how it ended. */
  const settlements = expiringCache<'taken' | 'unconfirmed'>(REMEMBERED_SETTLEMENTS, REMEMBERED_MS);

  function accept({ offer, payload }: PaymentWithOffer): ExactPayment {
    const written = exactPayload.safeParse(payload).data;
    if (!written) throw malformedPayload();
    if (offer.extra?.feePayer !== feePayer.address) {
      throw new InvalidPayment(
        'fee_payer_not_managed_by_facilitator',
        `The offer's extra.feePayer must be ${feePayer.address}.`,
      );
    }
    const payment = readPayment(written.transaction);
    checkTerms(payment, offer);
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

  async function settlePayment(payment: ExactPayment): Promise<Omit<Outcome, 'payer'>> {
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
    // A payment that was sent before may have landed since, and would then fail its preflight.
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
    async verify(received) {
      const { wire, payer } = accept(received);
      const { err } = (await rpc.simulateTransaction(wire)).value;
      if (err !== null) throw simulationFailure(err);
      return payer;
    },

    async settle(received) {
      const payment = accept(received);
      return { payer: payment.payer, ...(await settlePayment(payment)) };
    },
  };
}

function simulationFailure(error: unknown): InvalidPayment {
  return new InvalidPayment(
    'transaction_simulation_failed',
    `The chain would refuse it: ${JSON.stringify(error)}.`,
  );
}
