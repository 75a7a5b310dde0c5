import { failedIn } from '../../../shared/withdrawal.ts';
import type { Payment, Verdict } from '../../../shared/commerce.ts';
import { messageOf } from '../../../shared/errors.ts';
import { OTHER_RECEIPT, uncertain } from '../../core/chain/uncertain.ts';
import type { Clock } from '../../platform/timing/clock.ts';
import { msUntilProvable } from './lifetime.ts';
import type { Rpc } from './rpc.ts';
import type { TransactionStatus } from '../x402/scheme.ts';
import { fromPayment, type SolanaPayment } from './payment.ts';
import type { HistorySearch } from './search.ts';
import { isIdOf, signatureOf } from './transaction-id.ts';

/** Before each look. Our node may be a few blocks behind the facilitator's. */
export const WAITS_MS = [0, 250, 500, 1_000, 1_500];
/** From this look on, a claim is looked for in the node's whole history, which providers charge more for. */
const FIRST_DEEP_LOOK = 2;

const OPEN = {
  unseen: { code: 'PAYMENT_UNCERTAIN', reason: 'The payment is not on the chain yet, and could still land.' },
  failed: { code: 'PAYMENT_UNCERTAIN', reason: 'The payment failed in a block that is not final yet.' },
  other: { code: 'SETTLEMENT_MISMATCH', reason: OTHER_RECEIPT },
} as const;

/** What the chain has under the id that the seller gave. */
type Claim = 'succeeded' | keyof typeof OPEN;

export function verdictOf(status: TransactionStatus): Verdict {
  switch (status.state) {
    case 'succeeded':
      return { state: 'settled', receipt: status.id };
    case 'failed':
      return {
        state: 'released',
        code: 'PAYMENT_FAILED',
        reason: `The payment ${failedIn(status.id)}, so no USDC moved.`,
      };
    case 'expired':
      return {
        state: 'released',
        code: 'PAYMENT_EXPIRED',
        reason: 'The payment expired and is nowhere in the finalized history, so no USDC moved.',
      };
    case 'unknown':
      return uncertain(status.reason, status.msLeft);
  }
}

/** Looks for a payment that has just been sent. It settles or leaves open: nothing is final this early. */
export async function confirmPayment(
  { rpc, search, clock }: { rpc: Rpc; search: HistorySearch; clock: Clock },
  stored: Payment,
  claimedId: string | null,
  isPatient = true,
): Promise<Verdict> {
  let claim: Claim = 'unseen';
  try {
    const payment = fromPayment(stored);
    const signature = claimedId === null ? null : signatureOf(claimedId);
    const isOurs = signature !== null && isIdOf(signature, Buffer.from(payment.message, 'base64'));
    for (const [look, waitMs] of (isPatient ? WAITS_MS : [0]).entries()) {
      if (waitMs > 0) await clock.sleep(waitMs);
      if (claimedId !== null && signature !== null && claim === 'unseen') {
        const status = await rpc.getStatus(claimedId, look >= FIRST_DEEP_LOOK);
        claim = claimOf(status, isOurs, payment);
        if (claim === 'succeeded') return { state: 'settled', receipt: claimedId };
        if (claim === 'failed') break;
      }
      // Nodes allow few listings. A fee payer can sign one message in many ways, so the last look has one regardless.
      if (isOurs && look < WAITS_MS.length - 1) continue;
      const id = await search.findRecentSuccess(stored);
      if (id !== null) return { state: 'settled', receipt: id };
    }
    const { blockHeight } = await rpc.getEpochInfo({ commitment: 'finalized' });
    return { state: 'open', ...OPEN[claim], msLeft: msUntilProvable(payment, blockHeight) };
  } catch (error) {
    const unchecked = uncertain(`The payment could not be checked. ${messageOf(error)}`);
    return claim === 'other' ? { ...unchecked, code: OPEN.other.code } : unchecked;
  }
}

function claimOf(
  status: Awaited<ReturnType<Rpc['getStatus']>>,
  isOurs: boolean,
  payment: SolanaPayment,
): Claim {
  // A block that is only processed may be on a fork.
  if (status?.confirmationStatus !== 'confirmed' && status?.confirmationStatus !== 'finalized')
    return 'unseen';
  // One from before the payment was made is a replay, which a lax facilitator reports as a success.
  if (!isOurs || status.slot < payment.earliestSlot) return 'other';
  return status.err === null ? 'succeeded' : 'failed';
}
