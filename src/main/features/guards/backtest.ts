// Finds the past purchases that a guard would have stopped, by replaying the journal up to just before each one.
import { GovernorError } from '../../../shared/errors.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { Purchase } from '../../core/ledger/records.ts';
import type { ReportProgress } from '../../platform/operations/long-jobs.ts';
import { createHistory } from '../logic/ledger/history.ts';
import { createFactIndex } from '../logic/ledger/fact-index.ts';
import type { Logic } from '../logic/logic.ts';
import { OPERATOR } from '../logic/types.ts';
import type { Finding, Evaluator } from './evaluator.ts';

/** Without this limit, a guard that never ends would time out on every purchase. */
const MOST_FAILURES = 3;

type BacktestFinding = { purchase: Purchase } & (Finding | { verdict: 'error'; reason: string; facts: [] });

/** `purchases` must be oldest first. One that the guard would have stopped still counts as history for the next. */
export async function backtest(
  { ledger, logic }: { ledger: Ledger; logic: Logic },
  evaluator: Evaluator,
  purchases: Purchase[],
  reportProgress: ReportProgress,
): Promise<{ checked: number; findings: BacktestFinding[] }> {
  const factIndex = createFactIndex(logic);
  const history = createHistory(ledger.lists, factIndex);
  const findings: BacktestFinding[] = [];
  let [checked, failures] = [0, 0];
  try {
    for (const purchase of purchases) {
      if (failures === MOST_FAILURES) break;
      const now = purchase.created_at;
      if (evaluator.readsLedger) await history.advance(purchase.seq - 1, reportProgress);
      await reportProgress('Judging purchases', checked, purchases.length);
      factIndex.expire(now);
      // As when it rules, the operator's guard sees a child's purchase as its root's.
      const agent_id = await ledger.rootIdOf(purchase.agent_id);
      try {
        const finding = await evaluator.ask({
          proposal: { ...purchase, agent_id },
          now,
          pool: 'queries',
          asker: OPERATOR,
          history,
        });
        if (finding) findings.push({ purchase, ...finding });
      } catch (error) {
        if (!(error instanceof GovernorError)) throw error;
        findings.push({ purchase, verdict: 'error', reason: error.message, facts: [] });
        failures += 1;
      }
      checked += 1;
    }
    return { checked, findings };
  } finally {
    factIndex.close();
  }
}
