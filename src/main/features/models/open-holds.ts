// Each hold names the process that makes its call. If that has died, no usage will ever come for it.
import type { Presence } from '../../core/gate/presence.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { ModelOutcome } from '../../core/ledger/model-inputs.ts';
import type { Purchase } from '../../core/ledger/records.ts';

export interface OpenHoldParts {
  ledger: Ledger;
  presence: Presence;
  /** Told when a hold may be left that reconciliation must end. */
  onUnfinished: () => void;
}

const INTERRUPTED: ModelOutcome = {
  state: 'unconfirmed',
  reason: 'Governor stopped while the call was under way, so its usage is unknown.',
};

export function createOpenHolds({ ledger, presence, onUnfinished }: OpenHoldParts) {
  /** Calls, by the id that each gave its payment. */
  const underWay = new Set<string>();
  /** Outcomes that could not be committed, by purchase. */
  const unsaved = new Map<string, ModelOutcome>();

  async function commit(attemptId: string, outcome: ModelOutcome): Promise<Purchase> {
    const purchase = await ledger.endModelCall({ attemptId, outcome });
    unsaved.delete(attemptId);
    return purchase;
  }

  return {
    underWay,

    /** Null if the commit failed. Reconciliation then tries again, with the same outcome. */
    end: (attemptId: string, outcome: ModelOutcome) =>
      commit(attemptId, outcome).catch(() => {
        unsaved.set(attemptId, outcome);
        onUnfinished();
        return null;
      }),

    /** Ends those of these model calls that no process is making. */
    async endAbandoned(this: void, holds: readonly Purchase[]): Promise<void> {
      const idle = holds.filter(({ id, payment }) => unsaved.has(id) || !underWay.has(payment?.id ?? ''));
      for (const [holder, group] of Map.groupBy(idle, ({ payment }) => payment?.payer ?? '')) {
        // A name that Governor did not write must not become a path.
        if (/^[\w-]+$/.test(holder) && (await presence.isOtherRunning(holder))) continue;
        await Promise.all(group.map(({ id }) => commit(id, unsaved.get(id) ?? INTERRUPTED)));
      }
    },
  };
}
