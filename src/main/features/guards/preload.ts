// A guard that reads the ledger's facts needs the whole journal read once. Upkeep does that before a purchase asks.
import type { LongJobs } from '../../platform/operations/long-jobs.ts';
import type { LedgerFacts } from '../logic/ledger/ledger-facts.ts';
import { createEvaluator } from './evaluator.ts';
import type { GuardNeeds } from './manage.ts';
import { ownerOfKey } from '../../core/ledger/keys.ts';

const MOST_OWNERS = 1000;

export async function preloadForGuards(
  { ledger, logic, ledgerFacts, longJobs }: GuardNeeds & { ledgerFacts: LedgerFacts; longJobs: LongJobs },
  signal: AbortSignal,
): Promise<void> {
  const sets = await ledger.lists.rows('guards', null, MOST_OWNERS);
  for (const [key, { guards }] of sets) {
    for (const guard of guards) {
      const { readsLedger } = await createEvaluator(logic, guard, ownerOfKey(key), []);
      if (!readsLedger) continue;
      await ledgerFacts.preload(longJobs, signal);
      return;
    }
  }
}
