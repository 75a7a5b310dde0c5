// Payments, refusals, failures, holds and budgets as facts. They are derived from the journal when somebody asks, and
// stored nowhere else: no tool can forget them, and a purchase pays nothing for them.
import { EventEmitter } from 'node:events';
import { oneAtATime } from '../../../../shared/one-at-a-time.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import type { LongJobs, ReportProgress } from '../../../platform/operations/long-jobs.ts';
import type { Logic } from '../logic.ts';
import type { Source } from '../types.ts';
import { createHistory, type History } from './history.ts';
import { isLedgerPredicate, type LedgerName } from './predicates.ts';
import { createFactIndex } from './fact-index.ts';
import { invariant } from '../../../core/ledger/refusal.ts';
import type { Queries } from '../../../core/ledger/queries.ts';

export type LedgerFacts = ReturnType<typeof createLedgerFacts>;

export function createLedgerFacts(ledger: Ledger, logic: Pick<Logic, 'factFeed'>) {
  const changes = new EventEmitter<{ change: [agentId: string, predicate: LedgerName] }>();
  const factIndex = createFactIndex(logic, (agentId, predicate) =>
    changes.emit('change', agentId, predicate),
  );
  const history = createHistory(ledger.lists, factIndex);
  const serially = oneAtATime();
  let waiting = 0;
  let areBudgetsRead = false;

  /** Applies new journal entries, up to the head that `queries` report. */
  function catchUp(queries: Queries = ledger, reportProgress?: ReportProgress): Promise<History> {
    waiting += 1;
    return serially(async () => {
      const { head, now } = await queries.position();
      const reached = await history.advance(head.seq, reportProgress);
      invariant(reached.hash === head.hash, 'the journal was cut off or rewritten');
      factIndex.expire(now);
      if (areBudgetsRead) history.refreshBudgets(now);
      return history;
    }).finally(() => (waiting -= 1));
  }

  return {
    catchUp,

    /** Reads the journal ahead of time. It yields to payments unless a caller is waiting for the facts. */
    preload: (longJobs: LongJobs, signal: AbortSignal) =>
      longJobs.run(null, { signal, isUrgent: () => waiting > 1 }, (reportProgress) =>
        catchUp(ledger, reportProgress),
      ),

    /**
     * Sources for the ledger predicates among `predicates`, limited to one agent unless `agentId` is null. The journal
     * is read only if there is such a predicate.
     */
    async sourcesFor(agentId: string | null, predicates: Iterable<string>): Promise<Source[]> {
      const wanted = [...predicates].filter(isLedgerPredicate);
      areBudgetsRead ||= wanted.includes('budget/7');
      if (wanted.length > 0) await catchUp();
      return wanted.map((predicate) => ({
        factFeed: factIndex.factFeed(predicate, { agentId, network: null }),
      }));
    },

    /** Calls the listener for each fact that is added, changed or removed during `catchUp`. */
    onChange: (listener: (agentId: string, predicate: LedgerName) => void) =>
      void changes.on('change', listener),

    close: () => serially(async () => factIndex.close()),
  };
}
