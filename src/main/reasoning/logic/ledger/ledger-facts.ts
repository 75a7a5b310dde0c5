// Payments, refusals, failures, holds and budgets as facts. They are derived from the journal when somebody asks, and
// stored nowhere else: no tool can forget them, and a purchase pays nothing for them.
import { EventEmitter } from 'node:events';
import { oneAtATime } from '../../../../shared/one-at-a-time.ts';
import type { Ledger, Read } from '../../../ledger/ledger.ts';
import { invariant } from '../../../ledger/rules/books.ts';
import type { BulkWork, Pace } from '../../../plumbing/operations/bulk-work.ts';
import type { Logic } from '../logic.ts';
import type { Source } from '../types.ts';
import { createHistory, type History } from './history.ts';
import { isLedgerPredicate, type LedgerName } from './predicates.ts';
import { createFactIndex } from './fact-index.ts';

export type LedgerFacts = ReturnType<typeof createLedgerFacts>;

export function createLedgerFacts(ledger: Ledger, logic: Pick<Logic, 'factFeed'>) {
  const changes = new EventEmitter<{ change: [agentId: string, predicate: LedgerName] }>();
  const factIndex = createFactIndex(logic, (agentId, predicate) =>
    changes.emit('change', agentId, predicate),
  );
  const history = createHistory(ledger.lists, factIndex);
  const inTurn = oneAtATime();
  let waiting = 0;

  /** Takes in what is new in the journal, as far as the head that `read` vouches for. */
  function catchUp(read: Read = ledger.read, pace?: Pace): Promise<History> {
    waiting += 1;
    return inTurn(async () => {
      const { head, now } = await read((books) => ({ head: books.head(), now: books.now }));
      const reached = await history.advance(head.seq, async (...progress) => {
        // Or a long journal's old facts would go to disk, only to be fetched and dropped.
        factIndex.expire(now, true);
        await pace?.(...progress);
      });
      invariant(reached.hash === head.hash, 'the journal was cut off or rewritten');
      factIndex.expire(now);
      return history;
    }).finally(() => (waiting -= 1));
  }

  return {
    catchUp,

    /** Reads the journal before anything asks, giving way to payments until one does. */
    preload: (bulk: BulkWork, signal: AbortSignal) =>
      bulk.run(null, { signal, isUrgent: () => waiting > 1 }, (pace) => catchUp(ledger.read, pace)),

    /**
     * An agent's own facts as they stand, or with null every agent's, for those of `predicates` that are the
     * ledger's. Give it what `dependencies` gives: if none of them is, the journal is not read.
     */
    async sourcesFor(agentId: string | null, predicates: Iterable<string>): Promise<Source[]> {
      const wanted = [...predicates].filter(isLedgerPredicate);
      if (wanted.length > 0) await catchUp();
      return wanted.map((predicate) => ({
        factFeed: factIndex.factFeed(predicate, { agentId, network: null }),
      }));
    },

    /** Hears each fact that comes, changes or goes. That happens only while catching up. */
    onChange: (listener: (agentId: string, predicate: LedgerName) => void) =>
      void changes.on('change', listener),

    close: () => inTurn(async () => factIndex.close()),
  };
}
