import type { Payment, Verdict } from '../../../shared/commerce.ts';
import type { Delivery, PurchaseState } from '../ledger/inputs.ts';
import type { Ledger } from '../ledger/ledger.ts';

/** Settles a signed hold, releases it or keeps it, as the verdict on the `judged` payment says. */
export function recordVerdict(
  ledger: Ledger,
  attemptId: string,
  verdict: Verdict,
  delivery?: Delivery,
  judged?: Payment,
): Promise<PurchaseState> {
  if (verdict.state === 'settled') return ledger.settle({ ...verdict, attemptId, delivery });
  const report = { attemptId, code: verdict.code, reason: verdict.reason, delivery };
  return verdict.state === 'released'
    ? ledger.release({ ...report, renewals: judged?.renewals })
    : ledger.keepHold({ ...report, seen: verdict.seen });
}
